"""Lists everything below a URL, but for excluded folders.

fsspec's `walk` takes a folder that it fails to list for an empty one, which would delete runs.
Here a failure is the whole listing's, and the last good one stays in use.
"""

from __future__ import annotations

import contextlib
import errno
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial

from tb_multiformat.files.disk import Excludes, Kind, Stamp
from tb_multiformat.files.remote.drivers import Driver, os_error
from tb_multiformat.files.remote.stamps import Facts, stamp_of

_REQUESTS_AT_ONCE = 16
_FOLDERS_A_LEVEL = 100
"""A flat listing takes a thousand files a request, so a wide sweep is better listed that way."""
_FILES_A_PAGE = 1000

_Step = Callable[[], Iterable["_Step"]]


@dataclass
class Listing:
    """Paths are `""` for the URL itself, and otherwise start with a slash."""

    stamps: dict[str, Stamp] = field(default_factory=dict)
    folders: dict[str, dict[str, Kind]] = field(default_factory=dict)
    forbidden: set[str] = field(default_factory=set)
    worth_walking: set[str] = field(default_factory=set)
    """Folders whose excluded files cost a flat listing more requests than a walk would take."""

    def add_file(self, path: str, facts: Facts) -> None:
        self.stamps[path] = stamp_of(facts)
        self._enter(path, Kind.FILE)

    def add_folder(self, path: str) -> None:
        self.folders.setdefault(path, {})
        self._enter(path, Kind.FOLDER)

    def _enter(self, path: str, kind: Kind) -> None:
        while path:
            path, _, name = path.rpartition("/")
            entries = self.folders.setdefault(path, {})
            if entries.get(name) is Kind.FOLDER:
                return
            entries[name], kind = kind, Kind.FOLDER


def take_listing(driver: Driver, excludes: Excludes | None, last: Listing) -> Listing:
    driver.forget()
    walk = _Walk(driver, excludes, Listing(worth_walking=last.worth_walking))
    if not driver.is_flat:
        with contextlib.suppress(FileNotFoundError, PermissionError):  # Listing it will tell.
            if driver.is_file(facts := driver.info("")):
                walk.listing.add_file("", facts)
                return walk.listing
    walk.run()
    return walk.listing


class _Walk:
    """Goes down a level at a time. A step adds what it finds, and gives the next level's steps."""

    def __init__(self, driver: Driver, excludes: Excludes | None, listing: Listing) -> None:
        self.listing, self._driver, self._excludes = listing, driver, excludes
        self._is_excluded = cache(self._lies_in_excluded)

    def run(self) -> None:
        share = _FOLDERS_A_LEVEL if self._excludes else 0
        steps: list[_Step] = [partial(self._folder, "", share)]
        threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            while steps:
                each = threads.map if len(steps) > 1 and self._driver.is_concurrent else map
                steps = [step for found in each(lambda step: step(), steps) for step in found]
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _folder(self, path: str, share: int) -> Iterable[_Step]:
        """`share` is how many folders a level below it may be listed singly, by a flat driver."""
        if not self._driver.is_flat or (self._excludes and path in self.listing.worth_walking):
            share = sys.maxsize
        if not share:
            return self._flat(path)
        try:
            entries = self._driver.list(path)
        except (FileNotFoundError, PermissionError) as error:
            # An object store has no folders to forbid, so its credentials must have run out.
            if not path or (self._driver.is_flat and error.errno == errno.EACCES):
                raise
            if error.errno == errno.EACCES:
                self.listing.forbidden.add(path)
            return ()
        self.listing.folders.setdefault(path, {})
        return self._entries(path, entries, share)

    def _entries(self, path: str, entries: dict[str, Facts], share: int) -> list[_Step]:
        steps: list[_Step] = []
        folders = []
        for name, facts in entries.items():
            inner = f"{path}/{name}" if name else path
            if facts["type"] == "directory":
                folders += [inner] if name else []
            elif facts["type"] == "link" or facts["size"] is None:
                steps.append(partial(self._file, inner))
            elif facts["type"] == "file":
                self.listing.add_file(inner, facts)
        for inner in folders:
            self.listing.add_folder(inner)
        kept = [inner for inner in folders if not self._is_excluded(inner)]
        if share < len(kept) == len(folders):
            return [partial(self._flat, path)]
        return steps + [partial(self._folder, inner, share // len(kept)) for inner in kept]

    def _file(self, path: str) -> Iterable[_Step]:
        """One that its folder's listing does not describe. A link to a folder is not followed."""
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if (facts := self._driver.info(path))["type"] == "file":
                self.listing.add_file(path, facts)
        return ()

    def _flat(self, path: str) -> Iterable[_Step]:
        kept_folders, excluded_files = set(), 0
        for rest, facts in self._driver.find(path).items():
            if facts["type"] != "file" or rest.endswith("/") or rest[:1] not in ("", "/"):
                continue
            if self._is_excluded(folder := (path + rest).rpartition("/")[0]):
                excluded_files += 1
            else:
                kept_folders.add(folder)
                self.listing.add_file(path + rest, facts)
        if excluded_files > _FILES_A_PAGE * len(kept_folders):
            self.listing.worth_walking.add(path)
        return ()

    def _lies_in_excluded(self, folder: str) -> bool:
        if not (folder and self._excludes):
            return False
        return self._is_excluded(folder.rpartition("/")[0]) or self._excludes(f"{folder[1:]}/")


def entries_of(listing: Listing, path: str) -> dict[str, Kind]:
    if path in listing.forbidden:
        raise os_error(errno.EACCES)
    if listing.folders.get(path) or (path in listing.folders and path not in listing.stamps):
        return dict(listing.folders[path])
    raise os_error(errno.ENOTDIR if path in listing.stamps else errno.ENOENT)
