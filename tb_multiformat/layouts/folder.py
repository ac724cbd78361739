"""A layout's view of one folder. It records what was looked at, to know when to look again."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from tb_multiformat.files.disk import FOLDERS, Disk, Kind, Stamp
from tb_multiformat.formats import documents
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, notice_of
from tb_multiformat.model.run import join

_FILES = (Kind.FILE, Kind.LINKED_FILE)
_LINKS = (Kind.LINKED_FILE, Kind.LINKED_FOLDER)


@dataclass
class Dependencies:
    """Everything that the claims on one folder rest on."""

    disk: Disk
    listings: dict[str, int | None] = field(default_factory=dict)
    stamps: dict[str, Stamp | None] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    is_passing: bool = False
    """It may stop being true although no file changes."""

    def list(self, path: str) -> dict[str, Kind]:
        self.listings[path] = None
        entries = self.disk.list(path)
        self.listings[path] = hash(frozenset(entries.items()))
        return entries

    def stamp(self, path: str) -> Stamp | None:
        stamp = self.stamps[path] = self.disk.stamp(path)
        self.is_passing |= stamp is not None and self.disk.may_change_unseen(stamp)
        return stamp

    def is_outdated(self) -> bool:
        disk = self.disk
        try:
            return (
                self.is_passing
                or any(disk.stamp(path) != stamp for path, stamp in self.stamps.items())
                or any(hash(frozenset(disk.list(p).items())) != h for p, h in self.listings.items())
            )
        except OSError:
            return True


class Folder:
    """Paths given to its methods are relative to it, joined with `/`.

    A file that is missing reads as nothing. So does one that is broken, with a notice.
    """

    def __init__(
        self,
        path: str,
        within: str,
        dependencies: Dependencies,
        entries: dict[str, Kind],
        is_candidate: Callable[[str], bool | None],
    ) -> None:
        self._path, self._within = path, within
        self.was_located = False
        """Whether more than its listing has been looked at: where it is, or anything in it."""
        self.files = {name for name, kind in entries.items() if kind in _FILES}
        """The names that no layout of higher rank has taken; likewise `folders`."""
        self.folders = {name for name, kind in entries.items() if kind in FOLDERS}
        self._entries = entries
        self._dependencies = dependencies
        self._is_candidate = is_candidate

    @property
    def path(self) -> str:
        self.was_located = True
        return self._path

    @property
    def within(self) -> str:
        """Its path below the logdir; `""` for the logdir itself."""
        self.was_located = True
        return self._within

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_local(self) -> bool:
        return self._dependencies.disk.is_local

    @property
    def links(self) -> set[str]:
        return {name for name, kind in self._entries.items() if kind in _LINKS}

    def is_candidate(self, name: str) -> bool | None:
        """True if the settings call it a log, None if a format reads its suffix, else False."""
        return self._is_candidate(join(self.within, name))

    def child(self, path: str) -> Folder:
        """An empty folder if there is none."""
        return self._at(self._locate(path), join(self.within, path))

    def sibling(self, name: str) -> Folder:
        """The folder of this name beside it; for `""`, the one that holds it."""
        path = posixpath.join(posixpath.dirname(self.path), name).rstrip("/")
        return self._at(path or "/", join(posixpath.dirname(self.within), name))

    def target_folder(self, link: str, levels_up: int) -> Folder:
        """The folder that lies `levels_up` above what a link points to."""
        path = self._dependencies.disk.resolve(self._locate(link))
        for _ in range(levels_up):
            path = posixpath.dirname(path)
        return self._at(path, self.within)

    def walk(self) -> Iterator[str]:
        """Every file at or below it, without entering linked folders."""
        pending = [("", self)]
        while pending:
            prefix, folder = pending.pop()
            yield from (join(prefix, name) for name in sorted(folder.files))
            inner = sorted(folder.folders - folder.links, reverse=True)
            pending += [(join(prefix, name), folder.child(name)) for name in inner]

    def size(self, path: str) -> int | None:
        stamp = self._dependencies.stamp(self._locate(path))
        return stamp.size if stamp else None

    def modified(self, path: str) -> float | None:
        stamp = self._dependencies.stamp(self._locate(path))
        return stamp.modified if stamp else None

    def read(self, path: str, most: int | None = None) -> bytes:
        """The first `most` bytes, or a whole small file."""
        located = self._locate(path)
        try:
            stamp = self._dependencies.stamp(located)
            if stamp is None or (self.is_local and not stamp.size):
                return b""
            if most is None:
                limits.SETTINGS_BYTES.enforce(stamp.size)
            with self._dependencies.disk.open(located) as file:
                return file.read(stamp.size if most is None else most)
        except Exception as error:  # noqa: BLE001 - one file costs only itself
            self._dependencies.is_passing |= isinstance(error, OSError)
            self._dependencies.notices.append(notice_of(error, located))
            return b""

    def text(self, path: str) -> str:
        return self.read(path).decode("utf-8", "replace")

    def document(self, path: str) -> Any:
        """A JSON or TOML file by its suffix, and otherwise YAML, as plain values."""
        if not (data := self.read(path)):
            return None
        try:
            return documents.parse(data, posixpath.splitext(path)[1].lower())
        except Exception as error:  # noqa: BLE001 - one file costs only itself
            self._dependencies.notices.append(notice_of(error, self._locate(path)))
            return None

    def mapping(self, path: str) -> dict[Any, Any]:
        document = self.document(path)
        if document is not None and not isinstance(document, dict):
            cause = "holds no named settings"
            self.notice(path, Notice(cause, level="skipped", kind="no-settings"))
        return document if isinstance(document, dict) else {}

    def notice(self, path: str, notice: Notice) -> None:
        self._dependencies.notices.append(notice.at(self._locate(path)))

    def look_again(self) -> None:
        """For a claim that rests on more than files, such as a live process or the clock."""
        self._dependencies.is_passing = self.was_located = True

    def _locate(self, path: str) -> str:
        return f"{self.path.rstrip('/')}/{path}" if path else self.path

    def _at(self, path: str, within: str) -> Folder:
        try:
            entries = self._dependencies.list(path)
        except (FileNotFoundError, NotADirectoryError):
            del self._dependencies.listings[path]
            self._dependencies.stamp(path)
            entries = {}
        except OSError as error:
            self._dependencies.notices.append(notice_of(error, path))
            entries = {}
        return Folder(path, within, self._dependencies, entries, self._is_candidate)


def withdraw(folder: Folder, names: Collection[str]) -> None:
    folder.files.difference_update(names)
    folder.folders.difference_update(names)
