"""One group's curve for a chart: on the chosen axis, smoothed, and averaged over its seeds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Floats, Series
from tb_multiformat.reports.rows import Row
from tb_multiformat.runs.means import in_order
from tb_multiformat.runs.units import Curves, curves_of_job, last_steps

TIME = "time"
_NEGLIGIBLE_WEIGHT = 1e-17


class Points(NamedTuple):
    """A curve. `deviation` is the sample standard deviation, of a mean of two or more seeds."""

    x: Floats
    y: Floats
    deviation: Floats | None = None

    def thinned(self, most: int | None) -> Points:
        """Evenly spaced points, with the first, the last, the least and the greatest."""
        if most is None or len(self.x) <= most:
            return self
        even = np.arange(most - 2) * (len(self.x) - 1) // max(most - 3, 1)
        kept = np.union1d(even, (self.y.argmin(), self.y.argmax()))
        deviation = None if self.deviation is None else self.deviation[kept]
        return Points(self.x[kept], self.y[kept], deviation)


class GroupCurve(NamedTuple):
    """A group's curves of one tag."""

    axis: str
    """What x counts: a unit such as `epoch`, `time`, or a metric. Empty for final scores."""
    mean: Points | None
    """None unless every seed has the curve."""
    seeds: Mapping[str, Points]
    """By run."""


def group_curve(
    row: Row, tag: str, runs: Mapping[str, Run], x: str | None, smooth: float
) -> GroupCurve | None:
    """None if no seed can be placed on that axis."""
    own = {name: runs[name].series[tag] for name in row.names if tag in runs[name].series}
    are_scores = all(each.is_lone_score for each in own.values())
    placed: dict[str, tuple[str, Series, Any]] = {}
    for name, series in own.items():
        curve = smoothed(in_order(series), smooth)
        if found := _on_axis(curve, None if are_scores else x, name, runs):
            placed[name] = found
    if not placed:
        return None
    axes, curves, places = zip(*placed.values(), strict=True)
    seeds = {n: Points(at, c.values) for n, (axis, c, at) in placed.items() if axis == axes[0]}
    mean = None
    if len(row.seeds.group.members) == 1:
        mean = next(iter(seeds.values()))
    elif row.has_mean_curve(tag) and len(seeds) == len(own):
        mean = _mean(row, tag, curves, places)
    return GroupCurve("" if are_scores else axes[0], mean, seeds)


def _mean(row: Row, tag: str, curves: Sequence[Series], places: Sequence[Any]) -> Points:
    """Seeds are matched by x where it only rises. Otherwise x too is averaged, step by step."""
    metric, pairs = (row.path, tag), list(zip(curves, places, strict=True))
    if all(at is curve.steps for curve, at in pairs):
        band = row.seeds.band(metric, curves)
    elif all((at[1:] >= at[:-1]).all() for at in places):
        band = row.seeds.band(metric, [replace(curve, steps=at) for curve, at in pairs])
    else:
        band = row.seeds.band(metric, curves)
        along = row.seeds.band(metric, [replace(curve, values=at) for curve, at in pairs]).mean
        x = np.interp(band.mean.steps, along.steps, along.values)
        return Points(x, band.mean.values, band.deviation)
    return Points(band.mean.steps.astype(np.float64), band.mean.values, band.deviation)


def smoothed(series: Series, weight: float) -> Series:
    """TensorBoard's debiased moving average. A value that is not finite stays as it is."""
    if not weight:
        return series
    is_finite = np.isfinite(series.values)
    sums, reach = series.values[is_finite], 1
    # Each pass doubles how far back the sums reach, so no loop runs over the points.
    while reach < len(sums) and weight**reach > _NEGLIGIBLE_WEIGHT:
        sums[reach:] += weight**reach * sums[:-reach]
        reach *= 2
    values = series.values.copy()
    values[is_finite] = sums * (1 - weight) / (1 - weight ** np.arange(1, len(sums) + 1))
    return Series(series.steps, values, series.wall_times, series.fills_only, unit=series.unit)


def _on_axis(
    curve: Series, x: str | None, name: str, runs: Mapping[str, Run]
) -> tuple[str, Series, Any] | None:
    """The axis, the points that have a place on it, and those places."""
    if x is None or x == curve.unit:
        return curve.unit, curve, curve.steps
    job = curves_of_job(name, runs)
    if x == "step":
        converted = _in_steps(curve, job) or curve
        return converted.unit, converted, converted.steps
    if x == TIME and isinstance(curve.wall_times, np.ndarray):
        starts = (each.point(0)[1] for curves in job for each in curves.values() if _is_timed(each))
        return TIME, curve, curve.wall_times - (runs[name].start_time or min(starts))
    if (along := _axis_curve(x, name, job)) is None:
        return None
    if along.unit != curve.unit:
        curve, along = _in_steps(curve, job) or curve, _in_steps(along, job) or along
    along = in_order(along)
    at = np.interp(curve.steps, along.steps, along.values, left=np.nan, right=np.nan)
    if along.unit != curve.unit or not (is_placed := np.isfinite(at)).any():
        return None
    return x, curve.take(is_placed), at[is_placed]


def _is_timed(series: Series) -> bool:
    return isinstance(series.wall_times, np.ndarray)


def _axis_curve(x: str, name: str, job: Sequence[Curves]) -> Series | None:
    """The tag of that name. `epoch` is any counter of epochs, and `val/acc` is `acc` in `val`."""
    for curves in job:
        counters = (tag for tag in curves if x == "epoch" and classify(tag).unit == x)
        below = x.removeprefix(name.rpartition("/")[2] + "/") if curves is job[0] else x
        if tag := next((each for each in (x, below, *counters) if each in curves), None):
            return curves[tag]
    return None


def _in_steps(curve: Series, job: Sequence[Curves]) -> Series | None:
    """Each epoch at its last step. None if the job has no counter that relates the two."""
    ends = last_steps(job, curve.unit)
    if not ends or not (is_known := np.isin(curve.steps, list(ends))).any():
        return None
    known = curve.take(is_known)
    return replace(known, steps=np.array([ends[at] for at in known.steps.tolist()]), unit="step")
