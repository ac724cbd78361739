"""Tells a log from a data set, predictions or a confusion matrix, by its first rows."""

from __future__ import annotations

import numpy as np

from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import join
from tb_multiformat.model.table import Table
from tb_multiformat.tables.sweeps import declared_trial_column
from tb_multiformat.tables.vocabulary import (
    ID_COLUMNS,
    PREDICTION_COLUMNS,
    counter_of,
    is_metric,
    plain,
)

HEAD_ROWS = 1000
_WIDEST_RECORD = 300
_ROWS_A_STEP_OF_PREDICTIONS = 3


def screen(table: Table, options: ReadOptions) -> None:
    """Raises `NotALogError` with the reason."""
    table = table.without_empty_columns()
    if not table.rows or not table.columns:
        raise NotALogError("it has no rows yet")
    if options.log or options.step is not None or table.known_log:
        return
    if table.rows == 1 and len(table.columns) > _WIDEST_RECORD and not options.conventional:
        raise NotALogError("it is one record of very many keys, as a vocabulary is")
    counters = [name for name in table.columns if counter_of(name)]
    has_ids = not ID_COLUMNS.isdisjoint(map(plain, table.columns))
    if counters and not has_ids:
        return
    head = table.take(slice(HEAD_ROWS)).without_empty_columns()
    if counters:
        if _holds_predictions(head):
            raise NotALogError("it has many rows a step, each with an id, as predictions do")
    elif declared_trial_column(head) is None:
        _screen_without_step(head, options, has_ids=has_ids)


def _holds_predictions(head: Table) -> bool:
    distinct = {name: len(column.labels()[1]) for name, column in head.columns.items()}
    steps = max((count for name, count in distinct.items() if counter_of(name)), default=1)
    ids = max((count for name, count in distinct.items() if plain(name) in ID_COLUMNS), default=0)
    return ids > 1 and head.rows >= _ROWS_A_STEP_OF_PREDICTIONS * steps


def _screen_without_step(head: Table, options: ReadOptions, *, has_ids: bool) -> None:
    has_metric = any(is_metric(join(head.prefix, name)) for name in head.columns)
    predicts = not PREDICTION_COLUMNS.isdisjoint(map(plain, head.columns))
    if _is_confusion_matrix(head):
        raise NotALogError("its rows are named like its columns, as in a confusion matrix")
    if has_ids and head.rows > 1 and (predicts or not (options.conventional and has_metric)):
        raise NotALogError("it has an id column and no step, as a data set does")
    if not options.conventional and not (has_metric and head.rows > 1):
        lacks = "only one row" if has_metric else "no column named like a metric"
        raise NotALogError(f"it has no step column and {lacks}")


def _is_confusion_matrix(head: Table) -> bool:
    first, *others = head.columns
    codes, names = head.columns[first].labels()
    return len(others) > 1 and bool(np.all(codes >= 0)) and set(names) == set(others)
