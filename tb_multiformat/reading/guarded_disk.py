"""The local disk as the caller's process may use it: it never opens what could be a database.

Closing any descriptor of a file drops all of the process's POSIX locks on it. Were a training
job to hold its tracker's SQLite database while we so much as looked at its first bytes, other
writers could overwrite the job's commits. Such a file's bytes are fetched by a worker.
"""

from __future__ import annotations

import contextlib
import io
import os
from typing import Any, BinaryIO

from tb_multiformat.files.local import LocalDisk, read_range
from tb_multiformat.reading.workers.pool import shared_pool

_SMALLEST_PAGE_BYTES = 512
_COMPANIONS = ("-wal", "-shm", "-journal")
_SETTINGS_SUFFIXES = (".yaml", ".yml", ".toml")
_BUFFER_BYTES = 256 << 10


class GuardedDisk(LocalDisk):
    """`suffixes` are those of known formats, which a database has only by a rare mistake."""

    def __init__(self, suffixes: frozenset[str]) -> None:
        self._suffixes = (*suffixes, *_SETTINGS_SUFFIXES)

    def open(self, path: str) -> BinaryIO:
        if self._may_be_database(path):
            return io.BufferedReader(_ReadByWorker(path), _BUFFER_BYTES)
        return super().open(path)

    def _may_be_database(self, path: str) -> bool:
        facts = os.stat(path)
        if path.endswith(_COMPANIONS):
            return True
        if facts.st_size % _SMALLEST_PAGE_BYTES:  # A database is a whole number of pages.
            return False
        # One log in 512 has such a size by chance, and a new database is empty.
        is_log = path.lower().endswith(self._suffixes) or "tfevents" in os.path.basename(path)
        is_unlikely = is_log or not facts.st_size
        return _is_open_here(facts) if is_unlikely else True


def _is_open_here(file: os.stat_result) -> bool:
    with contextlib.suppress(FileNotFoundError):  # Windows, where locks belong to a handle.
        for descriptor in os.listdir("/dev/fd"):
            with contextlib.suppress(OSError):
                if os.path.samestat(os.fstat(int(descriptor)), file):
                    return True
    return False


class _ReadByWorker(io.RawIOBase):
    """A local file that only a worker ever opens."""

    def __init__(self, path: str) -> None:
        self._path, self._position = path, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, os.path.getsize(self._path))[whence]
        return self._position

    def readall(self) -> bytes:
        return self._fetch(-1)

    def readinto(self, buffer: Any) -> int:
        data = self._fetch(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _fetch(self, length: int) -> bytes:
        data = shared_pool().submit(read_range, self._path, self._position, length).result()
        self._position += len(data)
        return data
