"""The process's one pool of workers. They start on first need, and go when idle.

Each worker is a pebble pool of its own, so a crash or a timeout costs only the call that it was
running. The pool never queues: callers decide how many calls to make at once.
"""

from __future__ import annotations

import contextlib
import errno
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, InvalidStateError
from concurrent.futures import TimeoutError as FutureTimeoutError
from concurrent.futures import wait as wait_for
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pebble import ProcessPool

T = TypeVar("T")

IDLE_SECONDS = 30.0
DEFAULT_TIMEOUT_SECONDS = 30.0
OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's default, collecting garbage takes a tenth of a large sweep's load."""
_CHECK_SECONDS = 0.1


class WorkerDiedError(Exception):
    """A call ended its worker, or outlasted its time. The message says which."""


class NoWorkerError(OSError):
    """No worker process would start, which is not the fault of the call."""

    def __init__(self) -> None:
        super().__init__(errno.ECHILD, f"no worker process starts with {sys.executable!r}")


class _InterruptibleFuture(Future[T]):
    """Waits in short spells, because on Windows Ctrl-C does not end a wait."""

    def result(self, timeout: float | None = None) -> T:
        while timeout is None and not self.done():
            with contextlib.suppress(FutureTimeoutError):
                self.exception(_CHECK_SECONDS)
        return super().result(timeout)


class WorkerPool(Executor):
    """Runs each call in a worker of its own. Cancelling a future ends its worker."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self.submit_within(DEFAULT_TIMEOUT_SECONDS, partial(fn, *args, **kwargs))

    def submit_within(self, seconds: float, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = _InterruptibleFuture()
        with self._lock:
            # The last to have worked is taken first, so that spare workers stay idle and go.
            worker = self._idle.pop() if self._idle else _Worker(self)
            worker.inbox.put((function, seconds, future))
        return future

    def prestart(self, count: int, modules: Sequence[str]) -> None:
        """Has `count` workers waiting, of which the new ones import `modules` meanwhile."""
        with self._lock:
            self._idle[:0] = [_Worker(self, modules) for _ in range(count - len(self._idle))]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Ends the idle workers now. A later call starts another."""
        with self._lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.inbox.put(None)
        for worker in idle if wait else ():
            worker.join()

    def _release(self, worker: _Worker) -> None:
        with self._lock:
            self._idle.append(worker)

    def _retire(self, worker: _Worker) -> bool:
        """False if it has just been given a call."""
        with self._lock:
            if is_idle := worker in self._idle:
                self._idle.remove(worker)
            return is_idle


class _Worker(threading.Thread):
    """Minds one worker process. On Linux the process cannot outlive this thread."""

    def __init__(self, pool: WorkerPool, modules: Sequence[str] = ()) -> None:
        super().__init__(name="tb-multiformat-worker", daemon=True)
        self.inbox: queue.SimpleQueue[tuple[Callable[[], Any], float, Future[Any]] | None]
        self.inbox = queue.SimpleQueue()
        self._pool, self._modules = pool, modules
        self._process: ProcessPool | None = None
        self.start()

    def run(self) -> None:
        from tb_multiformat.reading.workers.calls import import_all

        if self._modules:
            with contextlib.suppress(Exception):  # The first real call will meet the same trouble.
                self._call(partial(import_all, self._modules), DEFAULT_TIMEOUT_SECONDS, Future())
        while True:
            try:
                order = self.inbox.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                if not self._pool._retire(self):
                    continue
                order = None
            if order is None:
                return self._stop_process()
            self._serve(*order)
            del order  # Its future holds the result.

    def _serve(self, function: Callable[[], Any], seconds: float, future: Future[Any]) -> None:
        try:
            settle = partial(future.set_result, self._call(function, seconds, future))
        except BaseException as error:  # noqa: BLE001 - it is the future's to raise
            settle = partial(future.set_exception, error)
        self._pool._release(self)  # First, so that the caller's next call finds it free.
        with contextlib.suppress(InvalidStateError):
            settle()

    def _call(self, function: Callable[[], Any], seconds: float, future: Future[Any]) -> Any:
        from pebble import ProcessExpired

        from tb_multiformat.reading.workers.calls import Call

        call = Call.of(function)
        for _ in range(2):  # A worker may have been killed while it was idle.
            try:
                return self._wait(self._schedule(call, seconds), future)
            except BrokenExecutor:
                self._stop_process()
            except ProcessExpired as error:
                self._stop_process()
                raise WorkerDiedError(f"crashed ({_describe_exit(error.exitcode)})") from None
            except FutureTimeoutError:
                self._stop_process()
                raise WorkerDiedError(f"did not finish in {seconds:.0f} s") from None
        raise NoWorkerError

    def _schedule(self, call: Callable[[], Any], seconds: float) -> Future[Any]:
        from pebble import ProcessPool

        from tb_multiformat.reading.workers.process import SingleWorkerContext

        context: Any = SingleWorkerContext()
        self._process = self._process or ProcessPool(max_workers=1, context=context)
        try:
            return self._process.schedule(call, timeout=seconds)
        except (RuntimeError, OSError) as error:
            raise BrokenExecutor from error

    def _wait(self, running: Future[Any], future: Future[Any]) -> Any:
        while not wait_for([running], _CHECK_SECONDS).done:
            if future.cancelled():
                self._stop_process()
                raise CancelledError
            if not (self._process and self._process.active):
                raise BrokenExecutor
        return running.result()

    def _stop_process(self) -> None:
        process, self._process = self._process, None
        if process:
            process.stop()  # type: ignore[no-untyped-call]
            process.join()


def _describe_exit(code: int) -> str:
    return (signal.strsignal(-code) if code < 0 else None) or f"exit status {code}"


@cache
def shared_pool() -> WorkerPool:
    return WorkerPool()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


if sys.platform != "win32":  # A forked child, such as gunicorn's, has none of the pool's threads.
    os.register_at_fork(after_in_child=shared_pool.cache_clear)
