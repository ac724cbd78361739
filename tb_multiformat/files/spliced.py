"""Disks on which one log reads as other bytes: with its rotated pieces, or as its two ends."""

from __future__ import annotations

import errno
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from tb_multiformat.files.disk import Disk, Excludes, Kind, Stamp

END_BYTES = 256 << 10


@dataclass(frozen=True)
class _Wrapper:
    """Answers as `disk` does. It is made for the reading of a single file."""

    disk: Disk

    @property
    def is_local(self) -> bool:
        return self.disk.is_local

    def refresh(self, excludes: Excludes | None = None) -> None:
        self.disk.refresh(excludes)

    def list(self, path: str) -> dict[str, Kind]:
        return self.disk.list(path)

    def resolve(self, path: str) -> str:
        return self.disk.resolve(path)

    def may_change_unseen(self, stamp: Stamp) -> bool:
        return self.disk.may_change_unseen(stamp)


@dataclass(frozen=True)
class Rotated(_Wrapper):
    """A file reads as if its `earlier` pieces had never been cut off."""

    earlier: tuple[str, ...]

    def stamp(self, path: str) -> Stamp | None:
        if (live := self.disk.stamp(path)) is None:
            return None
        sizes = (each.size for each in map(self.disk.stamp, self.earlier) if each)
        return live._replace(size=live.size + sum(sizes))

    def open(self, path: str) -> BinaryIO:
        stamps = ((each, self.disk.stamp(each)) for each in (*self.earlier, path))
        sizes = {each: stamp.size for each, stamp in stamps if stamp}
        return io.BufferedReader(_Concatenation(self.disk, sizes))

    def portable(self, paths: Sequence[str]) -> Disk:
        return replace(self, disk=self.disk.portable([*self.earlier, *paths]))


@dataclass(frozen=True)
class Excerpt(_Wrapper):
    """A long text file reads as the whole lines in its first and last `END_BYTES`."""

    def stamp(self, path: str) -> Stamp | None:
        stamp = self.disk.stamp(path)
        return stamp and stamp._replace(size=min(stamp.size, 2 * END_BYTES))

    def open(self, path: str) -> BinaryIO:
        head, tail = read_ends(self.disk, path, END_BYTES)
        size = len(head) + len(tail)
        if size == 2 * END_BYTES:
            head, tail = head[: head.rfind(b"\n") + 1], tail.partition(b"\n")[2]
        lines: Any = io.BytesIO(head.ljust(size - len(tail), b"\n") + tail)
        return io.BufferedReader(lines)

    def portable(self, paths: Sequence[str]) -> Disk:
        return replace(self, disk=self.disk.portable(paths))


def read_ends(disk: Disk, path: str, most: int) -> tuple[bytes, bytes]:
    """A file's first and last bytes, at most so many of each. They do not overlap."""
    stamp = disk.stamp(path)
    with disk.open(path) as file:
        head = file.read(most)
        file.seek(max(len(head), (stamp.size if stamp else 0) - most))
        return head, file.read(most)


class _Concatenation(io.RawIOBase):
    """Files of known sizes, one after another. None stays open, for a logger renames them."""

    def __init__(self, disk: Disk, sizes: dict[str, int]) -> None:
        self._disk, self._sizes, self._position = disk, sizes, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, sum(self._sizes.values()))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        offset = self._position
        for path, size in self._sizes.items():
            if offset < size:
                with self._disk.open(path) as file:
                    file.seek(offset)
                    data = file.read(min(len(buffer), size - offset))
                if not data:
                    raise OSError(errno.EAGAIN, "it was rotated while it was read")
                buffer[: len(data)] = data
                self._position += len(data)
                return len(data)
            offset -= size
        return 0
