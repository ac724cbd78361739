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


def rows_by_code(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct code, with the places that have it, in order."""
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else ():
        yield int(codes[rows[0]]), rows


def groups(table: Table, names: Sequence[str]) -> Iterator[tuple[dict[str, str], Ints | slice]]:
    """Each combination of cells in the named columns, with its rows."""
    labelled = {name: table.columns[name].labels() for name in names if name in table.columns}
    if not labelled:
        yield {}, slice(None)
        return
    for _, rows in rows_by_code(combine((codes for codes, _ in labelled.values()), table.rows)):
        firsts = {name: codes[rows[0]] for name, (codes, _) in labelled.items()}
        yield {name: labelled[name][1][code] for name, code in firsts.items() if code >= 0}, rows


def kinds_of_rows(table: Table, tags: Iterable[str], lanes: Sequence[str]) -> Ints:
    """Rows are alike when they fill the same `tags` and agree in the `lanes` columns."""
    marks = np.zeros(table.rows, np.int64)
    for tag in sorted(tags):
        if (rows := table.columns[tag].only_numbers().rows) is not None:
            marks[rows] = np.unique(marks[rows], return_inverse=True)[1] + marks.max() + 1
    return combine([*(table.column(name).labels()[0] for name in lanes), marks], table.rows)
