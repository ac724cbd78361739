"""A mean run for each group of seeds. It exists only in the provider's answers, made on request."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tensorboard.data import provider

from tb_multiformat.bridge.provider import seeds, sessions
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.bridge.provider.scalars import Query, Scalars
from tb_multiformat.bridge.provider.seeds import Seeds
from tb_multiformat.model.run import join
from tb_multiformat.model.series import Series
from tb_multiformat.reading.sampling import thinned
from tb_multiformat.reports.means import band_of
from tb_multiformat.runs.groups import Group
from tb_multiformat.store.snapshot import Snapshot

LOWER, UPPER = " (mean - std)", " (mean + std)"


class MeanRuns:
    """Finds the groups, and answers for their mean runs. Without `group_over` it does nothing."""

    def __init__(self, events: provider.DataProvider, scalars: Scalars) -> None:
        self._events, self._scalars = events, scalars
        self._lock = threading.Lock()
        self._named: tuple[object, dict[str, Group]] = None, {}
        self._standing: tuple[object, list[Seeds], ByRunAndTag] = None, [], {}
        self._drawn: dict[tuple[str, str], tuple[object, dict[str, list[Any]]]] = {}

    def groups(self, snapshot: Snapshot, query: Query) -> tuple[list[Seeds], ByRunAndTag]:
        """The groups, and every run's last points, whatever the query's filters."""
        if not snapshot.has_groups:
            return [], {}
        everything = Query(query.ctx, query.experiment_id)
        native = sessions.hparam_tags_of(self._events, query.ctx, query.experiment_id)
        native_lasts = repr(everything.ask(self._events.read_last_scalars))  # NaN equals nothing.
        with self._lock:
            if self._standing[0] != (state := (snapshot, native, native_lasts)):
                lasts = self._scalars.lasts(snapshot, everything)
                rows = sessions.sessions_of(snapshot.runs, native, snapshot.secrets_for)
                runs = seeds.described(snapshot.runs, lasts, rows)
                known = {n: (r.is_row, r.hparams, n in lasts) for n, r in runs.items()}
                settings = snapshot.logdirs, known
                if self._named[0] != settings:
                    named = seeds.named_groups(snapshot, runs, lasts)
                    self._named, self._drawn = (settings, named), {}
                self._standing = state, seeds.standing(self._named[1], runs, lasts), lasts
            return self._standing[1:]

    def members(self, snapshot: Snapshot, query: Query) -> dict[str, Sequence[str]]:
        """Each mean run, and the runs of which it is the mean."""
        return {name: members for name, members, _ in self._asked_for(snapshot, query)}

    def listing(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        """A band's edges are listed only for runs that are asked for by name.

        That is how Custom Scalars asks. The other dashboards would give each edge a card.
        """
        suffixes = ("",) if query.runs is None else ("", LOWER, UPPER)
        found: ByRunAndTag = {}
        for name, members, lasts in self._asked_for(snapshot, query):
            furthest = _furthest(members, lasts)
            listed = {
                tag + end: _listed(last) for tag, last in furthest.items() for end in suffixes
            }
            if picked := query.pick(listed):
                found[name] = picked
        return found

    def points(self, snapshot: Snapshot, query: Query, most: int | None) -> ByRunAndTag:
        asked = {name: members for name, members, _ in self._asked_for(snapshot, query)}
        if not asked:
            return {}
        tags = query.tags and frozenset(
            base
            for tag in query.tags
            for base in (tag, tag.removesuffix(LOWER), tag.removesuffix(UPPER))
        )
        runs = {run for members in asked.values() for run in members}
        series = self._scalars.series(snapshot, replace(query, runs=runs, tags=tags))
        found: ByRunAndTag = {}
        for name, members in asked.items():
            by_tag: dict[str, list[Series]] = {}
            for member in members:
                for tag, each in series.get(member, {}).items():
                    by_tag.setdefault(tag, []).append(each)
            drawn = {
                tag + suffix: data
                for tag, each in by_tag.items()
                for suffix, data in self._draw(name, tag, each, most).items()
                if query.tags is not None or not suffix
            }
            if picked := query.pick(drawn):
                found[name] = picked
        return found

    def lasts(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        """The last points of all runs, less those that would let a group win by its survivors."""
        groups, lasts = self.groups(snapshot, query)
        if not groups:
            return self._scalars.lasts(snapshot, query)
        cells = self._scalars.lasts(snapshot, replace(query, runs=None))
        seeds.without_survivors(groups, lasts, cells)
        cells = cells if query.runs is None else {n: cells[n] for n in cells.keys() & query.runs}
        for name, by_tag in self.points(snapshot, query, 1).items():
            cells[name] = {tag: data[-1] for tag, data in by_tag.items()}
        return cells

    def _asked_for(
        self, snapshot: Snapshot, query: Query
    ) -> Iterator[tuple[str, Sequence[str], ByRunAndTag]]:
        if query.runs is not None and not any(seeds.MEAN in name for name in query.runs):
            return
        groups, lasts = self.groups(snapshot, query)
        for each in groups:
            for path, members in each.runs.items():
                name = join(each.name, path)
                if name not in lasts and (query.runs is None or name in query.runs):
                    yield name, members, lasts

    def _draw(
        self, name: str, tag: str, series: list[Series], most: int | None
    ) -> dict[str, list[Any]]:
        """The mean and the band's edges, by their suffixes, at the same steps."""
        known = self._drawn.get((name, tag))
        if known and known[0] == (series, most):
            return known[1]
        mean, deviation = band_of(list(map(_in_order, series)))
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
        self._drawn[name, tag] = (series, most), drawn
        return drawn


def _in_order(series: Series) -> Series:
    """TensorBoard's Python loader keeps the points of a step that comes again."""
    if (np.diff(series.steps) > 0).all():
        return series
    return Series.of(series.steps, series.values, series.wall_times)


def _furthest(members: Sequence[str], lasts: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    points = (item for member in members for item in lasts[member].items())
    return dict(sorted(points, key=lambda item: item[1].step))


def _listed(last: Any) -> Any:
    return provider.ScalarTimeSeries(
        max_step=last.step,
        max_wall_time=last.wall_time,
        plugin_content=b"",
        description="",
        display_name="",
    )
