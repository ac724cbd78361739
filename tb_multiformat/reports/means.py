"""What the seeds of a group come to: how many finished, and their mean curve."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.run import Status
from tb_multiformat.model.series import Floats, Ints, Mask, Series

Metric = tuple[str, str]
"""A run's path below its seed, and a tag."""


class Ending(NamedTuple):
    """How one seed stands."""

    status: Status | None
    lasts: Mapping[Metric, tuple[int, float]]
    """The last step and value of each metric."""


def count_finished(seeds: Sequence[Ending]) -> int:
    """A seed has finished unless it diverged, failed, is running or stopped short of the others.

    Only a tracker's word can tell early stopping from a crash.
    """
    ends = [max((step for step, _ in seed.lasts.values()), default=None) for seed in seeds]
    furthest = max((end for end in ends if end is not None), default=None)
    sound = {
        key for seed in seeds for key, (_, value) in seed.lasts.items() if math.isfinite(value)
    }

    def has_diverged(seed: Ending) -> bool:
        """A precision that is undefined in every seed is no divergence, but such a loss is."""
        spoiled = (key for key, (_, value) in seed.lasts.items() if not math.isfinite(value))
        return any(key in sound or classify(key[1]).direction == "min" for key in spoiled)

    def has_ended(seed: Ending, end: int | None) -> bool:
        if seed.status in (None, "unknown"):
            return end is not None and end == furthest
        return seed.status == "success"

    return sum(
        has_ended(s, end) and not has_diverged(s) for s, end in zip(seeds, ends, strict=True)
    )


def lost_metrics(seeds: Sequence[Ending]) -> set[Metric]:
    """Those for which a group has no last value, because one seed has none.

    A job that stops at a NaN loss leaves its validation scores from before that standing.
    """
    lost: set[Metric] = set()
    for seed in seeds:
        spoiled = {
            key: step for key, (step, value) in seed.lasts.items() if not math.isfinite(value)
        }
        lost.update(spoiled)
        if steps := [step for (_, tag), step in spoiled.items() if "loss" in classify(tag).words]:
            lost.update(key for key, (step, _) in seed.lasts.items() if step < max(steps))
    return lost


class Band(NamedTuple):
    """A mean curve, and at each of its steps the sample standard deviation."""

    mean: Series
    deviation: Floats
    """0 where only one seed has a value."""


def band_of(seeds: Sequence[Series]) -> Band:
    """Each step has the mean of the seeds that got that far. A seed that ends in NaN stays in it.

    Seeds that log at the same steps are never interpolated: a step that one of them skips, or
    that its sample has lost, is left out.
    """
    if all(len(seed.steps) == 1 for seed in seeds):  # Final scores, each at its own last step.
        end = np.array([max(seed.steps.item() for seed in seeds)])
        seeds = [Series(end, seed.values, seed.wall_times) for seed in seeds]
    longest = max(seeds, key=lambda seed: (seed.steps[-1], len(seed.steps)))
    steps = _steps_to_average(seeds, longest)
    count, total, squares = np.zeros((3, len(steps)))
    with np.errstate(all="ignore"):
        # Two passes, a seed at a time, keep the deviation exact and the memory that of one curve.
        for seed in seeds:
            span, values = _values_at(seed, steps)
            count[span] += 1
            total[span] += values
        mean = total / count
        for seed in seeds:
            span, values = _values_at(seed, steps)
            squares[span] += (values - mean[span]) ** 2
        deviation = np.sqrt(squares / np.maximum(count - 1, 1))
    times = longest.times[np.searchsorted(longest.steps, steps)]
    return Band(Series(steps, mean, times), deviation)


def _steps_to_average(seeds: Sequence[Series], longest: Series) -> Ints:
    earlier = [seed.steps[seed.steps < longest.steps[0]] for seed in seeds]
    steps = np.concatenate([np.unique(np.concatenate(earlier)), longest.steps])
    running, logged = np.zeros((2, len(steps)), np.int64)
    for seed in seeds:
        span = _span(seed, steps)
        running[span] += 1
        logged[span] += seed.steps[np.searchsorted(seed.steps, steps[span])] == steps[span]
    is_shared: Mask = logged == running
    overlap = is_shared[running > 1]
    return steps[is_shared] if 2 * np.count_nonzero(overlap) >= len(overlap) else steps


def _span(seed: Series, steps: Ints) -> slice:
    return slice(steps.searchsorted(seed.steps[0]), steps.searchsorted(seed.steps[-1], "right"))


def _values_at(seed: Series, steps: Ints) -> tuple[slice, Floats]:
    span = _span(seed, steps)
    if not math.isfinite(seed.values[-1]):
        span = slice(span.start, None)
    return span, np.interp(steps[span], seed.steps, seed.values)
