"""CSV, TSV and their relatives."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from tb_multiformat.formats import number_grid, text
from tb_multiformat.formats.arrow import pyarrow, to_column
from tb_multiformat.formats.csv import header as csv_header
from tb_multiformat.formats.csv.header import SPACES, CsvDialect, fits, holds_number, split
from tb_multiformat.formats.lines import LineFormat, end_of_lines
from tb_multiformat.model import limits
from tb_multiformat.model.cells import EMPTY
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import NotALogError, Notice, UnreadableError, set_in_settings
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Column, Table, join_tables
from tb_multiformat.tables.vocabulary import counter_of

_LINES_IN_A_CELL = 50
_ROWS_OF_EVIDENCE = 50
_LARGEST_GRID_BYTES = 48 << 10
"""Beyond this, Arrow's CSV reader repays its set-up."""
_FEWEST_GRID_ROWS = 5
"""The rows just appended to a live log should not wait for the grid's 50 ms of imports."""


class Delimited(LineFormat[CsvDialect]):
    name = "csv"
    suffixes = (".csv", ".tsv")
    rank = -30
    dialect_type = CsvDialect

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        if suffix in self.suffixes or options.log or options.delimiter:
            return True
        try:
            return csv_header.is_mostly_rows(head, *self.sniff(head, options))
        except (NotALogError, UnreadableError):
            return False

    def sniff(self, head: bytes, options: ReadOptions) -> tuple[CsvDialect, int]:
        return csv_header.find_dialect(head, options)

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
        *_, (_, cells) = _rows(last_line.decode("utf-8", "replace"), dialect, 0)
        return fits(cells, dialect.header)

    def decode_regular(self, block: bytes, dialect: CsvDialect, lines: int) -> Table | None:
        suits_grid = lines >= _FEWEST_GRID_ROWS and len(block) <= _LARGEST_GRID_BYTES
        if suits_grid and dialect.decimal == ".":
            delimiter, width = dialect.delimiter.encode(), len(dialect.header)
            if grid := number_grid.delimited_columns(block, delimiter, width):
                return _table(grid, dialect)
        if b"\0" in block or (b"#" in block and (b"\n#" in block or block.startswith(b"#"))):
            return None
        if b'"' in block and (block.count(b'"') % 2 or b' "' in block):
            return None
        arrow = pyarrow()
        options = _arrow_options(
            dialect.delimiter, dialect.decimal, len(dialect.header), tuple(dialect.text_columns)
        )
        try:
            parsed = arrow.csv.read_csv(arrow.BufferReader(block), *options)
        except arrow.ArrowInvalid:
            return None
        from_cells = partial(Column.of, decimal=dialect.decimal)
        columns = [to_column(chunked, from_cells) for chunked in parsed.columns]
        if any(name in column.words for name, column in zip(dialect.header, columns, strict=True)):
            return None  # The header came again.
        if b'"' in block and any("\n" in w or "\r" in w for c in columns for w in c.words):
            return None  # A quote that was never closed may have swallowed rows.
        return _table(columns, dialect)

    def decode_carefully(
        self, block: bytes, dialect: CsvDialect, line: int
    ) -> tuple[Table, CsvDialect]:
        content, notices = text.decode_lines(block, line)
        tables = []
        rows: dict[int, list[str]] = {}
        for number, cells in _rows(content, dialect, line):
            if not "".join(cells).strip():
                continue
            if header := _repeated_header(cells, dialect.header):
                tables.append(_table_of_rows(rows, dialect))
                rows, dialect = {}, replace(dialect, header=header, text_columns=[])
            elif cells[0].lstrip().startswith("#"):
                continue
            elif problem := _problem(cells, dialect):
                notices.append(replace(problem, line=number, example=dialect.delimiter.join(cells)))
            else:
                width = len(dialect.header)
                rows[number] = cells[:width] + [""] * (width - len(cells))
        tables.append(_table_of_rows(rows, dialect))
        irregular = csv_header.irregular_columns(
            [*rows.values()][:_ROWS_OF_EVIDENCE], dialect.decimal
        )
        dialect = replace(dialect, text_columns=sorted({*dialect.text_columns, *irregular}))
        return replace(join_tables(tables), notices=notices), dialect


@lru_cache(maxsize=64)
def _arrow_options(
    delimiter: str, decimal: str, width: int, text_columns: tuple[int, ...]
) -> tuple[Any, ...]:
    arrow = pyarrow()
    types = dict.fromkeys(map(str, range(width)), arrow.float64())
    words = arrow.dictionary(arrow.int32(), arrow.string())
    types.update(dict.fromkeys(map(str, text_columns), words))
    return (
        arrow.csv.ReadOptions(column_names=list(types), use_threads=False),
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
    reader = csv.reader(ended, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return (cells, reader.line_num) if fits(cells, dialect.header) else None


def _repeated_header(cells: list[str], header: list[str]) -> list[str] | None:
    first = cells[0].lstrip("\ufeff# ")
    if first[:1].isdigit():
        return None
    names = [first.strip(), *map(str.strip, cells[1:])]
    shared = set(filter(None, names)) & set(header)
    enough = len(shared) >= min(2, len(header)) or (len(names) > 1 and any(map(counter_of, shared)))
    if not enough or any(holds_number(name) for name in names if name not in shared):
        return None
    limits.COLUMNS.enforce(len(names))
    return names


def _problem(cells: list[str], dialect: CsvDialect) -> Notice | None:
    if any("\0" in cell for cell in cells):
        return Notice("skipped a row that holds NUL bytes, as a crash leaves them")
    if fits(cells, dialect.header):
        return None
    remedy = "if every row is skipped, " + set_in_settings("delimiter")
    kind = "space-separated fields" if dialect.delimiter == SPACES else "fields"
    return Notice(f"skipped a row without the header's {len(dialect.header)} {kind}", remedy)


def _table_of_rows(rows: dict[int, list[str]], dialect: CsvDialect) -> Table:
    by_column = zip(*rows.values(), strict=True) if rows else [()] * len(dialect.header)
    columns = [Column.of(cells, dialect.decimal) for cells in by_column]
    return _table(columns, dialect, np.array(list(rows), np.int64))


def _table(columns: list[Column], dialect: CsvDialect, lines: Any = None) -> Table:
    named = zip(csv_header.column_names(dialect.header), columns, strict=True)
    kept = {name: column for name, column in named if not column.is_empty}
    table = Table(kept, len(columns[0].numbers), lines=lines)
    if all(column.is_number is not None for column in kept.values()):
        filled = np.logical_or.reduce([column.filled for column in columns])
        table = table if filled.all() else table.take(np.flatnonzero(filled))
    if dialect.metadata is None:
        return table
    hparams = flatten_hparams(dialect.metadata)
    start = hparams.pop("t_start", None)
    known_start = float(start) if isinstance(start, int | float) else None
    return replace(table, hparams=hparams, start_time=known_start, known_log=True)
