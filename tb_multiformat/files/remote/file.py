"""A remote file, fetched as far as it is read, and never as a mixture of two versions."""

from __future__ import annotations

import io
import os
import sys
from typing import Any, NamedTuple

from tb_multiformat.files.disk import Stamp
from tb_multiformat.files.remote.drivers import Driver
from tb_multiformat.files.remote.stamps import stamp_of
from tb_multiformat.files.rewrites import RewrittenError

HEAD_REQUEST_BYTES = 256 << 10
"""Enough to tell a data set from a log."""
PIECE_BYTES = 128 << 20
"""Of a larger log, no more than this is held at once."""
_PROBE_BYTES = 4 << 10
_LINE_BYTES = 64 << 10


class _Span(NamedTuple):
    """What one request gave."""

    start: int
    data: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def agrees_with(self, other: _Span) -> bool:
        start, end = max(self.start, other.start), min(self.end, other.end)
        return start >= end or self._part(start, end) == other._part(start, end)

    def _part(self, start: int, end: int) -> bytes:
        return self.data[start - self.start : end - self.start]


class RemoteFile(io.BufferedIOBase):
    """Raises `RewrittenError` if a request shows another version than the earlier ones did.

    By default it fetches the ranges that are read, and checks after each that the file is still
    the one listed. That suits a format such as HDF5, of which little may be needed.
    """

    def __init__(self, driver: Driver, path: str, listed: Stamp) -> None:
        self._driver, self._path, self._listed = driver, path, listed
        self._at = 0
        self._end: int | None = None if listed.size else 0
        """Where the file ends, once a request has reached that far."""
        self._spans: list[_Span] = []
        self._is_log = self._has_jumped = False

    def read_as_log(self) -> None:
        """For a reader that goes from start to end, or checks a few places and then reads on.

        What is left is fetched in one request, from whichever version is there by then. That
        version need only agree with the bytes that were fetched before.
        """
        self._is_log = True

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            self._fetch_head()
            offset += self._listed.size if self._end is None else self._end
        self._at, self._has_jumped = offset + (self._at if whence == os.SEEK_CUR else 0), True
        return self._at

    def read(self, size: int | None = -1, /) -> bytes:
        wanted = sys.maxsize if size is None or size < 0 else size
        parts = []
        while wanted and (part := self._take(wanted)):
            parts.append(part)
            wanted -= len(part)
        self._has_jumped = False
        return b"".join(parts)

    def read1(self, size: int = -1, /) -> bytes:
        return self.read(size)

    def readinto(self, buffer: Any, /) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def peek(self, size: int = 0, /) -> bytes:
        """Lets `readline` take more than a byte at a time."""
        data = self._take(_LINE_BYTES)
        self._at -= len(data)
        return data

    def _take(self, wanted: int) -> bytes:
        span = self._held()
        if span is None and (self._end is None or self._at < self._end):
            self._fetch_for(wanted)
            span = self._held()
        data = span.data[self._at - span.start : self._at - span.start + wanted] if span else b""
        self._at += len(data)
        return data

    def _held(self) -> _Span | None:
        return next((s for s in reversed(self._spans) if s.start <= self._at < s.end), None)

    def _fetch_for(self, wanted: int) -> None:
        at = self._at
        if not (at or self._spans):
            self._fetch(0, max(wanted, HEAD_REQUEST_BYTES))
            return
        self._fetch_head()
        if self._held() or (self._end is not None and at >= self._end):
            return
        if not self._is_log:
            self._fetch(at, at + max(wanted, HEAD_REQUEST_BYTES))
        elif self._has_jumped and wanted <= _PROBE_BYTES:
            self._fetch(at, at + _PROBE_BYTES)
        else:  # The overlap shows whether it is still the log that was being read.
            start = at - _PROBE_BYTES if at > self._spans[0].end else 0
            self._fetch(start, at + PIECE_BYTES)

    def _fetch_head(self) -> None:
        """Always first, for it shows up a server that answers any range with the whole file."""
        if not self._spans and self._end is None:
            self._fetch(0, HEAD_REQUEST_BYTES)

    def _fetch(self, start: int, end: int) -> None:
        is_open_ended = end >= self._listed.size
        span = _Span(start, self._driver.fetch(self._path, start, None if is_open_ended else end))
        if not all(span.agrees_with(other) for other in self._spans):
            raise RewrittenError
        if is_open_ended or span.end != end:
            if any(other.end > span.end for other in self._spans):
                raise RewrittenError
            self._end = span.end
        head, others = self._spans[:1], self._spans[1:]
        probes = [each for each in others if len(each.data) <= 2 * _PROBE_BYTES]
        self._spans = [*head, *probes, span]
        is_whole = start == 0 and self._end is not None
        if not (self._is_log or is_whole):
            self._confirm_version()

    def _confirm_version(self) -> None:
        now, listed = stamp_of(self._driver.info(self._path)), self._listed
        # A listing and a single look may give the time with different precision.
        is_same = now.identity == listed.identity if listed.identity else now == listed
        if not is_same or now.size != listed.size:
            raise RewrittenError
