"""The files of one logdir as its last walk found them, for whoever asks what became of one."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tb_multiformat.files.disk import Disk, Kind
from tb_multiformat.files.local import LocalDisk
from tb_multiformat.model.file_names import SETTINGS_FILE
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import join
from tb_multiformat.reading.source import Source
from tb_multiformat.scan.scanned_folder import ScannedFolder
from tb_multiformat.scan.settings import Settings


@dataclass(frozen=True, eq=False)
class Inventory:
    """Any thread may read it. Its sources go on being read, and so may be ahead of a snapshot.

    A path called `within` is relative to `top`, as the settings' globs are.
    """

    top: str = ""
    """The logdir's folder."""
    disk: Disk = field(default_factory=LocalDisk)
    settings: Settings = field(default_factory=Settings)
    settings_path: str = ""
    """Where the settings file is, or would be."""
    folders: Mapping[str, ScannedFolder] = field(default_factory=dict)
    is_whole: bool = False
    """False if only one file or one level is read, when most globs are bound to match nothing."""

    @cached_property
    def sources(self) -> dict[str, Source]:
        """Every file that is tried as a log."""
        return {
            join(within, log.file): source
            for within, folder in self.folders.items()
            for log, source in folder.sources
        }

    @cached_property
    def namesakes(self) -> Counter[str]:
        """How many of the files that are tried have each name."""
        return Counter(map(posixpath.basename, self.sources))

    @cached_property
    def _within_by_path(self) -> dict[str, str]:
        """A layout may have one folder read in another's place."""
        return {source.path: within for within, source in self.sources.items()}

    def within(self, path: str) -> str | None:
        """None for a path outside the logdir."""
        if path in self._within_by_path:
            return self._within_by_path[path]
        prefix = f"{self.top.rstrip('/')}/"
        return path[len(prefix) :] if f"{path}/".startswith(prefix) else None

    def path(self, within: str) -> str:
        source = self.sources.get(within)
        return source.path if source else posixpath.join(self.top, within).rstrip("/") or "/"

    def is_inside(self, path: str) -> bool:
        """Also once links are followed."""
        top = self.disk.resolve(self.top).rstrip("/")
        return f"{self.disk.resolve(path)}/".startswith(f"{top}/")

    def listing(self, within: str) -> Mapping[str, Kind] | None:
        """A folder's entries just now. None for anything else, and for what lies outside."""
        if not self.folders or ".." in within.replace("\\", "/").split("/"):
            return None
        if only_file := next(iter(self.folders.values())).rules.only_file:
            return None if within else {only_file: Kind.FILE}
        path = self.path(within)
        try:
            return self.disk.list(path) if self.is_inside(path) else None
        except (OSError, ValueError):
            return None

    @cached_property
    def notices(self) -> list[Notice]:
        """About settings that have no effect."""
        return [*self._unmatched_globs(), *self._unread_settings()] if self.is_whole else []

    def _unmatched_globs(self) -> Iterator[Notice]:
        matched = {glob for folder in self.folders.values() for glob in folder.census.matched}
        for glob in self.settings.globs:
            if glob not in matched:
                yield Notice(
                    f"{glob.pattern!r} in {glob.key} matches nothing that is scanned",
                    f"write it as a .gitignore pattern, relative to {self.top}",
                    "guessed",
                    self.settings_path,
                    kind="unmatched-glob",
                    fields={"key": glob.key, "glob": glob.pattern},
                )

    def _unread_settings(self) -> Iterator[Notice]:
        found = [
            posixpath.join(folder.path, name)
            for folder in self.folders.values()
            for name in folder.census.settings_files
        ]
        above = posixpath.join(posixpath.dirname(self.top), SETTINGS_FILE)
        has_own = self.settings_path in found or self.within(self.settings_path) is None
        if self.disk.is_local and not has_own and self.disk.stamp(above):
            found.append(above)
        used = self.disk.resolve(self.settings_path) if found else ""
        for path in found:
            if self.disk.resolve(path) != used:
                cause = "is not read: a logdir has one settings file"
                remedy = f"move its settings to {self.settings_path}, with globs from {self.top}"
                yield Notice(cause, remedy, "guessed", path, kind="misplaced-settings")
