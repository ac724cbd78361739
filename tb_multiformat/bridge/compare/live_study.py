"""A running TensorBoard's logs and event files as a `Study`, made only when the tab asks."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tensorboard.data import provider

from tb_multiformat.bridge.provider import seeds, sessions
from tb_multiformat.bridge.provider.exact_events import ExactEvents
from tb_multiformat.bridge.provider.run_names import event_names
from tb_multiformat.bridge.provider.scalars import Query
from tb_multiformat.reports.study import Study
from tb_multiformat.store.store import Snapshot, Store

_CAPACITY = 100_000


@dataclass(frozen=True)
class Reading:
    """A study, and how much of the logdir it holds."""

    study: Study
    version: int
    is_loading: bool
    """Some logs or event files have not been read yet."""
    is_sampled: bool
    """Some curve is too long to be held whole."""


class LiveStudy:
    """Keeps one `Study` for as long as the data stands still. One thread may use it at a time."""

    def __init__(self, store: Store, events: provider.DataProvider) -> None:
        self._store, self._events = store, events
        self._exact = ExactEvents(store.entries, event_names)
        self._larger_store: Store | None = None
        self._state: object = None
        self._reading: Reading | None = None

    def latest(self, query: Query) -> Reading:
        """As of the last `refresh`, so that the chart and the table of one page agree."""
        return self._reading or self.refresh(query)

    def refresh(self, query: Query) -> Reading:
        has_loaded, snapshot = self._store.has_loaded, self._store.snapshot
        native = sessions.hparam_tags_of(self._events, query.ctx, query.experiment_id)
        lasts = query.ask(self._events.read_last_scalars)
        state = snapshot, native, repr(lasts)  # NaN equals nothing.
        if self._reading and not self._reading.is_loading and state == self._state:
            return self._reading
        series = self._exact.latest(snapshot, lasts)
        is_loading = not has_loaded or any(len(series[n]) < len(lasts[n]) for n in lasts)
        snapshot = self._unsampled(snapshot) if has_loaded else snapshot
        rows = sessions.sessions_of(snapshot.runs, native, snapshot.secrets_for)
        found = {name: {t: s for t, s in by_tag.items() if s} for name, by_tag in series.items()}
        study = Study(dict(sorted(seeds.described(snapshot.runs, found, rows).items())), snapshot)
        version = self._reading.version + 1 if self._reading else 0
        self._state = state
        self._reading = Reading(study, version, is_loading, _is_sampled(snapshot))
        return self._reading

    def _unsampled(self, snapshot: Snapshot) -> Snapshot:
        """Long logs are read again, for the dashboards' samples would give other means."""
        options = self._store.options
        if (options.capacity or _CAPACITY) >= _CAPACITY or not _is_sampled(snapshot):
            return snapshot
        if self._larger_store is None:
            larger = replace(options, capacity=_CAPACITY, cache=None, has_helpers=False)
            self._larger_store = Store(self._store.entries, larger, warns=False)
        return self._larger_store.load()


def _is_sampled(snapshot: Snapshot) -> bool:
    return any(each.omitted for run in snapshot.runs.values() for each in run.series.values())
