"""A run's last values as the HParams table can hold them.

A NaN would misorder every sort, an infinity would flatten the plots, and a step of more than
32 bits would fail the whole table.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from tensorboard.data import provider

_LARGEST_STEP = 2**31 - 1
_omitted: ContextVar[dict[tuple[str, str], Any]] = ContextVar("omitted")


def fits(last: Any) -> bool:
    return math.isfinite(last.value) and abs(last.step) <= _LARGEST_STEP


def of(run: str, lasts: Mapping[str, Any]) -> dict[str, Any]:
    """The finite ones, with their steps held to 32 bits."""
    kept = {}
    for tag, last in lasts.items():
        step = max(-_LARGEST_STEP, min(last.step, _LARGEST_STEP))
        cell = provider.ScalarDatum(step, last.wall_time, last.value)
        if math.isfinite(cell.value):
            kept[tag] = cell
        else:
            _omitted.get({})[run, tag] = cell
    return kept


@contextlib.contextmanager
def noting_omitted() -> Iterator[dict[tuple[str, str], Any]]:
    """Collects, by run and tag, the values that are left out while one request is answered."""
    token = _omitted.set({})
    try:
        yield _omitted.get()
    finally:
        _omitted.reset(token)
