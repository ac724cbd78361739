"""A remote logdir as a disk."""

from __future__ import annotations

import errno
import io
from collections.abc import Sequence
from typing import BinaryIO, cast

from tb_multiformat.files.disk import Disk, Excludes, Kind, Stamp
from tb_multiformat.files.remote.drivers import driver_for, os_error
from tb_multiformat.files.remote.file import HEAD_REQUEST_BYTES, RemoteFile
from tb_multiformat.files.remote.listing import Listing, entries_of, take_listing


class RemoteDisk:
    """Answers from one listing of everything below the logdir, taken at the start of a pass."""

    is_local = False

    def __init__(self, url: str) -> None:
        self._url = url
        self._driver = driver_for(url)
        self._listing = Listing()
        """Replaced whole, so that reads under way can go on using it meanwhile."""
        self._fetched: dict[str, bytes] = {}

    def refresh(self, excludes: Excludes | None = None) -> None:
        self._listing = take_listing(self._driver, excludes, self._listing)

    def list(self, path: str) -> dict[str, Kind]:
        folder, _, name = self._url.rpartition("/")
        if path == folder and "" in self._listing.stamps:  # The logdir is one file.
            return {name: Kind.FILE}
        return entries_of(self._listing, path.removeprefix(self._url))

    def stamp(self, path: str) -> Stamp | None:
        return self._listing.stamps.get(path.removeprefix(self._url))

    def open(self, path: str) -> BinaryIO:
        if path in self._fetched:
            return io.BytesIO(self._fetched[path])
        if (stamp := self.stamp(path)) is None:
            raise os_error(errno.ENOENT)
        return cast(BinaryIO, RemoteFile(self._driver, path.removeprefix(self._url), stamp))

    def resolve(self, path: str) -> str:
        return path

    def may_change_unseen(self, stamp: Stamp) -> bool:
        return not stamp.identity and stamp.is_within_a_tick()

    def only(self, paths: Sequence[str]) -> RemoteDisk:
        """A disk of just these files. It pickles, and connects anew where it arrives."""
        other = RemoteDisk(self._url)
        stamps = {p.removeprefix(self._url): stamp for p in paths if (stamp := self.stamp(p))}
        other._listing = Listing(stamps)
        return other

    def portable(self, paths: Sequence[str]) -> Disk:
        """Small objects go along as bytes, which spares the other process a connection.

        So does any object of a driver that is no known network client, for it may live in this
        process's memory.
        """
        other = self.only(paths)
        other._driver = self._driver
        for path in paths:
            stamp = self.stamp(path)
            if stamp and (stamp.size <= HEAD_REQUEST_BYTES or not self._driver.is_client):
                with self.open(path) as file:
                    other._fetched[path] = file.read()
        return other
