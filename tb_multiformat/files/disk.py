"""The few things that are asked of a file system. Paths are text, joined with `/`."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple, Protocol


class Kind(enum.IntEnum):
    """What an entry of a folder is."""

    FILE = enum.auto()
    FOLDER = enum.auto()
    LINKED_FILE = enum.auto()
    LINKED_FOLDER = enum.auto()
    BROKEN_LINK = enum.auto()
    SPECIAL = enum.auto()
    """A pipe, socket or device, which could block whoever opens it."""


class Stamp(NamedTuple):
    """Changes whenever a file does."""

    size: int
    modified_ns: int
    changed_ns: int
    identity: int | str
    """An inode, or an object's ETag."""

    @property
    def modified(self) -> float:
        return self.modified_ns / 1e9


class Disk(Protocol):
    """The file system that holds one logdir."""

    is_local: bool

    def refresh(self) -> None:
        """Begin a pass. Raises OSError if the logdir cannot be reached."""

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
