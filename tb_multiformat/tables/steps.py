"""Whole numbers in a column, and the step that they give each row."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tb_multiformat.model.column import Column
from tb_multiformat.model.series import Floats, Ints, Mask
from tb_multiformat.model.table import Table
from tb_multiformat.tables.times import fill_forward

_LARGEST_STEP = 2.0**53


def fractions(numbers: Floats) -> Mask:
    """The numbers that cannot be steps. NaN stands for no number, and so is none of them."""
    found: Mask = (numbers != np.rint(numbers)) | (np.abs(numbers) > _LARGEST_STEP)
    return found & ~np.isnan(numbers)


def is_whole(column: Column) -> bool:
    return not np.count_nonzero(fractions(column.values))


def can_count(column: Column) -> bool:
    return column.balance > 0 and is_whole(column)


def is_constant(column: Column) -> bool:
    if column.codes is None and not column.is_empty and column.values[0] != column.values[-1]:
        return bool(np.isnan(column.values).all())
    return len(column.labels()[1]) <= 1


def counter_values(table: Table, columns: Sequence[str]) -> Floats:
    """NaN for a row without the counter."""
    values = table.column(columns[0] if columns else None).numbers
    for other in columns[1:]:
        values = np.where(np.isnan(values), table.column(other).numbers, values)
    return values


def as_steps(counter: Floats, latest: float) -> Ints:
    """A row without the counter takes the latest step."""
    missing = np.isnan(counter)
    return (
        fill_forward(counter, ~missing, latest) if np.count_nonzero(missing) else counter
    ).astype(np.int64)


def like_rows_a_value(counter: Floats, kinds: Ints) -> int:
    """With how many rows of its kind, at least, most rows of the commonest kind share a value."""
    values = counter[(kinds == np.bincount(kinds).argmax()) & ~np.isnan(counter)]
    stretches = np.diff(np.flatnonzero(np.diff(values, prepend=-np.inf, append=np.inf)))
    of_each_row = np.sort(np.repeat(stretches, stretches))
    return int(of_each_row[(len(values) - 1) // 2]) if len(values) else 0


def only_falls(counter: Floats, runs: Ints) -> bool:
    """Whether each sub-run is sorted newest first. `runs` has a code for each row's."""
    order = np.argsort(runs, kind="stable")
    order = order[~np.isnan(counter[order])]
    changes = np.diff(counter[order])[np.diff(runs[order]) == 0]
    return bool((changes < 0).any() and not (changes > 0).any())
