"""The state of a reader as JSON values and raw bytes, and back.

Unlike a pickle, it names nothing to call. It holds containers, numbers, text and the fields of
this package's own reading classes, which are filled in without running any of their code.
"""

from __future__ import annotations

import enum
import re
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

_PACKAGES = tuple(f"tb_multiformat.{part}." for part in ("model", "infer", "formats", "reading"))
_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, Counter)}
_PLAIN = (type(None), bool, int, float, str)


def pack(root: object) -> tuple[list[Any], bytes]:
    """A node for each object, after those that it holds. Raises TypeError for any other class."""
    packer = _Packer()
    packer.refer([root])
    return packer.nodes, bytes(packer.raw)


def unpack(nodes: list[Any], raw: memoryview) -> Any:
    made: list[Any] = []
    for kind, detail, held in nodes:
        parts = [made[each[0]] if isinstance(each, list) else each for each in held]
        made.append(_make(kind, detail, parts, raw))
    return made[-1][0]


class _Packer:
    """What is held twice is written once, and is one object again afterwards."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.raw = bytearray()
        self._places: dict[int, tuple[int, object]] = {}
        """Each is kept with its object, whose id could otherwise be used again."""

    def refer(self, value: Any) -> Any:
        """A plain value as it is, and anything else as `[the place of its node]`."""
        if type(value) in _PLAIN:
            return value
        if id(value) not in self._places:
            kind, detail, parts = self._describe(value)
            self.nodes.append([kind, detail, [*map(self.refer, parts)]])
            self._places[id(value)] = len(self.nodes) - 1, value
        return [self._places[id(value)][0]]

    def _describe(self, value: Any) -> tuple[str, Any, Iterable[Any]]:
        kind = type(value)
        if kind in _SEQUENCES.values():
            return kind.__name__, None, value
        if kind in _MAPPINGS.values():
            return kind.__name__, None, [part for item in [*value.items()] for part in item]
        if kind is bytes:
            return "bytes", self._store(value), ()
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            name = "array" if kind is np.ndarray else "number"
            return name, self._store(value.tobytes()), [value.dtype.str, *value.shape]
        if kind is re.Pattern:
            return "pattern", None, [value.pattern, value.flags]
        path = [kind.__module__, kind.__qualname__]
        _own_class(*path)
        if isinstance(value, enum.Enum):
            return "member", path, [value.name]
        if isinstance(value, tuple):
            return "named tuple", path, value
        slots = (name for base in kind.__mro__ for name in vars(base).get("__slots__", ()))
        fields = {name: getattr(value, name) for name in slots} | getattr(value, "__dict__", {})
        return "object", path, [part for item in fields.items() for part in item]

    def _store(self, data: bytes) -> list[int]:
        start = len(self.raw)
        self.raw += data
        return [start, len(self.raw)]


def _make(kind: str, detail: Any, parts: list[Any], raw: memoryview) -> Any:
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](parts)
    if kind in _MAPPINGS:
        return _MAPPINGS[kind](dict(zip(parts[::2], parts[1::2], strict=True)))
    if kind == "bytes":
        return bytes(raw[slice(*detail)])
    if kind in ("array", "number"):
        array = np.frombuffer(raw[slice(*detail)], parts[0]).reshape(parts[1:]).copy()
        return array if kind == "array" else array[()]
    if kind == "pattern":
        return re.compile(*parts)
    own = _own_class(*detail)
    if kind == "member":
        return own.__members__[parts[0]]
    if kind == "named tuple":
        return tuple.__new__(own, parts)
    made = object.__new__(own)
    for name, value in zip(parts[::2], parts[1::2], strict=True):
        object.__setattr__(made, name, value)
    return made


def _own_class(module: str, name: str) -> Any:
    """Nothing is imported for it."""
    found = vars(sys.modules[module]).get(name) if module in sys.modules else None
    if not (isinstance(found, type) and found.__module__.startswith(_PACKAGES)):
        raise TypeError(f"{module}.{name} is not one of this package's reading classes")
    return found
