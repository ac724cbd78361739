"""Documents that hold many runs: a record for each, or seeds at the bottom of nested names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import has_trend, looks_measured
from tb_multiformat.infer.sibling_paths import SEED, UNNAMED_TAG
from tb_multiformat.infer.spelled_settings import has_word
from tb_multiformat.infer.verdict import signs_of_name
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams, hparam_text, spelled_value
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, join, printable
from tb_multiformat.model.tree import Array

KEY = "key"
"""The hparam for the outermost names of a nesting. Then come `key2` and so on."""

_AXES = ("xs", "x")
_SEED_KEY = re.compile(r"(?i)(seed|run|trial|rep|repeat)?[ _=-]?([0-9]{1,15})")
_SEEDED_NAME = re.compile(r"(?i)(.{1,200}?)[ _/,-](seed[ _=-]?[0-9]{1,15})")
_FEWEST_ROWS, _MOST_ROWS, _DEEPEST = 3, 100, 4
_SHARE_THAT_LEARNS = 0.9


class HeldRun(NamedTuple):
    """One of a document's runs."""

    name: str
    hparams: dict[str, Hparam]
    content: dict[str, Any]
    """As the document of a single run would have it."""
    is_guess: bool = False
    """Nothing but its place in a list says that it is a seed."""


def runs_of(root: Any, options: ReadOptions) -> list[HeldRun]:
    """Empty unless the whole document is such runs. The setting `labels = []` makes none."""
    if options.labels == () or options.columns:
        return []
    if isinstance(root, list) and root and all(map(is_run_record, root)):
        runs = _of_records(root)
    elif options.trusted or signs_of_name(options.stem) or has_word(options.stem, "results_file"):
        runs = _of_nesting(root, options)
    else:
        runs = []
    limits.RUNS_PER_FILE.enforce(len(runs))
    return runs


def is_run_record(record: Any) -> bool:
    """Whether it has a seed or a method, and curves where a row of a log has a step."""
    if not isinstance(record, dict):
        return False
    lists = [key for key, value in record.items() if _is_numbers(value)]
    single = [classify(key) for key, value in record.items() if _is_label(value)]
    if any(name.is_familiar_counter for name in single):
        return False
    has_curves = any(
        key in _AXES or classify(key).is_familiar_counter or _is_history(key, record[key])
        for key in lists
    )
    return has_curves and any(name.has("run_column", "model_column") for name in single)


def _is_history(key: str, values: list[Any]) -> bool:
    meaning = classify(key)
    is_long = len(values) > LONGEST_VECTOR or meaning.has("over_time")
    return meaning.is_score and is_long and not meaning.has("over_classes")


def _is_label(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _is_numbers(value: Any) -> bool:
    if isinstance(value, Array):
        return value.is_numeric and len(value.shape) == 1 and value.shape[0] > 0
    return isinstance(value, list) and bool(value) and {*map(type, value)} <= {int, float}


def _of_records(records: Sequence[dict[str, Any]]) -> list[HeldRun]:
    """Each is named by as few of its labels as tell it from the others."""
    labels = [
        flatten_hparams({k: v for k, v in each.items() if _is_label(v) and not _is_score(k, v)})
        for each in records
    ]

    def kinds(keys: Sequence[str]) -> int:
        return len({tuple(map(each.get, keys)) for each in labels})

    keys: list[str] = []
    for key in dict.fromkeys(key for each in labels for key in each):
        if kinds([*keys, key]) > kinds(keys):
            keys.append(key)
    is_distinct, runs = kinds(keys) == len(records), []
    for row, (record, own) in enumerate(zip(records, labels, strict=True)):
        name = join(*(f"{key}={hparam_text(own[key])}" for key in keys if key in own))
        content = {k: v for k, v in record.items() if not _is_label(v) or _is_score(k, v)}
        has_step = any(classify(key).is_familiar_counter for key in content)
        if not has_step and (axis := next((key for key in _AXES if key in content), None)):
            content["step"] = content.pop(axis)
        runs.append(HeldRun(name if is_distinct else join(name, f"row={row}"), own, content))
    return runs


def _is_score(key: str, value: Any) -> bool:
    return not isinstance(value, str) and classify(key).is_score


class _Branch(NamedTuple):
    """The names that lead to one setting's seeds, and what stands there."""

    keys: tuple[str, ...]
    node: Any


def _of_nesting(root: Any, options: ReadOptions) -> list[HeldRun]:
    branches = [*_branches(root, ())]
    if len({len(each.keys) for each in branches}) != 1:
        return []
    tag = options.tag or (options.stem if classify(options.stem).is_score else UNNAMED_TAG)
    has_rows = bool(branches[0].keys) or tag != UNNAMED_TAG
    are_finals = _are_final_scores(branches, options)
    runs = []
    for keys, node in branches:
        seeds = _numbered(node)
        if is_guess := not seeds:
            seeds = dict(enumerate(node if are_finals else _rows(node) if has_rows else ()))
        if not seeds:
            return []
        names = [KEY, *(f"{KEY}{number}" for number in range(2, len(keys) + 1))]
        hparams = {n: spelled_value(printable(key)) for n, key in zip(names, keys, strict=False)}
        for seed, own in seeds.items():
            content = own if isinstance(own, dict) else {tag: [own] if _is_label(own) else own}
            name = printable(join(*keys, f"{SEED}={seed}"))
            runs.append(HeldRun(name, {**hparams, SEED: seed}, content, is_guess))
    return runs


def _branches(node: Any, keys: tuple[str, ...]) -> Iterator[_Branch]:
    """Goes down through names that are no metric's, counter's, split's or section's."""
    node = _by_setting(node)
    is_level = isinstance(node, dict) and node and len(keys) < _DEEPEST and not _numbered(node)
    if is_level and not any(map(_names_content, node)):
        for key, inner in node.items():
            yield from _branches(inner, (*keys, key))
    else:
        yield _Branch(keys, node)


def _by_setting(node: Any) -> Any:
    """`{"ppo_seed1": ..., "ppo_seed2": ...}` is `{"ppo": {"seed1": ..., "seed2": ...}}`."""
    nested: dict[str, dict[str, Any]] = {}
    for key, inner in node.items() if isinstance(node, dict) else ():
        if not (found := _SEEDED_NAME.fullmatch(key)):
            return node
        nested.setdefault(found[1], {})[found[2]] = inner
    return nested if nested and len(nested) < len(node) else node


def _names_content(key: str) -> bool:
    meaning = classify(key)
    is_section = meaning.has("settings_file", "log_file", "weights", "over_classes")
    return bool(meaning.is_score or meaning.unit or meaning.split or is_section)


def _numbered(node: Any) -> dict[int, Any]:
    """`{"seed_0": ..., "seed_1": ...}`. Bare numbers may be epochs or classes, so need curves."""
    if not isinstance(node, dict) or not all(map(_SEED_KEY.fullmatch, node)):
        return {}
    seeds = {}
    for key, value in node.items():
        word, number = _SEED_KEY.findall(key)[0]
        parts = value.values() if isinstance(value, dict) else [value]
        curves = [each for each in parts if _is_numbers(each)]
        if not (any(map(_is_long_curve, curves)) or (word and (curves or _has_scores(value)))):
            return {}
        seeds[int(number)] = value
    return seeds if len(seeds) == len(node) else {}


def _has_scores(node: Any) -> bool:
    if isinstance(node, dict):
        return any(_is_label(value) and _is_score(key, value) for key, value in node.items())
    return isinstance(node, float)


def _is_long_curve(values: list[Any] | Array) -> bool:
    is_long = isinstance(values, list) and len(values) > LONGEST_VECTOR
    return is_long and has_trend(np.array(values, np.float64))


def _rows(node: Any) -> list[list[float]]:
    """The rows of a matrix, if they are curves that lie as close together as seeds do."""
    if isinstance(node, Array):
        is_wide = node.is_numeric and len(node.shape) == 2 and node.shape[0] < node.shape[1]
        node = node.read().tolist() if is_wide and node.shape[0] <= _MOST_ROWS else []
    if not isinstance(node, list) or not _FEWEST_ROWS <= len(node) <= _MOST_ROWS:
        return []
    if not all(isinstance(r, list) and _is_numbers(r) and len(r) > len(node) for r in node):
        return []
    curves = [each[np.isfinite(each)] for each in (np.array(row, np.float64) for row in node)]
    if not all(map(len, curves)) or 2 * sum(map(has_trend, curves)) <= len(curves):
        return []
    reach = np.median([np.ptp(curve) for curve in curves])
    starts, levels = ([pick(curve) for curve in curves] for pick in (lambda c: c[0], np.mean))
    return node if np.ptp(levels) < reach and np.ptp(starts) < reach / 2 else []


def _are_final_scores(branches: Sequence[_Branch], options: ReadOptions) -> bool:
    """Whether the short lists of a grid hold a score a seed. Curves would start at their worst."""
    lists = [node for _, node in branches]
    if len(branches[0].keys) < 2 or classify(options.stem).has("over_classes", "over_time"):
        return False
    if not all(isinstance(e, list) and _is_numbers(e) and len(e) <= LONGEST_VECTOR for e in lists):
        return False
    if len(lists) < 2 or min(map(len, lists)) < _FEWEST_ROWS:
        return False
    firsts = max(sum(each[0] == pick(each) for each in lists) for pick in (min, max))
    numbers = np.array([value for each in lists for value in each], np.float64)
    is_result = options.trusted or classify(options.stem).is_score or looks_measured(numbers)
    return is_result and firsts < _SHARE_THAT_LEARNS * len(lists)
