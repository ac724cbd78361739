"""Keeps a damaged global heap, where HDF5 stores text, away from the HDF5 library.

A page of zeros there, as a crash leaves it, reads as free space of no length. The library then
loops for ever, and holds Python's lock while it does.
"""

from __future__ import annotations

import io
import struct
from typing import Any, BinaryIO

from tb_multiformat.model.notice import UnreadableError

SIGNATURE = b"GCOL\x01\0\0\0"

_HEADER = struct.Struct("<H6xQ")  # An object's index and size. The heap's own is as long.


class HeapGuard(io.RawIOBase):
    """A file that checks each heap as the library comes to read it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto(buffer)  # type: ignore[attr-defined]
        if count >= _HEADER.size and bytes(memoryview(buffer)[: len(SIGNATURE)]) == SIGNATURE:
            after = self._file.tell()
            self._check(after - count, _HEADER.unpack_from(buffer)[1])
            self._file.seek(after)
        return count

    def _check(self, start: int, size: int) -> None:
        end = min(start + size, self._file.seek(0, io.SEEK_END))
        at = start + _HEADER.size
        while at + _HEADER.size <= end:
            self._file.seek(at)
            index, length = _HEADER.unpack(self._file.read(_HEADER.size))
            at += _HEADER.size + length + -length % 8 if index else length
            if at > start + size or not (index or length):
                raise UnreadableError("is a damaged HDF5 file: its store of text is broken")
