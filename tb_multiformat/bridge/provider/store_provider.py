"""A store's runs and another provider's, as one `DataProvider`. Requests never parse."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tensorboard.data import provider

from tb_multiformat.bridge.media.provider import EventsAndMedia
from tb_multiformat.bridge.provider import cells, custom_scalars, run_names, seeds, sessions
from tb_multiformat.bridge.provider.exact_events import ExactEvents
from tb_multiformat.bridge.provider.hparams_table import HparamsTable, build_table
from tb_multiformat.bridge.provider.mean_runs import MeanRuns
from tb_multiformat.bridge.provider.renaming import ByRunAndTag, add_run
from tb_multiformat.bridge.provider.scalars import Query, Scalars
from tb_multiformat.bridge.provider.table_updates import grown_rows, redated
from tb_multiformat.bridge.provider.unit_tags import UnitTags
from tb_multiformat.model.run import as_path
from tb_multiformat.runs.rows import nearest_row
from tb_multiformat.store.store import Snapshot, Store

_SCALARS = "scalars"


class _KeptTable(NamedTuple):
    """An HParams table, and what it was made from."""

    snapshot: Snapshot
    state: object
    """What the event files and the groups of seeds added."""
    table: HparamsTable
    listing: ByRunAndTag


class StoreProvider(EventsAndMedia):
    """Until the store has a run, or its settings ask for groups, it answers as `native` does."""

    def __init__(
        self, store: Store, native: provider.DataProvider, *, is_foreign: bool = False
    ) -> None:
        """`is_foreign` says that the runs of `native` need not be the logdirs' event files."""
        super().__init__(native, self._snapshot)
        self._store = store
        self._events = EventsAndMedia(native, self._snapshot)
        self._scalars = Scalars(
            self._events, ExactEvents(store.entries, run_names.event_names), is_foreign=is_foreign
        )
        self._means = MeanRuns(self._events, self._scalars)
        self._unit_tags = UnitTags(self._events, self._means)
        self._layout = custom_scalars.Layout(self._scalars, self._means, self._unit_tags)
        self._tables: dict[bool, _KeptTable] = {}
        """By whether it is for the Time Series dashboard, where seeds are not grouped."""
        self._table_lock = threading.Lock()
        self._stand_ins: Mapping[str, str] = {}
        """Those of the table that was last listed, which the plugin does before it reads."""

    @property
    def events(self) -> provider.DataProvider:
        """The event files alone, under the names of our runs."""
        return self._events

    def _snapshot(self) -> Snapshot:
        return self._store.snapshot

    def list_plugins(self, ctx: Any = None, *, experiment_id: str) -> list[str]:
        runs = self._snapshot().runs.values()
        names = list(self._events.list_plugins(ctx, experiment_id=experiment_id) or ())
        names += [_SCALARS] if any(run.series for run in runs) else []
        names += [sessions.PLUGIN] if any(run.is_row for run in runs) else []
        snapshot, query = self._snapshot(), Query(ctx, experiment_id)
        names += [sessions.PLUGIN] if self._means.groups(snapshot, query) else []
        names += [custom_scalars.PLUGIN] if self._layout.has_charts(snapshot, query) else []
        return list(dict.fromkeys(names))

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[provider.Run]:
        natives = self._events.list_runs(ctx, experiment_id=experiment_id)
        runs = {run.run_name: run for run in natives}
        for name, run in self._snapshot().runs.items():
            add_run(runs, name, run.first_time(), name)
        for name, members in self._means.members(
            self._snapshot(), Query(ctx, experiment_id)
        ).items():
            for member in runs.keys() & members:
                add_run(runs, name, runs[member].start_time, name)
        return list(runs.values())

    def list_scalars(self, ctx: Any = None, **request: Any) -> ByRunAndTag:
        snapshot = self._snapshot()
        if request["plugin_name"] != _SCALARS or snapshot.is_idle:
            return dict(self._events.list_scalars(ctx, **request))

        def listing(query: Query) -> ByRunAndTag:
            return self._scalars.listing(snapshot, query) | self._means.listing(snapshot, query)

        return self._unit_tags.add_to(listing, snapshot, _query(ctx, request))

    def read_scalars(self, ctx: Any = None, **request: Any) -> ByRunAndTag:
        snapshot, most = self._snapshot(), request.get("downsample")
        if request["plugin_name"] != _SCALARS or snapshot.is_idle:
            return dict(self._events.read_scalars(ctx, **request))
        if most == 1 and run_names.IS_TENSORBOARD_2_15:
            request.pop("downsample")
            lasts = self.read_last_scalars(ctx, **request)
            return {run: {tag: [last] for tag, last in lasts[run].items()} for run in lasts}

        def points(query: Query) -> ByRunAndTag:
            means = self._means.points(snapshot, query, most)
            return self._scalars.points(snapshot, query, most) | means

        answer = partial(self._for_rows, partial(self._unit_tags.add_to, points, snapshot))
        return run_names.under_any_spelling(_query(ctx, request), answer)

    def read_last_scalars(self, ctx: Any = None, **request: Any) -> ByRunAndTag:
        """The runs of the HParams table give only what its `cells` can hold."""
        snapshot = self._snapshot()
        if request["plugin_name"] != _SCALARS or snapshot.is_idle:
            return dict(self._events.read_last_scalars(ctx, **request))
        answer = partial(self._for_rows, partial(self._means.lasts, snapshot))
        found = run_names.under_any_spelling(_query(ctx, request), answer)
        spoiled = [n for n, lasts in found.items() if not all(map(cells.fits, lasts.values()))]
        rows = self._hparams(ctx, request["experiment_id"])[0].rows if spoiled else ()
        for name in spoiled:
            if nearest_row(run_names.canonical(name), rows) is not None:
                found[name] = cells.of(name, found[name])
        return found

    def _for_rows(self, answer: Callable[[Query], ByRunAndTag], asked: Query) -> ByRunAndTag:
        """A row that is asked by name for tags that it lacks answers with its only log's."""
        found = answer(asked)
        if not (asked.runs and asked.tags and (stand_ins := self._stand_ins)):
            return found
        meant = {name: stand_ins[row] for name in asked.runs if (row := as_path(name)) in stand_ins}
        more = answer(replace(asked, runs=set(meant.values()))) if meant else {}
        return found | {n: more[log] | found.get(n, {}) for n, log in meant.items() if log in more}

    def list_tensors(self, ctx: Any = None, **request: Any) -> ByRunAndTag:
        if request["plugin_name"] == custom_scalars.PLUGIN:
            ours = self._layout.listing(self._snapshot(), _query(ctx, request))
            return {**self._events.list_tensors(ctx, **request), **ours}
        if request["plugin_name"] != sessions.PLUGIN or self._snapshot().is_idle:
            return dict(self._events.list_tensors(ctx, **request))
        query, listing = _query(ctx, request), self._hparams(ctx, request["experiment_id"])[1]
        return {
            name: picked
            for name, by_tag in listing.items()
            if (query.runs is None or name in query.runs) and (picked := query.pick(by_tag))
        }

    def read_tensors(self, ctx: Any = None, **request: Any) -> ByRunAndTag:
        if request["plugin_name"] == custom_scalars.PLUGIN:
            ours = self._layout.tensors(self._snapshot(), _query(ctx, request))
            return {**self._events.read_tensors(ctx, **request), **ours}
        if request["plugin_name"] != sessions.PLUGIN or self._snapshot().is_idle:
            return dict(self._events.read_tensors(ctx, **request))
        placeholder = provider.TensorDatum(0, 0.0, np.zeros((), np.float32))
        listing = self.list_tensors(ctx, **request)
        return {name: {tag: [placeholder] for tag in tags} for name, tags in listing.items()}

    def _hparams(self, ctx: Any, experiment_id: str) -> tuple[HparamsTable, ByRunAndTag]:
        snapshot = self._snapshot()
        native = sessions.hparam_tags_of(self._events, ctx, experiment_id)
        scalars = Query(ctx, experiment_id).ask(self._events.list_scalars)
        tags = {name: set(by_tag) for name, by_tag in scalars.items()}
        groups = self._means.groups(snapshot, Query(ctx, experiment_id))
        is_flat = bool(groups) and seeds.is_for_run_table()
        regroup = partial(seeds.row_a_run if is_flat else seeds.row_a_group, groups)
        with self._table_lock:
            known, state = self._tables.get(is_flat), (native, tags, groups)
            grown = grown_rows(known.snapshot, snapshot) if known and known.state == state else None
            if known is None or grown is None:
                table = build_table(
                    snapshot.runs, native, tags, regroup, snapshot.best_for, snapshot.secrets_for
                )
                listing = _listing(table, table.hparam_tags)
            elif grown:
                table = redated(known.table, grown, native)
                listing = known.listing | _listing(table, grown)
            else:
                table, listing = known.table, known.listing
            self._tables[is_flat] = _KeptTable(snapshot, state, table, listing)
            self._stand_ins = table.stand_ins
            return table, listing


def _listing(table: HparamsTable, names: Iterable[str]) -> ByRunAndTag:
    return {
        name: {
            tag: provider.TensorTimeSeries(
                max_step=0,
                max_wall_time=0.0,
                plugin_content=content,
                description="",
                display_name="",
            )
            for tag, content in table.hparam_tags[name].items()
        }
        for name in names
    }


def _query(ctx: Any, request: dict[str, Any]) -> Query:
    chosen = request.get("run_tag_filter") or provider.RunTagFilter()
    return Query(ctx, request["experiment_id"], chosen.runs, chosen.tags)
