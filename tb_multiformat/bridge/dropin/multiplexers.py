"""TensorBoard's two multiplexers, whose accumulators also show the runs of stores."""

from __future__ import annotations

import os
import posixpath
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from tensorboard.backend.event_processing import (
    event_multiplexer,
    io_wrapper,
    plugin_event_multiplexer,
)
from typing_extensions import Self

from tb_multiformat.bridge.dropin.accumulators import (
    EventAccumulator,
    LogsUnderEvents,
    PluginEventAccumulator,
    is_log_file,
    runs_as_one,
)
from tb_multiformat.bridge.events.folders import event_folders
from tb_multiformat.bridge.internals import MultiplexerState
from tb_multiformat.bridge.provider import seeds
from tb_multiformat.bridge.provider.hparams_table import build_table
from tb_multiformat.bridge.provider.run_names import with_slashes
from tb_multiformat.bridge.provider.sessions import Session
from tb_multiformat.files.disks import is_url
from tb_multiformat.model.run import Run, join
from tb_multiformat.scan.event_names import is_export
from tb_multiformat.store.store import Store

AnyPath = str | os.PathLike[str]


@dataclass
class _Added:
    """The logs behind one call of `AddRun` or `AddRunsFromDirectory`."""

    store: Store
    one_run: str | None
    """The name that `AddRun` gave."""
    folders: frozenset[str] = frozenset()
    """As in TensorBoard, a reload follows the folders that were found, and finds no new ones."""

    def look_for_runs(self) -> None:
        snapshot = self.store.load()
        logged = snapshot.logdirs[0].log_folders
        self.folders = logged.union(run.folder for run in snapshot.runs.values())

    def runs(self) -> dict[str, Run]:
        runs = self.store.snapshot.runs
        if self.one_run is not None:
            return {join(self.one_run, name): run for name, run in runs_as_one(runs).items()}
        return {name: run for name, run in runs.items() if run.folder in self.folders}


class _LogsBesideEvents:
    """Comes before TensorBoard's class among the bases."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._state = MultiplexerState(self)
        self._added: dict[tuple[str | None, str | None], _Added] = {}
        self._logs_lock = threading.RLock()
        self._is_reloading = False
        super().__init__(*args, **kwargs)

    def _new_accumulator(self, path: str) -> LogsUnderEvents:
        raise NotImplementedError

    def AddRun(self, path: AnyPath, name: str | None = None) -> Self:
        """Adds a folder, an event file or a log file. Further runs in it go below `name`."""
        path = os.fspath(path)
        name = name or path
        with self._logs_lock:
            known = self._added.get((name, None))
            if known and known.store.entries[0][1] == path and name in self._state.accumulators:
                return self
            store = self._new_accumulator(path)._new_store(None, path, recursive=False)
            self._admit(name, path, reads_events=not is_log_file(path))
            if not io_wrapper.IsSummaryEventsFile(path):
                self._added[name, None] = added = _Added(store, name)
                added.look_for_runs()
            else:
                self._added.pop((name, None), None)
            self._publish(shows=self._state.has_reloaded)
        return self

    def AddRunsFromDirectory(self, path: AnyPath, name: str | None = None) -> Self:
        path = os.path.expanduser(path)
        with self._logs_lock:
            if (name, path) not in self._added:
                store = self._new_accumulator(path)._new_store(name, path, recursive=True)
                self._added[name, path] = _Added(store, None)
            self._added[name, path].look_for_runs()
            names = self._added[name, path].store.snapshot.event_names
            find = event_folders if os.path.isdir(path) else io_wrapper.GetLogdirSubdirectories
            for folder in find(path):
                within = with_slashes(os.path.relpath(folder, path))
                run = names.edited(posixpath.join(name or "", within))
                if run and not is_export(within):
                    self._admit(names.masked.shown(run), folder, reads_events=True)
            self._publish(shows=self._state.has_reloaded)
        return self

    def Reload(self) -> Self:
        with self._logs_lock:
            self._is_reloading = True
            try:
                super().Reload()  # type: ignore[misc]
            finally:
                self._is_reloading = False
            self._reload_logs()
        return self

    def _reload_logs(self) -> None:
        if not self._is_reloading:  # Else each accumulator would reload all the logs in its turn.
            with self._logs_lock:
                for added in self._added.values():
                    added.store.load()
                self._publish(shows=True)

    def _admit(self, name: str, path: str, *, reads_events: bool) -> None:
        known = self._state.accumulators.get(name)
        if known and (known._reads_events, self._state.paths[name]) == (reads_events, path):
            return
        accumulator = self._new_accumulator(path)
        accumulator._reads_events = reads_events
        accumulator._refresh = lambda: None
        if self._state.has_reloaded:
            accumulator.Reload()
        accumulator._refresh = self._reload_logs
        with self._state.lock:
            self._state.accumulators[name], self._state.paths[name] = accumulator, path

    def _publish(self, *, shows: bool) -> None:
        runs = {name: run for added in self._added.values() for name, run in added.runs().items()}
        for name in sorted(runs.keys() - self._state.accumulators.keys()):
            self._admit(name, runs[name].folder, reads_events=False)
        if not shows:
            return
        with self._state.lock:
            for name, each in list(self._state.accumulators.items()):
                if not (each._reads_events or name in runs or self._awaits_rows(name)):
                    del self._state.accumulators[name]
            accumulators = dict(self._state.accumulators)
        native = {name: each._event_hparams() for name, each in accumulators.items()}
        tags = {name: each._event_scalar_tags() for name, each in accumulators.items()}
        regroup = partial(self._grouped, runs, tags)
        table = (
            build_table(runs, native, tags, regroup).for_stock_provider(native) if runs else None
        )
        for name, accumulator in accumulators.items():
            accumulator._show(runs.get(name), None if table is None else table.get(name, {}))

    def _grouped(
        self,
        runs: Mapping[str, Run],
        event_tags: Mapping[str, Iterable[str]],
        found: dict[str, Session],
    ) -> dict[str, Session]:
        tags = {n: {*each, *runs.get(n, Run()).series} for n, each in event_tags.items()}
        for added in self._added.values():
            if (snapshot := added.store.snapshot).has_groups:
                own = {n: s for n, s in found.items() if self._lies_in(n, added)}
                rows = seeds.described({n: runs[n] for n in own if n in runs}, {}, own)
                groups = seeds.named_groups(snapshot, rows, tags)
                found = seeds.grouped_rows(groups, found)
        return found

    def _lies_in(self, name: str, added: _Added) -> bool:
        path = self._state.paths.get(name, "")
        folders = added.store.snapshot.logdirs[0].run_names
        return path in folders or os.path.abspath(path) in folders

    def _awaits_rows(self, name: str) -> bool:
        path = self._state.paths[name]
        return (name, None) in self._added and (is_url(path) or os.path.exists(path))


class EventMultiplexer(_LogsBesideEvents, event_multiplexer.EventMultiplexer):
    """TensorBoard's `EventMultiplexer`, with logs and trackers' folders as runs too."""

    def __init__(
        self,
        run_path_map: Mapping[str, AnyPath] | None = None,
        size_guidance: Mapping[str, int] | None = None,
        purge_orphaned_data: bool = True,
    ) -> None:
        super().__init__(run_path_map, size_guidance, purge_orphaned_data)

    def _new_accumulator(self, path: str) -> EventAccumulator:
        return EventAccumulator(
            path, self._state.size_guidance, purge_orphaned_data=self.purge_orphaned_data
        )


class PluginEventMultiplexer(_LogsBesideEvents, plugin_event_multiplexer.EventMultiplexer):
    """TensorBoard's plugin `EventMultiplexer`, with logs and trackers' folders as runs too."""

    def __init__(
        self,
        run_path_map: Mapping[str, AnyPath] | None = None,
        size_guidance: Mapping[str, int] | None = None,
        tensor_size_guidance: Mapping[str, int] | None = None,
        purge_orphaned_data: bool = True,
        max_reload_threads: int | None = None,
        event_file_active_filter: Callable[[float], bool] | None = None,
        detect_file_replacement: bool | None = None,
    ) -> None:
        super().__init__(
            run_path_map,
            size_guidance,
            tensor_size_guidance,
            purge_orphaned_data,
            max_reload_threads,
            event_file_active_filter,
            detect_file_replacement,
        )

    def _new_accumulator(self, path: str) -> PluginEventAccumulator:
        return PluginEventAccumulator(
            path,
            self._state.size_guidance,
            purge_orphaned_data=self.purge_orphaned_data,
            **self._state.plugin_accumulator_options,
        )
