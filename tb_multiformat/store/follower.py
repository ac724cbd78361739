"""Decides when a store reloads: at once on a change event, and on an interval regardless."""

from __future__ import annotations

import atexit
import logging
import os
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from tb_multiformat.store.store import Store

if TYPE_CHECKING:
    from tb_multiformat.store.watching import Watcher

logger = logging.getLogger("tb_multiformat")

DEFAULT_INTERVAL = 5.0
WATCH_VARIABLE = "TB_MULTIFORMAT_WATCH"

_TICK_SECONDS = 0.3
_GATHER_SECONDS = 0.02
_SHORTEST_REST_SECONDS = 0.1
_REST_PER_WORK = 3.0
_LONGEST_REST_SECONDS = 10.0
_IDLE_SHARE_OF_A_CORE = 0.012
_FIRST_FLUSH_SECONDS = 10.0
"""Writing the cache at once would slow the first requests. It is also written on exit."""
_FLUSH_SECONDS = 60.0


class Follower:
    def __init__(self, store: Store, interval: float) -> None:
        """An `interval` of 0 loads once."""
        self._store, self._interval = store, interval
        self._wake, self._stop = threading.Event(), threading.Event()
        self._watcher: Watcher | None = None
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
        self._guarded(self._store.reload if self._interval > 0 else self._store.load)
        if self._interval > 0:
            self._guarded(self._start_watching)
            self._follow()
        self._store.flush_cache()
        if self._watcher:
            self._watcher.close()

    def _start_watching(self) -> None:
        if os.environ.get(WATCH_VARIABLE) != "off" and self._local_roots():
            from tb_multiformat.store.watching import Watcher

            self._watcher = Watcher(self._wake)

    def _local_roots(self) -> list[str]:
        return [logdir.root for logdir in self._store.logdirs if logdir.disk.is_local]

    def _follow(self) -> None:
        next_poll = time.monotonic() + self._interval
        next_flush = time.monotonic() + _FIRST_FLUSH_SECONDS
        while not self._stop.is_set():
            newly_watched = self._watcher is not None and self._watcher.watch(self._local_roots())
            self._wake.clear()
            changed = self._watcher.take_changes() if self._watcher else set()
            started = time.monotonic()
            if newly_watched or started >= next_poll:
                next_poll = self._poll()
            elif changed or self._store.awaits_quiet:
                self._guarded(lambda: self._store.reload(changed))  # noqa: B023 - called at once
                self._rest(time.monotonic() - started)
            if time.monotonic() >= next_flush:
                self._store.flush_cache()
                next_flush = time.monotonic() + _FLUSH_SECONDS
            if self._wake.wait(min(_TICK_SECONDS, max(next_poll - time.monotonic(), 0))):
                self._stop.wait(_GATHER_SECONDS)

    def _poll(self) -> float:
        """Gives the time of the next poll, which a very large idle logdir puts off a little."""
        before, cpu = self._store.snapshot, time.thread_time()
        self._guarded(self._store.reload)
        idle_cost = time.thread_time() - cpu if self._store.snapshot is before else 0.0
        pause = min(idle_cost / _IDLE_SHARE_OF_A_CORE, 4 * self._interval)
        return time.monotonic() + max(self._interval, pause)

    def _rest(self, worked: float) -> None:
        """However fast a job writes, reading it takes a fraction of a core."""
        rest = min(max(_SHORTEST_REST_SECONDS, _REST_PER_WORK * worked), _LONGEST_REST_SECONDS)
        self._stop.wait(rest)

    def _guarded(self, work: Callable[[], object]) -> None:
        try:
            if not self._stop.is_set():
                work()
        except Exception:
            if threading.main_thread().is_alive():
                logger.exception("reloading failed, and will be tried again")
