"""Threads for long reads. Unlike `ThreadPoolExecutor`'s, they do not hold up the process's exit."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 2.0


class DaemonThreads:
    """Runs every call at once. Threads are reused, for each new one gets a heap of its own."""

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._pid = os.getpid()
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, function: Callable[[], T]) -> Future[T]:
        if self._pid != os.getpid():  # A forked child has none of the threads.
            self._begin()
        future: Future[T] = Future()
        self._calls.put((function, future))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="tb-multiformat-read", daemon=True).start()
        return future

    def _work(self) -> None:
        while True:
            try:
                self._run(*self._calls.get(timeout=_IDLE_SECONDS))
            except queue.Empty:
                if self._idle.acquire(blocking=False):  # Otherwise a call is on its way.
                    return

    def _run(self, function: Callable[[], Any], future: Future[Any]) -> None:
        try:
            result = function()
        except BaseException as error:  # noqa: BLE001 - it is the future's to raise
            self._idle.release()
            future.set_exception(error)
        else:
            self._idle.release()
            future.set_result(result)
