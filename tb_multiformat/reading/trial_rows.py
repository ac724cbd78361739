"""Makes a run of each row of a table of trials."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tb_multiformat.infer.trials import PARAM, Trials
from tb_multiformat.model.cells import spell, whole
from tb_multiformat.model.column import Cell
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.run import Run, join, status_named
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table, is_unnamed


def trial_runs(block: Table, plan: Trials, first_row: int) -> Iterator[Run]:
    """A run for each row, with its scores at step 0 and the rest as hparams."""
    step = np.zeros(1, np.int64)
    names = (*plan.keys, plan.state or "", *plan.scores, *plan.settings)
    columns = {name: block.column(name) for name in names}
    for row in range(block.rows):
        cells = {name: column.cell(row) for name, column in columns.items()}
        yield Run(
            name=",".join(_key(key, cells[key]) for key in plan.keys) or f"row={first_row + row}",
            series={
                join(block.prefix, name): Series(step, np.array([cells[name]]), 0.0)
                for name in plan.scores
                if isinstance(cells[name], float)
            },
            hparams=flatten_hparams({_setting(name): whole(cells[name]) for name in plan.settings}),
            status=status_named(cells[plan.state]) if plan.state else None,
        )


def _setting(column: str) -> str:
    return column[prefix.end() :] if (prefix := PARAM.match(column)) else column


def _key(column: str, cell: Cell) -> str:
    name = "name" if is_unnamed(column) else _setting(column)
    return f"{name}={spell(cell) if isinstance(cell, float) else cell}"
