"""For trackers that log records of named values, with the step and time kept apart from them."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tb_multiformat.formats.resumable import Curves
from tb_multiformat.infer import cells
from tb_multiformat.layouts.trackers.logged_media import LoggedMedia
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.run import printable
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table, flatten_record


def scores(record: Mapping[str, Any], step: int, time: float) -> dict[str, Series]:
    """Each number among a run's final results, as a series of one point."""
    return {
        printable(tag): Series(np.array([step]), np.array([float(value)]), time, fills_only=True)
        for tag, value in flatten_record(record).items()
        if isinstance(value, float) or (isinstance(value, int) and abs(value) <= sys.float_info.max)
    }


@dataclass
class History:
    """Turns records into points a batch at a time, with the same result for any batches."""

    notices: list[Notice] = field(default_factory=list)
    balances: Counter[tuple[str, str]] = field(default_factory=Counter)
    """For each run and tag, its numbers less its texts."""
    media: LoggedMedia = field(default_factory=LoggedMedia)

    def add(
        self, run: str, rows: Sequence[tuple[int, float, Mapping[str, Any]]], curves: Curves
    ) -> Table:
        """Takes rows of step, time and record. Gives the records as they were understood."""
        records = [self.media.take(run, *row, self.notices) for row in rows]
        table, found = cells.read_text_cells(Table.of_records(records))
        # The settings that these remedies name apply to tables, and not to a tracker's records.
        self.notices = tally(
            [*self.notices, *(replace(each, remedy="", fixes=()) for each in found)]
        )
        steps = np.array([row[0] for row in rows], np.int64)
        times = np.array([row[1] for row in rows], np.float64)
        for tag, column in table.columns.items():
            self.balances[run, tag] += column.balance
            if (logged := column.number_mask).any():
                curves.add(run, tag, Series(steps[logged], column.numbers[logged], times[logged]))
        return table

    def series(self, run: str, curves: Curves) -> dict[str, Series]:
        """A key that mostly holds text is no metric."""
        return {tag: each for tag, each in curves.of(run).items() if self.balances[run, tag] >= 0}
