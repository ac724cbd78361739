"""Counters that restart each epoch, and validation rows that count for themselves."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tb_multiformat.model.series import Floats, Ints, Mask
from tb_multiformat.model.table import Table
from tb_multiformat.tables import steps
from tb_multiformat.tables.grouping import rows_by_code
from tb_multiformat.tables.times import fill_forward
from tb_multiformat.tables.vocabulary import (
    TRAINING_SPLITS,
    counter_of,
    hints_at_epoch,
    is_held_out,
    is_metric,
)

_VALIDATION_LOOP = "val"
"""The split of the rows that have validation tags alone, where no column names one."""


@dataclass(frozen=True)
class EpochRules:
    """How the counter of each split becomes a step. A row without a split has the split `""`."""

    epoch: str | None
    has_validation_loop: bool
    restarting: frozenset[str]
    """The splits whose counter starts over each epoch, and is made cumulative."""
    borrowing: frozenset[str]
    """The splits whose counter is the size of their set, and which take the training step."""


class _Epoch(NamedTuple):
    """One epoch of one split."""

    number: float
    offset: float
    """What is added to its counter."""
    last_step: float


@dataclass(frozen=True)
class EpochCursor:
    """How far the epochs of one sub-run have got."""

    standing: Mapping[str, tuple[_Epoch, ...]] = field(default_factory=dict)
    """For each restarting split, the epochs that no resume has replaced."""
    training_step: float = 0.0


def epoch_column(table: Table, counters: tuple[str, ...], coarse: str | None) -> str | None:
    """`coarse` is a column that keeps rising, but too slowly to be the step."""
    named = [name for name in table.columns if hints_at_epoch(name) and name not in counters]
    named.sort(key=lambda name: counter_of(name) != "epoch")
    return next((n for n in named if counters and steps.can_count(table.columns[n])), coarse)


def plan_epochs(
    table: Table, counter: Floats, runs: Ints, epoch: str | None, split: str | None
) -> EpochRules | None:
    """`runs` has a code for each row's sub-run."""
    epochs = table.column(epoch).numbers
    loops = not split and _has_validation_loop(table, counter, epochs, runs)
    codes, names = splits_of_rows(table, split, has_validation_loop=loops)
    counted = {names[code]: rows[~np.isnan(counter[rows])] for code, rows in rows_by_code(codes)}
    restarting = {name for name, rows in counted.items() if _restarts(counter, epochs, runs, rows)}
    training = _is_training(codes, names) & ~np.isnan(counter)
    latest = fill_forward(counter, training, 0.0)
    borrowing = {
        name
        for name, rows in counted.items()
        if len(rows)
        and training.any()
        and not training[rows[0]]
        and (counter[rows] == counter[rows[0]]).all()
        and (restarting or (latest[rows] != latest[rows[0]]).any())
    }
    if not (restarting or borrowing):
        return None
    return EpochRules(epoch, loops, frozenset(restarting), frozenset(borrowing))


def splits_of_rows(
    table: Table, split: str | None, *, has_validation_loop: bool = False
) -> tuple[Ints, list[str]]:
    """For each row its place among the splits, and their names. The first is `""`."""
    if has_validation_loop:
        return _training_and_held_out(table)[1].astype(np.int64), ["", _VALIDATION_LOOP]
    codes, names = table.column(split).labels()
    return codes + 1, ["", *names]


def cumulative_steps(
    rules: EpochRules,
    cursor: EpochCursor,
    counter: Floats,
    epochs: Floats,
    splits: tuple[Ints, list[str]],
) -> tuple[Floats, EpochCursor]:
    """For the next rows of one sub-run. A row without the counter stays NaN."""
    codes, names = splits
    result, standing = counter.copy(), dict(cursor.standing)
    counted = ~np.isnan(counter)
    for code, name in enumerate(names):
        if name in rules.restarting:
            rows = np.flatnonzero((codes == code) & counted & ~np.isnan(epochs))
            offsets, standing[name] = _offsets(counter[rows], epochs[rows], standing.get(name, ()))
            result[rows] += offsets
    latest = fill_forward(result, _is_training(codes, names) & counted, cursor.training_step)
    borrows = np.array([name in rules.borrowing for name in names])[codes] & counted
    return np.where(borrows, latest, result), EpochCursor(standing, float(latest[-1]))


def _offsets(
    counter: Floats, epochs: Floats, earlier: tuple[_Epoch, ...]
) -> tuple[Floats, tuple[_Epoch, ...]]:
    """An epoch that a resumed job repeats gets its old offset, so its points are replaced."""
    offsets, standing = np.empty(len(counter)), list(earlier)
    changes = np.flatnonzero(np.diff(epochs, prepend=-np.inf, append=np.inf)).tolist()
    for start, stop in pairwise(changes):
        number = float(epochs[start])
        while standing and standing[-1].number > number:
            standing.pop()
        if standing and standing[-1].number == number:
            offset = standing.pop().offset
        else:
            offset = standing[-1].last_step + float(counter[start] == 0) if standing else 0.0
        offsets[start:stop] = offset
        standing.append(_Epoch(number, offset, offset + float(counter[stop - 1])))
    return offsets, tuple(standing)


def _is_training(codes: Ints, names: list[str]) -> Mask:
    found: Mask = np.array([not name or name.lower() in TRAINING_SPLITS for name in names])[codes]
    return found


def _training_and_held_out(table: Table) -> tuple[Mask, Mask]:
    """The rows that have a training score, and those that have validation scores alone."""
    held_out, training = np.zeros((2, table.rows), bool)
    for name, column in table.columns.items():
        if is_metric(name):
            (held_out if is_held_out(name) else training)[column.only_numbers().filled_rows] = True
    return training, held_out & ~training


def _has_validation_loop(table: Table, counter: Floats, epochs: Floats, runs: Ints) -> bool:
    training, held_out = _training_and_held_out(table)
    turns = training[:-1] & held_out[1:] & (epochs[:-1] == epochs[1:])
    falls = (counter[1:] < counter[:-1])[turns].any()
    return bool(falls) and _restarts(counter, epochs, runs, np.flatnonzero(~held_out))


def _restarts(counter: Floats, epochs: Floats, runs: Ints, rows: Ints) -> bool:
    """Whether the counter fails to rise at most of the places where the epoch does."""
    rows = rows[~np.isnan(epochs[rows])]
    rows = rows[np.argsort(runs[rows], kind="stable")]
    changes = np.diff(counter[rows])[(np.diff(epochs[rows]) > 0) & (np.diff(runs[rows]) == 0)]
    return bool((changes < 0).any() and 2 * np.count_nonzero(changes <= 0) > len(changes))
