"""Tells a table with a row for each trial from one with a row for each step."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice, takewhile
from math import prod

import numpy as np

from tb_multiformat.model.column import Column
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table
from tb_multiformat.tables import counters, steps
from tb_multiformat.tables.grouping import combine
from tb_multiformat.tables.labels import long_columns, model_column, run_columns, split_column
from tb_multiformat.tables.scores import improves, looks_measured, names_a_score
from tb_multiformat.tables.times import looks_like_time
from tb_multiformat.tables.vocabulary import (
    ELAPSED,
    ID_COLUMNS,
    PREDICTION_COLUMNS,
    RATE_WORDS,
    SCHEDULED_WORDS,
    SPLITS,
    TIMESTAMPS,
    TRIAL_COLUMNS,
    counter_of,
    direction_of,
    first_named,
    hints_at_counter,
    is_metric,
    names_a_key,
    names_a_setting,
    plain,
    words_of,
)

PARAM = re.compile(r"(?:params?_|(?:hyper)?param(?:eter)?s?/)(?!norm$)", re.IGNORECASE)
_VALUE = re.compile(r"values?([_/]\w+)?")
_TIME_TEXT = re.compile(
    r"\d+[:/-]\d+[\d:/.+\sTZ_-]*"
    r"|(?:[A-Z][a-z]{2},? )+[\w ,]*\d:\d\d:\d\d[\w +]*"
    r"|(?:\d+ ?[hm] ?)*[\d.,]+ ?(?:m?s|secs?|seconds|mins?)"
)
"""Such as `2024-01-02 10:00`, `Tue Jan  2 10:00:00 2024` and `1m 5.2s`."""
_SIGNS_OF_A_RUN_LIST = frozenset({"state", "runtime", "created", "sweep"})
_MOST_AXES, _LONGEST_AXIS = 8, 8
"""A finer grid is a mesh, such as that of a loss landscape."""
_MOSTLY = 0.75
_LONGEST_SWEEP_OF_ONE_SETTING = 30


def declared_trial_column(table: Table) -> str | None:
    """Optuna's `number` or W&B's `Name`, with another value on each row, beside scores."""
    name = first_named(table.columns, TRIAL_COLUMNS)
    if name is None or not is_distinct(table.columns[name]):
        return None
    if any(map(PARAM.match, table.columns)):
        return name
    has_step = any(map(counter_of, table.columns))
    lists_runs = not _SIGNS_OF_A_RUN_LIST.isdisjoint(map(plain, table.columns))
    if long_columns(table) or (has_step and not lists_runs) or (table.rows < 2 and not lists_runs):
        return None
    is_counted = name in counters.counts_in_text(table)
    return name if any(map(is_score, table.columns)) and not is_counted else None


def naming_column(table: Table, options: ReadOptions) -> str | None:
    """In a file that is named as a log, text that is new on each row, where nothing counts."""
    if not options.conventional or table.rows < 2 or any(map(counter_of, table.columns)):
        return None
    name = next((name for name in table.columns if names_each_row(table, name)), None)
    if name is None or long_columns(table) or _holds_messages(table):
        return None
    return None if _is_counted(table) and name != model_column(table) else name


def _holds_messages(table: Table) -> bool:
    """An application's log has a message on each row, and whole numbers such as a process id."""
    has_scores = any(
        names_a_score(name) or not steps.is_whole(column) for name, column in table.columns.items()
    )
    return not has_scores and first_named(table.columns, ("msg", "message")) is not None


def names_each_row(table: Table, name: str) -> bool:
    column = table.columns[name]
    return _holds_labels(table, name) and not set(column.words) <= SPLITS and is_distinct(column)


def _holds_labels(table: Table, name: str) -> bool:
    column = table.columns[name]
    if column.balance >= 0 or plain(name) in (*TIMESTAMPS, *ELAPSED) or name == split_column(table):
        return False
    return not any(w[0] == "[" or w[-1] == "%" or _TIME_TEXT.fullmatch(w) for w in column.words)


def is_distinct(column: Column) -> bool:
    return len(column.labels()[1]) == column.length


def is_score(name: str) -> bool:
    return not PARAM.match(name) and bool(_VALUE.fullmatch(plain(name)) or is_metric(name))


def may_be_setting(name: str) -> bool:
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


def varied_settings(table: Table, options: ReadOptions) -> list[str]:
    """The columns that make each row another experiment, or none if the rows are not that."""
    if table.rows < 2:
        return []
    fixed = [name for name in table.columns if _is_fixed(table, name)]
    fixed += _grid(table) or _rates_beside_ids(table)
    if not fixed or long_columns(table) or (_is_counted(table) and not _is_search(table)):
        return []
    has_counter = any(map(counter_of, table.columns))
    if has_counter and model_column(table) and not _has_trial_ids(table):
        return []  # Its rows are runs already, each at its own step.
    varied = [
        name
        for name, column in table.columns.items()
        if (name in fixed or may_be_setting(name) or _holds_labels(table, name))
        and not (names_a_score(name) or steps.is_constant(column))
    ]
    telling = [name for name in varied if name in fixed and plain(name) not in ID_COLUMNS]
    if not telling or not _has_results(table, telling, is_named_as_log=options.conventional):
        return []
    if (seeds := run_columns(table)) and distinct_rows(table, seeds) == table.rows:
        return []  # Likewise.
    if _leads_with_a_curve(table, varied):
        return []
    steady = [name for name in varied if not _may_be_logged(table, name, is_fixed=name in fixed)]
    return varied if distinct_rows(table, steady) >= _MOSTLY * table.rows else []


def _is_fixed(table: Table, name: str) -> bool:
    """Whether it is set before a job starts. `hidden_size` is, and `hidden_mean` is measured."""
    if not (names_a_setting(name) or names_a_key(name)) or names_a_score(name):
        return False
    words = words_of(name)
    is_rate = words & (RATE_WORDS | SCHEDULED_WORDS) and "norm" not in words
    return bool(is_rate) or not looks_measured(table.columns[name].values)


def _grid(table: Table) -> list[str]:
    """The columns before the scores, under any names, if the rows are their combinations."""
    leading = takewhile(lambda name: not names_a_score(name), table.columns)
    sizes = {name: len(table.columns[name].labels()[1]) for name in islice(leading, _MOST_AXES)}
    axes = [name for name, size in sizes.items() if 1 < size < table.rows]
    if len(axes) < 2 or prod(sizes[name] for name in axes) != table.rows:
        return []
    if not all(table.columns[name].is_all_numbers for name in axes):
        return []
    counts = any(each.is_strong for each in counters.unfamiliar_counters(table))
    is_timed = any(counter_of(n) or looks_like_time(n, table.columns[n].values[0]) for n in axes)
    is_short = max(sizes[name] for name in axes) <= _LONGEST_AXIS
    is_grid = is_short and distinct_rows(table, axes) == table.rows
    return axes if is_grid and not (counts or is_timed) else []


def _rates_beside_ids(table: Table) -> list[str]:
    """A job may change its rates as it goes, but then its rows have no ids."""
    rates = [name for name in table.columns if may_be_setting(name) and not names_a_score(name)]
    has_ids = any(plain(name) == "id" and names_each_row(table, name) for name in table.columns)
    return rates if has_ids and len(rates) > 1 and "lr" in map(plain, rates) else []


def is_hyperparameter(name: str) -> bool:
    return name.lower().startswith("hyperparameters/")


def _is_search(table: Table) -> bool:
    """A tuner counts its trials as iterations, and draws their settings anew for each."""
    drawn = [column for name, column in table.columns.items() if is_hyperparameter(name)]
    changes = [np.diff(column.values) for column in drawn]
    turns = [np.count_nonzero(each[1:] * each[:-1] < 0) for each in changes]
    least = max(2, table.rows / 3)  # A schedule seldom turns.
    return len([count for count in turns if count >= least]) > 1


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
    tuned = (numbers_varied and len(settings) > 1) or any(map(PARAM.match, settings))
    return bool(tuned) and any(names_a_score(name) or is_score(name) for name in numeric)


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


def distinct_rows(table: Table, names: Sequence[str]) -> int:
    return int(combine((table.columns[name].labels()[0] for name in names), table.rows).max()) + 1
