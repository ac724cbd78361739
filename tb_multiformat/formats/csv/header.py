"""Finds the header, the delimiter and the decimal mark in the head of a delimited file."""

from __future__ import annotations

import codecs
import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from tb_multiformat.formats import text
from tb_multiformat.model import limits
from tb_multiformat.model.cells import decimal_mark, read_cell, read_list
from tb_multiformat.model.notice import NotALogError, UnreadableError, set_in_settings
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.tables.vocabulary import counter_of, suggests_log

SPACES = " "
"""As a delimiter: any run of white space."""

_DELIMITERS = (",", "\t", ";", "|")
_LINES_BEFORE_ROWS = 200
_LINES_OF_EVIDENCE = 500
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PRINTED_TENSOR = re.compile(r"\btensor\(([^,()\[]{1,40}), [^()]{1,200}\)")
_NUMBER = rb"-?[0-9]++(?:\.[0-9]++)?+(?:e-?[0-9]++)?+"
_USUAL_START = re.compile(rb"(\w[\w/.,-]*+\r?\n)(%b(?:,(?:%b)?+)++)\r?\n" % (_NUMBER, _NUMBER))


@dataclass(frozen=True)
class CsvDialect:
    delimiter: str
    decimal: str
    header: list[str]
    """As written, trimmed; `""` for an unnamed column."""
    text_columns: list[int]
    """Those that have held something other than plain numbers."""
    metadata: dict[str, Any] | None = field(default=None)
    """The object of a `#{json}` first line."""


class _Header(NamedTuple):
    familiar: bool
    width: int
    line: int
    delimiter: str
    cells: list[str]
    first_row: list[str]


def split(line: str, delimiter: str) -> list[str]:
    if "(" in line and '"' not in line:  # Printed without quotes, it may hold the delimiter.
        line = _PRINTED_TENSOR.sub(r"\1", line)
    if '"' not in line:
        return line.split() if delimiter == SPACES else line.rstrip("\r\n").split(delimiter)
    try:
        bare = line.strip() if delimiter == SPACES else line
        return next(csv.reader([bare], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def fits(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row has the header's fields, give or take empty ones at the end."""
    if len(cells) == len(header):
        return True
    return not any(map(str.strip, [*cells[len(header) :], *header[len(cells) :]]))


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names, with unnamed and repeated columns called as pandas calls them."""
    seen: dict[str, int] = {}
    names = []
    for place, written in enumerate(header):
        name = written or f"Unnamed: {place}"
        repeats = seen[name] = seen.get(name, -1) + 1
        names.append(f"{name}.{repeats}" if repeats else name)
    return names


def holds_number(cell: str) -> bool:
    bare = cell.strip().removesuffix("%")
    meaning = read_cell(bare)
    if isinstance(meaning, str):
        return isinstance(read_cell(bare, ","), float) or bool(read_list(meaning))
    return meaning is not None


def find_dialect(head: bytes, options: ReadOptions) -> tuple[CsvDialect, int]:
    """The dialect, and the offset of the line after the header."""
    usual = _USUAL_START.match(head)
    if usual and not (options.delimiter or options.decimal or b'"' in head):
        dialect = _usual_dialect(usual[1], usual[2].count(b","))
        if dialect:
            return dialect, len(usual[1])
    return _search_dialect(head, options)


@lru_cache(maxsize=64)
def _usual_dialect(header: bytes, commas: int) -> CsvDialect | None:
    """Familiar names above a row of plain numbers leave no doubt, and a sweep's logs share them."""
    try:
        dialect, _ = _search_dialect(header + b"0," * commas + b"0\n", ReadOptions())
    except (NotALogError, UnreadableError):
        return None
    is_sure = len(dialect.header) == commas + 1 and any(map(suggests_log, dialect.header))
    return dialect if is_sure and dialect.delimiter == "," else None


def _search_dialect(head: bytes, options: ReadOptions) -> tuple[CsvDialect, int]:
    lines = _Lines(head)
    if "\0" in lines.get(0):
        raise text.not_utf8()
    header = _best_header(lines, options.delimiter)
    if header is None:
        raise _why_no_header(lines)
    limits.COLUMNS.enforce(len(header.cells))
    decimal = options.decimal or _decimal(lines, header)
    if "\ufffd" in lines.get(header.line):
        raise text.not_utf8()
    names = [cell.strip() for cell in header.cells]
    text_columns = irregular_columns([header.first_row[: len(names)]], decimal)
    dialect = CsvDialect(header.delimiter, decimal, names, text_columns, _metadata(lines.get(0)))
    return dialect, lines.ends[header.line]


def irregular_columns(rows: Sequence[Sequence[str]], decimal: str) -> list[int]:
    """Columns in which most cells are more than Arrow's number parser takes."""
    plain = _PLAIN_WITH_COMMA if decimal == "," else _PLAIN
    return [
        place
        for place, cells in enumerate(zip(*rows, strict=False))
        if 2 * sum(not plain.fullmatch(cell) for cell in cells) > len(cells) - cells.count("")
    ]


_PLAIN = re.compile(r"|NA|[ \t]*[+-]?(?:[0-9.]+(?:e[+-]?[0-9]+)?|nan|inf)[ \t]*", re.IGNORECASE)
_PLAIN_WITH_COMMA = re.compile(_PLAIN.pattern.replace("0-9.", "0-9,"), re.IGNORECASE)


def is_mostly_rows(head: bytes, dialect: CsvDialect, start: int) -> bool:
    """Prose can hold a line or two that look like a table."""
    lines = head[start:].decode("utf-8", "replace").splitlines()[:_LINES_BEFORE_ROWS]
    rows = [split(line, dialect.delimiter) for line in lines if line.strip()[:1] not in ("", "#")]
    fitting = sum(fits(row, dialect.header) and any(map(holds_number, row)) for row in rows)
    named = len(dialect.header) > 1 or suggests_log(dialect.header[0])
    return named and 2 * fitting >= len(rows) + head.count(b"\n", 0, start) // 4


class _Lines:
    """The lines of a head, decoded only as far as they are asked for."""

    def __init__(self, head: bytes) -> None:
        self._matches = _LINE.finditer(head, 3 if head.startswith(codecs.BOM_UTF8) else 0)
        self._texts: list[str] = []
        self.ends: list[int] = []
        self.has_quotes = b'"' in head

    def get(self, number: int) -> str:
        """`""` past the end."""
        while len(self._texts) <= number and (match := next(self._matches, None)):
            self._texts.append(match[0].decode("utf-8", "replace"))
            self.ends.append(match.end())
        return self._texts[number] if number < len(self._texts) else ""

    def between(self, start: int, stop: int) -> Iterator[tuple[int, str]]:
        for number in range(start, stop):
            if not (line := self.get(number)):
                return
            yield number, line


def _best_header(lines: _Lines, delimiter: str | None) -> _Header | None:
    if delimiter:
        return _header_for(lines, delimiter)
    found = []
    for candidate in (*_DELIMITERS, SPACES):
        if header := _header_for(lines, candidate):
            found.append(header)
            whole_names = not any(other in "".join(header.cells) for other in "\t;")
            if header.familiar and header.width > 1 and whole_names:
                break
    return max(found, key=lambda header: (header.width > 1, header.familiar), default=None)


def _header_for(lines: _Lines, delimiter: str) -> _Header | None:
    """The row of names above the first row of numbers, preferring one with familiar names."""
    titles: list[tuple[int, list[str]]] = []
    unfamiliar = None
    for number, line in lines.between(0, _LINES_BEFORE_ROWS):
        commented = line.lstrip().startswith("#")
        cells = split(line.lstrip("# ") if commented else line, delimiter)
        if not "".join(cells).strip():
            continue
        if _could_name_columns(cells, delimiter):
            titles.append((number, cells))
        elif not commented and (header := _header_above(cells, titles, delimiter)):
            if header.familiar:
                return header
            unfamiliar = unfamiliar or header
            titles = []
    return unfamiliar


def _could_name_columns(cells: list[str], delimiter: str) -> bool:
    if not any(_DIGIT_OR_NAN.search(cell) and holds_number(cell) for cell in cells):
        return True
    # `epoch,0,1,2` names its classes; `epoch,10` and `Epoch 1 loss 0.5` name nothing.
    names_classes = len(cells) > 2 and all(
        c.strip().isdigit() or not holds_number(c) for c in cells
    )
    return delimiter != SPACES and names_classes and counter_of(cells[0]) is not None


_DIGIT_OR_NAN = re.compile(r"\d|nan|inf", re.IGNORECASE)


def _header_above(
    row: list[str], titles: list[tuple[int, list[str]]], delimiter: str
) -> _Header | None:
    candidates = [
        _Header(
            any(map(suggests_log, cells)),
            sum(bool(cell.strip()) for cell in cells),
            number,
            delimiter,
            cells,
            row,
        )
        for number, cells in titles
        if fits(row, cells)
    ]
    best = max(candidates, key=lambda h: (h.familiar, h.width, h.line), default=None)
    if best and delimiter == SPACES:
        counted = [cell for name, cell in zip(best.cells, row, strict=False) if counter_of(name)]
        mostly_numbers = 2 * sum(map(holds_number, row)) > len(row)
        if not (all(map(holds_number, counted)) if counted else mostly_numbers):
            return None
    return best


def _decimal(lines: _Lines, header: _Header) -> str:
    rows = lines.between(header.line + 1, header.line + _LINES_OF_EVIDENCE)
    if header.delimiter == "," and not lines.has_quotes:
        return "."
    cells = (cell for _, line in rows for cell in split(line, header.delimiter))
    return decimal_mark(cells, likely="," if header.delimiter == ";" else "")


def _metadata(first_line: str) -> dict[str, Any] | None:
    if not first_line.startswith("#{"):
        return None
    try:
        return dict(json.loads(first_line[1:]))
    except (ValueError, RecursionError):
        return None  # Just a comment.


def _why_no_header(lines: _Lines) -> Exception:
    rows = [line for _, line in lines.between(0, _LINES_BEFORE_ROWS) if line.strip()]
    numeric = [any(map(holds_number, re.split(r"[,;\s|]+", row))) for row in rows]
    if not any(numeric) or len(rows) == 1:
        return NotALogError("it has no rows of numbers")
    if all(numeric):
        return UnreadableError("has no header row", "add a first line that names the columns")
    return UnreadableError("has no rows that fit its header", set_in_settings("delimiter"))
