"""The one store: every reader of logs, from the dashboards to a script, goes through it."""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

from tb_multiformat.files.disk import Stamp
from tb_multiformat.files.disks import is_url, open_disk, reach_root
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.run import Run, escape_controls
from tb_multiformat.reading import registry
from tb_multiformat.reading.cache import Cache
from tb_multiformat.reading.helpers import Helpers, usable_cores
from tb_multiformat.reading.source import QUIET_SECONDS, Source, State
from tb_multiformat.store.event_names import EventNames
from tb_multiformat.store.logdir import Logdir, distinct_name
from tb_multiformat.store.options import StoreOptions
from tb_multiformat.store.rows import settle_rows

logger = logging.getLogger("tb_multiformat")

Entry = tuple[str | None, str]
"""A logdir, and the name that its runs go under."""
Progress = Callable[[int, int], None]
PendingRead = tuple[Source, tuple[Stamp | None, ...]]

_PARALLEL_FROM_BYTES = 256 << 10
"""Smaller files spend their time in Python, where threads only get in each other's way."""
_MOST_THREADS = 4
_PUBLISH_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class Snapshot:
    runs: Mapping[str, Run] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    event_names: EventNames = field(default_factory=EventNames)
    group_over: tuple[str, ...] = ()
    best: Mapping[str, str] = field(default_factory=dict)


class Store:
    """Readers take `snapshot`, which is replaced and never changed. Only `reload` parses."""

    def __init__(
        self,
        entries: Sequence[Entry],
        scope: StoreOptions,
        *,
        plugins: registry.Registry | None = None,
        warns: bool = True,
    ) -> None:
        self.entries, self.scope = entries, scope
        self.snapshot = Snapshot()
        self.progress = (0, 0)
        """Files read and files to read, in the pass under way or the last one."""
        self.has_loaded = False
        self.logdirs: list[Logdir] = []
        self._plugins, self._warns = plugins, warns
        self._cache = Cache(scope.cache) if scope.cache and not self._holds(scope.cache) else None
        helped = self._cache if scope.has_helpers else None
        self._helpers = Helpers(helped, scope.capacity) if helped else None
        self._lock = threading.Lock()
        self._closing = False
        self._unsettled: set[Source] = set()
        self._warned: set[tuple[str, str]] = set()
        self._event_names = EventNames()

    def _holds(self, folder: Path) -> bool:
        """Nothing is ever written in a logdir, even if the cache folder lies in one."""
        local = [path for _, path in self.entries if not is_url(path)]
        return any(folder.resolve().is_relative_to(Path(p).expanduser().resolve()) for p in local)

    @property
    def awaits_quiet(self) -> bool:
        """Whether a last line will count if its file stands still a moment longer."""
        return any(source.state is State.AWAITING_QUIET for source in list(self._unsettled))

    def reload(
        self, changed: Collection[str] | None = None, report: Progress | None = None
    ) -> Snapshot:
        """One pass: over everything, or over what lies near the `changed` real paths."""
        with self._lock, self._helpers or contextlib.nullcontext():
            self.logdirs = self.logdirs or self._open_logdirs()
            scans = [logdir.scan(changed) for logdir in self.logdirs]
            sources = {source for _, found in scans for source in found}
            if changed is not None:
                sources.update(
                    source for source in self._unsettled if source.state is State.AWAITING_QUIET
                )
            readings = [(s, stamps) for s in sources if (stamps := s.pending_stamps()) is not None]
            reshaped = any(walked for walked, _ in scans)
            if reshaped:
                self._name_events()
            self._read(readings, report)
            unsettled = {source for source, _ in readings if source.state is not State.SETTLED}
            self._unsettled = (
                unsettled if changed is None else (self._unsettled - sources) | unsettled
            )
            if reshaped or readings:
                self._publish()
            self.has_loaded = True
            return self.snapshot

    def _open_logdirs(self) -> list[Logdir]:
        plugins = self._plugins = self._plugins or registry.installed()
        prefetch = self._helpers.prefetch if self._helpers else None
        return [
            Logdir(*entry, self.scope, plugins, self._cache, prefetch) for entry in self.entries
        ]

    def load(self, report: Progress | None = None) -> Snapshot:
        """For a caller who looks just once: waits, if need be, for last lines to count."""
        self.reload(report=report)
        if self.awaits_quiet:
            time.sleep(QUIET_SECONDS)
            self.reload()
        return self.snapshot

    def flush_cache(self) -> None:
        if self._cache:
            self._cache.flush()

    def close(self) -> None:
        """Cuts short the pass under way."""
        self._closing = True
        self.flush_cache()

    def reopen(self) -> None:
        self._closing = False

    def _read(self, readings: list[PendingRead], report: Progress | None) -> None:
        """Newest first, publishing on the way so that runs appear as they load."""
        readings.sort(key=lambda r: (-r[1][0].modified_ns if r[1][0] else 0, r[0].path))
        small = [r for r in readings if not _is_worth_a_thread(r)]
        large = [r for r in readings if _is_worth_a_thread(r)]
        if self._helpers:
            self._helpers.share([source for source, _ in small])
        done: list[Source] = []
        due = time.monotonic() + _PUBLISH_SECONDS

        def read(reading: PendingRead) -> None:
            if not self._closing:
                reading[0].read(reading[1])
            done.append(reading[0])

        def tick() -> None:
            nonlocal due
            self.progress = len(done), len(readings)
            if report:
                report(*self.progress)
            if (started := time.monotonic()) >= due and len(done) < len(readings):
                self._publish()
                due = time.monotonic() + max(_PUBLISH_SECONDS, 20 * (time.monotonic() - started))

        with ThreadPoolExecutor(min(_MOST_THREADS, usable_cores()), "tb-multiformat") as pool:
            running = {pool.submit(read, reading) for reading in large}
            tick()
            for reading in small:
                read(reading)
                tick()
            while running:
                running = wait(running, _PUBLISH_SECONDS).not_done
                tick()

    def _name_events(self) -> None:
        self._event_names = EventNames()
        for logdir in self.logdirs:
            is_ours = any(place.node.sources for place in logdir.places.values())
            logdir.name_events(self._event_names, hide_aliases=is_ours)

    def _publish(self) -> None:
        runs: dict[str, Run] = {}
        for logdir in self.logdirs:
            runs.update(_runs_of(logdir))  # As in TensorBoard, the last entry wins a name.
        found = [notice for logdir in self.logdirs for notice in logdir.notices()]
        notices = tally([*(self._plugins.notices if self._plugins else ()), *found])
        self.snapshot = Snapshot(
            runs=settle_rows(runs),
            notices=notices,
            event_names=self._event_names,
            group_over=tuple(n for each in self.logdirs for n in each.settings.group_over),
            best={k: v for each in self.logdirs for k, v in each.settings.best.items()},
        )
        for notice in notices if self._warns else ():
            # Counts and offsets in a cause move as a file grows; it is still the same trouble.
            key = notice.path, "".join(c for c in notice.cause if not c.isdigit() and c != ",")
            if notice.level == "dropped" and key not in self._warned:
                self._warned.add(key)
                logger.warning("%s", escape_controls(str(notice)))


def check_reachable(entries: Sequence[Entry]) -> None:
    """Raises OSError for a logdir that is not there, which a user who names one wants to hear."""
    for _, location in entries:
        disk, root = open_disk(location)
        try:
            reach_root(disk, root)
        except OSError as error:
            raise OSError(error.errno, error.strerror, location) from None


def load_once(
    entries: Sequence[Entry],
    scope: StoreOptions,
    report: Progress | None = None,
    *,
    warns: bool = True,
) -> Store:
    check_reachable(entries)
    store = Store(entries, scope, warns=warns)
    store.load(report)
    return store


def _is_worth_a_thread(reading: PendingRead) -> bool:
    source, (stamp, *_) = reading
    return stamp is not None and (stamp.size >= _PARALLEL_FROM_BYTES or is_url(source.path))


def _runs_of(logdir: Logdir) -> dict[str, Run]:
    """Two runs never share a name. A folder's own run has the first claim to it."""
    runs: dict[str, Run] = {}
    clashing = []
    for place in reversed(logdir.places.values()):
        for run in place.runs(logdir.entry):
            if runs.setdefault(run.name, run) is not run:
                clashing.append(run)
    for run in clashing:
        holder = runs[run.name]
        if not (holder.sources or holder.id):  # Mere settings, which describe this run too.
            runs[run.name] = replace(run, hparams={**holder.hparams, **run.hparams})
        else:
            name = distinct_name(run.name, run.id, runs)
            runs[name] = replace(run, name=name)
    return runs
