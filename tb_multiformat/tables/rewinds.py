"""What happens when steps fail to rise: repeats, resumes, restarts and reversed files."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tb_multiformat.model.options import Rewinds
from tb_multiformat.model.series import Floats, Ints, Mask, Series, last_of_each_step


class Ordered(NamedTuple):
    series: Series
    replaced: int = 0
    """Points that a resume replaced."""
    overwritten: int = 0
    """Points that lost their step to another value."""


def rises(steps: Ints) -> bool:
    return bool((steps[1:] > steps[:-1]).all())


def only_falls(steps: Ints) -> bool:
    return bool(steps[0] > steps[-1] and (steps[1:] <= steps[:-1]).all())


def survivors(steps: Ints) -> Mask:
    """A point stays unless a later one has the same step or a lower one."""
    lowest_after = np.minimum.accumulate(steps[::-1])[::-1]
    return np.append(steps[:-1] < lowest_after[1:], True)


def differ(first: Floats, second: Floats) -> Mask:
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))


def put_in_order(series: Series, rewinds: Rewinds) -> Ordered:
    """A repeated step takes its last value, and a fall replaces the points from there on."""
    steps = series.steps
    if rewinds == "keep" or rises(steps):
        return Ordered(series)
    if rewinds == "sort":
        ordered = series.take(last_of_each_step(steps))
        winners = ordered.values[np.searchsorted(ordered.steps, steps)]
        return Ordered(ordered, 0, int(differ(series.values, winners).sum()))
    repeats = steps[:-1] == steps[1:]
    kept = survivors(steps)
    replaced = int((~kept[:-1] & ~repeats).sum())
    overwritten = int((repeats & differ(series.values[:-1], series.values[1:])).sum())
    return Ordered(series.take(kept), replaced, overwritten)


def pass_starts(steps: Ints, like_first: Mask) -> list[int]:
    """The rows where the first row's step and tags come again after later steps."""
    rows = np.flatnonzero(like_first)
    theirs = steps[rows]
    return [int(row) for row in rows[1:][(theirs[1:] == steps[0]) & (theirs[:-1] > steps[0])]]


def starts_alike(first: dict[str, Series], second: dict[str, Series]) -> bool:
    """Whether two passes agree for as long as both go on."""
    for tag in first.keys() & second.keys():
        one, other = first[tag], second[tag]
        shared = min(one.count, other.count)
        if not np.array_equal(one.steps[:shared], other.steps[:shared]):
            return False
        if differ(one.values[:shared], other.values[:shared]).any():
            return False
    return True


def only_repeats(earlier: dict[str, Series], last: dict[str, Series]) -> bool:
    within = all(tag in last and series.count <= last[tag].count for tag, series in earlier.items())
    return within and starts_alike(earlier, last)
