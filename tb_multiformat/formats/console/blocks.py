"""Turns a block of lines into a table for each kind of line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tb_multiformat.formats.console import fields, headers, prefixes
from tb_multiformat.formats.console.fields import Reading
from tb_multiformat.formats.console.templates import Lines, Span, with_digits
from tb_multiformat.formats.console.terminal import visible
from tb_multiformat.model.column import Column
from tb_multiformat.model.grouping import rows_by_code
from tb_multiformat.model.printout import TIME, Kind, Printout
from tb_multiformat.model.series import Floats, Ints
from tb_multiformat.model.table import Table, merge_by_line

_SECTION = re.compile(r"\| ([A-Za-z_]{1,40}/) {1,200}\| {1,200}\|\s*$")
_INDENTED = re.compile(r"\| {2,8}(?=[A-Za-z][^|]{0,200}\|[^|]{1,200}\|\s*$)")


@dataclass(frozen=True)
class ConsoleDialect:
    """What the lines so far tell about those to come."""

    labels: tuple[str, ...] = ()
    """The names that the settings give as labels."""
    lines: int = 0
    headers: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The latest header of each width."""
    section: str = ""
    """The latest heading in a box, such as `train/`, which goes before the indented names below."""
    day_first: bool | None = None
    dates: frozenset[tuple[float, ...]] | None = None
    """Those that may settle `day_first`. None where the settings have."""


def decode_block(block: bytes, dialect: ConsoleDialect) -> tuple[Printout, ConsoleDialect]:
    lines, first = Lines(visible(block)), dialect.lines + 1
    decoder = _Decoder(lines, dialect)
    parts: dict[Kind, list[Table]] = {}
    for reading, rows in decoder.readings():
        table = Table(decoder.columns(reading, rows), len(rows), lines=rows + first)
        parts.setdefault(reading.kind, []).append(table)
    kinds = {kind: merge_by_line(tables) for kind, tables in parts.items()}
    dates = None if dialect.dates is None else dialect.dates | decoder.dates
    after = replace(
        dialect,
        lines=dialect.lines + lines.count,
        headers=decoder.headers,
        dates=dates,
        section=decoder.section,
    )
    return Printout({}, lines.count, kinds=kinds, text=lambda line: lines.text(line - first)), after


class _Decoder:
    """Reads the numbers of each template in bulk."""

    def __init__(self, lines: Lines, dialect: ConsoleDialect) -> None:
        self._lines, self._dialect = lines, dialect
        self.headers = dict(dialect.headers)
        self.section = dialect.section
        self.dates: set[tuple[float, ...]] = set()

    def readings(self) -> Iterator[tuple[Reading, Ints]]:
        groups = list(self._lines.by_template())
        found = self._headers(groups)
        groups = list(self._in_sections(groups))
        for template, rows in groups:
            width = headers.width_of_row(template) if found else 0
            if above := width and found.get(width):
                places = np.searchsorted([row for row, _ in above], rows) - 1
                distinct = {names: code for code, (_, names) in enumerate(above)}
                codes = np.array([*(distinct[names] + 1 for _, names in above), 0])[places]
                for code, at in rows_by_code(codes):
                    if code:
                        yield headers.row_reading(template, above[code - 1][1]), rows[at]
                rows = rows[codes == 0]
            if len(rows):
                yield from self._spelled_readings(template, rows)

    def _in_sections(self, groups: list[tuple[str, Ints]]) -> Iterator[tuple[str, Ints]]:
        """Divides the indented rows of boxes by their sections, and writes those into them."""
        headings = [(found[1], rows) for text, rows in groups if (found := _SECTION.search(text))]
        starts = sorted((row, name) for name, rows in headings for row in rows.tolist())
        names = np.array([self.section, *(name for _, name in starts)])
        self.section = str(names[-1])
        for template, rows in groups:
            if not (self.section and (indent := _INDENTED.search(template))):
                yield template, rows
                continue
            above = names[np.searchsorted([row for row, _ in starts], rows)]
            for name in np.unique(above).tolist():
                yield (
                    template[: indent.end()] + name + template[indent.end() :],
                    rows[above == name],
                )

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

    def _spelled_readings(self, template: str, rows: Ints) -> Iterator[tuple[Reading, Ints]]:
        labels = self._dialect.labels
        if not (reading := fields.learn(template, labels)):
            return
        if not reading.spelled:
            yield reading, rows
            return
        for alike in self._lines.by_digits(rows, reading.spelled):
            spelled = with_digits(template, self._lines.text(alike.item(0)), reading.spelled)
            yield fields.learn(spelled, labels) or reading, alike

    def columns(self, reading: Reading, rows: Ints) -> dict[str, Column]:
        clock = {name: Span(run, run) for name, run in reading.clock.runs} if reading.clock else {}
        wanted = [*clock.values(), *(source for _, source, _ in reading.sources)]
        spans = sorted({each for each in wanted if isinstance(each, Span)})
        numbers = dict(zip(spans, self._lines.numbers(rows, spans).T, strict=True)) if spans else {}
        size, columns = len(rows), {}
        for name, source, factor in reading.sources:
            if isinstance(source, str):
                codes = np.zeros(size, np.int32)
                columns[name] = Column(size, np.full(size, np.nan), None, codes, [source])
            else:
                values = numbers[source] if isinstance(source, Span) else np.full(size, source)
                columns[name] = Column(size, values * factor if factor != 1 else values)
        if reading.clock:
            parts = {name: np.minimum(numbers[span], 1e9) for name, span in clock.items()}
            if "fraction" in parts:
                parts["fraction"] *= 0.1 ** self._lines.widths(rows, clock["fraction"].first)
            columns[TIME] = Column(size, self._times(parts, reading.clock))
        return columns

    def _times(self, parts: dict[str, Floats], clock: prefixes.Clock) -> Floats:
        self.dates |= prefixes.dates_with_year_last(parts)
        return prefixes.wall_times(parts, clock, day_first=self._dialect.day_first)
