"""CSV, TSV and their relatives."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from tb_multiformat.formats import number_grid, text
from tb_multiformat.formats.arrow import pyarrow, to_column
from tb_multiformat.formats.csv import added_columns
from tb_multiformat.formats.csv.dialect import CsvDialect
from tb_multiformat.formats.csv.header import find_dialect, is_mostly_rows
from tb_multiformat.formats.csv.headerless import curves_of_lines
from tb_multiformat.formats.csv.rows import (
    LOOSE,
    MIXED,
    SPACES,
    holds_number,
    irregular_columns,
    split,
)
from tb_multiformat.formats.lines import TwoSpeedFormat, end_of_lines
from tb_multiformat.model import limits
from tb_multiformat.model.cells import EMPTY
from tb_multiformat.model.column import Column
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import (
    DECIMAL_COMMA,
    NotALogError,
    Notice,
    UnreadableError,
    columns_fix,
    set_in_settings,
)
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.series import Mask
from tb_multiformat.model.table import Table, join_tables

_MARKS = ("\ufeff".encode(), "\ufffd".encode())
_OTHER_SPACES = [bytes([space]) for space in b"\t\v\f\x1c\x1d\x1e\x1f"]
_LINE = re.compile(rb"[^\r\n]+")
_CHUNK_BYTES_A_COLUMN = 10_000
_LINES_IN_A_CELL = 50
_ROWS_OF_EVIDENCE = 50
_MOST_GRID_CELLS = 250_000
"""The grid takes several times the memory for a cell that Arrow's CSV reader does."""
_FEWEST_GRID_ROWS = 5
"""The rows just appended to a live log should not wait for the grid's 50 ms of imports."""
_TWO_COLUMNS_OR_ONE = Notice(
    "read two columns, although the comma may mark decimals",
    set_in_settings('decimal = ","'),
    "guessed",
    kind="columns-or-decimals",
    fixes=(DECIMAL_COMMA,),
)


class Delimited(TwoSpeedFormat[CsvDialect]):
    """A row a line, usually below a header, as programs and spreadsheets save them."""

    name = "csv"
    suffixes = (".csv", ".tsv")
    rank = -30

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        if suffix in self.suffixes or options.log or options.delimiter:
            return True
        try:
            return is_mostly_rows(head, *self.sniff(head, options))
        except (NotALogError, UnreadableError):
            return False

    def sniff(self, head: bytes, options: ReadOptions) -> tuple[CsvDialect, int]:
        return find_dialect(head, options)

    def end_of_rows(self, data: bytes) -> int:
        """A line end inside quotes ends no row."""
        end = end_of_lines(data)
        if b'"' not in data:
            return end
        inside, cut = data.count(b'"', 0, end) % 2, end
        for _ in range(_LINES_IN_A_CELL):
            if not inside:
                return cut
            start = data.rfind(b"\n", 0, max(cut - 1, 0)) + 1
            inside, cut = (inside + data.count(b'"', start, cut)) % 2, start
        return end

    def is_whole(self, last_line: bytes, dialect: CsvDialect, *, quiet: bool) -> bool:
        if not quiet or last_line.count(b'"') % 2:
            return False
        *_, (_, cells) = _rows(last_line.rstrip(b"\r").decode("utf-8", "replace"), dialect, 0)
        return dialect.curves is not None or dialect.fits(cells)

    def decode(self, block: bytes, dialect: CsvDialect, line: int) -> tuple[Table, CsvDialect]:
        if dialect.curves is not None:
            return curves_of_lines(block.decode("utf-8", "replace"), dialect)
        table, dialect = super().decode(block, dialect, line)
        if dialect.may_be_decimals:
            table = replace(table, notices=[*table.notices, _TWO_COLUMNS_OR_ONE])
            dialect = replace(dialect, may_be_decimals=False)
        is_sparse = all(column.rows is not None for column in table.columns.values())
        if is_sparse and not (filled := _rows_with(table.rows, table.columns.values())).all():
            table = table.take(np.flatnonzero(filled))  # Spreadsheets save empty rows as `,,`.
        if dialect.metadata is not None:
            table = replace(table, hparams=flatten_hparams(dialect.metadata), known_log=True)
        return table, dialect

    def revised(self, first: CsvDialect, last: CsvDialect) -> CsvDialect | None:
        is_same = first.widenings == last.widenings
        return None if is_same else replace(first, widenings=last.widenings)

    def after_regular(self, block: bytes, dialect: CsvDialect) -> CsvDialect:
        if not (first := _LINE.search(block)):
            return dialect
        end = len(block)
        while block[end - 1] in b"\r\n":
            end -= 1
        start = block.rfind(b"\n", 0, end) + 1
        last = block[max(start, block.rfind(b"\r", start, end) + 1) : end]
        dialect = replace(dialect, wide_row=None) if dialect.wide_row else dialect
        return dialect.after(first[0].decode("utf-8", "replace"), last.decode("utf-8", "replace"))

    def suits_fast_parser(self, block: bytes, dialect: CsvDialect) -> bool:
        return dialect.delimiter not in (MIXED, LOOSE)

    def decode_regular(self, block: bytes, dialect: CsvDialect, lines: int) -> Table | None:
        if _has_odd_characters(block, dialect):
            return None
        width = len(dialect.header)
        suits_grid = _FEWEST_GRID_ROWS <= lines <= _MOST_GRID_CELLS // width
        if (suits_grid and dialect.decimal == "." and not dialect.spelled_columns) and (
            grid := number_grid.delimited_columns(block, dialect.delimiter.encode(), width)
        ):
            return _table(grid, dialect)
        arrow = pyarrow()
        as_text = (*dialect.text_columns, *dialect.spelled_columns)
        options = _arrow_options(dialect.delimiter, dialect.decimal, width, as_text)
        try:
            parsed = arrow.csv.read_csv(arrow.BufferReader(block), *options)
        except arrow.ArrowInvalid:
            return None
        columns = [to_column(c, partial(dialect.column, n)) for n, c in enumerate(parsed.columns)]
        return None if _has_odd_words(columns, dialect) else _table(columns, dialect)

    def decode_carefully(
        self, block: bytes, dialect: CsvDialect, line: int
    ) -> tuple[Table, CsvDialect]:
        content, notices = text.decode_lines(block, line)
        tables = []
        rows: dict[int, list[str]] = {}
        for number, cells in _rows(content, dialect, line):
            if not (joined := "".join(cells).strip()) or _is_rule(joined):
                continue
            if dialect.has_header and (header := _repeated_header(cells, dialect.header)):
                tables.append(_table_of_rows(rows, dialect))
                rows = {}
                dialect = replace(dialect, header=header, text_columns=[], wide_row=None, ends=())
                continue
            if cells[0].lstrip().startswith("#"):
                continue
            if dialect.wide_row or len(cells) != len(dialect.header):
                before = dialect = _after(rows, dialect)
                dialect, said = added_columns.for_row(dialect, number, cells)
                notices += said
                if dialect.header is not before.header:
                    tables.append(_table_of_rows(rows, before))
                    rows = {}
            if problem := _problem(cells, dialect):
                notices.append(replace(problem, line=number, example=dialect.delimiter.join(cells)))
            else:
                width = len(dialect.header)
                rows[number] = cells[:width] + [""] * (width - len(cells))
        tables.append(_table_of_rows(rows, dialect))
        dialect = _after(rows, dialect)
        irregular = irregular_columns([*rows.values()][:_ROWS_OF_EVIDENCE], dialect.decimal)
        dialect = replace(dialect, text_columns=sorted({*dialect.text_columns, *irregular}))
        return replace(join_tables(tables), notices=notices), dialect


def _after(rows: dict[int, list[str]], dialect: CsvDialect) -> CsvDialect:
    return dialect.after(rows[next(iter(rows))], rows[next(reversed(rows))]) if rows else dialect


def _has_odd_characters(block: bytes, dialect: CsvDialect) -> bool:
    """Those that Arrow reads otherwise than `split` does."""
    if b"\0" in block or (b"\xef" in block and any(mark in block for mark in _MARKS)):
        return True
    if b'"' in block and (block.count(b'"') % 2 or b' "' in block):
        return True
    return dialect.delimiter == SPACES and _has_odd_spaces(block)


def _has_odd_spaces(block: bytes) -> bool:
    """Arrow takes each space for a delimiter, and nothing else."""
    if not block.isascii() or block.startswith(b" "):
        return True
    return any(odd in block for odd in (b"  ", b" \n", b" \r", b"\n ", b"\r ", *_OTHER_SPACES))


def _has_odd_words(columns: list[Column], dialect: CsvDialect) -> bool:
    """A comment, a header that comes again, or a stray quote that may have swallowed rows."""
    words = {word for column in columns for word in column.words}
    if any("\n" in word or "\r" in word or "tensor(" in word for word in words):
        return True
    if any(w.startswith("#") for w in columns[0].words) or any(map(_is_rule, words)):
        return True
    if words.isdisjoint(dialect.header):
        return False
    numbers = [column.only_numbers() for column in columns]
    is_in_place = (name in c.words for name, c in zip(dialect.header, columns, strict=True))
    return any(is_in_place) or not _rows_with(columns[0].length, numbers).all()


def _is_rule(text: str) -> bool:
    """Such as the dashes below the header of a Markdown table."""
    return not text.strip("-=:+ ")


def _rows_with(rows: int, columns: Collection[Column]) -> Mask:
    """The rows in which any of the columns is filled."""
    filled = np.zeros(rows, bool)
    for column in columns:
        if column.rows is None:
            return np.ones(rows, bool)
        filled[column.rows] = True
    return filled


@lru_cache(maxsize=64)
def _arrow_options(
    delimiter: str, decimal: str, width: int, text_columns: tuple[int, ...]
) -> tuple[Any, ...]:
    arrow = pyarrow()
    types = dict.fromkeys(map(str, range(width)), arrow.float64())
    words = arrow.dictionary(arrow.int32(), arrow.string())
    types.update(dict.fromkeys(map(str, text_columns), words))
    # Each chunk costs something for each column, so a wide table needs larger ones.
    chunk_bytes = max(1 << 20, width * _CHUNK_BYTES_A_COLUMN)
    return (
        arrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=chunk_bytes),
        arrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=bool(text_columns)),
        arrow.csv.ConvertOptions(
            column_types=types, null_values=sorted(EMPTY), decimal_point=decimal or "."
        ),
        arrow.system_memory_pool(),
    )


def _rows(content: str, dialect: CsvDialect, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows. Only quotes that close and leave a fitting row may join lines."""
    lines = content.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    at = 0
    while at < len(lines):
        cells, length = split(lines[at], dialect.delimiter), 1
        if lines[at].count('"') % 2:
            joined = _row_over_lines(lines[at : at + _LINES_IN_A_CELL], dialect)
            cells, length = joined or (cells, 1)
        yield first_line + at, cells
        at += length


def _row_over_lines(lines: list[str], dialect: CsvDialect) -> tuple[list[str], int] | None:
    ended = [f"{line}\n" for line in lines]
    reader = csv.reader(ended, delimiter=dialect.delimiter[0], skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return (cells, reader.line_num) if dialect.fits(cells) else None


def _repeated_header(cells: list[str], header: list[str]) -> list[str] | None:
    first = cells[0].lstrip("# ")
    if first[:1].isdigit():
        return None
    names = [first.strip(), *map(str.strip, cells[1:])]
    shared = set(filter(None, names)) & set(header)
    enough = len(shared) >= min(2, len(header)) or (bool(shared) and len(set(names) - {""}) > 1)
    if not enough or any(holds_number(name) for name in names if name not in shared):
        return None
    limits.COLUMNS.enforce(len(names))
    return names


def _problem(cells: list[str], dialect: CsvDialect) -> Notice | None:
    if any("\0" in cell for cell in cells):
        cause = "skipped a row that holds NUL bytes, as a crash leaves them"
        return Notice(cause, kind="nul-bytes")
    if dialect.fits(cells):
        return None
    if len(cells) > len(dialect.header) and dialect.delimiter != SPACES:
        cause = (
            f"skipped a row that outgrows the header's {len(dialect.header)} fields, "
            "as when the job adds a column or appends to a torn row"
        )
        remedy = "for an added column, " + set_in_settings("columns to all their names")
        fix = columns_fix(dialect.header, len(cells))
        return Notice(cause, remedy, kind="long-row", fixes=(fix,))
    remedy = "if every row is skipped, " + set_in_settings("delimiter")
    unit = "space-separated fields" if dialect.delimiter == SPACES else "fields"
    cause = f"skipped a row without the header's {len(dialect.header)} {unit}"
    return Notice(cause, remedy, kind="ragged-row")


def _table_of_rows(rows: dict[int, list[str]], dialect: CsvDialect) -> Table:
    by_column = zip(*rows.values(), strict=True) if rows else [()] * len(dialect.header)
    columns = [dialect.column(place, cells) for place, cells in enumerate(by_column)]
    return _table(columns, dialect, np.array(list(rows), np.int64))


def _table(columns: list[Column], dialect: CsvDialect, lines: Any = None) -> Table:
    named = dict(zip(dialect.column_names, columns, strict=True))
    return Table(named, columns[0].length, has_header=dialect.has_header, lines=lines)
