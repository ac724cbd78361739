"""Finds the header, the delimiter and the decimal mark in the head of a delimited file."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from tb_multiformat.formats import text
from tb_multiformat.formats.csv.dialect import CsvDialect
from tb_multiformat.formats.csv.headerless import (
    headerless_dialect,
    names_columns,
    only_numbers_columns,
    timed_series,
)
from tb_multiformat.formats.csv.rows import (
    DELIMITERS,
    MIXED,
    SPACES,
    fits,
    holds_number,
    irregular_columns,
    split,
)
from tb_multiformat.model import limits
from tb_multiformat.model.cells import decimal_mark
from tb_multiformat.model.notice import NotALogError, UnreadableError, columns_fix, set_in_settings
from tb_multiformat.model.options import ReadOptions

_LINES_BEFORE_ROWS = 200
_LINES_OF_EVIDENCE = 500
_LINES_OF_HEADERLESS_EVIDENCE = 40
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_IDENTIFIER = re.compile(r"\s*[^\W\d][\w/.@-]*\s*")
_OTHER_DELIMITER = re.compile(r"[\t;]|^,|,$")
_NUMBER = rb"-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?"
_USUAL_START = re.compile(rb"([\w/,. -]+\r?\n)" + (rb"((?:%b,)+%b\r?\n)" % (_NUMBER, _NUMBER)) * 2)
_PROGRESS_BAR = re.compile(r"\d%\|[^|]*\| *[\d.]+\w?/|\[[=>.#\s-]{10,}\]|[\u2588-\u258f\u2501]")
_RULE = " \t\r\n-="
"""A line of only these is empty or underlines the names."""
_METADATA = re.compile(r"#\s*(?=\{)")


@dataclass
class _Candidate:
    """A line that could be the header, with the first rows of numbers that fit it."""

    line: int
    delimiter: str
    cells: list[str]
    rows: list[list[str]] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len({cell.strip() for cell in self.cells} - {""})

    def likeness_to_names(self) -> tuple[int, int, int]:
        """Of the lines above a row, a title or a line of units is narrower, or less like names."""
        return self.width, sum(bool(_IDENTIFIER.fullmatch(c)) for c in self.cells), self.line

    def merit(self) -> tuple[bool, ...]:
        """A table of settings above the log has a single row, or a name for each value."""
        filled = [cell for cell in self.rows[0] if cell.strip()]
        return (
            self.width > 1,
            not any(_OTHER_DELIMITER.search(cell.strip()) for cell in self.cells),
            len(self.rows) > 1,
            2 * sum(map(holds_number, filled)) > len(filled),
        )


def find_dialect(head: bytes, options: ReadOptions) -> tuple[CsvDialect, int]:
    """The dialect, and the offset of the first row."""
    is_overruled = options.delimiter or options.decimal or options.columns
    if not is_overruled and (start := _USUAL_START.match(head)) and b'"' not in head:
        dialect = _usual_dialect(start[1], start[2].count(b","), start[3].count(b","))
        if dialect and not _has_sparse_end(head, start.end(1), dialect):
            return dialect, start.end(1)
    return _find_dialect(head, options)


@lru_cache(maxsize=256)
def _usual_dialect(header: bytes, *commas: int) -> CsvDialect | None:
    """For names above two rows of plain numbers, with commas. The logs of a sweep share these."""
    lines = _Lines(header + b"".join(b"1," * count + b"1\n" for count in commas))
    best = _best_header(lines, ",")
    is_usual = best and not best.line and all(best.merit())
    return _with_header(lines, best, ReadOptions()) if best and is_usual else None


def _find_dialect(head: bytes, options: ReadOptions) -> tuple[CsvDialect, int]:
    lines = _Lines(head)
    if "\0" in lines.get(0):
        raise text.not_utf8()
    header = _best_header(lines, options.delimiter)
    # To a delimiter that the file does not use, a row of numbers can look like one name.
    is_doubted = header is None or (
        header.width < 2 and header.cells[0].lstrip(" [(-")[:1].isdigit()
    )
    if (found := _timed_series(lines, header, options)) or (
        is_doubted and (found := _without_header(lines, options))
    ):
        dialect, start = found
    elif header:
        dialect, start = _with_header(lines, header, options), lines.ends[header.line]
    else:
        raise _why_no_header(lines)
    if _has_sparse_end(head, start, dialect):
        dialect = replace(dialect, has_sparse_end=True)
    if names := list(options.columns):
        header_names = [*names, *dialect.header[len(names) :]]
        width = len(dialect.header)
        dialect = replace(dialect, header=header_names, has_header=True, written_width=width)
    return dialect, start


def _timed_series(
    lines: _Lines, header: _Candidate | None, options: ReadOptions
) -> tuple[CsvDialect, int] | None:
    """Neptune's rows, also below a title. Under Neptune's name, a title may have several cells."""
    if header and header.width > 1 and (not options.tag or names_columns(header.cells)):
        return None
    numbered = lines.between(0, _LINES_OF_HEADERLESS_EVIDENCE)
    if not (found := timed_series([line for _, line in numbered], options)):
        return None
    return found[0], [lines.start, *lines.ends][found[1]]


def _without_header(lines: _Lines, options: ReadOptions) -> tuple[CsvDialect, int] | None:
    is_renamed = bool(options.columns) and not _has_number(lines.get(0))
    first = int(is_renamed or only_numbers_columns(lines.get(0), lines.get(1)))
    numbered = lines.between(first, _LINES_OF_HEADERLESS_EVIDENCE)
    rows = [line for _, line in numbered if line.strip()[:1] not in ("", "#")]
    if not rows or (dialect := headerless_dialect(rows, options)) is None:
        return None
    limits.COLUMNS.enforce(len(dialect.header))
    return dialect, lines.ends[0] if first else lines.start


def _has_sparse_end(head: bytes, start: int, dialect: CsvDialect) -> bool:
    """Whether the first line that ends in a delimiter has just the header's fields."""
    mark = dialect.delimiter.encode()
    searches = [_line_end_after(mark, end) for end in (b"\n", b"\r") if end in head]
    found = (each.search(head, start + len(mark)) for each in searches)
    ends = [each.start() - len(mark) for each in found if each]
    if not ends or dialect.delimiter in (SPACES, MIXED) or not all(dialect.header[-1:]):
        return False
    line = head[start : min(ends) + 1].splitlines()[-1].decode("utf-8", "replace")
    return len(split(line, dialect.delimiter)) == len(dialect.header)


@lru_cache(maxsize=64)
def _line_end_after(mark: bytes, end: bytes) -> re.Pattern[bytes]:
    """It looks for the line end first, which is the rarer of the two."""
    return re.compile(end + b"(?<=" + re.escape(mark + end) + b")")


def _with_header(lines: _Lines, header: _Candidate, options: ReadOptions) -> CsvDialect:
    limits.COLUMNS.enforce(len(header.cells))
    decimal = options.decimal or _decimal(lines, header)
    if "\ufffd" in lines.get(header.line):
        raise text.not_utf8(has_nuls=False)
    names = [cell.strip() for cell in header.cells]
    text_columns = irregular_columns([header.rows[0][: len(names)]], decimal)
    return CsvDialect(header.delimiter, decimal, names, text_columns, _metadata(lines.get(0)))


def is_mostly_rows(head: bytes, dialect: CsvDialect, start: int) -> bool:
    """Whether a file of no known ending is a table. Prose and progress bars can resemble one."""
    if dialect.curves is not None:
        return True
    lines = head[start:].decode("utf-8", "replace").splitlines()[:_LINES_BEFORE_ROWS]
    lines = [line for line in lines if line.strip()[:1] not in ("", "#")]
    rows = [split(line, dialect.delimiter) for line in lines if not _PROGRESS_BAR.search(line)]
    fitting = sum(dialect.fits(row) and any(map(holds_number, row)) for row in rows)
    above = head.count(b"\n", 0, start)
    if len(dialect.header) == 1 and len(dialect.header[0].split()) > 2:
        # Any sentence could head one column, so it must stand alone above nothing but numbers.
        return above <= 1 and fitting >= max(len(lines) - 1, 2)
    return 2 * fitting >= len(lines) + above // 4


class _Lines:
    """The lines of a head, decoded only as far as they are asked for."""

    def __init__(self, head: bytes) -> None:
        self.start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        self._matches = _LINE.finditer(head, self.start)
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


def _best_header(lines: _Lines, delimiter: str | None) -> _Candidate | None:
    """The first of those with most merit."""
    best = None
    most: tuple[bool, ...] = ()
    for each in [delimiter] if delimiter else DELIMITERS:
        for candidate in _candidates(lines, each):
            if (merit := candidate.merit()) > most:
                best, most = candidate, merit
            if all(most):
                return best
    return best


def _candidates(lines: _Lines, delimiter: str) -> Iterator[_Candidate]:
    """Each line of names above rows of numbers: at its first row, and again at its second."""
    titles: list[_Candidate] = []
    current = None
    for number, line in lines.between(0, _LINES_BEFORE_ROWS):
        commented = line.lstrip().startswith("#")
        cells = split(line.lstrip("# ") if commented else line, delimiter)
        if not "".join(cells).strip(_RULE):
            continue
        if not any(map(holds_number, cells)):
            if not current or cells != current.cells:
                titles.append(_Candidate(number, delimiter, cells))
        elif not commented:
            fitting = [title for title in titles if _is_row_of(title, cells)]
            if fitting:
                current, titles = max(fitting, key=_Candidate.likeness_to_names), []
            if current and _is_row_of(current, cells):
                if len(current.rows) < 2:
                    current.rows.append(cells)
                    yield current
            elif delimiter != SPACES and _could_name_classes(cells):
                titles.append(_Candidate(number, delimiter, cells))


def _could_name_classes(cells: list[str]) -> bool:
    """`epoch,0,1,2` could; `epoch,10` is a setting."""
    numbers = [cell for cell in cells if holds_number(cell)]
    is_named = bool(_IDENTIFIER.fullmatch(cells[0])) and not holds_number(cells[0])
    return len(cells) > 2 and is_named and all(cell.strip().isdigit() for cell in numbers)


def _is_row_of(header: _Candidate, row: list[str]) -> bool:
    if not fits(row, header.cells):
        return False
    if header.delimiter == SPACES:  # Any sentence with as many words would fit.
        return 2 * sum(map(holds_number, row)) + holds_number(row[0]) > len(row)
    return holds_number(row[0]) or not any(map(holds_number, header.cells))


def _decimal(lines: _Lines, header: _Candidate) -> str:
    rows = lines.between(header.line + 1, header.line + _LINES_OF_EVIDENCE)
    if header.delimiter == MIXED or (header.delimiter == "," and not lines.has_quotes):
        return "."
    cells = (cell for _, line in rows for cell in split(line, header.delimiter))
    return decimal_mark(cells, likely="," if header.delimiter == ";" else "")


def _metadata(first_line: str) -> dict[str, Any] | None:
    if not (mark := _METADATA.match(first_line)):
        return None
    try:
        return dict(json.loads(first_line[mark.end() :]))
    except (ValueError, RecursionError):
        return None  # Just a comment.


def _why_no_header(lines: _Lines) -> Exception:
    rows = [line for _, line in lines.between(0, _LINES_BEFORE_ROWS) if line.strip()]
    numeric = [*map(_has_number, rows)]
    if not any(numeric) or len(rows) == 1:
        return NotALogError("it has no rows of numbers", remedy="")
    if all(numeric):
        return NotALogError("it has no header, and much text among its numbers", remedy="")
    if marks := [mark for mark in ",;\t|" if 0 < rows[0].count(mark) < rows[1].count(mark)]:
        cause = "its rows outgrow its header: a name is missing, or the delimiter marks decimals"
        remedy = "for a missing name, " + set_in_settings("columns to all their names")
        names = [name.strip(' "\r\n') for name in rows[0].split(marks[0])]
        return UnreadableError(cause, remedy, (columns_fix(names, rows[1].count(marks[0]) + 1),))
    return UnreadableError("has no rows that fit its header", set_in_settings("delimiter"))


def _has_number(line: str) -> bool:
    return any(map(holds_number, re.split(r"[,;\s|]+", line)))
