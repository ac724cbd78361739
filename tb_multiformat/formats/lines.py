"""Formats with a row a line, which can be decoded block by block and followed as they grow."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO, Generic, NamedTuple, TypeVar

import numpy as np

from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import LineShape
from tb_multiformat.model.table import Table, join_tables

Dialect = TypeVar("Dialect")

_CAREFUL_BYTES = 32 << 10


class Remarks(NamedTuple):
    """What a format has to say about a whole file, beside its rows."""

    notices: tuple[Notice, ...] = ()
    shapes: tuple[LineShape, ...] = ()
    has_failed: bool = False


class LineFormat(Format, Generic[Dialect]):
    """A format whose lines can be decoded in blocks, with the same result wherever they are cut.

    A dialect is all that one block must know of those before it. It is never changed in place.
    """

    is_text = True
    grows_in_place = True

    @abc.abstractmethod
    def sniff(self, head: bytes, options: ReadOptions) -> tuple[Dialect, int]:
        """The dialect, and how many bytes come before the first row."""

    @abc.abstractmethod
    def decode(self, block: bytes, dialect: Dialect, line: int) -> tuple[Table, Dialect]:
        """The rows of some whole lines, and the dialect after them. `line` numbers the first."""

    def remarks(self, last: Dialect) -> Remarks:
        return Remarks()

    def is_whole(self, last_line: bytes, dialect: Dialect, *, quiet: bool) -> bool:
        """Whether a line that no newline ends yet counts. `quiet`: the file has stood still."""
        return quiet

    def revised(self, first: Dialect, last: Dialect) -> Dialect | None:
        """The dialect to start again with, if later lines show that earlier ones were misread."""
        return None

    def end_of_rows(self, data: bytes) -> int:
        """How many bytes of `data` are finished rows."""
        return end_of_lines(data)

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        data = file.read()
        dialect, start = self.sniff(data[:HEAD_BYTES], context.options)
        yield self.decode(data[start:], dialect, 1 + count_lines(data[:start]))[0]


class TwoSpeedFormat(LineFormat[Dialect]):
    """A line format with a fast parser for regular lines, and a careful one that is the judge."""

    @abc.abstractmethod
    def decode_regular(self, block: bytes, dialect: Dialect, lines: int) -> Table | None:
        """A row for each line that is not empty, or None if any line is out of the ordinary."""

    @abc.abstractmethod
    def decode_carefully(self, block: bytes, dialect: Dialect, line: int) -> tuple[Table, Dialect]:
        """Decodes line by line, with a notice for each bad one."""

    def after_regular(self, block: bytes, dialect: Dialect) -> Dialect:
        """The dialect after a block that `decode_regular` took."""
        return dialect

    def suits_fast_parser(self, block: bytes, dialect: Dialect) -> bool:
        """False spares looking for regular stretches in a block that will have none."""
        return True

    def decode(self, block: bytes, dialect: Dialect, line: int) -> tuple[Table, Dialect]:
        """A block with odd lines is halved until they are in small parts, and the rest is fast."""
        tables = []
        pending = [block]
        while pending:
            part = pending.pop()
            lines, suits = count_lines(part), self.suits_fast_parser(part, dialect)
            table = self._decode_numbered(part, dialect, line, lines) if lines and suits else None
            if table is None:
                is_large = suits and len(part) > _CAREFUL_BYTES
                if is_large and (cut := self.end_of_rows(part[: len(part) // 2])):
                    pending += [part[cut:], part[:cut]]
                    continue
                table, dialect = self.decode_carefully(part, dialect, line)
            else:
                dialect = self.after_regular(part, dialect)
            tables.append(table)
            line += lines
        return join_tables(tables), dialect

    def _decode_numbered(
        self, block: bytes, dialect: Dialect, line: int, lines: int
    ) -> Table | None:
        if (table := self.decode_regular(block, dialect, lines)) is None:
            return None
        numbers = np.arange(line, line + lines)
        if table.rows != lines:
            numbers = line + np.flatnonzero([*map(len, block.splitlines())])
        return replace(table, lines=numbers) if len(numbers) == table.rows else None


class Blocks:
    """A file as blocks of finished rows. Once they are used up, `rest` is what follows them."""

    def __init__(
        self, line_format: LineFormat[Dialect], file: BinaryIO, sizes: Iterable[int]
    ) -> None:
        """`sizes` says how many bytes to read each time."""
        self._end_of_rows = line_format.end_of_rows
        self._file, self._sizes = file, sizes
        self.rest = b""

    def __iter__(self) -> Iterator[bytes]:
        for size in self._sizes:
            if not (more := self._file.read(size)):
                return
            data = self.rest + more
            end = self._end_of_rows(data)
            if len(data) > limits.LINE_BYTES.most:
                end = end or end_of_lines(data)  # No cell is this long: the quote was stray.
                limits.LINE_BYTES.enforce(max(map(len, data.splitlines())))
            self.rest = data[end:]
            if end:
                yield data[:end]


def end_of_lines(data: bytes) -> int:
    """A last `\\r` ends no line yet, because the `\\n` that belongs to it may follow."""
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


def count_lines(data: bytes) -> int:
    """How many line ends there are: `\\n`, `\\r\\n` or a lone `\\r`."""
    characters = np.frombuffer(data, np.uint8)
    ends = characters == ord("\n")
    if b"\r" in data:
        ends |= (characters == ord("\r")) & ~np.append(ends[1:], False)
    return int(np.count_nonzero(ends))
