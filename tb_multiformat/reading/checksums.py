"""Notices that a file was rewritten, where its size and inode allow that it only grew."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

_STRETCH_BYTES = 1024
_MOST_STRETCHES = 32


class _Stretch(NamedTuple):
    """Some bytes of a file."""

    offset: int
    length: int
    checksum: int


@dataclass(frozen=True)
class Checksums:
    """Of a file's head and its blocks' ends. They come from the very bytes that were parsed."""

    stretches: tuple[_Stretch, ...]

    @classmethod
    def of_head(cls, head: bytes) -> Checksums:
        return cls((_Stretch(0, len(head), zlib.crc32(head)),))

    def with_block(self, block: bytes, end: int) -> Checksums:
        kept, ending = list(self.stretches), block[-_STRETCH_BYTES:]
        if len(kept) > _MOST_STRETCHES:  # Let go of the one that lies closest to its neighbours.
            inner = range(1, len(kept) - 2)
            del kept[min(inner, key=lambda at: kept[at + 1].offset - kept[at - 1].offset)]
        return Checksums((*kept, _Stretch(end - len(ending), len(ending), zlib.crc32(ending))))

    def hold(self, file: BinaryIO) -> bool:
        for offset, length, checksum in self.stretches:
            file.seek(offset)
            if zlib.crc32(file.read(length)) != checksum:
                return False
        return True
