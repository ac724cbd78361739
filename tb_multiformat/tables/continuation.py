"""Reads further rows under an existing plan, but only where a whole read would agree."""

from __future__ import annotations

import copy

import numpy as np

from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Ints, Series
from tb_multiformat.model.table import Table
from tb_multiformat.tables import cleaning, labels, points, rewinds, steps
from tb_multiformat.tables.grouping import groups
from tb_multiformat.tables.interpret import Interpretation
from tb_multiformat.tables.plan import Cursor, Plan
from tb_multiformat.tables.vocabulary import has_role


class BrokenPlanError(Exception):
    """The new rows could change how the earlier ones are read."""


def _require(holds: object) -> None:
    if not holds:
        raise BrokenPlanError


def continue_reading(
    plan: Plan, table: Table, options: ReadOptions, modified: float
) -> Interpretation:
    """The new points of each run, and the plan that follows them. The given plan is untouched.

    A tag's first new point may have the step of its last old one, and then replaces it.
    """
    plan = copy.deepcopy(plan)
    notices = list(table.notices)
    table, found = cleaning.read_text_cells(cleaning.drop_columns(table, options.drop))
    notices += found
    runs = []
    if table.rows:
        _check_columns(plan, table, options)
        _check_counters(plan, table)
        for part in points.sub_runs(table, plan, modified, notices):
            _require(part.name in plan.cursors)
            cursor = plan.cursors[part.name]
            row_steps = _steps(part.table, plan, cursor, options)
            series = points.series_in_file_order(part, row_steps, plan, options)
            if options.rewinds != "keep":
                series = {
                    tag: _onward(each, cursor.last.get(tag), plan) for tag, each in series.items()
                }
            points.advance(cursor, row_steps, series)
            runs.append(Run(part.name, series))
    return Interpretation(runs, notices, plan=plan)


def _check_columns(plan: Plan, table: Table, options: ReadOptions) -> None:
    for name, column in table.columns.items():
        if name not in plan.balances:
            is_plain_tag = column.balance >= 0 and not has_role(name) and not options.tag
            _require(is_plain_tag and name not in (*plan.settings, options.step, options.time))
        before = plan.balances.get(name, 0)
        plan.balances[name] = before + column.balance
        _require((before >= 0) == (plan.balances[name] >= 0))
    for name, value in plan.constants.items():
        cells = table.columns.get(name)
        _require(cells is None or cells.labels()[1] == value)
        if cells is None or not cells.filled.all():
            plan.repeats_are_harmless = False  # A gap is a second value.
    _require(labels.split_column(table) in (None, plan.split))


def _check_counters(plan: Plan, table: Table) -> None:
    for name in filter(None, [*plan.counters, plan.epoch]):
        _require(name not in table.columns or steps.is_whole(table.columns[name]))
    if plan.coarse:
        values = steps.counter_values(table, [plan.coarse])
        values = values[~np.isnan(values)]
        if len(values):
            plan.coarse_margin -= 1 + int(np.count_nonzero(np.diff(values)))
        _require(plan.coarse_margin >= 0)


def _steps(table: Table, plan: Plan, cursor: Cursor, options: ReadOptions) -> Ints:
    if not plan.counters:
        return points.numbered_steps(table, cursor, options)
    counter = steps.counter_values(table, plan.counters)
    if cursor.offsets:
        counter, epochs = counter.copy(), steps.counter_values(table, [plan.epoch or ""])
        for cells, chosen in groups(table, [plan.split or ""]):
            rows = slice(None) if chosen is None else chosen
            state = cursor.offsets.get(next(iter(cells.values()), ""), [])
            # Within an epoch the offset stands; a new one, or a borrowed step, takes a whole read.
            _require(state and (epochs[rows] == state[0]).all())
            counter[rows] += state[1]
        # Without a split column, a fall may be a validation loop that counts on its own.
        _require(plan.split or not (np.diff(counter, prepend=cursor.step) < 0).any())
    return steps.as_steps(counter, cursor.step)


def _onward(series: Series, last: list[float] | None, plan: Plan) -> Series:
    if rewinds.rises(series.steps) and (last is None or series.steps[0] > last[0]):
        return series
    all_steps = np.concatenate([last[:1] if last else [], series.steps])
    values = np.concatenate([last[1:] if last else [], series.values])
    changes = np.diff(all_steps)
    changed = rewinds.differ(values[:-1], values[1:])[changes == 0].any()
    _require(
        plan.repeats_are_harmless and (changes >= 0).all() and (plan.overwrites or not changed)
    )
    return series.take(rewinds.survivors(series.steps))
