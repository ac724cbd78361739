"""fsspec's drivers, made to answer alike: each request gives the truth or raises OSError.

An `errno` marks a failure as worth trying again. Keys are paths as the driver spells them.
"""

from __future__ import annotations

import contextlib
import errno
import os
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, ClassVar
from urllib.parse import quote, unquote

from tb_multiformat.files.remote.stamps import Facts

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_EXTRAS |= {"http": "http", "https": "http", "sftp": "sftp", "ssh": "sftp"}
_FLAT_PROTOCOLS = ("s3", "s3a", "gs", "gcs", "abfs", "abfss", "az", "hf")
_BLOCKING_CLIENTS = ("ftp", "sftp", "ssh", "hf", "webhdfs")
_SFTP_SECONDS = 30.0
_SFTP_READ_BYTES = 1 << 20
_NOT_FOUND, _FORBIDDEN = (404, 410), (401, 403)


class MissingDriverError(OSError):
    """The package that fsspec needs for a URL is not installed."""


def os_error(number: int) -> OSError:
    """Of the subclass that the number calls for."""
    return OSError(number, os.strerror(number))


class Driver:
    """The file system of one URL. It connects on first use."""

    has_one_connection = False
    """Requests take turns, and one that fails may have left the connection dead."""
    fetch_options: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, url: str) -> None:
        self.url = url
        self.is_flat = url.partition(":")[0] in _FLAT_PROTOCOLS
        """It lists all that lies below a folder at once, a thousand files a request."""
        self._system: Any = None
        self._client: Callable[..., Any] | None = None
        """Makes the file system as another process had it. Without it, the URL does."""
        self._root = ""
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A network client's options go along, for a script may have set them."""
        if (system := self._system) and self.is_client:
            kind: Any = type(system)
            client = partial(kind, *system.storage_args, **system.storage_options)
            return _with_client, (self.url, self._root, client)
        return _shared_driver, (self.url,)

    @property
    def is_client(self) -> bool:
        """Its files are on a server, which another process can ask for ranges too."""
        return self.url.partition(":")[0] in _BLOCKING_CLIENTS or self.is_concurrent

    @property
    def is_concurrent(self) -> bool:
        """It is a network client that takes many requests at once."""
        with self._request() as system:
            return bool(system.async_impl)

    def key(self, below: str) -> str:
        """`below` is `""` for the URL itself, and otherwise starts with a slash."""
        with self._request():
            return self._root.rstrip("/") + below if below else self._root

    def forget(self) -> None:
        """Drops the listings that the driver remembers."""
        with self._request() as system:
            system.invalidate_cache()

    def find(self, below: str) -> dict[str, Facts]:
        """Every file below a folder, by the rest of its key. Only for a flat driver."""
        key = self.key(below)
        with self._request() as system:
            found = system.find(key, detail=True)
        return {name.lstrip("/").removeprefix(key.lstrip("/")): f for name, f in found.items()}

    def list(self, below: str) -> dict[str, Facts]:
        """By name. A file lists itself as `""`, if it does not raise."""
        key = self.key(below)
        with self._request() as system:
            entries = system.ls(key, detail=True)
        # A folder's marker, an empty object whose key ends in a slash, is no file.
        kept = (e for e in entries if e["type"] == "directory" or not e["name"].endswith("/"))
        prefix = key.strip("/")
        return {e["name"].strip("/").removeprefix(prefix).lstrip("/"): e for e in kept}

    def info(self, below: str) -> Facts:
        key = self.key(below)
        with self._request() as system:
            system.invalidate_cache(key)
            return dict(system.info(key))

    def is_file(self, facts: Facts) -> bool:
        """Whether the URL itself is, given its facts."""
        is_own = facts["name"].strip("/") == self.key("").strip("/")
        return bool(is_own and facts["type"] == "file")

    def fetch(self, below: str, start: int, end: int | None) -> bytes:
        """In one request. Without `end`, as far as the file goes now."""
        key = self.key(below)
        with self._request() as system:
            system.invalidate_cache(key)  # A remembered size would cut a longer version short.
            return bytes(system.cat_file(key, start=start, end=end, **self.fetch_options))

    def _connect(self) -> Any:
        import fsspec

        if self._client:
            return self._client(skip_instance_cache=True)
        try:
            system, self._root = fsspec.url_to_fs(self.url, skip_instance_cache=True)
        except (ImportError, ValueError) as error:
            extra = _EXTRAS.get(self.url.partition(":")[0])
            remedy = f"install the extra tb-multiformat[{extra}]" if extra else str(error)
            raise MissingDriverError(
                errno.ENOPROTOOPT, f"no driver for this URL; {remedy}"
            ) from None
        return system

    def _disconnect(self) -> None:
        self._system = None

    @contextlib.contextmanager
    def _request(self) -> Iterator[Any]:
        with self._lock if self.has_one_connection else contextlib.nullcontext():
            try:
                with self._lock:
                    self._system = system = self._system or self._connect()
                yield system
            except MissingDriverError:
                raise
            except Exception as error:  # Drivers raise what they like.
                failure = self._as_os_error(error)
                if self.has_one_connection and failure.errno == errno.EIO:
                    self._disconnect()
                raise failure from error

    def _as_os_error(self, error: BaseException) -> OSError:
        """Without the driver's words, which may hold a signed URL."""
        if isinstance(error, FileNotFoundError):
            return os_error(errno.ENOENT)
        if isinstance(error, PermissionError):
            return os_error(errno.EACCES)
        return OSError(errno.EIO, f"a request failed with {type(error).__name__}")


class _Sftp(Driver):
    """Left alone, it waits for ever, and reads 32 KB a round trip."""

    has_one_connection = True

    def _connect(self) -> Any:
        system = super()._connect()
        system.ftp.get_channel().settimeout(_SFTP_SECONDS)
        self._close = weakref.finalize(self, system.client.close)  # Else its thread would stay.
        return system

    def _disconnect(self) -> None:
        if self._system:
            self._close()
        super()._disconnect()

    def fetch(self, below: str, start: int, end: int | None) -> bytes:
        with self._request() as system, system.open(self.key(below), "rb") as file:
            size = file.stat().st_size
            end = size if end is None else min(end, size)
            offsets = range(start, end, _SFTP_READ_BYTES)
            parts = [(at, min(_SFTP_READ_BYTES, end - at)) for at in offsets]
            return b"".join(file.readv(parts)) if parts else b""


class _Ftp(Driver):
    """It answers a listing that the server refuses with an empty one."""

    has_one_connection = True

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._listed_before: set[str] = set()

    def list(self, below: str) -> dict[str, Facts]:
        with self._lock:
            # It also calls a folder missing if the one above is refused too.
            with contextlib.suppress(FileNotFoundError) if below else contextlib.nullcontext():
                entries = super().list(below)
                if self.key(below) in self._system.dircache:  # Where only a real answer goes.
                    self._listed_before.add(below)
                    return entries
            if below in self._listed_before:
                raise OSError(errno.EIO, "the server refused a listing")
            raise os_error(errno.EACCES)

    def info(self, below: str) -> Facts:
        self.forget()  # It looks a file up in its folder's listing.
        return super().info(below)

    def fetch(self, below: str, start: int, end: int | None) -> bytes:
        with self._lock:
            self.forget()
            return super().fetch(below, start, end)


class _HuggingFace(Driver):
    """Left alone, it reads 5 MB beyond each range."""

    fetch_options: ClassVar[Mapping[str, Any]] = {"cache_type": "none"}


class _Http(Driver):
    """A folder is an index page. Its links have no sizes, so each file is asked for its own."""

    def key(self, below: str) -> str:
        return super().key(quote(below))

    def list(self, below: str) -> dict[str, Facts]:
        page = self.key(below) + "/"
        with self._request() as system:
            links = system.ls(page, detail=True)
        entries: dict[str, Facts] = {}
        for link in links:
            target = link["name"].removeprefix(page).removeprefix("./").removesuffix("/")
            name = unquote(target)
            # Other links sort the page, or lead up or away.
            if name not in ("", ".", "..") and "/" not in name and not {*target} & {*"?#"}:
                entries[name] = link
        return entries

    def info(self, below: str) -> Facts:
        facts = super().info(below)
        if facts["size"] is None:  # It is made as it is sent, so only its bytes tell.
            data = self.fetch(below, 0, None)
            return {**facts, "size": len(data), "ETag": f"crc {zlib.crc32(data)}"}
        return facts

    def is_file(self, facts: Facts) -> bool:
        return facts.get("mimetype") != "text/html"

    def _as_os_error(self, error: BaseException) -> OSError:
        cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
        error = cause or error  # It reports any failure of `info` as a missing file.
        if (status := getattr(error, "status", None)) in _NOT_FOUND:
            return os_error(errno.ENOENT)
        if status in _FORBIDDEN:
            return os_error(errno.EACCES)
        if status:
            return OSError(errno.EIO, f"a request failed with HTTP status {status}")
        return super()._as_os_error(error)


_DRIVERS = {"ftp": _Ftp, "http": _Http, "https": _Http, "sftp": _Sftp, "ssh": _Sftp}
_DRIVERS |= {"hf": _HuggingFace}


def driver_for(url: str) -> Driver:
    return _DRIVERS.get(url.partition(":")[0], Driver)(url)


def _with_client(url: str, root: str, client: Callable[..., Any]) -> Driver:
    driver = driver_for(url)
    driver._client, driver._root = client, root
    return driver


@lru_cache(maxsize=8)
def _shared_driver(url: str) -> Driver:
    """A cluster's worker connects once, however many files it is sent."""
    return driver_for(url)
