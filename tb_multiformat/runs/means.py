"""The mean curve of a group's seeds. Each of its points covers every seed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tb_multiformat.model.series import Floats, Ints, Mask, Series

_MOST_POINTS_AT_ONCE = 1_000_000


class Band(NamedTuple):
    """A mean curve, and at each of its steps the sample standard deviation."""

    mean: Series
    deviation: Floats
    """0 for a group of one."""


def band_of(curves: Sequence[Series], is_carried: Sequence[bool]) -> Band:
    """From where the last seed began, to the end of the first that is not carried.

    A carried seed keeps its last value until the others end. Seeds that log at the same steps are
    never interpolated: a step that one of them skips, or that its sample has lost, is left out.
    """
    if band := _band_of_aligned(curves):
        return band
    seeds = [_up_to_divergence(in_order(curve)) for curve in curves]
    longest = max(seeds, key=lambda seed: (seed.steps[-1], len(seed.steps)))
    first = max(seed.steps[0] for seed in seeds)
    ends = (seed.steps[-1] for seed, goes_on in zip(seeds, is_carried, strict=True) if not goes_on)
    last = min(ends, default=longest.steps[-1])
    kept = curves[seeds.index(longest)].stride / max(curve.stride for curve in curves)
    steps = _steps_to_average(seeds, longest.steps[_span(longest.steps, first, last)], kept)
    if not len(steps):  # One seed ended before another began.
        nothing = np.array([np.nan])
        return Band(Series(np.array([first]), nothing, longest.point(0)[1]), nothing)
    with np.errstate(all="ignore"):
        # Two passes, a seed at a time, keep the deviation exact and the memory that of one curve.
        mean = sum(np.interp(steps, seed.steps, seed.values) for seed in seeds) / len(seeds)
        squares = sum((np.interp(steps, seed.steps, seed.values) - mean) ** 2 for seed in seeds)
        deviation = np.sqrt(squares / max(len(seeds) - 1, 1))
    times = longest.times[np.searchsorted(longest.steps, steps)]
    return Band(Series(steps, np.asarray(mean), times, unit=longest.unit), np.asarray(deviation))


def _band_of_aligned(curves: Sequence[Series]) -> Band | None:
    """A short cut for short, finite curves at the same steps, of which a sweep has thousands."""
    first = curves[0]
    if len(first.steps) * len(curves) > _MOST_POINTS_AT_ONCE or in_order(first) is not first:
        return None
    steps = first.steps.tobytes()
    if any(curve.steps.tobytes() != steps for curve in curves):
        return None
    values = np.array([curve.values for curve in curves])
    if not np.isfinite(values).all():
        return None
    with np.errstate(all="ignore"):
        mean = values.sum(axis=0) / len(curves)
        deviation = np.sqrt(((values - mean) ** 2).sum(axis=0) / max(len(curves) - 1, 1))
    return Band(Series(first.steps, mean, first.wall_times, unit=first.unit), deviation)


def in_order(series: Series) -> Series:
    """Less the points that a later one overtakes, which event files keep after a relaunch."""
    if (series.steps[:-1] < series.steps[1:]).all():
        return series
    least_from_here = np.minimum.accumulate(series.steps[::-1])[::-1]
    stays: Mask = np.append(series.steps[:-1] < least_from_here[1:], True)
    return series.take(stays)


def _up_to_divergence(series: Series) -> Series:
    """Of the values that are not finite at its end, only the first remains."""
    finite = np.flatnonzero(np.isfinite(series.values))
    return series.take(slice(finite[-1] + 2 if len(finite) else 1))


def _steps_to_average(seeds: Sequence[Series], steps: Ints, kept: float) -> Ints:
    """Those that every seed under way has logged or, if they are fewer than half, all of them.

    `kept` is the share of these steps that the coarsest sample can be expected to hold.
    """
    under_way, logged = np.zeros((2, len(steps)), np.int64)
    for seed in seeds:
        span = _span(steps, seed.steps[0], seed.steps[-1])
        under_way[span] += 1
        logged[span] += seed.steps[np.searchsorted(seed.steps, steps[span])] == steps[span]
    is_shared: Mask = logged == under_way
    overlap = is_shared[under_way > 1]
    return steps[is_shared] if 2 * np.count_nonzero(overlap) >= kept * len(overlap) else steps


def _span(steps: Ints, first: int, last: int) -> slice:
    return slice(steps.searchsorted(first), steps.searchsorted(last, "right"))
