"""Columns that divide rows: splits, the names of a long table, and labels that make sub-runs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tb_multiformat.model.column import Column
from tb_multiformat.model.series import Floats, Ints
from tb_multiformat.model.table import Table
from tb_multiformat.tables.grouping import combine
from tb_multiformat.tables.rewinds import survivors
from tb_multiformat.tables.scores import names_a_score
from tb_multiformat.tables.steps import is_constant
from tb_multiformat.tables.vocabulary import (
    LABEL_COLUMNS,
    MODEL_COLUMNS,
    RUN_COLUMNS,
    SPLIT_COLUMNS,
    SPLITS,
    TAG_COLUMNS,
    TIMESTAMPS,
    VALUE_COLUMNS,
    counter_of,
    first_named,
    is_unnamed,
    plain,
)

_MOST_CANDIDATES = 12


def split_column(table: Table) -> str | None:
    """A mode, split, phase or stage column that says train, val, test or the like."""
    for name, column in table.columns.items():
        if plain(name) in SPLIT_COLUMNS and not SPLITS.isdisjoint(map(str.lower, column.words)):
            return name
    return None


def long_columns(table: Table) -> tuple[str, ...]:
    """The name and value columns of a table with a row a point, or nothing."""
    text = [name for name, column in table.columns.items() if column.words]
    name = first_named([name for name in text if table.columns[name].balance < 0], TAG_COLUMNS)
    value = first_named(table.columns, VALUE_COLUMNS) if name else None
    return (name, value) if name and value else ()


def is_run_column(name: str) -> bool:
    return plain(name) in RUN_COLUMNS


def run_columns(table: Table) -> list[str]:
    """Run and seed columns with several values."""
    return [
        n for n, column in table.columns.items() if is_run_column(n) and not is_constant(column)
    ]


def model_column(table: Table) -> str | None:
    """A first column that names another model on each row, as in a table of results."""
    name, column = next(iter(table.columns.items()))
    if plain(name) in MODEL_COLUMNS and column.balance < 0:
        return name if len(column.labels()[1]) == table.rows > 1 else None
    return None


def could_label(name: str, column: Column) -> bool:
    if plain(name) in LABEL_COLUMNS or is_run_column(name):
        return True
    return column.balance < 0 and plain(name) not in TIMESTAMPS


def heads_its_rows(table: Table, name: str, counters: Sequence[str]) -> bool:
    """Whether numbers before the step, such as a sweep's `lr`, each have a curve from the start."""
    if names_a_score(name) or counter_of(name):
        return False
    codes, values = table.columns[name].labels()
    firsts = table.columns[counters[0]].numbers[np.unique(codes, return_index=True)[1]]
    return not is_unnamed(name) and 2 * len(values) <= table.rows and (firsts == firsts[0]).all()


def explaining_labels(
    table: Table, candidates: Sequence[str], order: Floats, kinds: Ints
) -> list[str]:
    """The fewest candidates that explain why steps repeat.

    `order` is each row's place in training, and `kinds` says which rows are alike.
    """
    counted = ~np.isnan(order)
    ranks = np.unique(order[counted], return_inverse=True)[1]
    if not len(ranks):
        return []
    codings = {}
    for name in candidates:
        codes, words = table.columns[name].labels()
        # A text that is new on every row, such as a message, would explain anything.
        if 2 * len(words) <= table.rows or not ranks.any():
            codings[name] = codes[counted]

    def lost(names: Sequence[str]) -> int:
        lanes = combine([kinds[counted], *(codings[name] for name in names)], len(ranks))
        keys = (lanes * len(ranks) + ranks)[np.argsort(lanes, kind="stable")]
        return len(keys) - max(int(survivors(keys).sum()), _survivors_reversed(keys, len(ranks)))

    chosen = list(codings)[:_MOST_CANDIDATES]
    unexplained = lost([])
    if not unexplained or (least := lost(chosen)) == unexplained:
        return []
    for name in reversed(chosen.copy()):
        if lost([other for other in chosen if other != name]) <= least:
            chosen.remove(name)
    declared = all(plain(name) in LABEL_COLUMNS for name in chosen)
    return chosen if declared or 2 * least <= unexplained else []


def _survivors_reversed(keys: Ints, span: int) -> int:
    """A file that is sorted newest first loses nothing either."""
    return int(survivors(keys - 2 * (keys % span)).sum())
