"""Finds the columns that divide rows: splits, the names of a long table, and labels of sub-runs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tb_multiformat.infer.names import classify, first_named
from tb_multiformat.infer.profiles import is_constant
from tb_multiformat.infer.timeline import survivors
from tb_multiformat.model.grouping import combine
from tb_multiformat.model.series import Floats, Ints
from tb_multiformat.model.table import Table, is_unnamed

_MOST_CANDIDATES = 12


def split_column(table: Table) -> str | None:
    """A mode, split, phase or stage column that says train, val, test or the like."""
    for name, column in table.columns.items():
        if classify(name).has("split_column") and any(classify(w).is_split for w in column.words):
            return name
    return None


def long_columns(table: Table) -> tuple[str, ...]:
    """The name and value columns of a table with a row a point, or nothing."""
    text = [name for name, column in table.columns.items() if column.words and column.balance < 0]
    name = first_named(text, "tag_column")
    value = first_named(table.columns, "value_column") if name else None
    return (name, value) if name and value else ()


def run_columns(table: Table) -> list[str]:
    """Run and seed columns with several values."""
    named = (name for name in table.columns if classify(name).has("run_column"))
    return [name for name in named if not is_constant(table.columns[name])]


def model_column(table: Table) -> str | None:
    """A first column that names another model on each row, as in a table of results."""
    name, column = next(iter(table.columns.items()))
    is_named = classify(name).has("model_column") and column.balance < 0
    return name if is_named and len(column.labels()[1]) == table.rows > 1 else None


def could_label(table: Table, name: str, counter: str) -> bool:
    """Whether it is text, an index such as `fold`, or a setting that stands before the counter."""
    column, meaning = table.columns[name], classify(name)
    if is_constant(column) and column.rows is None:
        return False
    if meaning.has("label_column", "run_column"):
        return True
    if column.balance < 0:
        return not meaning.has("timestamp")
    order = list(table.columns)
    if (
        meaning.is_score
        or meaning.unit
        or is_unnamed(name)
        or order.index(name) > order.index(counter)
    ):
        return False
    codes, values = column.labels()
    firsts = table.columns[counter].numbers[np.unique(codes, return_index=True)[1]]
    return 2 * len(values) <= table.rows and bool((firsts == firsts[0]).all())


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
        newest_first = keys - 2 * (keys % len(ranks))
        return len(keys) - int(max(survivors(keys).sum(), survivors(newest_first).sum()))

    chosen = list(codings)[:_MOST_CANDIDATES]
    unexplained = lost([])
    if not unexplained or (least := lost(chosen)) == unexplained:
        return []
    for name in reversed(chosen.copy()):
        if lost([other for other in chosen if other != name]) <= least:
            chosen.remove(name)
    declared = all(classify(name).has("label_column") for name in chosen)
    return chosen if declared or 2 * least <= unexplained else []
