"""Named arrays in nested groups, as JSON documents and HDF5 files hold them, to tables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import ancestors, join
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import INDEX, Column, Table
from tb_multiformat.tables.vocabulary import (
    ID_COLUMNS,
    TIMESTAMPS,
    TRIAL_COLUMNS,
    counter_of,
    has_role,
    plain,
)

_OWN_COUNTER = re.compile(r"(?i)\w+_(?:step|iter|iteration|epoch)s?")
"""`val_step`, beside a `step` of another length."""


def with_index_as_step(columns: dict[str, Column], index: str) -> dict[str, Column]:
    """A pandas index that counts upwards stands in for a step, whatever its name."""
    column = columns.get(index)
    if column is None or has_role(index) or plain(index) in (*ID_COLUMNS, *TRIAL_COLUMNS):
        return columns
    numbers = column.numbers
    counts = (np.diff(numbers) > 0).all() and (numbers == np.rint(numbers)).all()
    if not counts or any(map(counter_of, columns)):
        return columns
    return {INDEX: column, **{name: each for name, each in columns.items() if name != index}}


def pairs_table(name: str, pairs: Floats) -> Table | None:
    """An `(N, 2)` array as steps and values, if its first column counts upwards."""
    steps = pairs[:, 0]
    counts = bool(np.all((steps == np.round(steps)) & (steps >= 0)))
    rises = np.diff(steps) > 0
    if not counts or 2 * np.count_nonzero(rises) < len(rises):
        return None
    group, _, leaf = name.rpartition("/")
    return Table.of({"step": steps, leaf: pairs[:, 1]}, prefix=group)


def aligned_tables(curves: Mapping[str, Column]) -> Iterator[Table]:
    """A table for each group and length, on the nearest counter of that length."""
    groups: dict[tuple[str, int], dict[str, Column]] = {}
    for name, column in curves.items():
        group, _, leaf = name.rpartition("/")
        groups.setdefault((group, len(column.numbers)), {})[leaf] = column
    counted = {group for (group, _), columns in groups.items() if any(map(counter_of, columns))}
    for (group, length), columns in groups.items():
        axes = _nearest_axes(groups, group, length)
        if axes or counted.isdisjoint([group, *ancestors(group)]):
            yield Table.of({**axes, **columns}, prefix=group)
        elif own := next(filter(_OWN_COUNTER.fullmatch, columns), None):
            yield Table.of({"step": columns[own], **columns}, prefix=group).without([own])
        else:
            names = ", ".join(repr(join(group, leaf)) for leaf in list(columns)[:3])
            cause = f"no step array is as long as {names}, whose points are numbered from 0"
            yield replace(Table.of(columns, prefix=group), notices=[Notice(cause, level="guessed")])


def _nearest_axes(
    groups: Mapping[tuple[str, int], Mapping[str, Column]], group: str, length: int
) -> dict[str, Column]:
    for above in (group, *ancestors(group)):
        columns = groups.get((above, length), {})
        if any(map(counter_of, columns)):
            return {n: c for n, c in columns.items() if counter_of(n) or plain(n) in TIMESTAMPS}
    return {}
