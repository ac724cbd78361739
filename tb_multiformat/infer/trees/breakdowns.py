"""Shortens the scores that a result gives for each of hundreds of classes or samples.

Each number would be a tag and a column of the HParams table, and a benchmark has thousands a file.
"""

from __future__ import annotations

import re
from typing import Any

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.names import classify
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Fix, Notice, set_in_settings
from tb_multiformat.model.run import join

MOST_LIKE_ENTRIES = 999
_KEPT_AT_EACH_END = LONGEST_VECTOR // 2
_DIGITS = re.compile(r"[0-9]+")
_SUMMARY = re.compile(r"(?i)(?<![a-z])(avg|average|mean|total|overall|all)(?![a-z])")
_READ_ALL = Fix("log", True, "Read every entry")


def without_breakdowns(
    node: dict[str, Any], notices: list[Notice], path: str = "", depth: int = 0
) -> dict[str, Any]:
    """Of an object's many like entries, the first few, the last few and the averages remain."""
    limits.NESTING.enforce(depth)
    if left_out := _surplus(node, path):
        cause = f"left out most of the entries of {path or 'a result'!r}, which are too many alike"
        remedy, count = set_in_settings("log = true"), len(left_out)
        notices.append(Notice(cause, remedy, count=count, kind="breakdown", fixes=(_READ_ALL,)))
    return {
        key: without_breakdowns(value, notices, join(path, key), depth + 1)
        if isinstance(value, dict)
        else value
        for key, value in node.items()
        if key not in left_out
    }


def _surplus(node: dict[str, Any], path: str) -> set[str]:
    """Objects of numbers are alike by their keys, and numbers by their names less any digits.

    Entries without a score stay, since their number is what tells a data set.
    """
    if len(node) <= MOST_LIKE_ENTRIES:
        return set()
    alike: dict[tuple[str, ...], list[str]] = {}
    for key, value in node.items():
        if isinstance(value, int | float):
            alike.setdefault((_DIGITS.sub("0", key),), []).append(key)
        elif isinstance(value, dict) and _has_no_curve(value):
            alike.setdefault(tuple(value), []).append(key)
    return {
        key
        for keys in alike.values()
        if len(keys) > MOST_LIKE_ENTRIES and _names_a_score(path, keys[0], node[keys[0]])
        for key in keys[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END]
        if isinstance(node[key], int | float) or not _SUMMARY.search(key)
    }


def _names_a_score(path: str, key: str, entry: Any) -> bool:
    return any(
        classify(join(path, n)).is_score for n in (entry if isinstance(entry, dict) else [key])
    )


def _has_no_curve(entry: dict[str, Any]) -> bool:
    return {*map(type, entry.values())} <= {int, float, bool, str, type(None)}
