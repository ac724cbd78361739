"""Sorts rows into groups by the cells of some columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tb_multiformat.model.series import Ints
from tb_multiformat.model.table import Table


def combine(codings: Iterable[Ints], rows: int) -> Ints:
    """One dense code for each distinct combination of codes, which may be -1."""
    combined: Ints = np.zeros(rows, np.int64)
    for codes in codings:
        combined = np.unique(combined * (int(codes.max()) + 2) + codes + 1, return_inverse=True)[1]
    return combined


def groups(table: Table, names: Sequence[str]) -> Iterator[tuple[dict[str, str], Ints | None]]:
    """Each combination of cells in the named columns, with its rows; None stands for all rows."""
    labelled = {name: table.columns[name].labels() for name in names if name in table.columns}
    if not labelled:
        yield {}, None
        return
    combined = combine((codes for codes, _ in labelled.values()), table.rows)
    order = np.argsort(combined, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(combined[order])) + 1):
        cells = {
            n: words[codes[rows[0]]]
            for n, (codes, words) in labelled.items()
            if codes[rows[0]] >= 0
        }
        yield cells, rows


def kinds_of_rows(table: Table, tags: Iterable[str], lanes: Sequence[str]) -> Ints:
    """Rows are alike when they fill the same `tags` and agree in the `lanes` columns."""
    present = [table.columns[name] for name in lanes if name in table.columns]
    masks = [table.columns[tag].is_number for tag in tags if tag in table.columns]
    sparse = [mask for mask in masks if mask is not None]
    packed = (
        sum((mask.astype(np.int64) << bit for bit, mask in enumerate(sparse[at : at + 30])), 0)
        for at in range(0, len(sparse), 30)
    )
    return combine(
        [*(column.labels()[0] for column in present), *map(np.asarray, packed)], table.rows
    )
