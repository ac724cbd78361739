"""Lets one thread cut short what another is reading."""

from __future__ import annotations

import errno
import io
import threading
from typing import Any, BinaryIO


class InterruptibleDisk:
    """Stands in for a disk. Its files raise OSError on the first read after `stop` is set."""

    def __init__(self, disk: Any, stop: threading.Event) -> None:
        self._disk, self._stop = disk, stop

    def __getattr__(self, name: str) -> Any:
        return getattr(self._disk, name)

    def open(self, path: str) -> BinaryIO:
        file = self._disk.open(path)
        return _InterruptibleFile(file.detach(), self._stop) if self._disk.is_local else file


class _InterruptibleFile(io.BufferedReader):  # type: ignore[type-arg,unused-ignore]
    """Checks in the two calls by which parsers take their blocks."""

    def __init__(self, raw: io.RawIOBase, stop: threading.Event) -> None:
        super().__init__(raw)
        self._stop = stop

    def read(self, size: int | None = -1, /) -> bytes:
        self._check()
        return super().read(size)

    def readinto(self, buffer: Any, /) -> int:
        self._check()
        return super().readinto(buffer)

    def _check(self) -> None:
        if self._stop.is_set():
            raise OSError(errno.ECANCELED, "reading was stopped")
