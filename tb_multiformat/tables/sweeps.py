"""Tables with a row for each trial."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, takewhile

import numpy as np

from tb_multiformat.model.cells import spell
from tb_multiformat.model.column import Cell, Column
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run, join, status_named
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table
from tb_multiformat.tables import counters, steps
from tb_multiformat.tables.grouping import combine
from tb_multiformat.tables.labels import long_columns, model_column, run_columns, split_column
from tb_multiformat.tables.scores import improves, names_a_score
from tb_multiformat.tables.vocabulary import (
    ELAPSED,
    ID_COLUMNS,
    PREDICTION_COLUMNS,
    SCHEDULED_WORDS,
    SPLITS,
    STATE_COLUMNS,
    TIMESTAMPS,
    TRIAL_COLUMNS,
    counter_of,
    direction_of,
    first_named,
    hints_at_counter,
    is_metric,
    is_unnamed,
    names_a_key,
    names_a_setting,
    plain,
    words_of,
)

_PARAM = re.compile(r"(?:params?_|(?:hyper)?param(?:eter)?s?/)(?!norm$)")
_VALUE = re.compile(r"values?([_/]\w+)?")
_TIME_TEXT = re.compile(
    r"\d+[:/-]\d+[\d:/.+\sTZ_-]*"
    r"|(?:[A-Z][a-z]{2},? )+[\w ,]*\d:\d\d:\d\d[\w +]*"
    r"|(?:\d+ ?[hm] ?)*[\d.]+ ?(?:m?s|secs?|seconds|mins?)"
)
"""Such as `2024-01-02 10:00`, `Tue Jan  2 10:00:00 2024` and `1m 5.2s`."""
_SIGNS_OF_A_RUN_LIST = frozenset({"state", "runtime", "created", "sweep"})
_MOST_KEYS_IN_A_NAME, _MOST_KEYS_TRIED, _LONGEST_KEY = 3, 8, 40
_MOSTLY = 0.75
_LONGEST_SWEEP_OF_ONE_SETTING = 30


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
    if named := _declared_trial_column(table) or _naming_column(table, options):
        keys: tuple[str, ...] = (named,)
    elif varied := _varied_settings(table, options):
        keys = _fewest_keys(table, varied)
    else:
        return None
    others = [name for name in table.columns if name not in keys and not is_unnamed(name)]
    params = [name for name in table.columns if _PARAM.match(name)]
    numeric = [n for n in others if table.columns[n].balance >= 0 and n not in params]
    scores = (
        [name for name in numeric if _is_score(name) or (not named and names_a_score(name))]
        or [name for name in numeric if direction_of(name) or "score" in words_of(name)]
        or ([] if params else [name for name in numeric if named or not _may_be_setting(name)])
    )
    if "default" in numeric and "default" not in scores:  # NNI's name for the main score.
        scores.insert(0, "default")
    state = first_named(others, sorted(STATE_COLUMNS))
    settings = params or [name for name in (*keys, *others) if name not in scores]
    return Trials(keys, tuple(scores), tuple(settings), state)


def _declared_trial_column(table: Table) -> str | None:
    """Optuna's `number` or W&B's `Name`, with another value on each row, beside scores."""
    name = first_named(table.columns, TRIAL_COLUMNS)
    if name is None or not _is_distinct(table.columns[name]):
        return None
    if any(map(_PARAM.match, table.columns)):
        return name
    has_step = any(map(counter_of, table.columns))
    lists_runs = not _SIGNS_OF_A_RUN_LIST.isdisjoint(map(plain, table.columns))
    if long_columns(table) or (has_step and not lists_runs) or (table.rows < 2 and not lists_runs):
        return None
    is_counted = name in counters.counts_in_text(table)
    return name if any(map(_is_score, table.columns)) and not is_counted else None


def _naming_column(table: Table, options: ReadOptions) -> str | None:
    """In a file that is named as a log, text that is new on each row, where nothing counts."""
    if not options.conventional or table.rows < 2 or any(map(counter_of, table.columns)):
        return None
    name = next((name for name in table.columns if names_each_row(table, name)), None)
    if name is None or long_columns(table):
        return None
    return None if _is_counted(table) and name != model_column(table) else name


def names_each_row(table: Table, name: str) -> bool:
    column = table.columns[name]
    return _holds_labels(table, name) and not set(column.words) <= SPLITS and _is_distinct(column)


def _holds_labels(table: Table, name: str) -> bool:
    column = table.columns[name]
    if column.balance >= 0 or plain(name) in (*TIMESTAMPS, *ELAPSED) or name == split_column(table):
        return False
    return not any(w[0] == "[" or w[-1] == "%" or _TIME_TEXT.fullmatch(w) for w in column.words)


def _is_distinct(column: Column) -> bool:
    return len(column.labels()[1]) == column.length


def _is_score(name: str) -> bool:
    return not _PARAM.match(name) and bool(_VALUE.fullmatch(plain(name)) or is_metric(name))


def _may_be_setting(name: str) -> bool:
    return names_a_setting(name) or not SCHEDULED_WORDS.isdisjoint(words_of(name))


def _is_counted(table: Table) -> bool:
    """Whether some column with a counter's name keeps rising, so that the rows are steps."""
    named = {name for name in table.columns if counter_of(name) or hints_at_counter(name)}
    for name in named | counters.counts_in_text(table):
        column = counters.with_counts_read(table, [name]).columns[name]
        changes = np.diff(column.only_numbers().values)
        rises = np.count_nonzero(changes > 0)
        least = len(changes) if _has_trial_ids(table) else len(changes) / 2
        if counters.keeps_rising(changes) and rises >= least:
            return True
    return False


def _has_trial_ids(table: Table) -> bool:
    """Such as DVC's `rev`. A step beside them is each trial's last, and may rise by chance."""
    keys = (name for name in table.columns if names_a_key(name) and plain(name) not in ID_COLUMNS)
    return any(names_each_row(table, name) for name in keys)


def _varied_settings(table: Table, options: ReadOptions) -> list[str]:
    """The columns that make each row another experiment, or none if the rows are not that."""
    fixed = [
        name
        for name in table.columns
        if (names_a_setting(name) or names_a_key(name))
        and not (names_a_score(name) or {"norm", "grad"} & words_of(name))
    ]
    if table.rows < 2 or not fixed or _is_counted(table) or long_columns(table):
        return []
    has_counter = any(map(counter_of, table.columns))
    if has_counter and model_column(table) and not _has_trial_ids(table):
        return []  # Its rows are runs already, each at its own step.
    varied = [
        name
        for name, column in table.columns.items()
        if (name in fixed or _may_be_setting(name) or _holds_labels(table, name))
        and not (names_a_score(name) or steps.is_constant(column))
    ]
    telling = [name for name in varied if name in fixed and plain(name) not in ID_COLUMNS]
    if not telling or not _has_results(table, telling, is_named_as_log=options.conventional):
        return []
    if (seeds := run_columns(table)) and _distinct_rows(table, seeds) == table.rows:
        return []  # Likewise.
    if _leads_with_a_curve(table, varied):
        return []
    steady = [name for name in varied if not _may_be_logged(table, name, is_fixed=name in fixed)]
    return varied if _distinct_rows(table, steady) >= _MOSTLY * table.rows else []


def _leads_with_a_curve(table: Table, varied: Sequence[str]) -> bool:
    """Sizes that follow a learning curve were measured too. A ranking has its best row first."""
    leading = takewhile(lambda name: name not in varied, table.columns)
    return any(improves(name, table.columns[name].values) for name in leading)


def _has_results(table: Table, settings: Sequence[str], *, is_named_as_log: bool) -> bool:
    """A data set may have a `model` and a `score` too, but no metric and few settings."""
    if not PREDICTION_COLUMNS.isdisjoint(map(plain, table.columns)) and len(settings) < 2:
        return False
    numeric = {name: column for name, column in table.columns.items() if column.balance > 0}
    measured = [name for name, column in numeric.items() if not steps.is_whole(column)]
    if any(names_a_score(name) and (is_metric(name) or direction_of(name)) for name in measured):
        return True
    numbers_varied = len(numeric.keys() & settings)
    if is_named_as_log and numbers_varied > 1:
        return True
    tuned = (numbers_varied and len(settings) > 1) or any(map(_PARAM.match, settings))
    return bool(tuned) and any(names_a_score(name) or _is_score(name) for name in numeric)


def _may_be_logged(table: Table, name: str, *, is_fixed: bool) -> bool:
    """A falling rate or a growing buffer is new on each row too. A sweep puts its setting first."""
    changes = np.diff(table.columns[name].values)
    if 2 * max(np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)) <= len(changes):
        return False
    if not ((changes <= 0).all() or (changes >= 0).all()) or names_a_key(name):
        return False
    leads = next(n for n in table.columns if n == name or names_a_score(n)) == name
    is_swept = is_fixed and leads and table.rows <= _LONGEST_SWEEP_OF_ONE_SETTING
    return not is_swept or any(each.is_strong for each in counters.unfamiliar_counters(table))


def _distinct_rows(table: Table, names: Sequence[str]) -> int:
    return int(combine((table.columns[name].labels()[0] for name in names), table.rows).max()) + 1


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
    short.sort(key=lambda name: not (names_a_key(name) and _is_distinct(table.columns[name])))
    for count in range(1, _MOST_KEYS_IN_A_NAME + 1):
        for keys in combinations(short[:_MOST_KEYS_TRIED], count):
            if _distinct_rows(table, keys) == table.rows:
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
    return column[prefix.end() :] if (prefix := _PARAM.match(column)) else column


def _key(column: str, cell: Cell) -> str:
    name = "name" if is_unnamed(column) else _setting(column)
    return f"{name}={spell(cell) if isinstance(cell, float) else cell}"


def whole(cell: float | str | None) -> int | float | str | None:
    """Columns hold every number as a float, but a batch size is 32, not 32.0."""
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )
