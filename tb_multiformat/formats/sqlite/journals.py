"""Finds the committed pages that lie in a write-ahead log or a rollback journal.

Both formats are described in https://www.sqlite.org/fileformat2.html.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import cache
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

_WAL_HEADER = struct.Struct(">4I8s2I")
_WAL_BYTE_ORDERS = {0x377F0682: "<u4", 0x377F0683: ">u4"}
_FRAME_HEADER_BYTES = 24
_FRAMES_AT_ONCE = 16

_JOURNAL_HEADER = struct.Struct(">8s5I")
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")


class WalIndex:
    """Where the newest committed version of each page lies in a write-ahead log."""

    def __init__(self, page_size: int) -> None:
        self._page_size = page_size
        self._header = b""
        self._offsets: dict[int, int] = {}
        self._end = 0
        """Of the last commit that is in `_offsets`."""

    def update(self, log: BinaryIO) -> dict[int, int]:
        """Page numbers to offsets. A log only grows, until it starts anew with another header."""
        header = log.read(_WAL_HEADER.size)
        if header != self._header:
            self._header, self._offsets, self._end = header, {}, _WAL_HEADER.size
        uncommitted = {}
        for page, offset, commits in self._frames(log):
            uncommitted[page] = offset
            if commits:
                self._offsets.update(uncommitted)
                self._end, uncommitted = offset + self._page_size, {}
        return self._offsets

    def _frames(self, log: BinaryIO) -> Iterator[tuple[int, int, bool]]:
        """Each further frame, up to the first that is half written or left from an older log."""
        if len(self._header) < _WAL_HEADER.size:
            return
        magic, _, page_size, _, salt, *checksum = _WAL_HEADER.unpack(self._header)
        if magic not in _WAL_BYTE_ORDERS or page_size != self._page_size:
            return
        at, size = self._end, _FRAME_HEADER_BYTES + page_size
        if at > _WAL_HEADER.size:
            log.seek(at - page_size - 8)
            checksum = [*struct.unpack(">2I", log.read(8).ljust(8))]
        log.seek(at)
        while len(data := log.read(_FRAMES_AT_ONCE * size)) >= size:
            for start in range(0, len(data) - size + 1, size):
                frame = data[start : start + size]
                page, size_after_commit, its_salt, *stored = struct.unpack_from(">2I8s2I", frame)
                summed = frame[:8] + frame[_FRAME_HEADER_BYTES:]
                words = np.frombuffer(summed, _WAL_BYTE_ORDERS[magic])
                checksum = _checksum(words, checksum)
                if its_salt != salt or checksum != stored:
                    return
                yield page, at + _FRAME_HEADER_BYTES, size_after_commit > 0
                at += size
            log.seek(at)


def _checksum(words: NDArray[np.uint32], before: list[int]) -> list[int]:
    """SQLite's running pair of sums, as one product: a loop in Python would be too slow."""
    weights = _weights(len(words))
    sums: list[int] = (weights @ np.concatenate([np.array(before, np.uint32), words])).tolist()
    return sums


@cache
def _weights(words: int) -> NDArray[np.uint32]:
    """How often each of the two sums counts the sums before, and then each word."""
    fibonacci = [0, 1]
    for _ in range(words):
        fibonacci.append((fibonacci[-1] + fibonacci[-2]) % 2**32)
    first = [fibonacci[words - 1], fibonacci[words], *fibonacci[words - 1 :: -1]]
    second = [fibonacci[words], fibonacci[words + 1], *fibonacci[words:0:-1]]
    return np.array([first, second], np.uint32)


def original_pages(journal: BinaryIO, page_size: int) -> dict[int, int]:
    """Where a rollback journal keeps the pages that an unfinished transaction has overwritten.

    A writer marks each segment of the journal as valid before it overwrites those pages.
    """
    offsets: dict[int, int] = {}
    at = sector = 0
    while len(header := journal.read(_JOURNAL_HEADER.size)) == _JOURNAL_HEADER.size:
        magic, records, nonce, _, its_sector, _ = _JOURNAL_HEADER.unpack(header)
        sector = sector or its_sector
        if magic != _JOURNAL_MAGIC or sector < _JOURNAL_HEADER.size:
            break
        at = journal.seek(at + sector)
        for _ in range(records):  # A writer that never syncs gives the greatest number.
            record = journal.read(page_size + 8)
            checksum = (nonce + sum(record[page_size - 196 : 4 : -200])) % 2**32
            if record[page_size + 4 :] != checksum.to_bytes(4, "big"):
                return offsets
            offsets.setdefault(int.from_bytes(record[:4], "big"), at + 4)
            at += len(record)
        at = journal.seek(at + -at % sector)
    return offsets
