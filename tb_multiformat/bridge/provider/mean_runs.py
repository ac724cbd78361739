"""A mean run for each group of seeds. It exists only in the provider's answers, made on request."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from tensorboard.data import provider

from tb_multiformat.bridge.provider import seeds, sessions
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.bridge.provider.scalars import Query, Scalars
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.reading.sampling import thinned
from tb_multiformat.runs.final_scores import uncharted
from tb_multiformat.runs.groups import Group, runs_below
from tb_multiformat.runs.seeds import Seeds, Standings
from tb_multiformat.store.snapshot import Snapshot

LOWER, UPPER = " (mean - std)", " (mean + std)"


class _MeanRun(NamedTuple):
    """The mean of a group's runs at one path below its seeds."""

    name: str
    seeds: Seeds
    path: str
    members: Sequence[Run]
    """Of a series from event files, they hold only the last point."""

    def tags(self) -> list[str]:
        return [tag for path, tag in self.seeds.curves if path == self.path]


class MeanRuns:
    """Finds the groups, and answers for their mean runs. Without `group_over` it does nothing."""

    def __init__(self, events: provider.DataProvider, scalars: Scalars) -> None:
        self._events, self._scalars = events, scalars
        self._lock = threading.Lock()
        self._named: tuple[object, dict[str, Group]] = None, {}
        self._standing: tuple[object, dict[str, Seeds], dict[str, Run]] = None, {}, {}
        self._drawn: dict[tuple[str, str], tuple[object, dict[str, list[Any]]]] = {}

    def groups(self, snapshot: Snapshot, query: Query) -> dict[str, Seeds]:
        """By the names of their mean runs, whatever the query's filters."""
        return self._groups_and_runs(snapshot, query)[0]

    def _groups_and_runs(
        self, snapshot: Snapshot, query: Query
    ) -> tuple[dict[str, Seeds], dict[str, Run]]:
        if not snapshot.has_groups:
            return {}, {}
        native = sessions.hparam_tags_of(self._events, query.ctx, query.experiment_id)
        lasts = Query(query.ctx, query.experiment_id).ask(self._events.read_last_scalars)
        state = snapshot, native, repr(lasts)  # NaN equals nothing.
        with self._lock:
            if self._standing[0] != state:
                rows = sessions.sessions_of(snapshot.runs, native, snapshot.secrets_for)
                ends = {n: {t: _as_series(p) for t, p in each.items()} for n, each in lasts.items()}
                runs = seeds.described(snapshot.runs, ends, rows)
                known = {n: (r.is_row, r.hparams, {*r.series}) for n, r in runs.items()}
                if self._named[0] != (settings := (snapshot.logdirs, known)):
                    self._named, self._drawn = (settings, seeds.named_groups(snapshot, runs)), {}
                named, standings = self._named[1], Standings(runs, snapshot.runs)
                below = runs_below(named.values(), [n for n in runs if runs[n].series], runs)
                groups = {name: standings.of(group, below) for name, group in named.items()}
                self._standing = state, groups, runs
            return self._standing[1:]

    def members(self, snapshot: Snapshot, query: Query) -> dict[str, Sequence[str]]:
        """Each mean run, and the runs of which it is the mean."""
        return {each.name: each.seeds.runs[each.path] for each in self._asked_for(snapshot, query)}

    def listing(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        """A band's edges are listed only for runs that are asked for by name.

        That is how Custom Scalars asks. The other dashboards would give each edge a card.
        """
        suffixes = ("",) if query.runs is None else ("", LOWER, UPPER)
        found: ByRunAndTag = {}
        for each in self._asked_for(snapshot, query):
            hidden = set() if query.tags else set(uncharted(each.members[0].series))
            tags = (tag for tag in each.tags() if tag not in hidden)
            ends = {t: max(run.series[t].point(-1) for run in each.members) for t in tags}
            listed = {tag + s: _listed(*end[:2]) for tag, end in ends.items() for s in suffixes}
            if picked := query.pick(listed):
                found[each.name] = picked
        return found

    def points(self, snapshot: Snapshot, query: Query, most: int | None) -> ByRunAndTag:
        """A curve is empty while the event files of one of its seeds have not been read."""
        if not (asked := list(self._asked_for(snapshot, query))):
            return {}
        tags = query.tags and frozenset(
            base
            for tag in query.tags
            for base in (tag, tag.removesuffix(LOWER), tag.removesuffix(UPPER))
        )
        runs = {run for each in asked for run in each.seeds.runs[each.path]}
        series = self._scalars.series(snapshot, replace(query, runs=runs, tags=tags))
        found: ByRunAndTag = {}
        for each in asked:
            drawn = {
                tag + suffix: data
                for tag in each.tags()
                if tags is None or tag in tags
                for suffix, data in self._draw(each, tag, series, most).items()
                if query.tags is not None or not suffix
            }
            if picked := query.pick(drawn):
                found[each.name] = picked
        return found

    def lasts(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        """The last points of all runs, less those that would let a group win by its survivors."""
        if not (groups := self.groups(snapshot, query)):
            return self._scalars.lasts(snapshot, query)
        cells = self._scalars.lasts(snapshot, replace(query, runs=None))
        seeds.without_survivors(groups.values(), cells)
        cells = cells if query.runs is None else {n: cells[n] for n in cells.keys() & query.runs}
        for name, by_tag in self.points(snapshot, query, 1).items():
            cells[name] = {tag: data[-1] for tag, data in by_tag.items() if data}
        return cells

    def _asked_for(self, snapshot: Snapshot, query: Query) -> Iterator[_MeanRun]:
        if query.runs is not None and not any(seeds.MEAN in name for name in query.runs):
            return
        groups, runs = self._groups_and_runs(snapshot, query)
        for group_name, group in groups.items():
            for path in sorted({path for path, _ in group.curves}):
                name = join(group_name, path)
                is_taken = name in runs and bool(runs[name].series)
                if not is_taken and (query.runs is None or name in query.runs):
                    yield _MeanRun(name, group, path, [runs[each] for each in group.runs[path]])

    def _draw(
        self, run: _MeanRun, tag: str, found: ByRunAndTag, most: int | None
    ) -> dict[str, list[Any]]:
        """The mean and the band's edges, by their suffixes, at the same steps."""
        series = [found.get(name, {}).get(tag) for name in run.seeds.runs[run.path]]
        if not all(series):
            return {"": [], LOWER: [], UPPER: []}
        state = series, most, run.seeds.curves[run.path, tag]
        if (known := self._drawn.get((run.name, tag))) and known[0] == state:
            return known[1]
        mean, deviation = run.seeds.band((run.path, tag), list(filter(None, series)))
        shown = thinned(mean, most)
        deviation = deviation[np.searchsorted(mean.steps, shown.steps)]
        with np.errstate(all="ignore"):
            lines = {
                "": shown.values,
                LOWER: shown.values - deviation,
                UPPER: shown.values + deviation,
            }
        steps, times = shown.steps.tolist(), shown.times.tolist()
        drawn = {
            suffix: list(map(provider.ScalarDatum, steps, times, values.tolist()))
            for suffix, values in lines.items()
        }
        self._drawn[run.name, tag] = state, drawn
        return drawn


def _as_series(point: Any) -> Series:
    return Series(np.array([point.step]), np.array([point.value]), point.wall_time)


def _listed(step: int, wall_time: float) -> Any:
    return provider.ScalarTimeSeries(
        max_step=step,
        max_wall_time=wall_time,
        plugin_content=b"",
        description="",
        display_name="",
    )
