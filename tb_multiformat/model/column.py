"""One column of a table. Only its filled cells take memory."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.model.cells import read_cell, spell
from tb_multiformat.model.histogram import Histogram
from tb_multiformat.model.local_time import as_seconds
from tb_multiformat.model.run import printable
from tb_multiformat.model.series import Floats, Ints, Mask

Cell = float | str | None

_LONGEST_KEPT_LIST = 513
"""As many as the edges of the finest histogram that W&B logs."""
_HEAD_OF_A_LIST = 64
_EMPTY, _NUMBER = -2, -1


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    """Cells that are each empty, a number or text.

    No type is fixed for the column, so decoding a file in pieces gives the same cells as
    decoding it whole. The fields describe the filled cells alone. `numbers`, `number_mask`,
    `filled` and `labels` spread them over all rows, at the cost of the column's length.
    """

    length: int
    values: Floats
    """NaN for text; `codes` tells that from a logged NaN."""
    rows: Ints | None = None
    """The row of each filled cell, in order. None when every cell is filled."""
    codes: Ints | None = None
    """Each filled cell's place in `words`, or -1 for a number. None when there is no text."""
    words: Sequence[str] = ()

    @classmethod
    def of(cls, cells: Any, decimal: str = ".", *, keeps_spelling: bool = False) -> Column:
        """From a NumPy array, or a sequence of numbers, text, lists and None.

        With `keeps_spelling`, text that no number would be printed as, such as `1.10`, stays text.
        """
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in "fiu":
                return cls(len(cells), cells.astype(np.float64, copy=False))
            if cells.dtype.kind in "mM":
                return cls.of_numbers(as_seconds(cells), ~np.isnat(cells))
            cells = cells.tolist()
        if set(map(type, cells)) <= {float, int}:
            try:
                return cls(len(cells), np.array(cells, np.float64))
            except OverflowError:
                pass  # An integer beyond any float counts as infinite.
        numbers = [math.nan] * len(cells)
        codes = [_EMPTY] * len(cells)
        words: dict[str, int] = {}
        for row, cell in enumerate(cells):
            meaning = _meaning(cell, decimal)
            if keeps_spelling and isinstance(meaning, float) and isinstance(cell, str):
                meaning = (
                    meaning if cell.strip() in (spell(meaning), repr(meaning)) else cell.strip()
                )
            if isinstance(meaning, str):
                codes[row] = words.setdefault(meaning, len(words))
            elif meaning is not None:
                numbers[row], codes[row] = meaning, _NUMBER
        coded = np.array(codes, np.int32)
        text = coded if words else None
        every = cls(len(cells), np.array(numbers), None, text, [*map(printable, words)])
        return every.keep(coded != _EMPTY)

    @classmethod
    def of_numbers(cls, numbers: Floats, filled: Mask | None = None) -> Column:
        every = cls(len(numbers), numbers)
        return every if filled is None else every.keep(filled)

    @classmethod
    def empty(cls, length: int) -> Column:
        return cls(length, np.empty(0), np.empty(0, np.int64) if length else None)

    @property
    def filled_rows(self) -> Ints:
        return np.arange(self.length) if self.rows is None else self.rows

    @property
    def is_empty(self) -> bool:
        return not len(self.values)

    @property
    def is_all_numbers(self) -> bool:
        return self.rows is None and self.codes is None

    @property
    def balance(self) -> int:
        """Numbers less text cells. Below zero, this is a text column."""
        text = 0 if self.codes is None else int(np.count_nonzero(self.codes >= 0))
        return len(self.values) - 2 * text

    @property
    def numbers(self) -> Floats:
        """NaN for a row that has no number."""
        return self._over_rows(self.values, np.nan)

    @property
    def number_mask(self) -> Mask:
        return self.only_numbers().filled

    @property
    def filled(self) -> Mask:
        return self._over_rows(np.ones(len(self.values), bool), False)

    def labels(self) -> tuple[Ints, list[str]]:
        """For each row its place among the distinct cells, or -1; and those cells as text."""
        is_text = np.zeros(len(self.values), bool) if self.codes is None else self.codes >= 0
        places = np.empty(len(self.values), np.int64)
        distinct, places[~is_text] = np.unique(self.values[~is_text], return_inverse=True)
        names = [*map(spell, distinct.tolist())]
        if self.codes is not None:
            used, among_used = np.unique(self.codes[is_text], return_inverse=True)
            places[is_text] = among_used + len(names)
            names += [self.words[code] for code in used.tolist()]
        return self._over_rows(places, -1), names

    def cell(self, row: int) -> Cell:
        if self.rows is not None:
            at = int(self.rows.searchsorted(row))
            if at == len(self.rows) or self.rows[at] != row:
                return None
            row = at
        if self.codes is not None and self.codes[row] >= 0:
            return self.words[int(self.codes[row])]
        return float(self.values[row])

    def has_number(self, row: int) -> bool:
        return self.is_all_numbers or isinstance(self.cell(row), float)

    def equals(self, cell: Cell) -> Mask:
        """The rows that hold this cell."""
        if cell is None:
            return ~self.filled
        if not isinstance(cell, str):
            return self._over_rows(self.values == cell, False)
        code = self.words.index(cell) if cell in self.words else _EMPTY
        return self._over_rows(np.full(len(self.values), code) == self.codes, False)

    def keep(self, chosen: Mask) -> Column:
        """`chosen` picks among the filled cells, and the others become empty."""
        if chosen.all():
            return self
        at = np.flatnonzero(chosen)
        return self._with_cells(self.length, at, at if self.rows is None else self.rows[at])

    def only_numbers(self) -> Column:
        return self if self.codes is None else self.keep(self.codes < 0)

    def with_numbers_for_words(self, numbers: Sequence[float | None]) -> Column:
        """`numbers` has what each of `words` stands for, or None where it stays text."""
        if self.codes is None:
            return self
        meant = Column.of([*numbers, None])
        found = meant.filled[self.codes]
        values = np.where(found, meant.numbers[self.codes], self.values)
        changed = replace(self, values=values, codes=np.where(found, -1, self.codes))
        return changed.take(slice(None))  # Sheds unused words.

    def take(self, rows: Ints | slice) -> Column:
        """The cells of these rows, copied, so that they do not keep the whole column alive."""
        wanted = np.arange(*rows.indices(self.length)) if isinstance(rows, slice) else rows
        if self.rows is None:
            return self._with_cells(len(wanted), wanted, None)
        if self.is_empty:
            return Column.empty(len(wanted))
        at = np.minimum(self.rows.searchsorted(wanted), len(self.rows) - 1)
        found = np.flatnonzero(self.rows[at] == wanted)
        return self._with_cells(len(wanted), at[found], found)

    def spread(self, rows: Ints, length: int) -> Column:
        """These cells at `rows` of an otherwise empty column."""
        filled = rows if self.rows is None else rows[self.rows]
        return replace(self, length=length, rows=None if len(filled) == length else filled)

    def _with_cells(self, length: int, at: Ints, rows: Ints | None) -> Column:
        """A column of the filled cells `at`, with just the words that they use."""
        rows = None if len(at) == length else rows
        if self.codes is None or not (is_text := self.codes[at] >= 0).any():
            return Column(length, self.values[at], rows)
        codes = self.codes[at]
        used, codes[is_text] = np.unique(codes[is_text], return_inverse=True)
        return Column(length, self.values[at], rows, codes, [self.words[c] for c in used.tolist()])

    def _over_rows(self, cells: NDArray[Any], missing: Any) -> NDArray[Any]:
        if self.rows is None:
            return cells
        every = np.full(self.length, missing, cells.dtype)
        every[self.rows] = cells
        return every


def _meaning(cell: Any, decimal: str) -> Cell:
    if isinstance(cell, str):
        return read_cell(cell, decimal)
    if cell is None:
        return None
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, bytes):
        return read_cell(cell.decode("utf-8", "replace"), decimal)
    if isinstance(cell, list | tuple | dict):
        if len(cell) > _LONGEST_KEPT_LIST:
            return _abridged(list(cell))
        return json.dumps(cell, default=str) if cell else None
    try:
        return float(cell)
    except OverflowError:
        return math.inf if cell > 0 else -math.inf
    except TypeError:
        return str(cell)


def _abridged(items: list[Any]) -> str:
    """Numbers are counted. Of anything else, the head shows what it is."""
    if set(map(type, items)) <= {float, int, type(None)}:
        with contextlib.suppress(OverflowError):
            return Histogram.of([item for item in items if item is not None]).as_cell()
    return json.dumps([*items[:_HEAD_OF_A_LIST], "..."], default=str)


def join_columns(parts: Sequence[Column]) -> Column:
    """One column below another."""
    *starts, length = np.cumsum([0, *(part.length for part in parts)]).tolist()
    return place_columns(list(zip(starts, parts, strict=True)), length)


def place_columns(parts: Sequence[tuple[int, Column]], length: int) -> Column:
    """Each part from its first row on, in order. The rows between them are empty."""
    if len(parts) == 1 and parts[0][1].length == length:
        return parts[0][1]
    values = np.concatenate([part.values for _, part in parts])
    rows = None
    if len(values) < length:
        rows = np.concatenate([start + part.filled_rows for start, part in parts])
    if all(part.codes is None for _, part in parts):
        return Column(length, values, rows)
    words: dict[str, int] = {}
    codes = []
    for _, part in parts:
        moved = np.array([*(words.setdefault(w, len(words)) for w in part.words), -1], np.int32)
        codes.append(moved[np.full(len(part.values), -1) if part.codes is None else part.codes])
    return Column(length, values, rows, np.concatenate(codes), list(words))
