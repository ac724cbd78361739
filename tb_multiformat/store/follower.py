"""Decides when a store reloads: at once on a change event, and on an interval regardless."""

from __future__ import annotations

import atexit
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from tb_multiformat.store.store import Store

if TYPE_CHECKING:
    from tb_multiformat.scan.inotify import InotifyWatcher
    from tb_multiformat.scan.watching import Watcher

logger = logging.getLogger("tb_multiformat")

DEFAULT_INTERVAL = 5.0
WATCH_VARIABLE = "TB_MULTIFORMAT_WATCH"

_TICK_SECONDS = 0.3
_GATHER_SECONDS = 0.02
_BUSY_TICK_SECONDS = 0.05
_PAUSE_PER_WORK = 3.0
_LONGEST_PAUSE_SECONDS = 0.25
_UNWATCHED_SECONDS = 5.0
_SCANS_IN_A_LOAD = 5
"""A load of small logs takes no longer than so many scans of their folders."""
_LONGEST_RESPITE_SECONDS = 1.0
_CHECK_SECONDS = 0.15
_CHECK_SHARE_OF_A_CORE = 0.03
_IDLE_SHARE_OF_A_CORE = 0.012
_FIRST_FLUSH_SECONDS = 10.0
"""Writing the cache at once would slow the first requests. It is also written on exit."""
_FLUSH_SECONDS = 60.0


class Follower:
    """The thread that keeps a store up to date. It never waits for a large file to be read."""

    def __init__(self, store: Store, interval: float) -> None:
        """An `interval` of 0 loads once."""
        self._store, self._interval = store, interval
        self._wake, self._stop = store.wake, threading.Event()
        self._watcher: InotifyWatcher | Watcher | None = None
        self._thread = threading.Thread(target=self._run, name="tb-multiformat", daemon=True)

    def start(self) -> None:
        atexit.register(self._store.close)
        self._thread.start()

    def stop(self) -> None:
        atexit.unregister(self._store.close)
        self._stop.set()
        self._wake.set()
        self._store.close()
        self._thread.join()
        self._store.reopen()

    def _run(self) -> None:
        if self._interval > 0:
            self._load()
            self._guarded(self._start_watching)
            self._follow()
        else:
            self._guarded(self._store.load)
        self._store.flush_cache()
        if self._watcher:
            self._watcher.close()

    def _start_watching(self) -> None:
        if os.environ.get(WATCH_VARIABLE) != "off" and self._store.local_roots:
            try:
                self._watcher = _new_watcher(self._wake)
            except OSError as error:
                logger.warning("the logdir cannot be watched (%s), so it is polled", error)

    def _watch(self) -> bool:
        """Whether anything may have changed unseen till now."""
        if self._watcher is None:
            return False
        try:
            folders = self._store.local_folders
        except RuntimeError:  # A caller's own reload is changing them.
            return False
        return self._watcher.watch(self._store.local_roots, folders)

    def _load(self) -> None:
        """Watching a large tree would slow the first load, so logs are only stamped meanwhile."""
        cpu = time.thread_time()
        self._guarded(self._store.scan)
        scan = time.thread_time() - cpu
        until, next_check = time.monotonic() + max(_UNWATCHED_SECONDS, _SCANS_IN_A_LOAD * scan), 0.0
        # Watching begins with another scan, which would also slow the first requests.
        respite = min(_PAUSE_PER_WORK * scan, max(_LONGEST_RESPITE_SECONDS, scan))
        while not self._stop.is_set() and time.monotonic() < until:
            self._wake.clear()
            if time.monotonic() >= next_check:
                cpu = time.thread_time()
                self._guarded(self._store.check_known_files)
                pause = (time.thread_time() - cpu) / _CHECK_SHARE_OF_A_CORE
                next_check = time.monotonic() + max(_CHECK_SECONDS, pause)
            self._guarded(self._store.advance)
            if self._store.has_loaded:
                until = min(until, time.monotonic() + respite)
            if not self._store.has_work_at_hand:
                self._wake.wait(min(_BUSY_TICK_SECONDS, until - time.monotonic()))

    def _follow(self) -> None:
        store = self._store
        next_poll = time.monotonic() + self._interval
        next_flush = time.monotonic() + _FIRST_FLUSH_SECONDS
        while not self._stop.is_set():
            if self._watch():
                next_poll = 0.0
            self._wake.clear()
            changed = self._watcher.take_changes() if self._watcher else set()
            cpu = time.thread_time()
            if time.monotonic() >= next_poll:
                next_poll = self._poll()
            elif changed or store.awaits_quiet:
                self._guarded(partial(store.scan, changed))
            if changed and self._watch():  # A new folder is about to get its files.
                next_poll = 0.0
            self._guarded(store.advance)
            if store.has_work_at_hand:
                continue
            if time.monotonic() >= next_flush + (0 if store.has_loaded else _FLUSH_SECONDS):
                store.flush_cache()
                next_flush = time.monotonic() + _FLUSH_SECONDS
            if changed:  # Each source rests by itself. This spaces out scans and snapshots.
                worked = time.thread_time() - cpu
                self._stop.wait(min(_PAUSE_PER_WORK * worked, _LONGEST_PAUSE_SECONDS))
            tick = _BUSY_TICK_SECONDS if store.is_busy else _TICK_SECONDS
            if self._wake.wait(min(tick, max(next_poll - time.monotonic(), 0))):
                self._stop.wait(0 if store.is_busy else _GATHER_SECONDS)

    def _poll(self) -> float:
        """Gives the time of the next poll, which a very large, quiet logdir puts off."""
        cpu = time.thread_time()
        self._guarded(self._store.scan)
        is_live = self._store.is_busy and self._store.has_loaded
        idle_cost = 0.0 if is_live else time.thread_time() - cpu
        pause = min(idle_cost / _IDLE_SHARE_OF_A_CORE, 4 * self._interval)
        return time.monotonic() + max(self._interval, pause)

    def _guarded(self, work: Callable[[], object]) -> None:
        try:
            if not self._stop.is_set():
                work()
        except Exception:
            if threading.main_thread().is_alive():
                logger.exception("reloading failed, and will be tried again")


def _new_watcher(wake: threading.Event) -> InotifyWatcher | Watcher:
    if sys.platform == "linux":
        from tb_multiformat.scan.inotify import InotifyWatcher

        return InotifyWatcher(wake)
    from tb_multiformat.scan.watching import Watcher

    return Watcher(wake)
