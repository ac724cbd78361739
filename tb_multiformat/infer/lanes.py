"""Sorts a table's rows into the timeline's lanes, where its splits count in different ways."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tb_multiformat.infer.axes import Axis, counter_values, restarts_with
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import fill_forward
from tb_multiformat.infer.timeline import Lane, Rows
from tb_multiformat.model.column import Cell
from tb_multiformat.model.grouping import combine
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.series import Ints, Mask
from tb_multiformat.model.table import Table

LANE, SIGNATURE = "\0lane", "\0signature"
"""Columns of a table that was made of printed lines."""


@dataclass(frozen=True)
class Lanes:
    """The lanes of a table, and how to tell each row's. The first is the training's."""

    rules: tuple[Lane, ...] = (Lane("rows", "row"),)
    opening: tuple[frozenset[str], tuple[tuple[str, Cell], ...]] | None = None
    """The tags and the split of the first row. Rows like it are the first lane, and others the
    second, so that a job starts over only when such a row is back at the first step."""
    splits: tuple[str, ...] = ()
    """Or the held-out splits, from the second lane on."""
    split_column: str | None = None
    """Without it, the one held-out split is that of the rows with validation scores alone."""
    columns: tuple[str, ...] = ()
    """Or the columns that give each row's lane and signature outright."""

    @classmethod
    def plain(
        cls,
        axis: Axis,
        tags: frozenset[str],
        cells: tuple[tuple[str, Cell], ...],
        *,
        has_launches: bool,
    ) -> Lanes:
        """Every row's count is its step."""
        lane = Lane(unit=axis.unit, may_stray=has_launches and not axis.is_newest_first)
        return cls((replace(lane, is_clock=has_launches), lane), (tags, cells))

    def rows_of(self, block: Table, axis: Axis) -> Rows:
        counts = counter_values(block, axis.counters) * (-1 if axis.is_newest_first else 1)
        codes, epochs = self._codes(block), block.column(axis.epoch).numbers
        if self.splits:  # A count that is the size of a validation set counts nothing.
            counts[np.array([rule.source == "above" for rule in self.rules])[codes]] = np.nan
        signatures = block.column(SIGNATURE).numbers if self.columns else np.zeros(block.rows)
        return Rows(codes, counts, epochs, signatures, np.arange(block.rows))

    def _codes(self, block: Table) -> Ints:
        if self.columns:
            return block.column(LANE).numbers.astype(np.int64)
        if self.splits:
            return _split_codes(block, self.split_column, self.splits)
        if self.opening is None:
            return np.zeros(block.rows, np.int64)
        is_other = np.zeros(block.rows, bool)
        for column in map(block.column, self.opening[0]):
            if not column.is_all_numbers:
                is_other |= ~column.number_mask
        for name, cell in self.opening[1]:
            is_other |= ~block.column(name).equals(cell)
        return is_other.astype(np.int64)


def plan_lanes(
    table: Table,
    axis: Axis,
    tags: Sequence[str],
    prefixes: Sequence[str],
    split: str | None,
    options: ReadOptions,
) -> Lanes:
    """`tags` are the charted columns, and `prefixes` those whose cells go before a row's tags."""
    has_launches = options.rewinds == "replace"
    if not axis.counters:
        restarts = axis.restarts if has_launches and not prefixes else ""
        return Lanes((Lane("rows", "row", restarts, is_clock=bool(restarts)),))
    if not axis.is_newest_first:
        lanes = _lanes_of_splits(table, axis, split, has_launches=has_launches)
        if any(rule.restarts or rule.source == "above" for rule in lanes.rules):
            return lanes
    first_tags = frozenset(name for name in tags if table.columns[name].has_number(0))
    first_cells = tuple((name, table.columns[name].cell(0)) for name in prefixes)
    return Lanes.plain(axis, first_tags, first_cells, has_launches=has_launches)


def _lanes_of_splits(table: Table, axis: Axis, split: str | None, *, has_launches: bool) -> Lanes:
    counts, epochs = counter_values(table, axis.counters), table.column(axis.epoch).numbers
    splits = tuple(
        word for word in table.column(split).labels()[1] if not classify(word).has("train")
    )
    if not split and axis.restarts:
        training, held_out = _training_and_held_out(table)
        turns = training[:-1] & held_out[1:] & (epochs[:-1] == epochs[1:])
        splits = ("val",) if (counts[1:] < counts[:-1])[turns].any() else ()
    codes = _split_codes(table, split, splits)
    runs = combine((table.columns[label].labels()[0] for label in axis.labels), table.rows)
    is_training = (codes == 0) & ~np.isnan(counts)
    latest = fill_forward(counts, is_training, 0.0)

    def rule(rows: Ints) -> Lane:
        is_lap = axis.restarts == "lap"
        restarts = is_lap or restarts_with(counts[rows], epochs[rows], runs[rows])
        return Lane(unit=axis.unit, restarts=axis.restarts if restarts else "")

    rules = [replace(rule(np.flatnonzero(is_training)), is_clock=has_launches)]
    for code in range(1, len(splits) + 1):
        rows = np.flatnonzero((codes == code) & ~np.isnan(counts))
        is_size = is_training.any() and len(rows) and (counts[rows] == counts[rows[0]]).all()
        if is_size and (rules[0].restarts or (latest[rows] != latest[rows[0]]).any()):
            rules.append(Lane("above", axis.unit, donor=0, origin=0.0))
        else:
            rules.append(rule(rows))
    return Lanes(tuple(rules), splits=splits, split_column=split)


def _split_codes(table: Table, split: str | None, splits: Sequence[str]) -> Ints:
    if split is None:
        return _training_and_held_out(table)[1].astype(np.int64) * len(splits)
    codes, words = table.column(split).labels()
    return np.array([*(splits.index(w) + 1 if w in splits else 0 for w in words), 0])[codes]


def _training_and_held_out(table: Table) -> tuple[Mask, Mask]:
    """The rows that have a training score, and those that have validation scores alone."""
    held_out, training = np.zeros((2, table.rows), bool)
    for name, column in table.columns.items():
        if (meaning := classify(name)).is_score:
            (held_out if meaning.is_held_out else training)[column.only_numbers().filled_rows] = (
                True
            )
    return training, held_out & ~training
