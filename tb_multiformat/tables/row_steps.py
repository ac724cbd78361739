"""The step of each row of a block, and the rows where a job starts over."""

from __future__ import annotations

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
        first, has_advanced, restarts = cursor.first_row, False, None
        if plan.counters and self._options.rewinds == "replace":
            first = first or self._first_row(rows, found.item(0))
            restarts, has_advanced = self._restarts(rows, found, first, cursor.has_advanced)
        after = RunCursor(cursor.rows + len(found), found.item(-1), reached, first, has_advanced)
        return found, restarts, after

    def _restarts(
        self, rows: Ints | slice, row_steps: Ints, first: FirstRow, had_advanced: bool
    ) -> tuple[Mask | None, bool]:
        """The rows where the first row's step and tags come again after later steps.

        Also whether the last row like the first had a later step.
        """
        alike = self._like(first)[rows].nonzero()[0]
        if not len(theirs := row_steps[alike]):
            return None, had_advanced
        restarts = None
        is_at_start = theirs == first.step
        if np.count_nonzero(is_at_start) > (is_at_start[0] and not had_advanced):
            restarts = np.zeros(len(row_steps), bool)
            restarts[alike] = is_at_start & np.append(had_advanced, theirs[:-1] > first.step)
        return restarts, theirs.item(-1) > first.step

    def _first_row(self, rows: Ints | slice, step: int) -> FirstRow:
        block, row = self._block, 0 if isinstance(rows, slice) else int(rows[0])
        charted = self._plan.charted(block.columns)
        tags = frozenset(name for name in charted if block.columns[name].has_number(row))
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
