"""Groups the lines that are alike but for their digits, and reads their numbers in bulk.

A template is a line with `0` for each run of digits. Where a number lies is known from the
template alone, as a count of such runs, so no line is ever matched against a pattern.
"""

from __future__ import annotations

import contextlib
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tb_multiformat.formats import number_grid
from tb_multiformat.formats.arrow import pyarrow
from tb_multiformat.model.grouping import rows_by_code
from tb_multiformat.model.series import Floats, Ints

GROUPING_COMMA = "\1"
"""Stands in a template for a comma between a digit and exactly three more."""

DIGITS = re.compile("[0-9]+")

_RUN = 2
_RUNS_AS_ZEROS = bytes.maketrans(bytes([_RUN]), b"0")
_LONGEST_TEMPLATE = 16 << 10
_FEWEST_FOR_ARROW = 400


class Span(NamedTuple):
    """Where a number lies in its line."""

    first: int
    """The first of its runs of digits, counted from the start of the line; likewise `last`."""
    last: int
    lead: int = 0
    """How many characters, such as a sign, come before the first digit."""
    has_decimal_comma: bool = False


class Places:
    """Maps positions in the text of a template to the runs of digits that lie there."""

    def __init__(self, template: str) -> None:
        self._template = template
        self._starts = [found.start() for found in DIGITS.finditer(template)]

    def runs(self, start: int, end: int) -> range:
        return range(bisect_left(self._starts, start), bisect_left(self._starts, end))

    def source(self, start: int, end: int) -> Span | float:
        """Where a number lies, or the NaN or infinity that the template spells out."""
        if not (runs := self.runs(start, end)):
            return float(self._template[start:end])
        return Span(runs[0], runs[-1], self._starts[runs[0]] - start)


def with_digits(template: str, line: str, runs: Collection[int]) -> str:
    """The template, with some runs of digits spelled as in one of its lines."""
    spelled = (each if run in runs else "0" for run, each in enumerate(DIGITS.findall(line)))
    return DIGITS.sub(lambda _: next(spelled, "0"), template)


class Lines:
    """A block of whole lines as `terminal.visible` leaves them."""

    def __init__(self, block: bytes) -> None:
        self._block = block
        characters = np.frombuffer(block, np.uint8)
        is_digit = np.zeros(len(block) + 1, bool)
        np.less(characters - np.uint8(ord("0")), 10, out=is_digit[1:])
        self._edges = np.flatnonzero(is_digit[1:] != is_digit[:-1])
        """Where each run of digits starts and ends, by turns."""
        self._line_starts = _line_starts(block)
        self._first_edges = self._edges.searchsorted(self._line_starts)
        self.count = len(self._line_starts) - 1

    def text(self, row: int) -> str:
        start, end = self._line_starts[row : row + 2].tolist()
        return self._block[start : end - 1].decode("utf-8", "replace")

    def by_template(self) -> Iterator[tuple[str, Ints]]:
        """Each template with the rows that have it. That of an overlong line is empty."""
        text = bytearray(self._block)
        marked, ends = np.frombuffer(text, np.uint8), self._edges[1::2]
        marked[self._edges[::2]] = _RUN
        gaps = ends[:-1][np.diff(ends) == len(",000")]
        marked[gaps[(marked[gaps] == ord(",")) & (marked[gaps + 1] == _RUN)]] = ord(GROUPING_COMMA)
        templates, codes = _distinct_lines(text.translate(_RUNS_AS_ZEROS, b"0123456789"))
        for code, rows in rows_by_code(codes):
            is_usual = len(templates[code]) <= _LONGEST_TEMPLATE
            yield templates[code][:-1].decode("utf-8", "replace") if is_usual else "", rows

    def by_digits(self, rows: Ints, runs: Sequence[int]) -> Iterator[Ints]:
        """Divides rows of one template by how they spell the given runs of digits."""
        numbers = self.numbers(rows, [Span(run, run) for run in runs])
        codes = np.zeros(len(rows), np.int64)
        if (numbers != numbers[0]).any():
            codes = np.unique(numbers, axis=0, return_inverse=True)[1].ravel()
        return (rows[at] for _, at in rows_by_code(codes))

    def widths(self, rows: Ints, run: int) -> Ints:
        starts = self._first_edges[rows] + 2 * run
        return np.asarray(self._edges[starts + 1] - self._edges[starts])

    def numbers(self, rows: Ints, spans: Sequence[Span]) -> Floats:
        """A column for each span. Both rows and spans must be in the order of the text."""
        edges = [edge for span in spans for edge in (2 * span.first, 2 * span.last + 1)]
        places = self._first_edges[rows][:, None] + np.array(edges, np.int64)
        bounds = self._edges.take(places).astype(np.int32)
        for column, span in enumerate(spans):
            if span.lead:
                bounds[:, 2 * column] -= span.lead
        numbers = self._parse(bounds.ravel()).reshape(len(rows), len(spans))
        for at in (at for at, span in enumerate(spans) if span.has_decimal_comma):
            cells = (self._block[a:b] for a, b in bounds[:, 2 * at : 2 * at + 2].tolist())
            numbers[:, at] = [_number(cell.replace(b",", b".")) for cell in cells]
        return numbers

    def _parse(self, bounds: Ints) -> Floats:
        if len(bounds) >= _FEWEST_FOR_ARROW:
            with contextlib.suppress(ValueError):  # Such as `1,024`.
                return number_grid.numbers_between(self._block, bounds)
        cells = (self._block[start:end] for start, end in bounds.reshape(-1, 2).tolist())
        return np.array([*map(_number, cells)])


def _number(cell: bytes) -> float:
    """With commas that group digits, which none after a lone zero does, or Fortran's exponent."""
    mark = b"." if cell.startswith((b"0,", b"-0,")) else b""
    return float(cell.replace(b",", mark, 1).replace(b",", b"").replace(b"D", b"e"))


def _line_starts(text: bytes | bytearray) -> Ints:
    """With the end of the last line."""
    return np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)


def _distinct_lines(text: bytearray) -> tuple[list[bytes], Ints]:
    """Those lines, and for every line its place among them."""
    from pyarrow import compute

    arrow, starts = pyarrow(), _line_starts(text).astype(np.int32)
    buffers = [None, arrow.py_buffer(starts), arrow.py_buffer(text)]
    lines = arrow.Array.from_buffers(arrow.binary(), len(starts) - 1, buffers)
    coded = compute.dictionary_encode(lines, memory_pool=arrow.system_memory_pool())
    codes = np.frombuffer(coded.indices.buffers()[1], np.int32, len(coded))
    return coded.dictionary.to_pylist(), codes
