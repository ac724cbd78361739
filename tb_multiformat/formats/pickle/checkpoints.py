"""Picks the history out of a checkpoint, before any of its tensors is looked at."""

from __future__ import annotations

from typing import Any

from tb_multiformat.formats.pickle.opcodes import Call
from tb_multiformat.infer.names import classify

_DEEPEST = 3
_MOST_KEYS = 200
"""A larger dictionary holds layers or words."""


def names_history(key: str) -> bool:
    """Whether a checkpoint may keep curves under this key."""
    meaning = classify(key)
    return (meaning.is_score or meaning.has("log_file")) and not key.endswith("state_dict")


def history_of(node: Any, depth: int = 0) -> Call:
    """A dictionary of the lists that stand under a history's name, with their counters.

    Single values stay out: the epoch and loss of each checkpoint would make a run of one point.
    """
    kept: dict[str, Any] = {}
    counters: dict[str, Any] = {}
    entries = node.entries if isinstance(node, Call) and depth < _DEEPEST else []
    for key, value in zip(entries[: 2 * _MOST_KEYS : 2], entries[1::2], strict=False):
        if not isinstance(key, str):
            continue
        is_history = depth > 0 or names_history(key)
        if isinstance(value, list) and len(value) > 1:
            if is_history:
                kept[key] = value
            elif classify(key).is_familiar_counter:
                counters[key] = value
        elif is_history and (inner := history_of(value, depth + 1)).entries:
            kept[key] = inner
    pairs = (kept | counters).items() if kept else ()
    return Call("dict", [], entries=[each for pair in pairs for each in pair])
