"""One group's curve for a chart: on the chosen axis, smoothed, and averaged over its seeds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import hparam_text, spelled_value
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Floats, Mask, Series
from tb_multiformat.reports.rows import Row
from tb_multiformat.runs.means import in_order
from tb_multiformat.runs.units import Curves, curves_of_job, last_steps

TIME = "time"
_LEAST_SCALE = 1e-60


class Points(NamedTuple):
    """A curve. `deviation` is the sample standard deviation, of a mean of two or more seeds."""

    x: Floats
    y: Floats
    deviation: Floats | None = None

    def thinned(self, most: int | None) -> Points:
        """Evenly spaced points, with the first, the last, the least and the greatest."""
        if most is None or len(self.x) <= most:
            return self
        kept = _evenly(len(self.x), most - 2).copy()
        kept[self.y.argmin()] = kept[self.y.argmax()] = True
        deviation = None if self.deviation is None else self.deviation[kept]
        return Points(self.x[kept], self.y[kept], deviation)


@lru_cache(16)
def _evenly(count: int, chosen: int) -> Mask:
    is_chosen = np.zeros(count, np.bool_)
    is_chosen[np.linspace(0, count - 1, chosen).round().astype(np.intp)] = True
    return is_chosen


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


def last_point(row: Row, tag: str, runs: Mapping[str, Run], key: str) -> GroupCurve | None:
    """The group's last value, at its value of an hparam. None if that is no number."""
    at = row.hparams.get(key)
    if at is None or isinstance(at := spelled_value(hparam_text(at)), str):
        return None
    x = np.array([at], np.float64)
    own = {
        name: runs[name].series[tag].values[-1:] for name in row.names if tag in runs[name].series
    }
    lasts, mean = np.concatenate(list(own.values())), None
    if (row.path, tag) in row.seeds.lasts and row.seeds.covers_all(lasts.tolist()):
        deviation = lasts.std(ddof=1, keepdims=True) if len(lasts) > 1 else None
        mean = Points(x, lasts.mean(keepdims=True), deviation)
    return GroupCurve(key, mean, {name: Points(x, last) for name, last in own.items()})


def _mean(row: Row, tag: str, curves: Sequence[Series], places: Sequence[Any]) -> Points:
    """Seeds are matched by x where it only rises. Otherwise x too is averaged, step by step."""
    metric, pairs = (row.path, tag), list(zip(curves, places, strict=True))
    if all(at is curve.steps for curve, at in pairs):
        band = row.seeds.band(metric, curves)
    elif all((at[1:] >= at[:-1]).all() for at in places):
        band = row.seeds.band(metric, [Series(at, curve.values, 0.0) for curve, at in pairs])
    else:
        band = row.seeds.band(metric, curves)
        along = row.seeds.band(metric, [Series(curve.steps, at, 0.0) for curve, at in pairs]).mean
        x = np.interp(band.mean.steps, along.steps, along.values)
        return Points(x, band.mean.values, band.deviation)
    return Points(band.mean.steps.astype(np.float64), band.mean.values, band.deviation)


def smoothed(series: Series, weight: float) -> Series:
    """TensorBoard's debiased moving average. A value that is not finite stays as it is."""
    if not weight:
        return series
    is_finite = np.isfinite(series.values)
    finite = series.values[is_finite]
    powers, totals = _weights(weight, len(finite))
    # A running sum of values scaled up by age, in blocks so short that the scale cannot overflow.
    carried = 0.0
    for start in range(0, len(finite), len(powers)):
        block = finite[start : start + len(powers)]
        scale = powers[: len(block)]
        block[:] = ((block / scale).cumsum() + carried) * scale
        carried = weight * block[-1]
    values = series.values.copy()
    values[is_finite] = finite / totals
    return Series(series.steps, values, series.wall_times, series.fills_only, unit=series.unit)


@lru_cache(4)
def _weights(weight: float, count: int) -> tuple[Floats, Floats]:
    """The weight's powers within a block, and at each point the sum of all weights so far."""
    powers: Floats = np.power(weight, np.arange(count + 1))
    return powers[powers > _LEAST_SCALE], powers[:-1].cumsum()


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
    is_aligned = along.unit == curve.unit and along.steps.tobytes() == curve.steps.tobytes()
    if is_aligned and np.isfinite(along.values).all():
        return x, curve, along.values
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
