"""Runs SQL on pages that we supply. It takes APSW, as `sqlite3` can only open real files."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

import apsw

from tb_multiformat.formats.sqlite.pages import Pages

T = TypeVar("T")

_MOST_PAGES = 2**31 - 2


def read(pages: Pages, work: Callable[[Callable[[str], list[Any]]], T]) -> T:
    """What `work` makes of one committed state. It gets a function from SQL to rows.

    It may be called several times, so it must have no side effects.
    """
    name = f"tb-multiformat-{id(pages)}"
    file_system = _FileSystem(name, pages)
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI

    def attempt() -> T:
        with closing(apsw.Connection("file:pages?immutable=1", flags, name)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY")
            return work(lambda sql: connection.execute(sql).fetchall())

    try:
        return pages.consistently(attempt)
    finally:
        file_system.unregister()


class _FileSystem(apsw.VFS):
    """All that SQLite can reach: the one database, and no file of the real file system."""

    def __init__(self, name: str, pages: Pages) -> None:
        super().__init__(name, base="")
        self._pages = pages

    def xFullPathname(self, name: str) -> str:
        return name

    def xAccess(self, pathname: str, flags: int) -> bool:
        return False

    def xOpen(self, name: Any, flags: list[int]) -> Any:
        if not flags[0] & apsw.SQLITE_OPEN_MAIN_DB:
            raise apsw.CantOpenError("temporary files are not allowed")
        return _File(self._pages)


class _File:
    """The methods that SQLite calls on an immutable database."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages

    def xRead(self, amount: int, offset: int) -> bytes:
        before, start = divmod(offset, self._pages.page_size)
        return self._pages.page(before + 1)[start : start + amount]

    def xFileSize(self) -> int:
        """The true size changes with commits that do not matter. `xRead` notices the end."""
        return _MOST_PAGES * self._pages.page_size

    def xFileControl(self, operation: int, pointer: int) -> bool:
        return False

    def xDeviceCharacteristics(self) -> int:
        return apsw.SQLITE_IOCAP_IMMUTABLE

    def xSectorSize(self) -> int:
        return self._pages.page_size

    def xUnlock(self, level: int) -> None:
        pass

    def xClose(self) -> None:
        pass
