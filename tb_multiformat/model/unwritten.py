"""Finds the rows of preallocated arrays that a job has not written yet, which read as zeros."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import join
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import Table
from tb_multiformat.model.tree import Array

_RECENT = 10
_FEWEST_FOR_A_COUNT, _FEWEST_FOR_A_DECAY = 3, 5
_MOST_UNITS_ABOVE_ZERO = 5
_NOTICE = Notice(
    "took the zeros or fill values at the end for space that is not written yet",
    level="guessed",
    kind="unwritten-rows",
)


def without_unwritten_rows(
    table: Table, arrays: Mapping[str, Array], is_planned: Callable[[str], bool]
) -> Table:
    """The table as far as it was written. `is_planned` tells columns that may be filled in ahead.

    Unless the file marks them, final zeros are unwritten only if a curve breaks off into them and
    no measurement goes on beside them. So an error may fall to 0, and an accuracy may collapse.
    """
    if table.rows < 2:
        return table
    numeric = {name: each.values for name, each in table.columns.items() if each.is_all_numbers}
    fills = {
        name: fill
        for name, values in numeric.items()
        if _may_end_in_fill(values)
        and (array := arrays.get(join(table.prefix, name)))
        and (fill := array.unwritten_value) is not None
    }
    ends = {name: _written(each, fills.get(name, 0.0)) for name, each in numeric.items()}
    short = {name: end for name, end in ends.items() if end < table.rows}
    if not short:
        return table
    goes_on = any(
        not (is_planned(name) or _is_even(numeric[name])) for name in ends.keys() - short.keys()
    )
    is_blank = len(ends) > 1 and not any(ends.values())
    unwritten = [
        name
        for name, end in short.items()
        if name in fills or is_blank or (not goes_on and _breaks_off(numeric[name][:end]))
    ]
    if not unwritten:
        return table
    rows = np.arange(table.rows)
    kept = {name: table.columns[name].keep(rows < ends[name]) for name in unwritten}
    table = replace(table, columns={**table.columns, **kept})
    written = table if goes_on else table.take(slice(max(short.values())))
    return replace(written, notices=[*table.notices, _NOTICE])


def _may_end_in_fill(values: Floats) -> bool:
    """A quick look, which spares asking the file about each dataset of each job of a sweep."""
    return bool(not 0 < values[-1] < np.inf or values[-1] == values[-2])


def _written(values: Floats, fill: float) -> int:
    """How many values come before the final run of `fill`."""
    if values[-1] != fill and not np.isnan(fill):
        return len(values)
    others = np.flatnonzero(~np.isnan(values) if np.isnan(fill) else values != fill)
    return int(others[-1]) + 1 if len(others) else 0


def _is_even(values: Floats) -> bool:
    """Whether they are constant or evenly spaced, as an axis is."""
    return bool(np.isfinite(values).all() and np.allclose(np.diff(values), values[1] - values[0]))


def _breaks_off(values: Floats) -> bool:
    """Whether 0 is no likely next value after these, the last of which is not 0."""
    recent = np.abs(np.trim_zeros(values, "f")[-_RECENT:])
    if not len(recent) or not recent.all() or (recent == 1).all():  # Sparse, or a flag.
        return False
    if not np.isfinite(recent).all() or recent[-1] > np.abs(values).max() / 2:
        return True
    # An error rate counts down in units of one sample.
    units = np.outer(np.arange(1, _MOST_UNITS_ABOVE_ZERO + 1), recent / recent[-1])
    counts_down = len(recent) >= _FEWEST_FOR_A_COUNT and any(
        np.allclose(each, each.round(), rtol=0, atol=0.02)
        and len(set(each.round())) == len(set(recent))
        for each in units
    )
    # A decay whose next step reaches 0.
    falls = -np.diff(recent[-_FEWEST_FOR_A_DECAY:])
    decays = len(recent) >= _FEWEST_FOR_A_DECAY and falls.min() > 0 and falls[-1] >= recent[-1]
    return not (counts_down or decays)
