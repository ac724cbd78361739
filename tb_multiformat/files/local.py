"""The local file system."""

from __future__ import annotations

import errno
import io
import os
import stat
import sys
from collections.abc import Sequence
from typing import BinaryIO

from tb_multiformat.files.disk import Disk, Excludes, Kind, Stamp


class LocalDisk:
    """Asks the operating system every time, and so holds no state."""

    is_local = True

    def refresh(self, excludes: Excludes | None = None) -> None:
        pass

    def list(self, path: str) -> dict[str, Kind]:
        with os.scandir(path) as entries:
            return {
                entry.name: Kind.FILE if entry.is_file(follow_symlinks=False) else _kind(entry)
                for entry in entries
            }

    def stamp(self, path: str) -> Stamp | None:
        try:
            facts = os.stat(path)
        except (OSError, ValueError):
            return None
        # On Windows, `st_ctime` is when the file was made.
        changed = facts.st_mtime_ns if sys.platform == "win32" else facts.st_ctime_ns
        return Stamp(facts.st_size, facts.st_mtime_ns, changed, facts.st_ino)

    def open(self, path: str) -> BinaryIO:
        if sys.platform == "win32":
            from tb_multiformat.files.windows import open_unheld

            return open_unheld(path)
        # Without O_NONBLOCK, opening a pipe waits for its writer.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "not a regular file")
        return open(descriptor, "rb", buffering=io.DEFAULT_BUFFER_SIZE)

    def resolve(self, path: str) -> str:
        return os.path.realpath(path).replace(os.sep, "/")

    def may_change_unseen(self, stamp: Stamp) -> bool:
        return stamp.is_within_a_tick()

    def portable(self, paths: Sequence[str]) -> Disk:
        return LocalDisk()


def read_range(path: str, start: int, length: int) -> bytes:
    with LocalDisk().open(path) as file:
        file.seek(start)
        return file.read(length)


def _kind(entry: os.DirEntry[str]) -> Kind:
    if entry.is_dir(follow_symlinks=False):
        return Kind.FOLDER
    try:
        mode = entry.stat().st_mode
    except OSError:
        return Kind.BROKEN_LINK
    if stat.S_ISDIR(mode):
        return Kind.LINKED_FOLDER
    return Kind.LINKED_FILE if stat.S_ISREG(mode) else Kind.SPECIAL
