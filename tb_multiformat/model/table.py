"""Columns as a format hands them over, before anything is known about steps or runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tb_multiformat.model import limits
from tb_multiformat.model.column import Column, join_columns, place_columns
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import Hparam, printable
from tb_multiformat.model.series import Ints

INDEX = "Unnamed: 0"
"""The name of an unnamed index column, as pandas spells it."""


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """Named columns of one length: a whole table, or one block of a long one."""

    columns: Mapping[str, Column]
    rows: int
    prefix: str = ""
    """Goes before every tag of the table."""
    run: str = ""
    """The sub-run that the table describes, if its file holds several."""
    hparams: Mapping[str, Hparam] = field(default_factory=dict)
    known_log: bool = False
    """Its form marks it as a log, whatever its file and columns are called."""
    has_header: bool = True
    """If not, its columns are called `0`, `1` and so on."""
    lines: Ints | None = None
    """The line of each row in its file, or 0 where that is not known."""
    notices: Sequence[Notice] = ()
    arrays: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    """For each tag of histograms, the path and length of an array whose rows go with these."""

    @classmethod
    def of(
        cls,
        columns: Mapping[str, Any],
        *,
        prefix: str = "",
        run: str = "",
        hparams: Mapping[str, Hparam] | None = None,
    ) -> Table:
        """From equally long NumPy arrays or lists. In a list, None is an empty cell."""
        limits.COLUMNS.enforce(len(columns))
        built = {
            printable(name.strip()): cells if isinstance(cells, Column) else Column.of(cells)
            for name, cells in columns.items()
        }
        lengths = {column.length for column in built.values()}
        if len(lengths) > 1:
            raise UnreadableError(f"has columns of different lengths: {sorted(lengths)}")
        return cls(built, max(lengths, default=0), printable(prefix), run, hparams or {})

    @classmethod
    def of_records(cls, records: Sequence[Mapping[str, Any]]) -> Table:
        """A row for each record. Nested keys join with `/`."""
        if len(records) == 1:
            return cls(_cells_as_columns(flatten_record(records[0])), 1)
        found: dict[str, tuple[list[int], list[Any]]] = {}
        for row, record in enumerate(records):
            for name, cell in flatten_record(record).items():
                if name not in found:
                    found[name] = [], []
                    limits.COLUMNS.enforce(len(found))
                rows, cells = found[name]
                rows.append(row)
                cells.append(cell)
        length = len(records)
        columns = {
            name: Column.of(cells).spread(np.array(rows), length)
            for name, (rows, cells) in found.items()
        }
        return replace(cls.of(columns), rows=length)

    def column(self, name: str | None) -> Column:
        """An empty one if there is none, as in a block whose rows all lack that key."""
        return self.columns.get(name or "") or Column.empty(self.rows)

    def take(self, rows: Ints | slice) -> Table:
        wanted = np.arange(*rows.indices(self.rows)) if isinstance(rows, slice) else rows
        return replace(
            self,
            columns={name: column.take(wanted) for name, column in self.columns.items()},
            rows=len(wanted),
            lines=None if self.lines is None else self.lines[wanted],
        )

    def without(self, names: Iterable[str]) -> Table:
        if not (gone := set(names)):
            return self
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in gone})

    def without_empty_columns(self) -> Table:
        return self.without(
            [name for name, column in self.columns.items() if not len(column.values)]
        )

    @property
    def line_numbers(self) -> Ints:
        """The line of each row, or 0 where that is not known."""
        return np.zeros(self.rows, np.int64) if self.lines is None else self.lines

    def from_line(self, line: int) -> Table:
        first = int(self.line_numbers.searchsorted(line))
        return self.take(slice(first, None)) if first else self

    def line_of(self, row: int) -> int | None:
        return None if self.lines is None else int(self.lines[row]) or None


def _cells_as_columns(record: Mapping[str, Any]) -> dict[str, Column]:
    """Its numbers share one array, since making one for each takes longer than parsing them."""
    limits.COLUMNS.enforce(len(record))
    numbers = {name: cell for name, cell in record.items() if type(cell) in (float, int)}
    cells = dict(zip(numbers, Column.of([*numbers.values()]).values[:, None], strict=True))
    return {
        printable(n.strip()): Column(1, cells[n]) if n in cells else Column.of([cell])
        for n, cell in record.items()
    }


def is_unnamed(name: str) -> bool:
    return name.startswith("Unnamed: ")


def flatten_record(record: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    _flatten_into(flat, record, "", 0)
    return flat


def _flatten_into(flat: dict[str, Any], record: Mapping[str, Any], prefix: str, depth: int) -> None:
    for key, cell in record.items():
        if isinstance(cell, dict):
            limits.NESTING.enforce(depth + 1)
            _flatten_into(flat, cell, f"{prefix}{key.strip()}/", depth + 1)
        else:
            flat[prefix + key.strip()] = cell


def join_tables(parts: Sequence[Table]) -> Table:
    """The rows of one table after those of another, under the union of their columns."""
    if len(parts) == 1:
        return parts[0]
    placed: dict[str, list[tuple[int, Column]]] = {}
    rows = 0
    for part in parts:
        for name, column in part.columns.items():
            placed.setdefault(name, []).append((rows, column))
        rows += part.rows
    limits.COLUMNS.enforce(len(placed))
    return replace(
        parts[0],
        columns={name: place_columns(pieces, rows) for name, pieces in placed.items()},
        rows=rows,
        lines=np.concatenate([part.line_numbers for part in parts]),
        notices=[notice for part in parts for notice in part.notices],
    )


def merge_by_line(parts: Sequence[Table]) -> Table:
    """The rows of several tables in the order of their lines, under the union of their columns."""
    if len(parts) == 1:
        return parts[0]
    lines = np.concatenate([part.line_numbers for part in parts])
    order = np.argsort(lines, kind="stable")
    rows = np.empty(len(lines), np.int64)
    rows[order] = np.arange(len(lines))
    pieces: dict[str, list[tuple[Ints, Column]]] = {}
    for part, own in zip(parts, np.split(rows, np.cumsum([p.rows for p in parts])), strict=False):
        for name, column in part.columns.items():
            pieces.setdefault(name, []).append((own, column))
    columns = {name: _interleaved(each, len(lines)) for name, each in pieces.items()}
    return Table(columns, len(lines), lines=lines[order])


def _interleaved(pieces: Sequence[tuple[Ints, Column]], length: int) -> Column:
    """Each column at its own rows of a longer one."""
    rows, column = pieces[0]
    if len(pieces) > 1:
        rows = np.concatenate([own for own, _ in pieces])
        order = np.argsort(rows, kind="stable")
        rows, column = rows[order], join_columns([each for _, each in pieces]).take(order)
    return column.spread(rows, length)
