"""For trackers whose history is a record a step, with the step and time kept apart from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table
from tb_multiformat.tables import cleaning


def series_of_records(
    records: Sequence[dict[str, Any]], steps: Sequence[int], times: Sequence[float]
) -> dict[str, Series]:
    """Keys that start with an underscore are the tracker's bookkeeping."""
    table = cleaning.drop_columns(Table.of_records(records), ("_*",))
    table, _ = cleaning.read_text_cells(table)
    all_steps, all_times = np.array(steps), np.array(times)
    return {
        tag: Series.of(all_steps[logged], column.numbers[logged], all_times[logged])
        for tag, column in table.columns.items()
        if column.balance >= 0 and (logged := column.number_mask).any()
    }
