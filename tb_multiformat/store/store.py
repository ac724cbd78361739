"""The one store: every reader of logs, from the dashboards to a script, goes through it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from tb_multiformat.files.disks import every_folder, is_url, open_disk, reach_root
from tb_multiformat.model.notice import tally
from tb_multiformat.model.run import Run, escape_controls
from tb_multiformat.reading import registry
from tb_multiformat.reading.cache import Cache
from tb_multiformat.reading.source import QUIET_SECONDS, Source, State
from tb_multiformat.runs.relations import Relations
from tb_multiformat.scan.event_names import EventNames
from tb_multiformat.scan.logdir import Logdir
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.scan.view import LogdirView
from tb_multiformat.store.cohorts import Cohorts
from tb_multiformat.store.growth import Growth
from tb_multiformat.store.masking import Exit
from tb_multiformat.store.scheduler import Scheduler
from tb_multiformat.store.snapshot import Snapshot

__all__ = ["Entry", "Progress", "Snapshot", "Store", "check_reachable", "load_once"]

logger = logging.getLogger("tb_multiformat")

Entry = tuple[str | None, str]
"""A logdir, and the name that its runs go under."""
Progress = Callable[[int, int], None]

_PUBLISH_SECONDS = 0.25
_LONGEST_BLANK_SECONDS = 2.0
_PAUSE_PER_PUBLICATION = 3
_PAUSE_PER_EARLY_PUBLICATION = 20
"""The first load of a large sweep spends little of its time on snapshots."""


class Store:
    """Readers take `snapshot`, which is replaced and never changed. They never parse."""

    def __init__(
        self,
        entries: Sequence[Entry],
        options: StoreOptions,
        *,
        plugins: registry.Registry | None = None,
        warns: bool = True,
    ) -> None:
        self.entries, self.options = entries, options
        self.snapshot = Snapshot()
        self.progress = (0, 0)
        """Files read and files to read, in the pass under way or the last one."""
        self.has_loaded = False
        self._logdirs: list[Logdir] = []
        self._relations: list[Relations] = []
        self._plugins, self._warns = plugins, warns
        self._cache = (
            Cache(options.cache) if options.cache and not self._holds(options.cache) else None
        )
        self.wake = threading.Event()
        """Set when `advance` has answers to collect."""
        self._cohorts = Cohorts()
        self._scheduler = Scheduler(self.wake.set, self._note_read, has_helpers=options.has_helpers)
        self._just_read: list[Source] = []
        self._growth: Growth | None = None
        """Set by each whole snapshot once the logdirs have loaded."""
        self._lock = threading.Lock()
        self._closing = False
        self._has_news = False
        """Something was scanned or read that `snapshot` does not show yet."""
        self._next_publication = self._first_pause = 0.0
        self._warned: set[tuple[str, ...]] = set()
        self._event_names = EventNames()
        self._exit = Exit()
        self._views: list[LogdirView] = []
        self._local_folders: frozenset[str] | None = None

    def _holds(self, folder: Path) -> bool:
        """Nothing is ever written in a logdir, even if the cache folder lies in one."""
        local = [path for _, path in self.entries if not is_url(path)]
        return any(folder.resolve().is_relative_to(Path(p).expanduser().resolve()) for p in local)

    @property
    def awaits_quiet(self) -> bool:
        """Whether a last line will count if its file stands still a moment longer."""
        return bool(self._awaiting_quiet())

    def _awaiting_quiet(self) -> list[Source]:
        return [s for s in list(self._scheduler.unsettled) if s.state is State.AWAITING_QUIET]

    @property
    def local_roots(self) -> list[str]:
        return [logdir.root for logdir in self._logdirs if logdir.disk.is_local]

    @property
    def local_folders(self) -> frozenset[str]:
        """The real paths of the folders that the scan has looked at. The same set till it walks."""
        if self._local_folders is None:
            named = (
                n for each in self._logdirs if each.disk.is_local for n in each.folders.values()
            )
            self._local_folders = frozenset(path for each in named for path in each.looked_at)
        return self._local_folders

    @property
    def has_work_at_hand(self) -> bool:
        """Whether `advance` should be called again without a pause."""
        return self._scheduler.has_inline_work

    @property
    def is_busy(self) -> bool:
        """Whether anything is being read, resting or unpublished."""
        return bool(self._scheduler.unfinished or self._scheduler.has_deferred or self._has_news)

    def reload(
        self, changed: Collection[str] | None = None, report: Progress | None = None
    ) -> Snapshot:
        """One whole pass: over everything, or over what lies near the `changed` real paths."""
        with self._lock:
            self._scan(changed, may_rest=False)
            while not self._closing:
                self._advance(is_whole=True)
                if report:
                    report(*self.progress)
                if self._scheduler.unfinished:
                    self._scheduler.wait(_PUBLISH_SECONDS)
                elif self._scheduler.has_deferred:  # They were being read when the pass began.
                    self._scheduler.add((), may_rest=False)
                else:
                    break
            return self.snapshot

    def scan(self, changed: Collection[str] | None = None) -> None:
        """The first half of `reload`: finds what needs reading, and waits for none of it."""
        with self._lock:
            growth = None if self._has_news else self._growth
            if changed is None or not growth or (logs := growth.take_changes(changed)) is None:
                self._scan(changed, may_rest=True)
            else:
                self.snapshot = growth.snapshot
                self._scheduler.add([*logs, *self._awaiting_quiet()], may_rest=True)

    def check_known_files(self) -> None:
        """As `scan`, but it only stamps the files that have been read, which is far cheaper."""
        with self._lock:
            known = (s for logdir in self._logdirs for s in logdir.sources() if s.has_answer)
            self._scheduler.add(known, may_rest=True)

    def advance(self) -> None:
        """A short step of the second half: takes in answers, starts reads and publishes."""
        with self._lock:
            if self._scheduler.has_deferred:
                self._scheduler.add((), may_rest=True)
            self._advance(is_whole=False)

    def _note_read(self, source: Source) -> None:
        self._cohorts.take(source)
        self._just_read.append(source)

    def _scan(self, changed: Collection[str] | None, *, may_rest: bool) -> None:
        if self._growth and self._growth.has_added:
            changed = None if changed is None else {*changed, *self._growth.unscanned}
            self._growth, self._has_news = None, True
        if not self._logdirs:
            self._logdirs = self._open_logdirs()
            self._relations = list(map(Relations, self._logdirs))
        began = time.monotonic()
        scans = [logdir.scan(changed) for logdir in self._logdirs]
        sources = {source for _, found in scans for source in found}
        self._scheduler.add([*sources, *self._awaiting_quiet()], may_rest=may_rest)
        if any(walked for walked, _ in scans):
            self._name_events()
            self._cohorts.keep_only({s for logdir in self._logdirs for s in logdir.sources()})
            self._local_folders = None
            self._views = [logdir.view() for logdir in self._logdirs]
            self._has_news = True
        if not self._next_publication:  # A snapshot will cost about what the scan has.
            pause = min(_PAUSE_PER_PUBLICATION * (time.monotonic() - began), _LONGEST_BLANK_SECONDS)
            self._first_pause = max(pause, _PUBLISH_SECONDS)
            self._next_publication = time.monotonic() + self._first_pause

    def _advance(self, *, is_whole: bool) -> None:
        """Publishes on the way, so that runs appear as they load.

        Unless `is_whole`, logs that have only grown are shown without a whole new snapshot.
        """
        scheduler = self._scheduler
        scheduler.advance()
        read, self._just_read, growth = self._just_read, [], self._growth
        if coarse := [source for source in read if source.refine()]:
            scheduler.add(coarse, may_rest=False)
        if read and growth and not (is_whole or self._has_news) and growth.take_answers(read):
            self.snapshot = growth.snapshot
        elif read:
            self._has_news = True
        if self._has_news and growth and growth.unscanned:
            self._scan((), may_rest=not is_whole)
        if self._has_news and any(logdir.misjudged() for logdir in self._logdirs):
            self._scan((), may_rest=True)
        if (self.has_loaded or not scheduler.unfinished) and (odd := [*self._cohorts.outliers()]):
            scheduler.add(odd, may_rest=False)
        self.progress = scheduler.finished, scheduler.finished + scheduler.unfinished
        started = time.monotonic()
        is_nearly_loaded = not self.has_loaded and 0 < scheduler.inline_seconds < self._first_pause
        # Live logs may keep refilling the queue, so the end is awaited only so long.
        is_due = started >= self._next_publication + (self._first_pause if is_nearly_loaded else 0)
        if self._has_news and (is_due or not scheduler.unfinished):
            self._publish()
            ratio = _PAUSE_PER_PUBLICATION if self.has_loaded else _PAUSE_PER_EARLY_PUBLICATION
            self._next_publication = time.monotonic() + ratio * (time.monotonic() - started)
            if any(logdir.misjudged() for logdir in self._logdirs):
                self._scan((), may_rest=True)
        if not (self.has_loaded or self._has_news):
            # Live logs may keep the scheduler busy for ever, so its idleness would not tell.
            self.has_loaded = all(s.has_answer for each in self._logdirs for s in each.sources())

    def _open_logdirs(self) -> list[Logdir]:
        plugins = self._plugins = self._plugins or registry.installed()
        prefetch = self._scheduler.prefetch
        return [
            Logdir(*entry, self.options, plugins, self._cache, prefetch) for entry in self.entries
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
        """Cuts short the pass and the reads under way."""
        self._closing = True
        self._scheduler.stop()
        self.flush_cache()

    def reopen(self) -> None:
        with self._lock:
            self._scheduler.resume()
            self._closing = False

    def _name_events(self) -> None:
        self._event_names = EventNames()
        for logdir in self._logdirs:
            is_ours = any(named.scanned.sources for named in logdir.folders.values())
            logdir.name_events(self._event_names, hide_aliases=is_ours)

    def _publish(self) -> None:
        self._has_news = False
        runs: dict[str, Run] = {}
        found = [notice for logdir in self._logdirs for notice in logdir.notices()]
        is_loading = not self.has_loaded and bool(self._scheduler.unfinished)
        owners: dict[str, int] = {}
        for number, relations in enumerate(self._relations):
            own, advice = relations.settle(advises=not is_loading)
            runs.update(own)  # As in TensorBoard, the last entry wins a name.
            owners.update(dict.fromkeys(own, number))
            found += advice
        notices = tally([*(self._plugins.notices if self._plugins else ()), *found])
        edits = [relations.edits for relations in self._relations]
        unmasked = Snapshot(
            runs=runs,
            notices=notices,
            event_names=replace(self._event_names, runs=runs, edits=edits),
            logdirs=[*map(LogdirView.edited, self._views, edits)],
        )
        self.snapshot = self._exit.masked(unmasked, self._logdirs, owners)
        self._growth = None if is_loading else Growth(self.snapshot, self._logdirs)
        for notice in self.snapshot.notices if self._warns else ():
            if notice.level == "dropped" and notice.key not in self._warned:
                self._warned.add(notice.key)
                logger.warning("%s", escape_controls(str(notice)))


def check_reachable(entries: Sequence[Entry]) -> None:
    """Raises OSError for a logdir that is not there, which a user who names one wants to hear."""
    for _, location in entries:
        disk, root = open_disk(location)
        try:
            reach_root(disk, root, every_folder)
        except OSError as error:
            raise OSError(error.errno, error.strerror, location) from None


def load_once(
    entries: Sequence[Entry],
    options: StoreOptions,
    report: Progress | None = None,
    *,
    warns: bool = True,
) -> Store:
    check_reachable(entries)
    store = Store(entries, options, warns=warns)
    store.load(report)
    return store
