"""Tables with a row for each trial."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_multiformat.model.cells import spell
from tb_multiformat.model.column import Column
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run, join, status_named
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table
from tb_multiformat.tables.labels import long_columns, split_column
from tb_multiformat.tables.vocabulary import (
    ELAPSED,
    SPLITS,
    STATE_COLUMNS,
    TIMESTAMPS,
    TRIAL_COLUMNS,
    counter_of,
    direction_of,
    first_named,
    is_metric,
    is_unnamed,
    plain,
    words_of,
)

_PARAMS = "params_"
_VALUE = re.compile(r"values?(_\w+)?")
_CLOCK_TEXT = re.compile(r"\d+[:/-]\d+[\d:/.+\sTZ_-]*")
_SIGNS_OF_A_RUN_LIST = frozenset({"state", "runtime", "created", "sweep"})


@dataclass(frozen=True)
class Trials:
    """The columns of a table with a row a trial."""

    column: str
    """The one that names each trial."""
    scores: tuple[str, ...]
    settings: tuple[str, ...]
    state: str | None


def declared_trial_column(table: Table) -> str | None:
    """Optuna's `number` or W&B's `Name`, with another value on each row, beside scores."""
    name = first_named(table.columns, TRIAL_COLUMNS)
    if name is None or not _is_distinct(table.columns[name]):
        return None
    if any(other.startswith(_PARAMS) for other in table.columns):
        return name
    has_step = any(map(counter_of, table.columns))
    lists_runs = not _SIGNS_OF_A_RUN_LIST.isdisjoint(map(plain, table.columns))
    if long_columns(table) or (has_step and not lists_runs) or (table.rows < 2 and not lists_runs):
        return None
    return name if any(map(_is_score, table.columns)) else None


def _trial_column(table: Table, options: ReadOptions) -> str | None:
    if options.step is not None or options.labels is not None or table.known_log:
        return None
    if declared := declared_trial_column(table):
        return declared
    if not options.conventional or table.rows < 2 or any(map(counter_of, table.columns)):
        return None
    if long_columns(table):
        return None
    return next((name for name in table.columns if _names_each_row(table, name)), None)


def _names_each_row(table: Table, name: str) -> bool:
    column = table.columns[name]
    if column.balance >= 0 or plain(name) in (*TIMESTAMPS, *ELAPSED) or name == split_column(table):
        return False
    labels = not any(w[0] == "[" or w[-1] == "%" or _CLOCK_TEXT.fullmatch(w) for w in column.words)
    return labels and not set(column.words) <= SPLITS and _is_distinct(column)


def _is_distinct(column: Column) -> bool:
    return len(column.labels()[1]) == column.length


def _is_score(name: str) -> bool:
    return not name.startswith(_PARAMS) and bool(_VALUE.fullmatch(plain(name)) or is_metric(name))


def plan_trials(table: Table, options: ReadOptions) -> Trials | None:
    if (trial := _trial_column(table, options)) is None:
        return None
    others = [name for name in table.columns if name != trial and not is_unnamed(name)]
    numeric = [n for n in others if table.columns[n].balance >= 0 and not n.startswith(_PARAMS)]
    params = [name for name in others if name.startswith(_PARAMS)]
    scores = (
        [name for name in numeric if _is_score(name)]
        or [name for name in numeric if direction_of(name) or "score" in words_of(name)]
        or ([] if params else numeric)
    )
    state = first_named(others, sorted(STATE_COLUMNS))
    settings = params or [name for name in (trial, *others) if name not in scores]
    return Trials(trial, tuple(scores), tuple(settings), state)


def trials(block: Table, plan: Trials) -> Iterator[Run]:
    """A run for each row, with its scores at step 0 and the rest as hparams."""
    step, prefix = np.zeros(1, np.int64), "name" if is_unnamed(plan.column) else plan.column
    names = (plan.column, plan.state or "", *plan.scores, *plan.settings)
    columns = {name: block.column(name) for name in names}
    for row in range(block.rows):
        cells = {name: column.cell(row) for name, column in columns.items()}
        label = cells[plan.column]
        yield Run(
            name=f"{prefix}={spell(label) if isinstance(label, float) else label}",
            series={
                join(block.prefix, name): Series(step, np.array([cells[name]]), 0.0)
                for name in plan.scores
                if isinstance(cells[name], float)
            },
            hparams=flatten_hparams(
                {name.removeprefix(_PARAMS): whole(cells[name]) for name in plan.settings}
            ),
            status=status_named(cells[plan.state]) if plan.state else None,
        )


def whole(cell: float | str | None) -> int | float | str | None:
    """Columns hold every number as a float, but a batch size is 32, not 32.0."""
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )
