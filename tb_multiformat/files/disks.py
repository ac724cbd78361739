"""The local file system, and object stores through fsspec."""

from __future__ import annotations

import errno
import io
import os
import posixpath
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO

from tb_multiformat.files.disk import Disk, Kind, Stamp
from tb_multiformat.files.rewrites import RewrittenError

_URL = re.compile(r"([a-zA-Z][0-9a-zA-Z.+-]*)://")
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_REQUEST_BYTES = 256 << 10


class MissingDriverError(OSError):
    pass


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def open_disk(location: str) -> tuple[Disk, str]:
    """The disk that holds a logdir, and the logdir's path on it."""
    location = location.removeprefix("file://")
    if is_url(location):
        return RemoteDisk(location.rstrip("/")), location.rstrip("/")
    path = os.path.abspath(os.path.expanduser(location))
    return LocalDisk(), path.replace(os.sep, "/")


def reach_root(disk: Disk, root: str) -> tuple[str, str | None]:
    """A logdir's folder, and its file's name if the logdir is one file."""
    disk.refresh()
    try:
        disk.list(root)
    except NotADirectoryError:
        if disk.stamp(root) is None:
            raise
        return posixpath.split(root)
    return root, None


class LocalDisk:
    is_local = True

    def refresh(self) -> None:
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
        return Stamp(facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino)

    def open(self, path: str) -> BinaryIO:
        # Without O_NONBLOCK, opening a pipe waits for its writer.
        flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        descriptor = os.open(path, flags)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "not a regular file")
        return open(descriptor, "rb", buffering=io.DEFAULT_BUFFER_SIZE)

    def resolve(self, path: str) -> str:
        return os.path.realpath(path).replace(os.sep, "/")

    def may_change_unseen(self, stamp: Stamp) -> bool:
        tick = _FINE_TICK_NS if stamp.changed_ns % 1_000_000_000 else _COARSE_TICK_NS
        return abs(time.time_ns() - stamp.changed_ns) < tick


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


class RemoteDisk:
    """Answers from one listing of everything below the logdir, taken at the start of a pass."""

    is_local = False

    def __init__(self, url: str) -> None:
        self._url = url
        self._driver: Any = None
        self._root = ""
        self._stamps: dict[str, Stamp] = {}
        self._folders: dict[str, dict[str, Kind]] = {}

    def refresh(self) -> None:
        self._driver = self._driver or self._connect()
        with _requesting():
            self._driver.invalidate_cache()
            found = self._driver.find(self._root, detail=True)
        self._stamps, self._folders = {}, {}
        for name, facts in found.items():
            if facts["type"] == "file" and not name.endswith("/"):
                self._add(self._url + name.lstrip("/").removeprefix(self._root.lstrip("/")), facts)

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
        if path not in self._stamps:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        key = self._root + path.removeprefix(self._url)
        return io.BufferedReader(_Ranges(self._driver, key, self._stamps[path]), _REQUEST_BYTES)

    def resolve(self, path: str) -> str:
        return path

    def may_change_unseen(self, stamp: Stamp) -> bool:
        return False


def _version(facts: dict[str, Any]) -> str:
    return str(facts.get("ETag") or facts.get("etag") or "")


def _modified(facts: dict[str, Any]) -> float:
    names = ("LastModified", "mtime", "last_modified", "updated", "created")
    when = next((facts[name] for name in names if facts.get(name)), 0.0)
    when = datetime.fromisoformat(when) if isinstance(when, str) else when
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
