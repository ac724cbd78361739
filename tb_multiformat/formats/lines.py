"""Formats with a row a line, which can be decoded block by block and followed as they grow."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO, ClassVar, Generic, TypeVar

import numpy as np

from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.model import limits
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table, join_tables

Dialect = TypeVar("Dialect")

BLOCK_BYTES = 3 << 20
_CAREFUL_BYTES = 32 << 10


class LineFormat(Format, Generic[Dialect]):
    """A dialect is all that one block must know of those before it: a dataclass of JSON values."""

    is_text = True
    grows_in_place = True
    dialect_type: ClassVar[type]

    @abc.abstractmethod
    def sniff(self, head: bytes, options: ReadOptions) -> tuple[Dialect, int]:
        """The dialect, and how many bytes come before the first row."""

    @abc.abstractmethod
    def decode_regular(self, block: bytes, dialect: Dialect, lines: int) -> Table | None:
        """Decode at Arrow's speed, or give None if any line is out of the ordinary."""

    @abc.abstractmethod
    def decode_carefully(self, block: bytes, dialect: Dialect, line: int) -> tuple[Table, Dialect]:
        """Decode line by line, with a notice for each bad one. `line` numbers the first."""

    @abc.abstractmethod
    def is_whole(self, last_line: bytes, dialect: Dialect, *, quiet: bool) -> bool:
        """Whether a line that no newline ends yet counts as a row."""

    def end_of_rows(self, data: bytes) -> int:
        """How many bytes of `data` are finished rows."""
        return end_of_lines(data)

    def decode(self, block: bytes, dialect: Dialect, line: int) -> tuple[Table, Dialect, int]:
        """The rows of a block, then the dialect and the line number that follow it.

        An irregular block is halved until its odd lines are cornered, so that they do not
        slow the rest.
        """
        tables = []
        pending = [block]
        while pending:
            piece = pending.pop()
            lines = count_lines(piece)
            table = self.decode_regular(piece, dialect, lines) if lines else None
            if table is not None:
                known = np.arange(line, line + lines) if table.rows == lines else None
                table = replace(table, lines=known)
            elif len(piece) > _CAREFUL_BYTES and (
                cut := self.end_of_rows(piece[: len(piece) // 2])
            ):
                pending += [piece[cut:], piece[:cut]]
                continue
            else:
                table, dialect = self.decode_carefully(piece, dialect, line)
            tables.append(table)
            line += lines
        return join_tables(tables), dialect, line

    def blocks(self, file: BinaryIO) -> Blocks:
        return Blocks(self, file)

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        data = file.read()
        dialect, start = self.sniff(data[:HEAD_BYTES], context.options)
        yield self.decode(data[start:], dialect, 1 + count_lines(data[:start]))[0]


class Blocks:
    """A file as blocks of finished rows. Once they are used up, `rest` is what follows them."""

    def __init__(self, line_format: LineFormat[Dialect], file: BinaryIO) -> None:
        self._end_of_rows = line_format.end_of_rows
        self._file = file
        self.rest = b""

    def __iter__(self) -> Iterator[bytes]:
        size = HEAD_BYTES
        while more := self._file.read(size):
            data = self.rest + more
            end = self._end_of_rows(data)
            if not end and len(data) > BLOCK_BYTES:  # No cell is this long: the quote was stray.
                end = end_of_lines(data)
            if len(data) > limits.LINE_BYTES.most:
                limits.LINE_BYTES.enforce(max(map(len, data.splitlines())))
            self.rest = data[end:]
            size = BLOCK_BYTES
            if end:
                yield data[:end]


def end_of_lines(data: bytes) -> int:
    return data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
