"""Decides where and when each source is read, so that no file waits behind a slower one.

One thread at a time calls it, and only that thread touches the sources. Other threads and
workers get a request and give back an answer.
"""

from __future__ import annotations

import enum
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tb_multiformat.files.interruptible import InterruptibleDisk
from tb_multiformat.reading.batches import Read, read_files
from tb_multiformat.reading.parsed import ParsedFile, Stamps
from tb_multiformat.reading.source import Source, State
from tb_multiformat.reading.workers.pool import shared_pool, usable_cores
from tb_multiformat.reading.workers.reads import read_in_worker, try_in_worker
from tb_multiformat.store.threads import DaemonThreads

WORTH_HELP = 500
"""Fewer small files are not worth the start of a further worker."""

_SMALL_BYTES = 256 << 10
"""Smaller files spend their time in Python, where threads only get in each other's way."""
_HUGE_DOCUMENT_BYTES = 32 << 20
"""A document is parsed in one native call, which holds up every other thread meanwhile."""
_GZIP_RATIO = 20
_MOST_AT_ONCE = 4
_BATCH_FILES = 32
"""For a worker. Up to four times as many, while the queue is long enough to share evenly."""
_BATCH_BYTES = 4 << 20
_INLINE_FILES, _INLINE_BYTES = 256, 4 << 20
"""The most that the scheduler's own thread reads at once, while its queue is long."""
_SLICE_SECONDS = 0.05
_STOP_SECONDS = 1.0
_WORKER_START_SECONDS = 1.0
"""A further worker is not worth its start and its memory for less work than this."""
_HELPED_FROM_SECONDS = 2.0
"""Small text logs gain less from one, as fetching an answer costs a third of reading the file."""
_BYTES_PER_SECOND = 250 << 20


class Lane(enum.Enum):
    """A queue of sources that are read in the same way, and in about the same time."""

    INLINE = enum.auto()
    """Small local files, read by the scheduler's own thread."""
    QUICK_THREAD = enum.auto()
    """Appends to large files, and small remote files."""
    SLOW_THREAD = enum.auto()
    QUICK_WORKER = enum.auto()
    SLOW_WORKER = enum.auto()


@dataclass(frozen=True)
class _Batch:
    """Sources that one thread is reading, by itself or through a worker."""

    lane: Lane
    sources: list[Source]
    reads: list[Read]
    began: float = field(default_factory=time.monotonic)


class Scheduler:
    """The sources that need reading, from `add` until their answers are in."""

    def __init__(
        self, on_answer: Callable[[], None], on_read: Callable[[Source], None], *, has_helpers: bool
    ) -> None:
        """`on_answer` is called from any thread when `advance` has something to collect.

        `on_read` is called once a source has taken its answer.
        """
        self._on_read = on_read
        self.finished = 0
        """How many sources have been read since there was last nothing to do."""
        self.unsettled: set[Source] = set()
        self._on_answer = on_answer
        self._most_at_once = min(_MOST_AT_ONCE, usable_cores())
        self._helpers = self._most_at_once - 1 if has_helpers else 0
        self._is_helped = False
        self._queues: dict[Lane, OrderedDict[Source, Stamps]] = {x: OrderedDict() for x in Lane}
        self._queued: set[Source] = set()
        self._deferred: set[Source] = set()
        """Resting or being read. They are looked at again afterwards."""
        self._running: dict[Future[list[ParsedFile]], _Batch] = {}
        self._threads = DaemonThreads()
        self._stop = threading.Event()
        self._native_files = 0
        self._paces = deque([0.0] * 3, maxlen=3)
        """Seconds a file, in the last few inline batches. The first pays for imports."""

    @property
    def unfinished(self) -> int:
        return len(self._queued) + sum(len(batch.sources) for batch in self._running.values())

    @property
    def has_inline_work(self) -> bool:
        return bool(self._queues[Lane.INLINE])

    @property
    def inline_seconds(self) -> float:
        """How long the small files that are left should take."""
        return len(self._queues[Lane.INLINE]) * min(self._paces)

    @property
    def has_deferred(self) -> bool:
        return bool(self._deferred)

    def prefetch(self, source: Source) -> None:
        """Called during the scan, so that the workers have started by its end."""
        if source.needs_worker:
            self._native_files += 1
            count = {1: 1, WORTH_HELP: self._most_at_once}.get(self._native_files)
            if count and not source.is_cached:
                shared_pool().prestart(count, [try_in_worker.__module__])

    def add(self, sources: Iterable[Source], *, may_rest: bool) -> None:
        """Queues those that changed, ahead of whatever was queued before."""
        if not self.unfinished:
            self._is_helped = False
        now, changed = time.monotonic(), []
        candidates, self._deferred = self._deferred.union(sources) - self._queued, set()
        for source in candidates:
            if source.state is State.READING:
                self._deferred.add(source)
            elif (stamps := source.pending_stamps()) is None:
                continue
            elif may_rest and source.rests_until > now:
                self._deferred.add(source)
            else:
                changed.append((source, stamps))
        if changed and not self.unfinished:
            self.finished = 0
        changed.sort(key=lambda each: _turn(*each))
        for source, stamps in reversed(changed):
            self._enqueue(_lane_of(source, stamps), source, stamps)

    def _enqueue(self, lane: Lane, source: Source, stamps: Stamps) -> None:
        self._queues[lane][source] = stamps
        self._queues[lane].move_to_end(source, last=False)
        self._queued.add(source)

    def advance(self) -> int:
        """Collects answers, starts reads, and reads small files for a moment. Gives how many."""
        before, until = self.finished, time.monotonic() + _SLICE_SECONDS
        for future in [future for future in self._running if future.done()]:
            self._collect(future)
        for lane in Lane:
            self._fill(lane)
        while self.has_inline_work:
            self._read_inline()
            if time.monotonic() >= until or any(future.done() for future in self._running):
                break
        return self.finished - before

    def _read_inline(self) -> None:
        """Reads one batch, of as many files as fit a slice of time at the latest pace."""
        fitting = int(_SLICE_SECONDS / pace) if (pace := min(self._paces)) else 1
        began, before = time.thread_time(), self.finished
        batch = self._next_batch(Lane.INLINE, min(max(fitting, 1), _INLINE_FILES), _INLINE_BYTES)
        for each in zip(batch.sources, batch.reads, read_files(batch.reads), strict=True):
            self._finish(*each)
        self._paces.append(max(time.thread_time() - began, 1e-6) / (self.finished - before))

    def wait(self, seconds: float) -> None:
        """Until `advance` has something to do."""
        if not self.has_inline_work:
            wait(self._running, seconds, FIRST_COMPLETED)

    def stop(self) -> None:
        """Cuts short the reads under way. Any thread may call it."""
        self._stop.set()
        # A thread that is inside a native library when the interpreter ends can abort it.
        wait(list(self._running), _STOP_SECONDS)

    def resume(self) -> None:
        for batch in self._running.values():
            for source in batch.sources:
                source.abandon()
        self._running, self._stop = {}, threading.Event()

    def _fill(self, lane: Lane) -> None:
        if not self._queues[lane]:
            return
        running = [batch for batch in self._running.values() if batch.lane is lane]
        for _ in range(self._width(lane, running) - len(running)):
            share = min(max(_BATCH_FILES, len(self._queues[lane]) // 6), 4 * _BATCH_FILES)
            most = share if lane in (Lane.INLINE, Lane.QUICK_WORKER) else 1
            batch = self._next_batch(lane, most, _BATCH_BYTES, last=lane is Lane.INLINE)
            if batch.reads:
                self._start(batch)

    def _width(self, lane: Lane, running: list[_Batch]) -> int:
        """How many batches of a lane may run at once."""
        queue = self._queues[lane]
        if lane is Lane.INLINE:  # Workers help with a slow sweep, from the far end.
            is_slow = self.inline_seconds >= _HELPED_FROM_SECONDS
            self._is_helped |= len(queue) >= WORTH_HELP and is_slow
            return self._helpers if self._is_helped and len(queue) > WORTH_HELP // 8 else 0
        if lane in (Lane.QUICK_THREAD, Lane.SLOW_THREAD) or len(queue) > WORTH_HELP // 4:
            return self._most_at_once
        seconds = sum(_size(stamps) for stamps in queue.values()) / _BYTES_PER_SECOND
        held_up = max((time.monotonic() - batch.began for batch in running), default=0.0)
        is_local = next(iter(queue)).is_local
        return (
            1 if is_local and max(seconds, held_up) < _WORKER_START_SECONDS else self._most_at_once
        )

    def _next_batch(self, lane: Lane, files: int, most_bytes: int, *, last: bool = False) -> _Batch:
        batch, size = _Batch(lane, [], []), 0
        for _ in range(min(files, len(self._queues[lane]))):
            if size < most_bytes and (begun := self._begin_next(lane, last=last)):
                batch.sources.append(begun[0])
                batch.reads.append(begun[1])
                # A remote file is fetched first, which is better done side by side.
                size += begun[1][0].stamp.size if begun[0].is_local else most_bytes
        return batch

    def _begin_next(self, lane: Lane, *, last: bool) -> tuple[Source, Read] | None:
        source, stamps = self._queues[lane].popitem(last)
        self._queued.remove(source)
        if request := source.begin(stamps):
            return source, (request, source.parsed)
        self._note_read(source)
        self.unsettled.discard(source)
        return None

    def _start(self, batch: _Batch) -> None:
        future = self._threads.submit(partial(_read_batch, batch, self._stop))
        self._running[future] = batch
        future.add_done_callback(lambda _: self._on_answer())

    def _collect(self, future: Future[list[ParsedFile]]) -> None:
        batch = self._running.pop(future)
        if future.exception() is None and not self._stop.is_set():
            for each in zip(batch.sources, batch.reads, future.result(), strict=True):
                self._finish(*each)
            return
        for source in batch.sources:
            source.abandon()
        if batch.lane is Lane.INLINE:  # A helper that fails costs no more than its help.
            self._helpers = 0
            for source in batch.sources:
                self._enqueue(batch.lane, source, source.stamps)
        elif not self._stop.is_set():
            future.result()

    def _note_read(self, source: Source) -> None:
        self.finished += 1
        self._on_read(source)

    def _finish(self, source: Source, read: Read, answer: ParsedFile) -> None:
        source.finish(read[0], answer)
        self._note_read(source)
        if source.state is State.SETTLED:
            self.unsettled.discard(source)
        else:
            self.unsettled.add(source)


def _turn(source: Source, stamps: Stamps) -> tuple[bool, int, str]:
    """Likely logs come first, and of those the newest."""
    is_likely = source.format is not None or source.options.trusted or bool(source.parsed.runs)
    return not is_likely, -stamps[0].modified_ns if stamps[0] else 0, source.path


def _size(stamps: Stamps) -> int:
    return sum(stamp.size for stamp in stamps if stamp)


def _lane_of(source: Source, stamps: Stamps) -> Lane:
    size = _size(stamps) * (_GZIP_RATIO if source.path.lower().endswith(".gz") else 1)
    is_small = size < _SMALL_BYTES
    is_quick = is_small or source.parsed.tail is not None
    is_document = not all(form.is_text and form.grows_in_place for form in source.formats)
    is_huge = size >= _HUGE_DOCUMENT_BYTES and is_document and source.is_local and not is_quick
    if source.needs_worker or is_huge:
        return Lane.QUICK_WORKER if is_quick else Lane.SLOW_WORKER
    if is_small and source.is_local:
        return Lane.INLINE
    return Lane.QUICK_THREAD if is_quick else Lane.SLOW_THREAD


def _read_batch(batch: _Batch, stop: threading.Event) -> list[ParsedFile]:
    if batch.lane is Lane.INLINE:
        return try_in_worker(batch.reads, stop)
    if batch.sources[0].needs_worker:
        return read_in_worker(batch.reads, stop)
    if batch.lane is Lane.SLOW_WORKER:
        try:
            return try_in_worker(batch.reads, stop)
        except CancelledError:
            raise
        except Exception:  # noqa: BLE001, S110 - a plugin that asks for no worker need not pickle
            pass
    [(request, previous)] = batch.reads
    disk: Any = InterruptibleDisk(request.disk, stop)
    return read_files([(replace(request, disk=disk), previous)])
