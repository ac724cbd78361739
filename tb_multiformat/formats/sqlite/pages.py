"""The pages of a database as they were committed at one moment, while a writer is at work."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Callable, Iterable
from functools import partial
from typing import BinaryIO, TypeVar

from tb_multiformat.formats.sqlite import MAGIC
from tb_multiformat.formats.sqlite.journals import WalIndex, original_pages
from tb_multiformat.model.notice import UnreadableError

T = TypeVar("T")

_PAGE_SIZES = {1: 1 << 16, **{1 << power: 1 << power for power in range(9, 16)}}
_ATTEMPTS = 50


class Pages:
    """Hands out pages to a computation, and runs it again if they were not of one moment.

    No lock holds the writer off. But if two looks in a row find the same committed pages, then
    the database held them all at the moment between the looks. A look takes only the pages that
    the computation asked for, so it is quick, and commits to other pages do no harm.
    """

    def __init__(self, open_file: Callable[[str], BinaryIO], *, may_change: bool) -> None:
        """`open_file` opens the database's name plus a suffix."""
        self._open_file, self._may_change = open_file, may_change
        self._files = contextlib.ExitStack()
        self._journals: list[tuple[BinaryIO, dict[int, int]]] = []
        self._held: dict[int, bytes] = {}
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._database = self._files.enter_context(open_file(""))
            self.page_size = _page_size(self._database.read(18))
            self._wal = WalIndex(self.page_size)
            self._open_journals()
            on_failure.pop_all()

    def close(self) -> None:
        self._files.close()

    def page(self, number: int) -> bytes:
        """For the computation that `consistently` runs."""
        if number not in self._held:
            self._held[number] = self._committed(number, self._read(self._database, number))
        if len(self._held[number]) < self.page_size:
            raise UnreadableError("is a SQLite database that is cut short")
        return self._held[number]

    def consistently(self, compute: Callable[[], T]) -> T:
        """The answer for one committed state. `compute` must have no side effects."""
        self._held = {}
        for _ in range(_ATTEMPTS):
            confirmed = len(self._held)
            try:
                answer = compute()
            except Exception:  # Pages of two moments can look like any kind of damage.
                if len(self._held) == confirmed or self._confirm():
                    raise
            else:
                if len(self._held) == confirmed or self._confirm():
                    return answer
        raise _busy()

    def _confirm(self) -> bool:
        """Whether the held pages are of one moment. Afterwards they are, either way."""
        if not self._may_change:
            return True
        used, earlier = self._held, None
        for _ in range(_ATTEMPTS):
            self._held = self._look(used)
            if self._held == earlier:
                return self._held == used
            earlier = self._held
        raise _busy()

    def _look(self, numbers: Iterable[int]) -> dict[int, bytes]:
        """The database comes first: a writer saves a page in a journal before it overwrites it."""
        self._files.close()  # Their buffers are stale, and their names may be other files' now.
        self._database = self._files.enter_context(self._open_file(""))
        stored = {number: self._read(self._database, number) for number in sorted(numbers)}
        self._open_journals()
        return {number: self._committed(number, page) for number, page in stored.items()}

    def _open_journals(self) -> None:
        self._journals = []
        rollback = partial(original_pages, page_size=self.page_size)
        for suffix, find_pages in (("-wal", self._wal.update), ("-journal", rollback)):
            with contextlib.suppress(FileNotFoundError):
                journal = self._files.enter_context(self._open_file(suffix))
                self._journals.append((journal, find_pages(journal)))

    def _read(self, database: BinaryIO, number: int) -> bytes:
        database.seek((number - 1) * self.page_size)
        return database.read(self.page_size)

    def _committed(self, number: int, page: bytes) -> bytes:
        for journal, offsets in self._journals:
            if number in offsets:
                journal.seek(offsets[number])
                page = journal.read(self.page_size)
        return _steady_header(page) if number == 1 else page


def _page_size(header: bytes) -> int:
    stored = int.from_bytes(header[16:], "big")
    if not header.startswith(MAGIC) or stored not in _PAGE_SIZES:
        raise UnreadableError("cannot be read as sqlite: file is not a database")
    return _PAGE_SIZES[stored]


def _steady_header(page: bytes) -> bytes:
    """The first page without WAL mode, or the counters and sizes that any commit changes."""
    return page[:18] + b"\1\1" + page[20:24] + bytes(16) + page[40:92] + bytes(8) + page[100:]


def _busy() -> OSError:
    return OSError(errno.EAGAIN, "it changed during every attempt to read it")
