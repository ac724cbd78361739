"""Object stores, through fsspec."""

from __future__ import annotations

import copy
import errno
import io
import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO

from tb_multiformat.files.disk import Disk, Kind, Stamp
from tb_multiformat.files.rewrites import RewrittenError
from tb_multiformat.model.backports import parse_iso_date

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_REQUEST_BYTES = 256 << 10


class MissingDriverError(OSError):
    """The package that fsspec needs for a URL is not installed."""


class RemoteDisk:
    """Answers from one listing of everything below the logdir, taken at the start of a pass."""

    is_local = False

    def __init__(self, url: str) -> None:
        self._url = url
        self._driver: Any = None
        self._root = ""
        self._stamps: dict[str, Stamp] = {}
        self._folders: dict[str, dict[str, Kind]] = {}
        self._fetched: dict[str, bytes] = {}

    def refresh(self) -> None:
        self._driver = self._driver or self._connect()
        with _requesting():
            self._driver.invalidate_cache()
            found = self._driver.find(self._root, detail=True)
        listed = copy.copy(self)  # Reads under way go on using the last listing meanwhile.
        listed._stamps, listed._folders = {}, {}
        for name, facts in found.items():
            if facts["type"] == "file" and not name.endswith("/"):
                below = name.lstrip("/").removeprefix(self._root.lstrip("/"))
                listed._add(self._url + below, facts)
        self._stamps, self._folders = listed._stamps, listed._folders

    def _connect(self) -> Any:
        import fsspec

        try:
            driver, self._root = fsspec.url_to_fs(self._url, skip_instance_cache=True)
        except (ImportError, ValueError) as error:
            extra = _EXTRAS.get(self._url.partition(":")[0])
            remedy = f"install the extra tb-multiformat[{extra}]" if extra else str(error)
            raise MissingDriverError(
                errno.ENOPROTOOPT, f"no driver for this URL; {remedy}"
            ) from None
        return driver

    def _add(self, path: str, facts: dict[str, Any]) -> None:
        modified = int(_modified(facts) * 1e9)
        self._stamps[path] = Stamp(facts["size"], modified, modified, _version(facts))
        kind = Kind.FILE
        while len(path) >= len(self._url):
            path, name = posixpath.split(path)
            self._folders.setdefault(path, {})[name] = kind
            kind = Kind.FOLDER

    def list(self, path: str) -> dict[str, Kind]:
        if path in self._folders:
            return dict(self._folders[path])
        if path in self._stamps:
            raise NotADirectoryError(errno.ENOTDIR, "not a folder")
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))

    def stamp(self, path: str) -> Stamp | None:
        return self._stamps.get(path)

    def open(self, path: str) -> BinaryIO:
        if path in self._fetched:
            return io.BytesIO(self._fetched[path])
        if path not in self._stamps:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        key = self._root + path.removeprefix(self._url)
        return io.BufferedReader(_Ranges(self._driver, key, self._stamps[path]), _REQUEST_BYTES)

    def resolve(self, path: str) -> str:
        return path

    def may_change_unseen(self, stamp: Stamp) -> bool:
        return False

    def portable(self, paths: Sequence[str]) -> Disk:
        """Small objects go along as bytes, which spares the other process a connection.

        So does any object of a driver that is no network client, for it may live in this
        process's memory.
        """
        other = RemoteDisk(self._url)
        other._root = self._root
        other._stamps = {path: stamp for path in paths if (stamp := self.stamp(path))}
        for path, stamp in other._stamps.items():
            if stamp.size > _REQUEST_BYTES and self._driver.async_impl:
                other._driver = self._driver
            else:
                with self.open(path) as file:
                    other._fetched[path] = file.read()
        return other


def _version(facts: dict[str, Any]) -> str:
    return str(facts.get("ETag") or facts.get("etag") or "")


def _modified(facts: dict[str, Any]) -> float:
    names = ("LastModified", "mtime", "last_modified", "updated", "created")
    when = next((facts[name] for name in names if facts.get(name)), 0.0)
    when = parse_iso_date(when) if isinstance(when, str) else when
    return when.timestamp() if isinstance(when, datetime) else float(when)


@contextmanager
def _requesting() -> Iterator[None]:
    """Drivers raise what they like. An `errno` marks a failure as worth trying again."""
    try:
        yield
    except Exception as error:
        raise OSError(errno.EIO, f"a request failed with {type(error).__name__}") from error


class _Ranges(io.RawIOBase):
    """An object as a file, so that telling a data set from a log costs only its head."""

    def __init__(self, driver: Any, key: str, listed: Stamp) -> None:
        self._driver, self._key, self._listed = driver, key, listed
        self._size, self._at = listed.size, 0
        # Readers go back to the head several times.
        self._head = self._request(0, _REQUEST_BYTES) if listed.size else b""
        if len(self._head) < _REQUEST_BYTES:  # All of one version, even if not the one listed.
            self._size = len(self._head)
        else:
            self._confirm_version()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readall(self) -> bytes:
        return self._fetch(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._fetch(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _fetch(self, length: int) -> bytes:
        end = min(self._at + length, self._size)
        if end <= self._at:
            return b""
        if end <= _REQUEST_BYTES:
            data = self._head[self._at : end]
        else:
            data = self._request(self._at, end)
            self._confirm_version()
        self._at += len(data)
        return data

    def _confirm_version(self) -> None:
        with _requesting():
            self._driver.invalidate_cache(self._key)
            facts = self._driver.info(self._key)
        if (facts["size"], _version(facts)) != (self._listed.size, self._listed.identity):
            raise RewrittenError

    def _request(self, start: int, end: int) -> bytes:
        with _requesting():
            return bytes(self._driver.cat_file(self._key, start=start, end=end))
