"""The best point of a curve. Tables, dashboards and reports all take it from here."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.series import Floats, Ints, Series


def direction_for(tag: str, settings: Mapping[str, str]) -> str | None:
    """`"min"` or `"max"`, by `[best]` settings or else the name. `"off"` only hides a column."""
    return settings[tag] if settings.get(tag) in ("min", "max") else classify(tag).direction


def best_point(series: Series, direction: str) -> tuple[int, float] | None:
    """The step and value of the first of the best finite points. None if no point is finite."""
    values = series.values
    at = int(values.argmin() if direction == "min" else values.argmax())
    if not math.isfinite(values.item(at)):
        at = int(_costs(values, direction).argmin())
    return (series.steps.item(at), value) if math.isfinite(value := values.item(at)) else None


def best_so_far(series: Series, direction: str) -> Ints:
    """For each point, the place of the best finite one up to it, or -1 while there is none."""
    costs = _costs(series.values, direction)
    improves = costs < np.append(np.inf, np.minimum.accumulate(costs)[:-1])
    return np.maximum.accumulate(np.where(improves, np.arange(len(costs)), -1))


def _costs(values: Floats, direction: str) -> Floats:
    return np.where(np.isfinite(values), values if direction == "min" else -values, np.inf)
