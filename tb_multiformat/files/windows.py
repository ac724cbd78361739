"""Reads a local file on Windows without getting in its writer's way.

A file that Python has open there cannot be renamed or deleted. `FILE_SHARE_DELETE` allows both,
but `os.replace` onto the file fails as long as any handle is open. So none is kept between reads.
"""

from __future__ import annotations

import ctypes
import errno
import io
import msvcrt
import os
import stat
import sys
from ctypes import wintypes
from typing import Any, BinaryIO

from tb_multiformat.files.rewrites import RewrittenError

assert sys.platform == "win32"  # noqa: S101 - it tells mypy too

_BUFFER_BYTES = 64 << 10
_GENERIC_READ, _SHARE_READ_WRITE_DELETE, _OPEN_EXISTING = 0x80000000, 7, 3
_INVALID_HANDLE = wintypes.HANDLE(-1).value

_create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
_create_file.restype = wintypes.HANDLE
_create_file.argtypes = [
    *(wintypes.LPCWSTR, wintypes.DWORD, wintypes.DWORD, wintypes.LPVOID),
    *(wintypes.DWORD, wintypes.DWORD, wintypes.HANDLE),
]


def open_unheld(path: str) -> BinaryIO:
    return io.BufferedReader(_ReopenedFile(path), _BUFFER_BYTES)


def _open_shared(path: str) -> io.FileIO:
    handle = _create_file(
        path, _GENERIC_READ, _SHARE_READ_WRITE_DELETE, None, _OPEN_EXISTING, 0, None
    )
    if handle == _INVALID_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    return io.FileIO(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT))


class _ReopenedFile(io.RawIOBase):
    """Opens its path for each read. Raises `RewrittenError` if another file has taken the path."""

    def __init__(self, path: str) -> None:
        facts = os.stat(path)
        if not stat.S_ISREG(facts.st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        self._path, self._position = path, 0
        self._identity: int | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            with self._open() as file:
                self._position = file.seek(offset, whence)
        else:
            self._position = offset + (self._position if whence == os.SEEK_CUR else 0)
        return self._position

    def readall(self) -> bytes:
        with self._open() as file:
            data = file.readall()
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        with self._open() as file:
            count = file.readinto(buffer) or 0
        self._position += count
        return count

    def _open(self) -> io.FileIO:
        file = _open_shared(self._path)
        identity = os.fstat(file.fileno()).st_ino
        if self._identity not in (None, identity):
            file.close()
            raise RewrittenError
        self._identity = identity
        file.seek(self._position)
        return file
