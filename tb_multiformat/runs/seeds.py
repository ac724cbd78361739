"""How a group's seeds stand: how many finished, and which of their metrics have a mean.

A mean covers all of a group's seeds, or it is absent. Otherwise a setting that crashes or diverges
half the time would win by its survivors.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tb_multiformat.infer.names import classify
from tb_multiformat.model.run import Run, Status
from tb_multiformat.model.series import Series, Unit
from tb_multiformat.runs.empty_losses import EmptyLosses, is_loss
from tb_multiformat.runs.groups import Group
from tb_multiformat.runs.means import Band, band_of

Metric = tuple[str, str]
"""A run's path below its seed, such as `""` or `val`, and a tag."""
State = Literal["finished", "diverged", "failed", "running", "stopped"]


@dataclass(frozen=True)
class Seeds:
    """One group, as its runs stand just now."""

    group: Group
    runs: Mapping[str, Sequence[str]]
    """For each path below a seed, the runs there."""
    states: tuple[State, ...]
    """One for each member."""
    lasts: frozenset[Metric]
    """The metrics for which every seed has a last value."""
    curves: Mapping[Metric, tuple[bool, ...]]
    """The metrics that every seed has, in one unit. For each run, whether it is carried."""

    @property
    def finished(self) -> int:
        return self.states.count("finished")

    def covers_all(self, values: Sequence[float]) -> bool:
        """Whether these values, at most one a seed, have a mean."""
        return len(values) == len(self.group.members) and all(map(math.isfinite, values))

    def band(self, metric: Metric, series: Sequence[Series]) -> Band:
        """`series` are those of `runs` at the metric's path, in that order."""
        return band_of(series, self.curves[metric])


class _Seed(NamedTuple):
    """One seed, of whose curves only the ends matter."""

    status: Status | None
    curves: Mapping[Metric, Series]
    spoiled: Mapping[Metric, int]
    """The metrics that end in NaN, infinity or empty cells, and the step at which they do."""

    @property
    def is_healthy(self) -> bool:
        """Whether its last values are final."""
        has_diverged = any(is_loss(tag) for _, tag in self.spoiled)
        return self.status not in ("failure", "running") and not has_diverged

    @property
    def is_in_doubt(self) -> bool:
        """Whether it may lack a last value of a metric that it logged."""
        return bool(self.spoiled) or self.status == "failure"

    def has_last(self, metric: Metric, others: Sequence[Series]) -> bool:
        """Not if it was logged before a loss diverged, or the seed failed short of the others."""
        curve = self.curves[metric]
        losses = [
            (self.curves[key].unit, at) for key, at in self.spoiled.items() if is_loss(key[1])
        ]
        ends = [(each.unit, _end(each)) for each in others] if self.status == "failure" else []
        is_cut_short = any(unit != curve.unit or at > _end(curve) for unit, at in losses + ends)
        return metric not in self.spoiled and not is_cut_short


class Standings:
    """Works out how groups stand. `logs` are the same runs without their event files.

    Of a series from event files, `runs` need only hold the last point.
    """

    def __init__(self, runs: Mapping[str, Run], logs: Mapping[str, Run]) -> None:
        self._runs = runs
        shown = {
            name: {tag: s for tag, s in log.series.items() if runs[name].series.get(tag) is s}
            for name, log in logs.items()
        }
        self._empty_losses = EmptyLosses(shown)

    def of(self, group: Group, below: Mapping[str, Mapping[str, str]]) -> Seeds:
        """`below` has each member's runs, as `runs_below` gives them."""
        by_path: dict[str, list[str]] = {}
        for path, name in (item for member in group.members for item in below[member].items()):
            by_path.setdefault(path, []).append(name)
        seeds = [self._seed(member, below[member], by_path) for member in group.members]
        healthy, doubted = [s.is_healthy for s in seeds], [s for s in seeds if s.is_in_doubt]
        lasts, curves = set(), {}
        for metric in set.intersection(*({*seed.curves} for seed in seeds)):
            series = [seed.curves[metric] for seed in seeds]
            if all(seed.has_last(metric, series) for seed in doubted):
                lasts.add(metric)
            if len({each.unit for each in series if not each.is_lone_score}) < 2:
                pairs = zip(healthy, seeds, strict=True)
                curves[metric] = tuple([ok and metric not in seed.spoiled for ok, seed in pairs])
        return Seeds(group, by_path, _states(seeds), frozenset(lasts), curves)

    def _seed(
        self, member: str, own: Mapping[str, str], by_path: Mapping[str, Sequence[str]]
    ) -> _Seed:
        curves, spoiled = {}, {}
        for path, name in own.items():
            emptied = self._empty_losses.diverged(name, by_path[path])
            for tag, curve in self._runs[name].series.items():
                curves[path, tag] = curve
                if not math.isfinite(curve.values.item(-1)):
                    spoiled[path, tag] = _end(curve)
                elif tag in emptied:
                    spoiled[path, tag] = _end(curve) + 1
        return _Seed(self._runs[member].status if member in self._runs else None, curves, spoiled)


def _states(seeds: Sequence[_Seed]) -> tuple[State, ...]:
    """A seed has finished unless it diverged, failed, is running or stopped short of the others.

    Only a tracker's word can tell early stopping from a crash.
    """
    furthest: dict[Unit, int] = {}
    for unit, end in {(c.unit, c.steps.item(-1)) for seed in seeds for c in seed.curves.values()}:
        furthest[unit] = max(end, furthest.get(unit, end))
    sound = {metric for seed in seeds for metric in seed.curves.keys() - seed.spoiled.keys()}

    def has_diverged(seed: _Seed) -> bool:
        """A precision that is undefined in every seed is no divergence, but such a loss is."""
        return any(key in sound or classify(key[1]).direction == "min" for key in seed.spoiled)

    def has_ended(seed: _Seed) -> bool:
        if seed.status in (None, "unknown"):
            return any(_end(curve) == furthest[curve.unit] for curve in seed.curves.values())
        return seed.status == "success"

    def state(seed: _Seed) -> State:
        if has_diverged(seed):
            return "diverged"
        if has_ended(seed):
            return "finished"
        if seed.status == "failure":
            return "failed"
        return "running" if seed.status == "running" else "stopped"

    return tuple(map(state, seeds))


def _end(series: Series) -> int:
    return int(series.steps.item(-1))
