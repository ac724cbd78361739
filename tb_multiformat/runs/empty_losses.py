"""Finds the losses whose cells are empty from some row on, which is how pandas writes NaN."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.series import Series
from tb_multiformat.runs.units import Curves


@lru_cache(maxsize=4096)
def is_loss(tag: str) -> bool:
    name = classify(tag)
    return name.is_score and "loss" in name.words


class EmptyLosses:
    """Judges the curves of logs by those of the other logs. Event files log NaN as it is."""

    def __init__(self, logs: Mapping[str, Curves]) -> None:
        self._logs = logs
        self._losses: dict[str, list[Series]] = {}
        for curves in logs.values():
            for tag in filter(is_loss, curves):
                self._losses.setdefault(tag, []).append(curves[tag])
        self._ends = {tag: {*map(_end, each)} for tag, each in self._losses.items()}

    def diverged(self, run: str, siblings: Collection[str]) -> set[str]:
        """The losses of a run whose cells have gone empty."""
        curves = self._logs.get(run, {})
        if len({each.steps.item(-1) for each in curves.values()}) < 2:
            return set()
        return {tag for tag in filter(is_loss, curves) if self._has_diverged(curves, tag, siblings)}

    def _has_diverged(self, curves: Curves, tag: str, siblings: Collection[str]) -> bool:
        """Whether the rest of the row went on, past where this loss was due again.

        A loss that ends at one step in every run ends by design. While another loss goes on, this
        one may only be late or belong to a phase, so it takes two gaps and a seed that has more.
        """
        loss = curves[tag]
        going_on = {t: each for t, each in curves.items() if _goes_on(t, each, loss)}
        if not going_on or not (interval := self._interval(tag, loss)):
            return False
        missed = (max(map(_end, going_on.values())) - _end(loss)) // interval
        if any(map(is_loss, going_on)):
            others = (self._logs.get(name, {}).get(tag) for name in siblings)
            return missed > 1 and any(each and _end(each) > _end(loss) for each in others)
        return missed > 0 and (len(self._ends[tag]) > 1 or len(self._losses[tag]) == 1)

    def _interval(self, tag: str, loss: Series) -> int:
        """The longest gap between its points. For a single point, the other runs tell."""
        models = [loss] if len(loss.steps) > 1 else self._losses[tag]
        gaps = (np.diff(each.steps).max(initial=0) for each in models if each.unit == loss.unit)
        return int(max(gaps))


def _goes_on(tag: str, other: Series, loss: Series) -> bool:
    """Whether it was measured in the loss's last row and later, and is no counter or clock."""
    end = _end(loss)
    if other.unit != loss.unit or not other.steps[0] <= end < _end(other):
        return False
    is_in_row = other.omitted or other.steps[other.steps.searchsorted(end)] == end
    return bool(is_in_row) and not (classify(tag).unit or classify(tag).has("timestamp", "elapsed"))


def _end(series: Series) -> int:
    return int(series.steps.item(-1))
