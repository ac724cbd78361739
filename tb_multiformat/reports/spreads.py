"""The spread of seeds about their mean, and the summary of a method across tasks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from tb_multiformat.reports.queries import Across, Spread


@cache
def spread_factor(spread: Spread, count: int) -> float:
    """What a sample standard deviation is multiplied by. `ci95` is half of Student's interval."""
    if spread == "std" or count < 2:
        return 1.0
    return (_t_975(count - 1) if spread == "ci95" else 1.0) / math.sqrt(count)


def _t_975(freedom: int) -> float:
    """With t = √freedom · tan(angle), Student's density is a power of the angle's cosine."""
    edges = np.linspace(0, math.pi / 2, 50_001)
    mass = np.append(0, np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1)))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges))


def average(values: Sequence[float], across: Across) -> float:
    """`iqm` is the mean without the lowest and the highest quarter, rounded down."""
    if across == "median":
        return float(np.median(values))
    cut = len(values) // 4 if across == "iqm" else 0
    return float(np.mean(sorted(values)[cut : len(values) - cut]))
