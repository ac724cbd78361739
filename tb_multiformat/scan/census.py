"""What is remembered of a folder's listing, which may be too long to keep."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tb_multiformat.files.disk import FOLDERS, Kind
from tb_multiformat.model.file_names import SETTINGS_FILE
from tb_multiformat.model.run import join
from tb_multiformat.scan.settings import Glob, Settings

_SETTINGS_SPELLINGS = (SETTINGS_FILE, SETTINGS_FILE.replace("-", "_"), f"{SETTINGS_FILE}.txt")


class Census(NamedTuple):
    """The facts about one folder's names that concern the whole logdir."""

    files: int
    matched: tuple[Glob, ...]
    """The settings' globs that match something here."""
    settings_files: tuple[str, ...]
    """The names that are, or were meant to be, that of our settings file."""


def take_census(
    within: str, entries: Mapping[str, Kind], logs: Iterable[str], settings: Settings
) -> Census:
    """`logs` may lie in subfolders that a layout has taken, and that get no census of their own."""
    folders = [name for name, kind in entries.items() if kind in FOLDERS]
    names = [*entries, *logs, *(f"{name}/" for name in folders)] if settings.globs else []
    paths = [join(within, name) for name in names]
    return Census(
        len(entries) - len(folders),
        tuple(glob for glob in settings.globs if any(map(glob.matches, paths))),
        tuple(name for name in _SETTINGS_SPELLINGS if name in entries),
    )
