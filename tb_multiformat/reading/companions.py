"""Where the other files lie that hold part of a file's data."""

from __future__ import annotations

from tb_multiformat.files.disk import Disk

_UP = "../"


def companion_path(disk: Disk, path: str, companion: str) -> str:
    """A suffix is added to the name of a link's target, where SQLite keeps its log."""
    if companion.startswith(_UP):
        return f"{path.rsplit('/', 2)[0]}/{companion.removeprefix(_UP)}"
    return disk.resolve(path) + companion
