"""Rows that outgrow the header, because a later launch logs more columns and writes no header."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from tb_multiformat.formats.csv.dialect import CsvDialect
from tb_multiformat.formats.csv.rows import SPACES, split
from tb_multiformat.model import limits
from tb_multiformat.model.cells import read_cell
from tb_multiformat.model.notice import Notice, columns_fix, set_in_settings

_UNLIKE = 1e6
"""The distance between cells that cannot be of one column."""
_CLEARLY_CLOSER = 3
_MOST_FIELDS = 200


def for_row(dialect: CsvDialect, line: int, cells: list[str]) -> tuple[CsvDialect, list[Notice]]:
    """The dialect in which to read this row.

    One wide row may be a row that was appended to a torn one. Two in a row widen the header, from
    the first of them on, which is read in the next pass.
    """
    if header := dialect.widenings.get(line):
        return _widened(dialect, header), [_notice(dialect.header, header, line)]
    waiting, width = dialect.wide_row, len(cells)
    if waiting and len(waiting[1]) == width and (header := _wider_header(dialect, waiting[1])):
        widenings = {**dialect.widenings, waiting[0]: header}
        return replace(_widened(dialect, header), widenings=widenings), []
    if dialect.fits(cells):
        return replace(dialect, wide_row=None) if waiting else dialect, []
    if header := dialect.narrower.get(width):  # The earlier script ran again.
        return replace(dialect, header=header, text_columns=[], wide_row=None), []
    can_widen = dialect.has_header and dialect.delimiter != SPACES
    is_wide = can_widen and len(dialect.header) < width <= limits.COLUMNS.most
    return replace(dialect, wide_row=(line, cells) if is_wide else None), []


def _widened(dialect: CsvDialect, header: list[str]) -> CsvDialect:
    narrower = {**dialect.narrower, len(dialect.header): dialect.header}
    return replace(dialect, header=header, narrower=narrower, text_columns=[], wide_row=None)


def _wider_header(dialect: CsvDialect, cells: list[str]) -> list[str] | None:
    """The new columns come last, unless the old values clearly go on further to the right.

    The launch may resume or start over, so the row is compared with the last and the first.
    """
    header = dialect.header
    count = len(cells) - len(header)
    earlier = [
        split(row, dialect.delimiter) if isinstance(row, str) else row for row in dialect.ends
    ]
    places = range(len(header), max(len(header) - _MOST_FIELDS, 0) - 1, -1)
    readings = [
        {place: _distances(row, cells, place, count, dialect.decimal) for place in places}
        for row in earlier
        if len(row) == len(header)
    ]
    if not readings:
        return None
    distances = min(readings, key=lambda each: min(map(sum, each.values())))
    place = min(places, key=lambda place: sum(distances[place]))
    if _CLEARLY_CLOSER * sum(distances[place][place:]) >= sum(distances[len(header)][place:]):
        place = len(header)
    if sum(distances[place]) >= _UNLIKE or _has_split_decimals(earlier[-1], cells, dialect):
        return None
    added = [f"column_{at + 1}" for at in range(place, place + count)]
    return [*header[:place], *added, *header[place:]]


def _distances(
    row: Sequence[str], cells: list[str], place: int, added: int, decimal: str
) -> list[float]:
    """From each cell of a row to its like in a wider one, which has `added` more at `place`."""
    distances = []
    for pair in zip(row, cells[:place] + cells[place + added :], strict=True):
        old, new = (read_cell(cell, decimal) for cell in pair)
        if isinstance(old, float) and isinstance(new, float) and math.isfinite(old - new):
            distances.append(abs(old - new) / (max(abs(old), abs(new)) or 1))
        elif None in (old, new) or type(old) is type(new):
            distances.append(float(old != new))
        else:
            distances.append(_UNLIKE)
    return distances


def _has_split_decimals(row: Sequence[str], cells: list[str], dialect: CsvDialect) -> bool:
    """Whether `0.53` has become `0,53`, as when the job moves to a machine of another locale."""
    has_points = "." in "".join(row) and "." not in "".join(cells)
    return has_points and dialect.delimiter == ","


def _notice(header: list[str], wider: list[str], line: int) -> Notice:
    added = ", ".join(repr(name) for name in wider if name not in header)
    cause = f"the rows outgrow the header from here on, and the added fields are read as {added}"
    if wider[: len(header)] != header:
        return Notice(cause, "write the header again there", "guessed", line=line, kind="long-row")
    remedy, fix = set_in_settings("columns to all their names"), columns_fix(header, len(wider))
    return Notice(cause, remedy, "guessed", line=line, kind="long-row", fixes=(fix,))
