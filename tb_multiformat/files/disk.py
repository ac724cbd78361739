"""The few things that are asked of a file system. Paths are text, joined with `/`."""

from __future__ import annotations

import enum
import time
from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple, Protocol

Excludes = Callable[[str], bool]
"""Whether a folder is left out, given its path below the logdir with a final slash."""

_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class Kind(enum.IntEnum):
    """What an entry of a folder is."""

    FILE = enum.auto()
    FOLDER = enum.auto()
    LINKED_FILE = enum.auto()
    LINKED_FOLDER = enum.auto()
    BROKEN_LINK = enum.auto()
    SPECIAL = enum.auto()
    """A pipe, socket or device, which could block whoever opens it."""


FOLDERS = (Kind.FOLDER, Kind.LINKED_FOLDER)


class Stamp(NamedTuple):
    """Changes whenever a file does."""

    size: int
    modified_ns: int
    changed_ns: int
    identity: int | str
    """An inode; or a remote file's version, such as an ETag, if its driver gives one."""

    @property
    def modified(self) -> float:
        return self.modified_ns / 1e9

    def is_within_a_tick(self) -> bool:
        """Whether the file system's clock may not have moved on since the file changed."""
        tick = _FINE_TICK_NS if self.changed_ns % 1_000_000_000 else _COARSE_TICK_NS
        return abs(time.time_ns() - self.changed_ns) < tick

    def may_have_grown_to(self, now: Stamp) -> bool:
        """Whether the stamps allow that the file was only appended to, if it changed at all."""
        is_same_file = isinstance(now.identity, str) or self.identity == now.identity
        return self == now or (is_same_file and self.size < now.size)


class Disk(Protocol):
    """The file system that holds one logdir."""

    @property
    def is_local(self) -> bool: ...

    def refresh(self, excludes: Excludes | None = None) -> None:
        """Begin a pass, which need not see into excluded folders. Raises OSError if it cannot."""

    def list(self, path: str) -> dict[str, Kind]: ...

    def stamp(self, path: str) -> Stamp | None:
        """None if there is no such file."""

    def open(self, path: str) -> BinaryIO: ...

    def resolve(self, path: str) -> str:
        """The path with its links followed."""

    def may_change_unseen(self, stamp: Stamp) -> bool:
        """Whether the file is so new that another write could leave its stamp as it is."""

    def portable(self, paths: Sequence[str]) -> Disk:
        """A disk that pickles, and on which another process can stamp and open these files."""
