"""Reads a SQLite database from a private copy.

Even a read-only connection locks the file, which stalls a writer in rollback mode, and
creates `-shm` and `-wal` files beside it in WAL mode. A copy does neither.
"""

from __future__ import annotations

import hashlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from tb_multiformat.formats.base import ReadContext
from tb_multiformat.model.notice import UnreadableError

MAGIC = b"SQLite format 3\0"
COMPANIONS = ("-wal", "-journal")

_ATTEMPTS = 20
_WAL_HEADER_BYTES = 32


def tables(database: sqlite3.Connection) -> set[str]:
    """Stored tables only: a view would run its author's query."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
    return {name for (name,) in database.execute(query)}


def columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])}


def peek_tables(context: ReadContext) -> set[str] | None:
    """The tables, without copying or locking; None where only a copy can tell."""
    if context.local_path is None or _wal_header(context):
        return None
    uri = f"{Path(context.local_path).absolute().as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            return tables(database)
    except sqlite3.Error:
        return None


@contextmanager
def snapshot(file: BinaryIO, context: ReadContext) -> Iterator[sqlite3.Connection]:
    """A connection that sees what was committed at one moment."""
    with tempfile.TemporaryDirectory(prefix="tb-multiformat-") as folder:
        copy = Path(folder, "copy.db")
        if not any(_copy(file, context, copy) for _ in range(_ATTEMPTS)):
            raise UnreadableError("changed during every attempt to read it")
        with closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            yield database


def _copy(file: BinaryIO, context: ReadContext, copy: Path) -> bool:
    """Whether the copy is consistent. SQLite replays or rolls back its companions on opening."""
    generation = _wal_header(context)
    file.seek(0)
    with copy.open("wb") as target:
        shutil.copyfileobj(file, target)
    for suffix in COMPANIONS:
        beside = copy.with_name(copy.name + suffix)
        beside.unlink(missing_ok=True)
        try:
            with context.open_companion(suffix) as source, beside.open("wb") as target:
                shutil.copyfileobj(source, target)
        except FileNotFoundError:
            continue
    if generation:
        # A checkpoint writes only pages that the log also holds, until the log starts anew.
        return generation == _wal_header(context)
    with context.open_companion("") as again, copy.open("rb") as copied:
        digests = (hashlib.file_digest(each, "sha1").digest() for each in (again, copied))  # type: ignore[call-overload]
        return len(set(digests)) == 1


def _wal_header(context: ReadContext) -> bytes:
    try:
        with context.open_companion("-wal") as log:
            return log.read(_WAL_HEADER_BYTES)
    except FileNotFoundError:
        return b""
