"""Chooses the step column, and turns it into a step for every row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tb_multiformat.model.series import Floats, Ints, Mask
from tb_multiformat.model.table import Column, Table
from tb_multiformat.tables.grouping import groups
from tb_multiformat.tables.times import fill_forward
from tb_multiformat.tables.vocabulary import (
    COUNTERS,
    TRAINING_SPLITS,
    counter_of,
    is_held_out,
    is_metric,
    is_unnamed,
)

LIKE_ROWS_A_VALUE = 3
"""A counter that stands still for this many like rows is too coarse to be the step."""

_LARGEST_STEP = 2.0**53


class Choice(NamedTuple):
    columns: list[str]
    """Usually one; `train/step` and `val/step` stand in for each other. Empty: the row number."""
    passed_over: list[str]
    """Better names that yielded because they never change."""
    varies: bool


def is_whole(column: Column) -> bool:
    numbers = column.numbers if column.is_number is None else column.numbers[column.is_number]
    return (
        bool(((numbers == np.rint(numbers)) | np.isnan(numbers)).all())
        and not (np.abs(numbers) > _LARGEST_STEP).any()
    )


def is_constant(column: Column) -> bool:
    if column.is_number is None and column.numbers[0] != column.numbers[-1]:
        return bool(np.isnan(column.numbers).all())
    return len(column.labels()[1]) <= 1


def choose_counter(table: Table) -> Choice:
    """The first counter that is whole and changes, then pandas' index, then any whole one."""
    named = [name for name in table.columns if counter_of(name)]
    named.sort(key=lambda name: (COUNTERS.index(counter_of(name) or ""), "/" in name))
    first = next(iter(table.columns))
    candidates = [*named, first] if is_unnamed(first) else named
    constant: list[str] = []
    for name in candidates:
        if not _can_count(table.columns[name]):
            continue
        if not is_constant(table.columns[name]):
            return Choice(_with_siblings(table, name, named), constant, varies=True)
        constant.append(name)
    return Choice(constant[:1], constant[1:], varies=False)


def _can_count(column: Column) -> bool:
    return column.balance > 0 and is_whole(column)


def _with_siblings(table: Table, chosen: str, named: list[str]) -> list[str]:
    if table.columns[chosen].is_number is None:
        return [chosen]
    alike = [name for name in named if name != chosen and counter_of(name) == counter_of(chosen)]
    return [chosen, *(name for name in alike if _can_count(table.columns[name]))]


def counter_values(table: Table, columns: Sequence[str]) -> Floats:
    """NaN for a row without the counter."""
    present = [table.columns[name].numbers for name in columns if name in table.columns]
    values = present[0] if present else np.full(table.rows, np.nan)
    for other in present[1:]:
        values = np.where(np.isnan(values), other, values)
    return values


def as_steps(counter: Floats, latest: float) -> Ints:
    """A row without the counter takes the latest step."""
    missing = np.isnan(counter)
    return (fill_forward(counter, ~missing, latest) if missing.any() else counter).astype(np.int64)


def coarseness(counter: Floats, kinds: Ints) -> tuple[int, int]:
    """How many rows are of the commonest kind, and how many values they count through."""
    values = counter[(kinds == np.bincount(kinds).argmax()) & ~np.isnan(counter)]
    return len(values), 1 + int(np.count_nonzero(np.diff(values)))


class Accumulated(NamedTuple):
    counter: Floats
    offsets: dict[str, list[float]]
    """For each split whose counter was changed: its last epoch and what is added in it.

    The list is empty where further rows cannot tell: a split that borrows the training step, or
    splits that no column names.
    """


def accumulate(table: Table, counter: Floats, epoch: str | None, split: str | None) -> Accumulated:
    """Make counters that restart each epoch cumulative, each split on its own."""
    epochs = counter_values(table, [epoch] if epoch else [])
    result, offsets = counter.copy(), {}
    training = np.zeros(table.rows, bool)
    held_out: dict[str, Ints] = {}
    splits = _splits(table, split) if split else _loops(table, counter, epochs)
    for name, members in splits:
        rows = members[~np.isnan(counter[members])]
        if not name or name.lower() in TRAINING_SPLITS:
            training[rows] = True
        elif len(rows) and (counter[rows] == counter[rows[0]]).all():
            held_out[name] = rows
        rows = rows[~np.isnan(epochs[rows])]
        if _restarts(counter[rows], epochs[rows]):
            result[rows], offsets[name] = _cumulative(counter[rows], epochs[rows])
    restarted = bool(offsets)
    for name, rows in held_out.items():
        if _borrow_training_step(result, training, rows, restarted=restarted):
            offsets[name] = []
    return Accumulated(result, offsets if split or len(splits) == 1 else {"": []})


def _splits(table: Table, split: str) -> list[tuple[str, Ints]]:
    return [
        (cells.get(split, ""), np.arange(table.rows) if rows is None else rows)
        for cells, rows in groups(table, [split])
    ]


def _loops(table: Table, counter: Floats, epochs: Floats) -> list[tuple[str, Ints]]:
    """With no split column, rows of validation tags alone may still count their own batches."""
    held_out, training = np.zeros((2, table.rows), bool)
    for name, column in table.columns.items():
        if is_metric(name):
            filled = held_out if is_held_out(name) else training
            filled |= column.number_mask
    held_out &= ~training
    turns = training[:-1] & held_out[1:] & (epochs[:-1] == epochs[1:])
    rest = np.flatnonzero(~held_out)
    if (counter[1:] < counter[:-1])[turns].any() and _restarts(counter[rest], epochs[rest]):
        return [("", rest), ("val", np.flatnonzero(held_out))]
    return [("", np.arange(table.rows))]


def _restarts(counter: Floats, epochs: Floats) -> bool:
    changes = np.diff(counter)[np.diff(epochs) > 0]
    return bool((changes < 0).any() and 2 * np.count_nonzero(changes <= 0) > len(changes))


def _cumulative(counter: Floats, epochs: Floats) -> tuple[Floats, list[float]]:
    """An epoch that a resumed job repeats gets its old offset, so its points are replaced."""
    starts = [0, *(np.flatnonzero(np.diff(epochs)) + 1).tolist()]
    result = counter.copy()
    trail: list[list[float]] = []  # Each epoch still standing: number, offset, last step.
    for start, stop in zip(starts, [*starts[1:], len(counter)], strict=True):
        number = float(epochs[start])
        while trail and trail[-1][0] > number:
            trail.pop()
        if trail and trail[-1][0] == number:
            offset = trail.pop()[1]
        else:
            offset = trail[-1][2] + float(counter[start] == 0) if trail else 0.0
        result[start:stop] += offset
        trail.append([number, offset, float(result[stop - 1])])
    return result, trail[-1][:2]


def _borrow_training_step(counter: Floats, training: Mask, rows: Ints, *, restarted: bool) -> bool:
    """A validation counter that never moves is the size of the set, not a step."""
    latest = fill_forward(counter, training, 0.0)[rows]
    if not training.any() or not (restarted or latest[0] != latest[-1]):
        return False
    counter[rows] = latest
    return True
