"""The step of each row of a block, and the rows where a job starts over."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.series import Ints, Mask
from tb_multiformat.model.table import Table
from tb_multiformat.tables import epochs, steps
from tb_multiformat.tables.cursor import FirstRow, RunCursor
from tb_multiformat.tables.plan import Plan


class RowSteps:
    """Reads a block's counters once, and then answers for each of its sub-runs."""

    def __init__(self, plan: Plan, block: Table, options: ReadOptions) -> None:
        self._plan, self._block, self._options = plan, block, options
        self._counter = steps.counter_values(block, plan.counters)
        self._alike: dict[tuple[object, ...], Mask] = {}
        if rules := plan.epochs:
            self._epochs = block.column(rules.epoch).numbers
            loops = rules.has_validation_loop
            self._splits = epochs.splits_of_rows(block, plan.split, has_validation_loop=loops)

    def of(self, rows: Ints | slice, cursor: RunCursor) -> tuple[Ints, Mask | None, RunCursor]:
        """The steps of one sub-run's rows, those that start a pass if any do, and its cursor."""
        plan, counter, reached = self._plan, self._counter[rows], cursor.epochs
        if not plan.counters:
            counter = np.arange(len(counter), dtype=np.float64)
            counter += cursor.rows + (self._options.first_row or 0)
        elif plan.is_newest_first:
            counter = -counter
        elif plan.epochs:
            splits = self._splits[0][rows], self._splits[1]
            counter, reached = epochs.cumulative_steps(
                plan.epochs, reached, counter, self._epochs[rows], splits
            )
        found = steps.as_steps(counter, cursor.step)
        cursor = replace(cursor, rows=cursor.rows + len(found), step=int(found[-1]), epochs=reached)
        if not plan.counters or self._options.rewinds != "replace":
            return found, None, cursor
        return found, *self._restarts(rows, found, cursor)

    def _restarts(
        self, rows: Ints | slice, row_steps: Ints, cursor: RunCursor
    ) -> tuple[Mask | None, RunCursor]:
        """The rows where the first row's step and tags come again after later steps."""
        first = cursor.first_row or self._first_row(rows, int(row_steps[0]))
        if not len(alike := np.flatnonzero(self._like(first)[rows])):
            return None, cursor
        theirs = row_steps[alike]
        has_advanced = np.append(cursor.has_advanced, theirs > first.step)
        restarts = np.zeros(len(row_steps), bool)
        restarts[alike] = (theirs == first.step) & has_advanced[:-1]
        cursor = replace(cursor, first_row=first, has_advanced=bool(has_advanced[-1]))
        return restarts if restarts.any() else None, cursor

    def _first_row(self, rows: Ints | slice, step: int) -> FirstRow:
        block, row = self._block, 0 if isinstance(rows, slice) else int(rows[0])
        charted = self._plan.charted(block.columns)
        tags = frozenset(name for name in charted if type(block.columns[name].cell(row)) is float)
        return FirstRow(step, tags, tuple(block.column(n).cell(row) for n in self._plan.lanes))

    def _like(self, first: FirstRow) -> Mask:
        """The rows of the block that have every tag of that row, in its lanes."""
        if (key := (first.tags, first.lanes)) not in self._alike:
            alike = self._alike[key] = np.ones(self._block.rows, bool)
            for column in map(self._block.column, first.tags):
                if not column.is_all_numbers:
                    alike &= column.number_mask
            for name, cell in zip(self._plan.lanes, first.lanes, strict=True):
                alike &= self._block.column(name).equals(cell)
        return self._alike[key]
