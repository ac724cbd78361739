"""One row at step 0 amid a curve, or after it, is no resume: a last evaluation often has no step.

Only the next row tells it from the start of a relaunch, so such a row waits at the end of a block.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.series import Floats, Ints, Mask
from tb_multiformat.model.table import Table, join_tables
from tb_multiformat.tables import steps
from tb_multiformat.tables.cursor import RUN_START, Cursor, Lane
from tb_multiformat.tables.grouping import combine, rows_by_code
from tb_multiformat.tables.plan import Plan

_FEWEST_ROWS_BEFORE = 3


def without_strays(
    plan: Plan, cursor: Cursor, block: Table, *, is_last: bool
) -> tuple[Table, Cursor, list[Notice]]:
    """The rows to chart now, and a cursor with any that waits. A stray keeps only its new tags."""
    if not plan.counters or plan.labels or plan.epochs or plan.is_newest_first:
        return block, cursor, []  # There, a row at step 0 may well start a curve of its own.
    if cursor.waiting:
        block = join_tables([cursor.waiting, block])
    so_far = cursor.runs.get("", RUN_START)
    counter = steps.counter_values(block, plan.counters)
    is_under_way, lanes = _lanes_under_way(plan, block, counter, cursor.lanes_under_way)
    if cursor.waiting or lanes != cursor.lanes_under_way:
        cursor = replace(cursor, waiting=None, lanes_under_way=lanes)
    if counter[max(_FEWEST_ROWS_BEFORE - so_far.rows, 0) :].all():
        return block, cursor, []
    row_steps = steps.as_steps(counter, so_far.step)
    before, after = np.append(so_far.step, row_steps[:-1]), np.append(row_steps[1:], np.inf)
    is_late = np.arange(block.rows) + so_far.rows >= _FEWEST_ROWS_BEFORE
    goes_on = after >= before if plan.lanes else after > before  # Lanes share their steps.
    strays = np.flatnonzero((counter == 0) & (before > 0) & goes_on & is_late & is_under_way)
    if not is_last and strays[-1:].tolist() == [block.rows - 1]:
        cursor, block = replace(cursor, waiting=block.take(strays[-1:])), block.take(slice(-1))
        strays = strays[:-1]
    block, notices = _without_known_tags(plan, block, strays, cursor)
    return block, cursor, notices


def _lanes_under_way(
    plan: Plan, block: Table, counter: Floats, known: frozenset[Lane]
) -> tuple[Mask | bool, frozenset[Lane]]:
    """The rows whose lane has got past step 0, and those lanes. Any other may start there."""
    if not plan.lanes or not block.rows:
        return True, known
    columns = [block.column(name) for name in plan.lanes]
    codes = combine((column.labels()[0] for column in columns), block.rows)
    found, lanes = np.ones(block.rows, bool), set(known)
    for _, rows in rows_by_code(codes):
        if (lane := tuple(column.cell(int(rows[0])) for column in columns)) not in known:
            found[rows] = np.logical_or.accumulate(counter[rows] > 0)
            if found[rows[-1]]:
                lanes.add(lane)
    return found, frozenset(lanes)


def _without_known_tags(
    plan: Plan, block: Table, strays: Ints, cursor: Cursor
) -> tuple[Table, list[Notice]]:
    if not len(strays):
        return block, []
    columns, notices = dict(block.columns), []
    for name in plan.charted(block.columns):
        rows = (column := block.columns[name]).filled_rows
        is_stray = np.isin(rows, strays)
        is_stray[:1] &= bool(cursor.cells.numbers.get(name))
        columns[name] = column.keep(~is_stray)
        if len(lost := rows[is_stray & ~np.isnan(column.values)]):
            notices.append(
                Notice(
                    f"skipped a stray point of {name!r} at step 0, after later steps",
                    line=block.line_of(lost[0]),
                    count=len(lost),
                    example=str(column.cell(lost[0])),
                    kind="stray-row",
                    fields={"column": name},
                )
            )
    return replace(block, columns=columns), notices
