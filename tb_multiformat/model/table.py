"""Columns as a format hands them over, before anything is known about steps or runs."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tb_multiformat.model import limits
from tb_multiformat.model.cells import read_cell, spell
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import Hparam, printable
from tb_multiformat.model.series import Floats, Ints, Mask

INDEX = "Unnamed: 0"
"""The name of an unnamed index column, as pandas spells it."""

_LONGEST_KEPT_LIST = 64


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    """Cells that are each empty, a number or text.

    No type is fixed for the column, so decoding a file in pieces gives the same cells as
    decoding it whole.
    """

    numbers: Floats
    """NaN where the cell is no number; `is_number` tells that from a logged NaN."""
    is_number: Mask | None = None
    """None when every cell is a number."""
    codes: Ints | None = None
    """For each cell its place in `words`, or -1. None when there is no text."""
    words: Sequence[str] = ()

    @classmethod
    def of(cls, cells: Any, decimal: str = ".") -> Column:
        """From a NumPy array, or a sequence of numbers, text, lists and None."""
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in "fiu":
                return cls(cells.astype(np.float64, copy=False))
            cells = cells.tolist()
        if set(map(type, cells)) <= {float}:
            return cls(np.array(cells, np.float64))
        numbers = [math.nan] * len(cells)
        codes = [_EMPTY] * len(cells)
        words: dict[str, int] = {}
        for row, cell in enumerate(cells):
            meaning = _meaning(cell, decimal)
            if isinstance(meaning, str):
                codes[row] = words.setdefault(meaning, len(words))
            elif meaning is not None:
                numbers[row], codes[row] = meaning, _NUMBER
        coded = np.array(codes, np.int32)
        text = np.maximum(coded, -1) if words else None
        return cls(np.array(numbers), _unless_all(coded == _NUMBER), text, [*map(printable, words)])

    @classmethod
    def empty(cls, rows: int) -> Column:
        return cls(np.full(rows, np.nan), np.zeros(rows, bool))

    @property
    def number_mask(self) -> Mask:
        return np.ones(len(self.numbers), bool) if self.is_number is None else self.is_number

    @property
    def filled(self) -> Mask:
        return self.number_mask if self.codes is None else self.number_mask | (self.codes >= 0)

    @property
    def is_empty(self) -> bool:
        return self.is_number is not None and not self.filled.any()

    @property
    def balance(self) -> int:
        """Numbers less text cells. Below zero, this is a text column."""
        if self.is_number is None:
            return len(self.numbers)
        text = 0 if self.codes is None else np.count_nonzero(self.codes >= 0)
        return int(np.count_nonzero(self.is_number) - text)

    def cell(self, row: int) -> float | str | None:
        if self.is_number is None or self.is_number[row]:
            return float(self.numbers[row])
        return None if self.codes is None or self.codes[row] < 0 else self.words[self.codes[row]]

    def labels(self) -> tuple[Ints, list[str]]:
        """The distinct cells as text, and for each row its place among them, or -1."""
        codes = np.full(len(self.numbers), -1, np.int64)
        mask = self.number_mask
        distinct, codes[mask] = np.unique(self.numbers[mask], return_inverse=True)
        names = [*map(spell, distinct.tolist())]
        if self.codes is not None:
            text = self.codes >= 0
            used, places = np.unique(self.codes[text], return_inverse=True)
            codes[text] = places + len(names)
            names += [self.words[code] for code in used.tolist()]
        return codes, names

    def take(self, rows: Ints | slice) -> Column:
        is_number = None if self.is_number is None else _unless_all(self.is_number[rows])
        codes = None if self.codes is None else self.codes[rows]
        return Column(self.numbers[rows], is_number, codes, self.words)

    def spread(self, rows: Ints, length: int) -> Column:
        """These cells at `rows` of an otherwise empty column."""
        places = np.full(length, len(self.numbers))
        places[rows] = np.arange(len(rows))
        return join_columns([self, Column.empty(1)]).take(places)


_EMPTY, _NUMBER = -1, -2


def _unless_all(mask: Mask) -> Mask | None:
    return None if mask.all() else mask


def _meaning(cell: Any, decimal: str) -> float | str | None:
    if isinstance(cell, str):
        return read_cell(cell, decimal)
    if cell is None:
        return None
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, bytes):
        return read_cell(cell.decode("utf-8", "replace"), decimal)
    if isinstance(cell, list | tuple | dict):
        if len(cell) > _LONGEST_KEPT_LIST:  # Too long to chart; its head shows what it is.
            cell = list(cell)[:_LONGEST_KEPT_LIST]
        return json.dumps(cell, default=str) if cell else None
    try:
        return float(cell)
    except OverflowError:
        return math.inf if cell > 0 else -math.inf
    except TypeError:
        return str(cell)


def join_columns(parts: Sequence[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    numbers = np.concatenate([part.numbers for part in parts])
    if all(part.is_number is None for part in parts):
        return Column(numbers)
    is_number = np.concatenate([part.number_mask for part in parts])
    if all(part.codes is None for part in parts):
        return Column(numbers, is_number)
    words: dict[str, int] = {}
    codes = []
    for part in parts:
        moved = np.array([*(words.setdefault(w, len(words)) for w in part.words), -1], np.int32)
        codes.append(moved[np.full(len(part.numbers), -1) if part.codes is None else part.codes])
    return Column(numbers, is_number, np.concatenate(codes), list(words))


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """Named columns of one length, none of them wholly empty."""

    columns: Mapping[str, Column]
    rows: int
    prefix: str = ""
    """Goes before every tag of the table."""
    run: str = ""
    """The sub-run that the table describes, if its file holds several."""
    hparams: Mapping[str, Hparam] = field(default_factory=dict)
    start_time: float | None = None
    known_log: bool = False
    """Its form marks it as a log, whatever its file and columns are called."""
    lines: Ints | None = None
    """The line of each row in its file, or 0 where that is not known."""
    notices: Sequence[Notice] = ()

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
        lengths = {len(column.numbers) for column in built.values()}
        if len(lengths) > 1:
            raise UnreadableError(f"has columns of different lengths: {sorted(lengths)}")
        kept = {name: column for name, column in built.items() if not column.is_empty}
        return cls(kept, max(lengths, default=0), printable(prefix), run, hparams or {})

    @classmethod
    def of_records(cls, records: Sequence[Mapping[str, Any]]) -> Table:
        """A row for each record. Nested keys join with `/`."""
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
        limits.CELLS.enforce(len(found) * length)
        columns = {name: Column.of(cells) for name, (_, cells) in found.items()}
        for name, (rows, _) in found.items():
            if len(rows) < length:
                columns[name] = columns[name].spread(np.array(rows), length)
        return replace(cls.of(columns), rows=length)

    def take(self, rows: Ints | slice) -> Table:
        taken = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(
            self,
            columns={name: column for name, column in taken.items() if not column.is_empty},
            rows=len(range(self.rows)[rows] if isinstance(rows, slice) else rows),
            lines=None if self.lines is None else self.lines[rows],
        )

    def without(self, names: Iterable[str]) -> Table:
        if not (gone := set(names)):
            return self
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in gone})

    def line_of(self, row: int) -> int | None:
        return None if self.lines is None else int(self.lines[row]) or None


def flatten_record(record: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    limits.NESTING.enforce(depth)
    flat = {}
    for key, cell in record.items():
        if isinstance(cell, dict):
            inner = flatten_record(cell, depth + 1)
            flat.update({f"{key.strip()}/{name}": value for name, value in inner.items()})
        else:
            flat[key.strip()] = cell
    return flat


def join_tables(parts: Sequence[Table]) -> Table:
    """The rows of one table after those of another, under the union of their columns."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    rows = sum(part.rows for part in parts)
    limits.COLUMNS.enforce(len(names))
    limits.CELLS.enforce(rows * len(names))
    columns = {
        name: join_columns([part.columns.get(name) or Column.empty(part.rows) for part in parts])
        for name in names
    }
    lines = [np.zeros(part.rows, np.int64) if part.lines is None else part.lines for part in parts]
    notices = [notice for part in parts for notice in part.notices]
    return replace(
        parts[0], columns=columns, rows=rows, lines=np.concatenate(lines), notices=notices
    )
