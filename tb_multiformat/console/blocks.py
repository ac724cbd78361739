"""A block of lines to a table for each stream."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tb_multiformat.console import headers, prefixes, shapes
from tb_multiformat.console.places import with_digits
from tb_multiformat.console.progress import Progress
from tb_multiformat.console.shapes import Meaning, Shape
from tb_multiformat.console.skeletons import Lines, Span
from tb_multiformat.console.terminal import visible
from tb_multiformat.model.column import Column
from tb_multiformat.model.series import Floats, Ints, Mask
from tb_multiformat.model.table import Table
from tb_multiformat.tables.grouping import rows_by_code
from tb_multiformat.tables.vocabulary import TIMESTAMPS, plain

STEP, EPOCH, TIME = "step", "(epoch)", "wall_time"
"""The columns that the tables have beside their values."""
VALUE_MARK = "="
"""Ends the column of a value, so that no name, such as `time`, gives it another role."""

_LARGEST_STEP = 2.0**52


@dataclass(frozen=True)
class ConsoleDialect:
    """What the lines so far tell about those to come."""

    progress: Progress
    headers: dict[int, tuple[str, ...]]
    """The latest header of each width."""
    step_name: str | None = None
    day_first: bool | None = None
    dates: frozenset[tuple[float, ...]] | None = None
    """Those that may settle `day_first`. None where the settings have."""


class _Values(NamedTuple):
    """The values of the lines of one shape."""

    rows: Ints
    columns: dict[str, Floats]


def decode_block(block: bytes, dialect: ConsoleDialect) -> tuple[list[Table], ConsoleDialect]:
    decoder = _Decoder(Lines(visible(block)), dialect)
    tables = decoder.tables()
    dates = None if dialect.dates is None else dialect.dates | decoder.dates
    return tables, replace(dialect, progress=decoder.progress, headers=decoder.headers, dates=dates)


def are_times(values: Floats) -> Mask:
    """Which are seconds since 1970, and no durations."""
    return (values > 1e9) & (values < 1e10)


class _Decoder:
    """Reads the numbers of each shape in bulk, and then walks the lines to place them."""

    def __init__(self, lines: Lines, dialect: ConsoleDialect) -> None:
        self.progress, self.headers = dialect.progress.copy(), dict(dialect.headers)
        self._lines, self._dialect = lines, dialect
        self.dates: set[tuple[float, ...]] = set()
        self._meanings: dict[Meaning, int] = {}
        self._values: list[_Values] = []
        # One cell for each line.
        self._meaning_at = np.zeros(lines.count, np.int64)
        self._stream_at = np.full(lines.count, -1)
        self._epochs, self._steps, self._times, self._scores = np.full((4, lines.count), np.nan)
        self._positions = np.zeros(lines.count)

    def tables(self) -> list[Table]:
        for shape, rows in self._shapes():
            self._meaning_at[rows] = self._meanings.setdefault(shape.meaning, len(self._meanings))
            if shape.values or shape.epoch or shape.step:
                self._read_numbers(shape, rows)
        self._walk()
        self.progress.lines += self._lines.count
        parts: dict[int, list[_Values]] = {}
        for rows, columns in self._values:
            for number, at in rows_by_code(self._stream_at[rows] + 1):
                chosen = columns if len(at) == len(rows) else {n: c[at] for n, c in columns.items()}
                parts.setdefault(number - 1, []).append(_Values(rows[at], chosen))
        return [self._table(number, parts[number]) for number in sorted(parts) if number >= 0]

    def _shapes(self) -> Iterator[tuple[Shape, Ints]]:
        groups = list(self._lines.by_skeleton())
        found = self._headers(groups)
        for skeleton, rows in groups:
            if found and (above := found.get(headers.width_of_row(skeleton))):
                places = np.searchsorted([row for row, _ in above], rows) - 1
                distinct = {names: code for code, (_, names) in enumerate(above)}
                codes = np.array([*(distinct[names] + 1 for _, names in above), 0])[places]
                for code, at in rows_by_code(codes):
                    if code:
                        yield headers.row_shape(skeleton, above[code - 1][1]), rows[at]
                rows = rows[codes == 0]
            if len(rows):
                yield from self._named_shapes(skeleton, rows)

    def _headers(
        self, groups: list[tuple[str, Ints]]
    ) -> dict[int, list[tuple[int, tuple[str, ...]]]]:
        """For each width, the headers in order, each with its row."""
        found = {width: [(-1, names)] for width, names in self.headers.items()}
        rows = [row for text, rows in groups if headers.headers_in(text) for row in rows.tolist()]
        for row in sorted(rows):
            for names in headers.headers_in(self._lines.text(row)):
                found.setdefault(len(names), []).append((row, names))
                self.headers[len(names)] = names
        return found

    def _named_shapes(self, skeleton: str, rows: Ints) -> Iterator[tuple[Shape, Ints]]:
        shape = shapes.learn(skeleton, self._dialect.step_name)
        if not shape.spelled:
            yield shape, rows
            return
        for digits, alike in self._lines.by_digits(rows, shape.spelled):
            yield shapes.learn(with_digits(skeleton, digits), self._dialect.step_name), alike

    def _read_numbers(self, shape: Shape, rows: Ints) -> None:
        clock = {name: Span(run, run) for name, run in shape.clock.runs} if shape.clock else {}
        wanted = [shape.epoch, shape.step, *clock.values(), *(each for _, each in shape.values)]
        spans = sorted({each for each in wanted if isinstance(each, Span)})
        numbers = dict(zip(spans, self._lines.numbers(rows, spans).T, strict=True))
        if shape.epoch:
            self._epochs[rows] = np.clip(numbers[shape.epoch], -1, _LARGEST_STEP)
        if shape.step:
            self._steps[rows] = np.minimum(numbers[shape.step], _LARGEST_STEP) * shape.step_scale
        if shape.clock:
            parts = {name: np.minimum(numbers[span], 1e9) for name, span in clock.items()}
            if "fraction" in parts:
                parts["fraction"] *= 0.1 ** self._lines.widths(rows, clock["fraction"].first)
            self.dates |= prefixes.dates_with_year_last(parts)
            day_first = self._dialect.day_first
            self._times[rows] = prefixes.wall_times(parts, shape.clock, day_first=day_first)
        if shape.values:
            columns = {
                name: numbers[source] if isinstance(source, Span) else np.full(len(rows), source)
                for name, source in shape.values
            }
            self._scores[rows] = columns[shape.meaning.topic.name]
            for name, values in columns.items():
                if plain(name) in TIMESTAMPS:
                    is_time = are_times(values)
                    self._times[rows[is_time]] = values[is_time]
            self._values.append(_Values(rows, columns))

    def _walk(self) -> None:
        """Of a stretch of like lines whose steps rise, only the ends need to be looked at."""
        progress, lines, meanings = self.progress, self._lines, list(self._meanings)
        codes, epochs, steps = self._meaning_at, self._epochs, self._steps
        same_epoch = (epochs[1:] == epochs[:-1]) | np.isnan(epochs[1:])
        goes_on = (codes[1:] == codes[:-1]) & (steps[1:] > steps[:-1]) & same_epoch
        ends = np.append(np.flatnonzero(~goes_on), lines.count - 1)
        row = 0
        while row < lines.count:
            meaning = meanings[codes.item(row)]
            numbers = epochs.item(row), steps.item(row), self._scores.item(row)
            if stream := progress.take(meaning, *numbers, lines, row):
                self._stream_at[row], self._positions[row] = stream.number, stream.position
                self._epochs[row] = stream.epochs.last
                if meaning.topic.step and progress.is_steady:
                    end = int(ends[ends.searchsorted(row)])
                    if end > row + 1:
                        between = slice(row + 1, end)
                        self._stream_at[between], epochs[between] = stream.number, epochs[row]
                        self._positions[between] = stream.offset + steps[between]
                        stream.rows += end - row - 1
                        row = end - 1
            row += 1

    def _table(self, number: int, parts: list[_Values]) -> Table:
        rows = np.sort(np.concatenate([part.rows for part in parts]))
        cells: dict[str, tuple[Floats, Mask]] = {}
        for part in sorted(parts, key=lambda part: part.rows[0]):
            at = slice(None) if len(parts) == 1 else rows.searchsorted(part.rows)
            for name, values in part.columns.items():
                if name not in cells:
                    cells[name] = np.empty(len(rows)), np.zeros(len(rows), bool)
                cells[name][0][at], cells[name][1][at] = values, True
        columns = {name + VALUE_MARK: Column.of_numbers(*both) for name, both in cells.items()}
        columns[STEP] = Column.of_numbers(np.minimum(self._positions[rows], _LARGEST_STEP))
        for name, numbers in ((EPOCH, self._epochs[rows]), (TIME, self._times[rows])):
            if (known := ~np.isnan(numbers)).any():
                columns[name] = Column.of_numbers(numbers, known)
        return Table(columns, len(rows), run=str(number))
