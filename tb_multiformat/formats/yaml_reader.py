"""YAML as data. Python tags are read for what they hold, and never constructed."""

from __future__ import annotations

import posixpath
import re
from functools import lru_cache
from typing import Any

import numpy as np
import yaml

from tb_multiformat.model import limits
from tb_multiformat.model.notice import UnreadableError

_SAFE_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NOT_A_NUMBER = re.compile(r"[+-]?0[0-9]|.*:|(?![+-]?\d{1,3}(?:_\d{3})+$).*_")
_WORD = r"\w[\w./-]{0,80}"
_SIMPLE_LINE = re.compile(rf"^({_WORD}): (?:(-?\d+\.\d+)|({_WORD}))$", re.ASCII | re.MULTILINE)
_LABEL = re.compile(r"(?:([a-zA-Z][\w.]*=[\w./+=, -]*\w)|'')\n(?:\.\.\.\n)?", re.ASCII)


class _Loader(_SAFE_LOADER):  # type: ignore[misc]
    """The safe loader, as a class of our own so that its rules reach no other user of PyYAML."""


def load(content: str) -> Any:
    """As `parse`, with short cuts for flat settings and for a label such as `lr=0.1 seed=2`."""
    pairs = _SIMPLE_LINE.findall(content)
    if pairs and len(pairs) == content.rstrip("\n").count("\n") + 1:
        return {_scalar(key): float(n) if n else _scalar(word) for key, n, word in pairs}
    label = _LABEL.fullmatch(content)
    return label[1] or "" if label else parse(content)


@lru_cache(maxsize=4096)
def _scalar(word: str) -> Any:
    """PyYAML's cost is per value, and the settings files of a sweep repeat most of theirs."""
    return parse(word)


def parse(content: str) -> Any:
    try:
        if "*" in content or len(content) > 2 * limits.NESTING.most:
            _check_limits(content)
        return yaml.load(content, _Loader)  # noqa: S506 - a safe loader
    except yaml.YAMLError as error:
        raise UnreadableError(f"is not valid YAML: {' '.join(str(error).split())}") from None


def _check_limits(content: str) -> None:
    """Runs before composing, which recurses in C and expands merge keys."""
    sizes: dict[str, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(content, _Loader):
        total += 1
        if isinstance(event, yaml.ScalarEvent):
            if event.anchor:
                sizes[event.anchor] = 1 + len(event.value) // 100
            total += len(event.value) // 100
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            limits.NESTING.enforce(len(opened))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            if anchor:
                sizes[anchor] = total - before
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor or "", 0)
        limits.EXPANDED_VALUES.enforce(total)


def _integer(loader: Any, node: Any) -> Any:
    """YAML 1.1 reads `010` as eight, `1:30` as ninety and `0105_0930` as one number."""
    return node.value if _NOT_A_NUMBER.match(node.value) else loader.construct_yaml_int(node)


def _as_written(_loader: Any, node: Any) -> Any:
    return node.value


def _tagged(loader: Any, tag: str, node: Any) -> Any:
    kind = tag.rpartition(":")[2]
    if isinstance(node, yaml.ScalarNode):
        return node.value or kind
    if isinstance(node, yaml.MappingNode):
        fields = loader.construct_mapping(node, deep=True)
        pickled = "python/object/new" in tag or "python/object/apply" in tag
        return fields.get("dictitems") or fields.get("state") or fields if pickled else fields
    items = loader.construct_sequence(node, deep=True)
    if kind.endswith("Path"):
        return posixpath.join("", *map(str, items))
    if kind.endswith("OrderedDict") and items:
        return dict(items[0])
    if kind.endswith("multiarray.scalar"):
        return _numpy_scalar(*items)
    return items[0] if "python/object/apply" in tag and len(items) == 1 else items


def _numpy_scalar(dtype: Any, data: Any) -> Any:
    code = dtype["args"][0] if isinstance(dtype, dict) else None
    return np.frombuffer(data, code)[0] if code in ("f4", "f8", "i4", "i8", "b1") else None


def _numpy_dtype(loader: Any, node: Any) -> Any:
    return loader.construct_mapping(node, deep=True)


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _as_written)
_Loader.add_constructor("tag:yaml.org,2002:value", _as_written)
_Loader.add_constructor("tag:yaml.org,2002:python/object/apply:numpy.dtype", _numpy_dtype)
_Loader.add_multi_constructor("", _tagged)
