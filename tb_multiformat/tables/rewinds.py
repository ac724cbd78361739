"""What it means when steps fail to rise: repeats, resumes and restarts."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tb_multiformat.model.series import Floats, Ints, Mask, Series


def rises(steps: Ints) -> bool:
    return bool((steps[1:] > steps[:-1]).all())


def survivors(steps: Ints) -> Mask:
    """A point stays unless a later one has the same step or a lower one."""
    lowest_after = np.minimum.accumulate(steps[::-1])[::-1]
    return np.append(steps[:-1] < lowest_after[1:], True)


def differ(first: Floats, second: Floats) -> Mask:
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))


def only_repeats(earlier: Mapping[str, Series], last: Mapping[str, Series]) -> bool:
    """Whether a pass is just the start of the last one, at every point that both samples hold."""
    for tag, one in earlier.items():
        if (other := last.get(tag)) is None or one.count > other.count:
            return False
        _, ones, others = np.intersect1d(one.places, other.places, True, return_indices=True)
        if (one.steps[ones] != other.steps[others]).any():
            return False
        if differ(one.values[ones], other.values[others]).any():
            return False
    return True
