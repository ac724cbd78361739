"""Notices that a file was rewritten, where its size and inode allow that it only grew."""

from __future__ import annotations

from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import google_crc32c as crc

_STRETCH_BYTES = 1024
_MOST_STRETCHES = 32
_CHUNK_BYTES = 1 << 20


class _Stretch(NamedTuple):
    """Some bytes of a file."""

    offset: int
    length: int
    checksum: int


@dataclass(frozen=True)
class Checksums:
    """Of a file's head and its blocks' ends. They come from the very bytes that were parsed."""

    stretches: tuple[_Stretch, ...]
    rows: _Stretch
    """All the blocks so far."""

    @classmethod
    def of_head(cls, head: bytes, first_row: int) -> Checksums:
        return cls((_Stretch(0, len(head), crc.value(head)),), _Stretch(first_row, 0, 0))

    def with_block(self, block: bytes, end: int) -> Checksums:
        kept, ending = list(self.stretches), block[-_STRETCH_BYTES:]
        if len(kept) > _MOST_STRETCHES:  # Let go of the one that lies closest to its neighbours.
            inner = range(1, len(kept) - 2)
            del kept[min(inner, key=lambda at: kept[at + 1].offset - kept[at - 1].offset)]
        kept.append(_Stretch(end - len(ending), len(ending), crc.value(ending)))
        start, _, checksum = self.rows
        return Checksums(tuple(kept), _Stretch(start, end - start, crc.extend(checksum, block)))

    def hold(self, file: BinaryIO) -> bool:
        for offset, length, checksum in self.stretches:
            file.seek(offset)
            if crc.value(file.read(length)) != checksum:
                return False
        return True

    def hold_throughout(self, file: BinaryIO) -> bool:
        """Reads every byte that was parsed, which takes a small part of the time to parse it."""
        if not self.hold(file):
            return False
        file.seek(self.rows.offset)
        checksum = 0
        for left in range(self.rows.length, 0, -_CHUNK_BYTES):
            checksum = crc.extend(checksum, file.read(min(left, _CHUNK_BYTES)))
        return checksum == self.rows.checksum
