"""Parsed files, kept between starts. Anything wrong with an entry makes it a miss.

An entry is a checksum, a JSON description and raw arrays. It is renamed into place whole,
so processes can share the folder without locks.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import struct
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from tb_multiformat.reading import cache_entry, plain_objects
from tb_multiformat.reading.parsed import ParsedFile, Stamps

VARIABLE = "TB_MULTIFORMAT_CACHE"
CAP_BYTES = 1 << 30
TAIL_FROM_BYTES = 1 << 20
"""A smaller log is parsed again as quickly as its reader's state is restored."""

_SUFFIX = ".tbmf"
_PREFACE = struct.Struct("<II")  # The checksum of what follows, and the description's length.
_DAY = 86_400


def cache_folder(choice: str | None = None) -> Path | None:
    """The flag's value, else the variable's, else the user's cache folder. None for `off`."""
    choice = choice or os.environ.get(VARIABLE)
    if choice:
        return None if choice == "off" else Path(choice).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("tb-multiformat", appauthor=False)


@cache
def code_version() -> bytes:
    """Any change to the package outdates every entry, whether or not a version was raised."""
    digest = hashlib.blake2b(repr((time.tzname, time.timezone)).encode())  # For zoneless dates.
    package = Path(__file__).parent.parent
    for path in [*sorted(package.rglob("*.py")), package / "infer" / "lexicon.toml"]:
        digest.update(path.read_bytes())
    return digest.digest()


def load_tail(path: str, reader: str) -> Any:
    """The state in which this format's reader left a log, or None. The log may have changed."""
    try:
        described, raw = _read_entry(path)
        is_meant = (described["name"], described["reader"]) == (os.path.basename(path), reader)
        return plain_objects.unpack(described["nodes"], raw) if is_meant else None
    except Exception:  # noqa: BLE001 - missing, torn or foreign: parse the file instead
        return None


def _read_entry(path: str) -> tuple[dict[str, Any], memoryview]:
    with open(path, "rb", buffering=0) as file:
        facts = os.fstat(file.fileno())
        if hasattr(os, "getuid") and facts.st_uid != os.getuid():
            raise ValueError("it is another user's")
        data = file.readall()
    checksum, length = _PREFACE.unpack_from(data)
    body = memoryview(data)[_PREFACE.size :]
    if zlib.crc32(body) != checksum:
        raise ValueError("it is torn")
    if time.time() - facts.st_mtime > _DAY:
        os.utime(path)  # What is in use is pruned last.
    return json.loads(bytes(body[:length])), body[length:]


class Cache:
    """A folder of entries. `flush` may run on any thread, beside the one that remembers."""

    def __init__(self, folder: Path, cap_bytes: int = CAP_BYTES) -> None:
        self.folder, self.cap_bytes = folder, cap_bytes
        self._unwritten: dict[str, tuple[Stamps, ParsedFile]] = {}
        self._flushing = threading.Lock()

    def load(self, key: str, stamps: Stamps) -> ParsedFile | None:
        try:
            described, arrays = _read_entry(self._path(key))
            if described["key"] != key or described["stamps"] != repr(stamps):
                return None
            return cache_entry.unpack(described, arrays)
        except Exception:  # noqa: BLE001 - missing, torn or foreign: parse the file instead
            return None

    def holds(self, key: str) -> bool:
        return os.path.exists(self._path(key))

    def tail_path(self, key: str, stamps: Stamps) -> str:
        """For `load_tail`, or `""` for a small log. A start that finds no change never reads it."""
        is_large = stamps[0] is not None and stamps[0].size >= TAIL_FROM_BYTES
        return self._path(f"tail of {key}") if is_large else ""

    def remember(self, key: str, stamps: Stamps, parsed: ParsedFile) -> None:
        """Only notes it. `flush` writes, once loading is out of the way."""
        self._unwritten[key] = stamps, parsed

    def flush(self, *, prunes: bool = True) -> None:
        with self._flushing:
            if not self._unwritten:
                return
            try:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                for key in list(self._unwritten):
                    self._write(key, *self._unwritten.pop(key))
                if prunes:
                    self.prune()
            except OSError:  # Unwritable or full: the next start parses again.
                self._unwritten.clear()

    def _write(self, key: str, stamps: Stamps, parsed: ParsedFile) -> None:
        # A plugin's run or dialect may hold something that is not data.
        with contextlib.suppress(TypeError, ValueError, RecursionError):
            described, arrays = cache_entry.pack(parsed)
            described |= {"key": key, "stamps": repr(stamps)}
            self._write_entry(self._path(key), described, arrays)
            if parsed.by_lines and parsed.tail and (path := self.tail_path(key, stamps)):
                nodes, raw = plain_objects.pack(parsed.tail)
                described = {"name": os.path.basename(path), "reader": parsed.reader}
                self._write_entry(path, described | {"nodes": nodes}, raw)

    def _write_entry(self, path: str, described: dict[str, Any], arrays: bytes) -> None:
        text = json.dumps(described).encode()
        body = text.ljust(len(text) + -len(text) % 8) + arrays
        descriptor, draft = tempfile.mkstemp(_SUFFIX, "draft-", self.folder)  # Mode 0600.
        with open(descriptor, "wb") as file:
            file.write(_PREFACE.pack(zlib.crc32(body), len(body) - len(arrays)) + body)
        os.replace(draft, path)

    def entries(self) -> Iterator[tuple[str, os.stat_result]]:
        with (
            contextlib.suppress(FileNotFoundError, NotADirectoryError),
            os.scandir(self.folder) as found,
        ):
            for entry in found:
                with contextlib.suppress(FileNotFoundError):
                    if entry.name.endswith(_SUFFIX):
                        yield entry.path, entry.stat(follow_symlinks=False)

    def check_writable(self) -> None:
        """Raises OSError, where `flush` would give up in silence."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.folder).close()

    def prune(self) -> None:
        self._prune(self.cap_bytes)

    def clear(self) -> None:
        self._prune(0)

    def _prune(self, room: int) -> None:
        for path, facts in sorted(self.entries(), key=lambda entry: -entry[1].st_mtime_ns):
            room -= facts.st_size or 1
            if room < 0:
                Path(path).unlink(missing_ok=True)

    def _path(self, key: str) -> str:
        name = hashlib.blake2b(key.encode(), digest_size=20, key=code_version()).hexdigest()
        return f"{self.folder}/{name}{_SUFFIX}"
