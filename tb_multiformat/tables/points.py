"""Carries a plan out on the rows of one sub-run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_multiformat.model import limits
from tb_multiformat.model.cells import read_cell
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, join
from tb_multiformat.model.series import Floats, Ints, Mask, Series, concatenate
from tb_multiformat.model.table import Table
from tb_multiformat.tables import cleaning, steps
from tb_multiformat.tables.grouping import groups
from tb_multiformat.tables.plan import Cursor, Plan
from tb_multiformat.tables.sweeps import whole
from tb_multiformat.tables.times import wall_times
from tb_multiformat.tables.vocabulary import SPLITS, counter_of, is_unnamed


@dataclass(frozen=True, slots=True)
class SubRun:
    name: str
    hparams: dict[str, Hparam]
    table: Table
    times: Floats | float

    def take(self, rows: Ints | slice) -> SubRun:
        times = self.times[rows] if isinstance(self.times, np.ndarray) else self.times
        return SubRun(self.name, self.hparams, self.table.take(rows), times)


def sub_runs(table: Table, plan: Plan, modified: float, notices: list[Notice]) -> list[SubRun]:
    """The rows of each label, with their times. Moves the plan's clock on."""
    notices += _cell_notices(table, plan)
    table = _without_bad_steps(table, plan)
    if not table.rows:
        return []
    times: Floats | float = modified
    if plan.clock:
        times, found = wall_times(table, plan.clock, plan.latest_time)
        plan.latest_time = float(times[-1])
        notices += found
    everything = SubRun("", {}, table, times)
    parts = []
    for cells, rows in groups(table, plan.labels):
        part = everything if rows is None else everything.take(rows)
        name = join(*(f"{column}={cell}" for column, cell in cells.items()))
        hparams = flatten_hparams({column: whole(read_cell(c)) for column, c in cells.items()})
        parts.append(SubRun(name, hparams, part.table, part.times))
        limits.RUNS_PER_FILE.enforce(len(parts))
    return parts


def _cell_notices(table: Table, plan: Plan) -> Iterator[Notice]:
    text_roles = plan.roles - set(plan.counters)
    for place, (name, column) in enumerate(table.columns.items()):
        numeric = plan.balances[name] >= 0
        if name in text_roles:
            continue
        if is_unnamed(name):
            if place and numeric and not steps.is_whole(column):
                count = int(column.number_mask.sum())
                yield Notice("skipped a number in a column that has no name", count=count)
            continue
        unread = cleaning.unread_cells(table, name, numeric=numeric)
        yield from filter(None, [unread, None if numeric else cleaning.stray_numbers(table, name)])


def _without_bad_steps(table: Table, plan: Plan) -> Table:
    """A row such as `mean,0.4` belongs to no step."""
    for name in plan.counters:
        column = table.columns.get(name)
        if column is not None and column.codes is not None and (column.codes >= 0).any():
            table = table.take(np.flatnonzero(column.codes < 0))
    return table


def numbered_steps(table: Table, cursor: Cursor, options: ReadOptions) -> Ints:
    return np.arange(table.rows) + (cursor.rows + (options.first_row or 0))


def series_in_file_order(
    part: SubRun, row_steps: Ints, plan: Plan, options: ReadOptions
) -> dict[str, Series]:
    """Every tag's points, as the rows give them."""
    table = part.table
    tags = plan.tags(table)
    fills_only = options.fills_only or (not plan.counters and options.first_row is None)
    found: dict[str, list[Series]] = {}
    for cells, rows in groups(table, plan.lanes):
        split = cells.get(plan.split or "", "")
        prefix = join(table.prefix, split.lower() if split.lower() in SPLITS else split)
        for name in tags:
            tag: str | None = name
            if plan.long:
                tag = _long_tag(name, cells, plan)
            elif options.tag and len(tags) == 1:
                tag = options.tag
            column = table.columns[name]
            chosen = _filled(column.is_number, rows)
            if tag is None or (chosen is not None and not len(chosen)):
                continue
            series = Series(row_steps, column.numbers, part.times, fills_only)
            series = series if chosen is None else series.take(chosen)
            if plan.long and not plan.counters and name == plan.long[1]:
                series = Series(np.arange(series.count), series.values, series.wall_times, True)
            found.setdefault(join(prefix, tag), []).append(series)
        limits.COLUMNS.enforce(len(found))
    return {tag: _one_series(pieces) for tag, pieces in found.items()}


def _long_tag(column: str, cells: dict[str, str], plan: Plan) -> str | None:
    """The value is filed under the row's name; spare counters would only repeat for each name."""
    if column == plan.long[1]:
        return cells.get(plan.long[0], column)
    return None if counter_of(column) else column


def _filled(is_number: Mask | None, rows: Ints | None) -> Ints | None:
    if is_number is None:
        return rows
    return np.flatnonzero(is_number) if rows is None else rows[is_number[rows]]


def _one_series(pieces: list[Series]) -> Series:
    """Several lanes share a tag where a long table has a further column, or `Val` meets `val`."""
    joined = concatenate(pieces)
    return joined.take(np.argsort(joined.steps, kind="stable")) if len(pieces) > 1 else joined


def like_first_row(table: Table, plan: Plan) -> Mask:
    """The rows that have every tag of the first."""
    alike = np.ones(table.rows, bool)
    for name in plan.tags(table):
        is_number = table.columns[name].is_number
        if is_number is not None and is_number[0]:
            alike &= is_number
    for name in set(plan.lanes) & table.columns.keys():
        codes = table.columns[name].labels()[0]
        alike &= codes == codes[0]
    return alike


def advance(cursor: Cursor, row_steps: Ints, series: dict[str, Series]) -> None:
    cursor.rows += len(row_steps)
    cursor.step = int(row_steps[-1])
    for tag, points in series.items():
        cursor.last[tag] = [points.steps.item(-1), points.values.item(-1)]
