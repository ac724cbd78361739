"""Makes a run of each row of a table of trials."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tb_multiformat.model.cells import spell
from tb_multiformat.model.column import Cell
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run, join, status_named
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table
from tb_multiformat.tables.scores import names_a_score
from tb_multiformat.tables.trial_signs import (
    PARAM,
    declared_trial_column,
    distinct_rows,
    is_distinct,
    is_score,
    may_be_setting,
    naming_column,
    varied_settings,
)
from tb_multiformat.tables.vocabulary import (
    STATE_COLUMNS,
    direction_of,
    first_named,
    is_unnamed,
    names_a_key,
    words_of,
)

_MOST_KEYS_IN_A_NAME, _MOST_KEYS_TRIED, _LONGEST_KEY = 3, 8, 40


@dataclass(frozen=True)
class Trials:
    """The columns of a table with a row a trial."""

    keys: tuple[str, ...]
    """Those that name each trial. Without any, the trials are numbered."""
    scores: tuple[str, ...]
    settings: tuple[str, ...]
    state: str | None


def plan_trials(table: Table, options: ReadOptions) -> Trials | None:
    if options.step is not None or options.labels is not None or table.known_log:
        return None
    if named := declared_trial_column(table) or naming_column(table, options):
        keys: tuple[str, ...] = (named,)
    elif varied := varied_settings(table, options):
        keys = _fewest_keys(table, varied)
    else:
        return None
    others = [name for name in table.columns if name not in keys and not is_unnamed(name)]
    params = [name for name in table.columns if PARAM.match(name)]
    numeric = [n for n in others if table.columns[n].balance >= 0 and n not in params]
    scores = (
        [name for name in numeric if is_score(name) or (not named and names_a_score(name))]
        or [name for name in numeric if direction_of(name) or "score" in words_of(name)]
        or ([] if params else [name for name in numeric if named or not may_be_setting(name)])
    )
    if (main := first_named(numeric, ["default"])) and main not in scores:  # NNI's main score.
        scores.insert(0, main)
    state = first_named(others, sorted(STATE_COLUMNS))
    settings = params or [name for name in (*keys, *others) if name not in scores]
    return Trials(keys, tuple(scores), tuple(settings), state)


def _fewest_keys(table: Table, varied: Sequence[str]) -> tuple[str, ...]:
    """The first few columns that tell all rows apart, and are short enough for a run's name."""
    short = [
        name
        for name in varied
        if table.columns[name].rows is None
        and max(map(len, table.columns[name].labels()[1])) <= _LONGEST_KEY
        and not any(word.startswith("{") for word in table.columns[name].words)
        and not is_unnamed(name)
    ]
    short.sort(key=lambda name: not (names_a_key(name) and is_distinct(table.columns[name])))
    for count in range(1, _MOST_KEYS_IN_A_NAME + 1):
        for keys in combinations(short[:_MOST_KEYS_TRIED], count):
            if distinct_rows(table, keys) == table.rows:
                return keys
    return ()


def trials(block: Table, plan: Trials, first_row: int) -> Iterator[Run]:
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


def whole(cell: float | str | None) -> int | float | str | None:
    """Columns hold every number as a float, but a batch size is 32, not 32.0."""
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )
