"""Groups the lines that are alike but for their digits, and reads their numbers in bulk.

A skeleton is a line with `0` for each run of digits. Where a number lies is known from the
skeleton alone, as a count of such runs, so no line is ever matched against a pattern.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tb_multiformat.formats import number_grid
from tb_multiformat.model.series import Floats, Ints
from tb_multiformat.tables.grouping import rows_by_code

GROUPING_COMMA = "\1"
"""Stands in a skeleton for a comma between a digit and exactly three more."""

_RUN = 2
_RUNS_AS_ZEROS = bytes.maketrans(bytes([_RUN]), b"0")
_LONGEST_SKELETON = 16 << 10
_FEWEST_FOR_ARROW = 400


class Span(NamedTuple):
    """Where a number lies in its line."""

    first: int
    """The first of its runs of digits, counted from the start of the line; likewise `last`."""
    last: int
    lead: int = 0
    """How many characters, such as a sign, come before the first digit."""


class Lines:
    """A block of whole lines as `terminal.visible` leaves them."""

    def __init__(self, block: bytes) -> None:
        self._block = block
        characters = np.frombuffer(block, np.uint8)
        is_digit = np.zeros(len(block) + 1, bool)
        np.less(characters - np.uint8(ord("0")), 10, out=is_digit[1:])
        edges = np.flatnonzero(is_digit[1:] != is_digit[:-1])
        self._starts, self._ends = edges[::2].copy(), edges[1::2].copy()
        self._line_starts = np.append(0, np.flatnonzero(characters == ord("\n")) + 1)
        self._first_runs = self._starts.searchsorted(self._line_starts)
        self.count = len(self._line_starts) - 1

    def text(self, row: int) -> str:
        start, end = self._line_starts[row : row + 2].tolist()
        return self._block[start : end - 1].decode("utf-8", "replace")

    def by_skeleton(self) -> Iterator[tuple[str, Ints]]:
        """Each skeleton with the rows that have it. That of an overlong line is empty."""
        marked = np.frombuffer(self._block, np.uint8).copy()
        marked[self._starts] = _RUN
        gaps = self._ends[:-1][self._ends[1:] - self._ends[:-1] == len(",000")]
        commas = gaps[(marked[gaps] == ord(",")) & (marked[gaps + 1] == _RUN)]
        marked[commas] = ord(GROUPING_COMMA)
        skeletons = marked.tobytes().translate(_RUNS_AS_ZEROS, b"0123456789").split(b"\n")[:-1]
        places = {skeleton: place for place, skeleton in enumerate(dict.fromkeys(skeletons))}
        codes = np.fromiter(map(places.__getitem__, skeletons), np.int64, self.count)
        for skeleton, (_, rows) in zip(places, rows_by_code(codes), strict=True):
            is_usual = len(skeleton) <= _LONGEST_SKELETON
            yield skeleton.decode("utf-8", "replace") if is_usual else "", rows

    def by_digits(self, rows: Ints, runs: Sequence[int]) -> Iterator[tuple[dict[int, str], Ints]]:
        """Divides rows of one skeleton by how they spell the given runs of digits."""
        numbers = self.numbers(rows, [Span(run, run) for run in runs])
        codes = np.zeros(len(rows), np.int64)
        if (numbers != numbers[0]).any():
            codes = np.unique(numbers, axis=0, return_inverse=True)[1].ravel()
        for _, at in rows_by_code(codes):
            spelled = (f"{number:.0f}" for number in numbers[at[0]].tolist())
            yield dict(zip(runs, spelled, strict=True)), rows[at]

    def widths(self, rows: Ints, run: int) -> Ints:
        runs = self._first_runs[rows] + run
        return np.asarray(self._ends[runs] - self._starts[runs])

    def numbers(self, rows: Ints, spans: Sequence[Span]) -> Floats:
        """A column for each span. Both rows and spans must be in the order of the text."""
        first, last, lead = np.array(spans, np.int64).reshape(-1, 3).T
        runs = self._first_runs[rows][:, None]
        bounds = np.empty((len(rows), len(spans), 2), np.int32)
        bounds[..., 0] = self._starts[runs + first] - lead
        bounds[..., 1] = self._ends[runs + last]
        return self._parse(bounds.ravel()).reshape(len(rows), len(spans))

    def _parse(self, bounds: Ints) -> Floats:
        if len(bounds) >= _FEWEST_FOR_ARROW:
            with contextlib.suppress(ValueError):  # Such as `1,024`.
                return number_grid.numbers_between(self._block, bounds)
        cells = (self._block[start:end] for start, end in bounds.reshape(-1, 2).tolist())
        return np.array([float(cell.replace(b",", b"")) for cell in cells])
