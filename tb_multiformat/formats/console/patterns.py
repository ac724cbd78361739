"""Lines read by the user's own regular expressions, whose named groups are columns.

They are matched by RE2, through Arrow, which takes linear time whatever the pattern is.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_multiformat.formats.arrow import pyarrow
from tb_multiformat.formats.console import endings
from tb_multiformat.formats.console.terminal import visible
from tb_multiformat.formats.lines import LineFormat, Remarks
from tb_multiformat.model.column import Column, join_columns
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import LineShape
from tb_multiformat.model.series import Ints
from tb_multiformat.model.table import Table

_REMEDY = "correct pattern in tb-multiformat.toml"
_OPENING = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?<(?=\w)|(?!\?))", re.DOTALL)


@dataclass(frozen=True)
class PatternDialect:
    """The patterns, and what they have found so far."""

    patterns: tuple[str, ...]
    shapes: tuple[LineShape | None, ...]
    """For each pattern, the first line that it matched."""
    lines_since_error: int | None = None
    """None if a line has matched since, or there was no error."""


class Patterned(LineFormat[PatternDialect]):
    """A row for each line that a pattern matches. The rules for tables do the rest."""

    name = "pattern"

    def sniff(self, head: bytes, options: ReadOptions) -> tuple[PatternDialect, int]:
        return PatternDialect(options.pattern, (None,) * len(options.pattern)), 0

    def end_of_rows(self, data: bytes) -> int:
        return data.rfind(b"\n") + 1

    def decode(
        self, block: bytes, dialect: PatternDialect, line: int
    ) -> tuple[Table, PatternDialect]:
        lines = visible(block).decode("utf-8", "replace").removesuffix("\n").split("\n")
        array, shapes = pyarrow().array(lines, pyarrow().string()), list(dialect.shapes)
        found: dict[str, list[tuple[Ints, Column]]] = {}
        is_row = np.zeros(len(lines), bool)
        for place, pattern in enumerate(dialect.patterns):
            rows, groups = _matches(array, pattern)
            if len(rows) and shapes[place] is None:
                shapes[place] = LineShape(lines[rows[0]].strip()[:300], tuple(groups))
            is_row[rows] = True
            for name, cells in groups.items():
                found.setdefault(name, []).append((rows, Column.of(cells)))
        rows = np.flatnonzero(is_row)
        columns = {name: _column(parts, rows) for name, parts in found.items()}
        since = None if len(rows) else dialect.lines_since_error
        for text in lines[rows[-1] + 1 if len(rows) else 0 :]:
            since = endings.lines_since_error(since, text)
        return Table(columns, len(rows)), PatternDialect(dialect.patterns, tuple(shapes), since)

    def remarks(self, last: PatternDialect) -> Remarks:
        unmatched = tuple(
            Notice(
                "no line matches the pattern",
                _REMEDY,
                example=pattern,
                kind="unmatched-pattern",
                fields={"pattern": pattern},
            )
            for pattern, shape in zip(last.patterns, last.shapes, strict=True)
            if shape is None
        )
        shapes = tuple(filter(None, last.shapes))
        return Remarks(unmatched, shapes, endings.ends_in_error(last.lines_since_error))


def _matches(lines: Any, pattern: str) -> tuple[Ints, dict[str, list[str]]]:
    """The lines that match, and for each named group its text in them."""
    from pyarrow import compute

    try:
        found = compute.extract_regex(lines, _OPENING.sub(_for_arrow, pattern))
    except pyarrow().ArrowException as error:
        fault = str(error).removeprefix("Invalid regular expression: ")[:200]
        raise UnreadableError(f"has a bad pattern: {fault}", _REMEDY) from None
    if not found.type.num_fields:
        raise UnreadableError("has a pattern with no named group", "write one as (?P<loss>\\S+)")
    rows = np.flatnonzero(found.is_valid().to_pylist())
    groups = zip(found.type, found.drop_null().flatten(), strict=True)
    return rows, {field.name: cells.to_pylist() for field, cells in groups}


def _for_arrow(found: re.Match[str]) -> str:
    """Arrow allows no group without a name."""
    return {"(": "(?:", "(?<": "(?P<"}.get(found[0], found[0])


def _column(parts: list[tuple[Ints, Column]], rows: Ints) -> Column:
    """Where several patterns fill one cell, the first wins."""
    cells = join_columns([column for _, column in parts])
    filled = cells.filled_rows
    lines, first = np.unique(np.concatenate([at for at, _ in parts])[filled], return_index=True)
    return cells.take(filled[first]).spread(np.asarray(rows.searchsorted(lines)), len(rows))
