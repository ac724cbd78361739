"""Cells that hold a distribution: a list too long to be tags, or buckets that a logger counted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.model.cells import read_list
from tb_multiformat.model.column import Column
from tb_multiformat.model.histogram import Histogram
from tb_multiformat.model.table import Table

HISTOGRAM_TYPE = "histogram"


def histogram_of_word(word: str) -> Histogram | None:
    if len(word) <= 2 * LONGEST_VECTOR or word[0] not in '[("':
        return None
    if counted := Histogram.of_cell(word):
        return counted
    numbers = read_list(word) or ()
    if len(numbers) <= LONGEST_VECTOR:
        return None
    return Histogram.of([number for number in numbers if number is not None])


def histogram_of_object(member: Callable[[str], Any]) -> Histogram | None:
    """From `values` and either `bins` or `packedBins`. None if they do not fit together."""
    try:
        counts, edges = member("values"), member("bins")
        if edges is None:
            edges = member("packedBins/min") + member("packedBins/size") * np.arange(
                len(counts) + 1
            )
        return Histogram.of_buckets(edges, counts)
    except (TypeError, ValueError, OverflowError):
        return None


def join_histogram_objects(table: Table, key: str | None) -> Table:
    """Each object whose `key` is `histogram` becomes one cell."""
    marks = [name for name in table.columns if name.endswith(f"/{key}")] if key else []
    columns = dict(table.columns)
    for mark in marks:
        name, cells = mark.removesuffix(f"/{key}"), list[str | None]([None] * table.rows)
        for row in np.flatnonzero(table.columns[mark].equals(HISTOGRAM_TYPE)).tolist():
            if histogram := histogram_of_object(partial(_member, table, name, row)):
                cells[row] = histogram.as_cell()
        if not (joined := Column.of(cells)).is_empty and name not in columns:
            columns[name] = joined
            columns[mark] = columns[mark].keep(~joined.filled[columns[mark].filled_rows])
    return replace(table, columns=columns) if marks else table


def _member(table: Table, name: str, row: int, member: str) -> Any:
    cell = table.column(f"{name}/{member}").cell(row)
    return read_list(cell) if isinstance(cell, str) else cell
