"""What it means when steps fail to rise: repeats, resumes and restarts."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tb_multiformat.model.series import Floats, Ints, Mask, Series


def rises(steps: Ints | Floats) -> bool:
    return int(np.count_nonzero(steps[1:] > steps[:-1])) >= len(steps) - 1


def survivors(steps: Ints) -> Mask:
    """A point stays unless a later one has the same step or a lower one."""
    lowest_after = np.minimum.accumulate(steps[::-1])[::-1]
    return np.append(steps[:-1] < lowest_after[1:], True)


def relaunches(steps: Ints, last_three: list[int], lowest: float) -> Ints:
    """The places where a curve of three points or more falls back over most of its length.

    `last_three` and `lowest` describe the steps before these. Both of the last two points must lie
    that far on, because a row that is glued to a torn one can have any step.
    """
    joined = np.concatenate([[np.nan] * (3 - len(last_three)), last_three, steps])
    first = np.minimum.accumulate(np.append(lowest, steps[:-1]))
    third_last, second_last, last = joined[:-3], joined[1:-2], joined[2:-1]
    was_rising = (third_last <= second_last) & (second_last <= last) & (third_last < last)
    most = (2 * steps < first + last) & (2 * steps <= first + second_last)
    return np.flatnonzero(was_rising & most & (steps < last))


def differ(first: Floats, second: Floats) -> Mask:
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))


def only_repeats(earlier: Mapping[str, Series], last: Mapping[str, Series]) -> bool:
    """Whether a pass is just a part of the last one, at every point that both samples hold."""
    for tag, one in earlier.items():
        if (other := last.get(tag)) is None or one.count > other.count:
            return False
        if other.omitted:
            _, ones, others = np.intersect1d(one.places, other.places, True, return_indices=True)
        else:
            ones = np.arange(len(one.steps))
            others = np.minimum(other.steps.searchsorted(one.steps), len(other.steps) - 1)
        if (one.steps[ones] != other.steps[others]).any():
            return False
        if differ(one.values[ones], other.values[others]).any():
            return False
    return True
