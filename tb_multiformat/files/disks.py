"""From a logdir as the user wrote it to its disk and its root."""

from __future__ import annotations

import os
import posixpath
import re

from tb_multiformat.files.disk import Disk, Excludes
from tb_multiformat.files.local import LocalDisk
from tb_multiformat.files.remote.disk import RemoteDisk

_URL = re.compile(r"([a-zA-Z][0-9a-zA-Z.+-]*)://")


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def open_disk(location: str) -> tuple[Disk, str]:
    """The disk that holds a logdir, and the logdir's path on it."""
    location = location.removeprefix("file://")
    if is_url(location):
        return RemoteDisk(location.rstrip("/")), location.rstrip("/")
    path = os.path.abspath(os.path.expanduser(location))
    return LocalDisk(), path.replace(os.sep, "/")


def every_folder(_path: str) -> bool:
    """Excludes them all, for a look at the top of a logdir alone."""
    return True


def reach_root(disk: Disk, root: str, excludes: Excludes | None) -> tuple[str, str | None]:
    """A logdir's folder, and its file's name if the logdir is one file."""
    disk.refresh(excludes)
    try:
        disk.list(root)
    except NotADirectoryError:
        if disk.stamp(root) is None:
            raise
        return posixpath.split(root)
    return root, None
