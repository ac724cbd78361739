"""Delimited numbers without a header: a row a step, or a long row a curve."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tb_multiformat.formats.csv.dialect import CsvDialect
from tb_multiformat.formats.csv.rows import DELIMITERS, LOOSE, MIXED, SPACES, holds_number, split
from tb_multiformat.infer.names import classify
from tb_multiformat.model.cells import EMPTY, decimal_mark
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table, join_tables

_MOST_CURVES = 16
_WIDEST_LONE_ROW = 6
"""Up to here, a single line is taken for the first row of a table."""
_WIDEST_COUNTED_ROW = 40
_CELLS_OF_EVIDENCE = 100
_WORD_OR_DATE = re.compile(r"[\w./-]+|\d[\d:./\sTZ+-]*")
_WHOLE_PAIR = re.compile(r"\s*(-?\d+),\d+\s*")
_MILLISECONDS = re.compile(r"\s*1(?:\d{12}|(?:[,.\s]\d{3}){4}|[.,]\d+[eE]\+?12)(?!\d)")
TIMED_ROW = re.compile(rf'.{{0,30}}?[,;|\s]"?{_MILLISECONDS.pattern}')
"""A step and then milliseconds, as Neptune writes them or a spreadsheet saves them again."""


def headerless_dialect(lines: Sequence[str], options: ReadOptions) -> CsvDialect | None:
    """For the first lines that are not empty or comments. None unless they are rows of numbers."""
    for delimiter in _delimiters(lines[0], options):
        rows = [_cells(line, delimiter) for line in lines]
        is_like_the_next = len(rows) > 1 and len(rows[0]) == len(rows[1]) > 1
        judged = rows[: 2 if is_like_the_next and holds_number(rows[0][0]) else 1]
        if not any(_is_numeric(row, delimiter) for row in judged):
            continue
        cells = (cell for row in rows for cell in row[:_CELLS_OF_EVIDENCE])
        decimal = options.decimal or decimal_mark(cells, likely="," if delimiter == ";" else "")
        width = len(rows[0])
        dialect = CsvDialect(delimiter, decimal, [], [], has_header=False)
        if _lies_in_rows(rows) and not options.columns:
            return replace(dialect, curves=0)
        header = [*map(str, range(width))]
        is_unclear = not (options.decimal or options.delimiter) and _may_be_decimals(lines)
        return replace(dialect, header=header, may_be_decimals=is_unclear)
    return None


def timed_series(lines: Sequence[str], options: ReadOptions) -> tuple[CsvDialect, int] | None:
    """The dialect and first line of rows of step, time and value, as Neptune downloads a series.

    A sensor's readings look alike, so the name must be a metric's, or the steps Neptune's floats.
    """
    start = next((n for n, line in enumerate(lines) if TIMED_ROW.match(line)), None)
    if start is None:
        return None
    filled = [line for line in lines[start:] if any(map(str.isalnum, line))]
    if not (dialect := headerless_dialect(filled[1:] or filled, options)):
        return None
    rows = [_cells(line, dialect.delimiter) for line in filled]
    timed = [row for row in rows if len(row) in (2, 3) and _MILLISECONDS.match(row[1])]
    if 2 * len(timed) <= len(rows):
        return None
    if not (options.tag or classify(options.stem).is_score or timed[0][0].endswith(".0")):
        return None
    header = ["step", "timestamp", options.tag or options.stem or "value"]
    return replace(dialect, header=header, has_header=True, curves=None), start


def names_columns(cells: Sequence[str]) -> bool:
    """Whether a line above a timed series is a header, which names its step or time: no title."""
    meanings = [classify(cell.strip(' "')) for cell in cells if cell.strip()]
    return len(meanings) > 2 and any(each.unit or each.has("timestamp") for each in meanings[:2])


def _lies_in_rows(rows: Sequence[Sequence[str]]) -> bool:
    """Curves lie along the longer side, unless the rows start with their steps."""
    if len(rows) > _MOST_CURVES or len(rows[0]) <= max(_WIDEST_LONE_ROW, 2 * len(rows)):
        return False
    firsts = [int(row[0]) for row in rows if re.fullmatch(r"\s*[0-9]{1,15}\s*", row[0])]
    is_counted = len(firsts) == len(rows) > 1 and all(a < b for a, b in pairwise(firsts))
    return not is_counted or len(rows[0]) > _WIDEST_COUNTED_ROW


def only_numbers_columns(line: str, next_line: str) -> bool:
    """Whether a first line is pandas' `,0,1` for columns without names, above fractions."""
    numbers = re.findall(r"[^,;|\s]+", line)
    is_numbering = bool(numbers) and numbers == [*map(str, range(len(numbers)))]
    return is_numbering and (line[0] in ",;|\t" or "." in next_line)


def _delimiters(first_line: str, options: ReadOptions) -> list[str]:
    """Beside another delimiter a comma marks decimals, unless it is padded or follows a point."""
    if options.delimiter:
        return [options.delimiter]
    if first_line.lstrip().startswith(("[", "(")) or ": " in first_line:
        return [LOOSE]
    possible = [each for each in DELIMITERS if each not in (options.decimal, MIXED)]
    has_commas = bool(re.search(r",\s|\s,|\.\d*,", first_line.strip()))
    possible.sort(key=lambda each: (each == ",") != has_commas)
    present = [each for each in possible if each in first_line.strip()]
    return present or [";" if options.decimal == "," else ","]


def _cells(line: str, delimiter: str) -> list[str]:
    cells = split(line, delimiter)
    return cells[:-1] if len(cells) > 1 and not cells[-1].strip() else cells


def _is_numeric(row: Sequence[str], delimiter: str) -> bool:
    """A label or a date may stand among the numbers, but not in a line that could be prose."""
    cells = [cell.strip() for cell in row[:_CELLS_OF_EVIDENCE] if cell.strip() not in EMPTY]
    words = [cell for cell in cells if not holds_number(cell)]
    if words and (delimiter in (SPACES, LOOSE) or not all(map(_WORD_OR_DATE.fullmatch, words))):
        return False
    return 2 * len(words) < len(cells)


def _may_be_decimals(lines: Sequence[str]) -> bool:
    pairs = [_WHOLE_PAIR.fullmatch(line) for line in lines]
    firsts = [int(pair[1]) for pair in pairs if pair]
    return 2 * len(firsts) > len(lines) and not all(a < b for a, b in pairwise(firsts))


def curves_of_lines(content: str, dialect: CsvDialect) -> tuple[Table, CsvDialect]:
    """Each line's values below one another, in a column of their own and beside their places.

    A word at the start of a line names its column.
    """
    tables, count = [Table({}, 0, has_header=False)], dialect.curves or 0
    for line in content.splitlines():
        if line.strip()[:1] in ("", "#"):
            continue
        if count == _MOST_CURVES:
            raise NotALogError("it has many long rows and no names, as a matrix does", remedy="")
        name, cells = str(count), _cells(line, dialect.delimiter)
        if (first := cells[0].strip())[:1].isalpha() and not holds_number(first):
            name, cells = first, cells[1:]
        values = Column.of(cells, dialect.decimal)
        columns = {"step": Column.of(np.arange(values.length)), name: values}
        tables.append(Table(columns, values.length))
        count += 1
    return join_tables(tables), replace(dialect, curves=count)
