"""The one place where rows become points: a plan, applied to the next block of a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tb_multiformat.model import limits
from tb_multiformat.model.cells import read_cell
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, Status, join
from tb_multiformat.model.series import Floats, Ints, Series
from tb_multiformat.model.table import Table
from tb_multiformat.tables import cleaning, counters, sweeps
from tb_multiformat.tables.cursor import RUN_START, Cursor, RunCursor
from tb_multiformat.tables.grouping import groups, rows_by_code
from tb_multiformat.tables.plan import Plan
from tb_multiformat.tables.row_steps import RowSteps
from tb_multiformat.tables.strays import without_strays
from tb_multiformat.tables.times import wall_times
from tb_multiformat.tables.vocabulary import SPLITS, counter_of


@dataclass
class Segment:
    """The points that one block adds to one pass of one sub-run."""

    run: str
    hparams: dict[str, Hparam]
    status: Status | None = None
    starts_pass: bool = False
    """The job started over here, so the sub-run's points so far are an earlier pass."""
    series: dict[str, Series] = field(default_factory=dict)
    """In the order of the file. Steps are negated where the plan has the newest first."""
    columns: dict[str, str] = field(default_factory=dict)
    """The column that each tag came from."""


class _Cells(NamedTuple):
    """Some numbers of one column."""

    rows: Ints | slice
    values: Floats


def apply_plan(
    plan: Plan, cursor: Cursor, block: Table, options: ReadOptions
) -> tuple[list[Segment], list[Notice], Cursor]:
    """Rows that have no time get the wall time 0, which the caller replaces.

    A block without rows stands for the end of the table, and settles a row that waits.
    """
    rows_read = cursor.rows + block.rows
    if plan.skips_first_row and not cursor.rows:
        block = block.take(slice(1, None))
    if plan.trials:
        trials = sweeps.trials(block, plan.trials, cursor.rows)
        segments = [Segment(t.name, {**t.hparams}, t.status, False, {**t.series}) for t in trials]
        return segments, [], Cursor(rows_read)
    block, notices = cleaning.read_text_cells(block)
    block = counters.with_counts_read(block, plan.text_counts)
    if options.rewinds == "replace":
        block, cursor, found = without_strays(plan, cursor, block, is_last=not block.rows)
        notices += found
    checked = [name for name in block.columns if name in plan.counters or name not in plan.roles]
    counts, latest_time = cursor.cells.with_block(block, checked), cursor.latest_time
    if not (block := _without_bad_steps(block, plan)).rows:
        return [], notices, replace(cursor, rows=rows_read, cells=counts)
    times: Floats | float = 0.0
    if plan.clock:
        times, found = wall_times(block, plan.clock, latest_time)
        notices, latest_time = [*notices, *found], float(times[-1])
    segments, segment_of_row, steps, runs = _segments(plan, cursor, block, options)
    fills_only = options.fills_only or (not plan.counters and options.first_row is None)
    numbered = dict(cursor.numbered)
    for (place, tag), (column, cells) in _cells_by_tag(plan, block, segment_of_row).items():
        segment, rows = segments[place], cells.rows
        its_times = times[rows] if isinstance(times, np.ndarray) else times
        its_steps = steps if isinstance(rows, slice) else steps[rows]  # Shared, where it can be.
        series = Series(its_steps, cells.values, its_times, fills_only)
        if not plan.counters and column in plan.long:  # Each name counts its own rows.
            start = numbered.get((segment.run, tag), 0)
            numbered[segment.run, tag] = start + series.count
            series = replace(series, steps=start + np.arange(series.count), fills_only=True)
        segment.series[tag], segment.columns[tag] = series, column
    waiting, lanes = cursor.waiting, cursor.lanes_under_way
    return segments, notices, Cursor(rows_read, latest_time, runs, numbered, counts, waiting, lanes)


def _without_bad_steps(block: Table, plan: Plan) -> Table:
    """A row such as `mean,0.4` belongs to no step."""
    for name in plan.counters:
        if (column := block.column(name)).codes is not None:
            block = block.take(np.flatnonzero(column.number_mask | ~column.filled))
    return block


def _segments(
    plan: Plan, cursor: Cursor, block: Table, options: ReadOptions
) -> tuple[list[Segment], Ints | None, Ints, dict[str, RunCursor]]:
    """Also each row's segment (None if there is just one) and step, and the sub-runs' cursors."""
    segments: list[Segment] = []
    segment_of_row, steps = np.zeros((2, block.rows), np.int64)
    runs, row_steps = dict(cursor.runs), RowSteps(plan, block, options)
    for cells, rows in groups(block, plan.labels):
        name = join(*(f"{column}={cell}" for column, cell in cells.items()))
        hparams = flatten_hparams({n: sweeps.whole(read_cell(cell)) for n, cell in cells.items()})
        steps[rows], restarts, runs[name] = row_steps.of(rows, runs.get(name, RUN_START))
        segment_of_row[rows] = len(segments)
        segments.append(Segment(name, hparams))
        if restarts is not None:
            segment_of_row[rows] += np.cumsum(restarts)
            segments += [Segment(name, hparams, starts_pass=True) for _ in range(restarts.sum())]
        limits.RUNS_PER_FILE.enforce(len(runs))
    return segments, segment_of_row if len(segments) > 1 else None, steps, runs


def _cells_by_tag(
    plan: Plan, block: Table, segment_of_row: Ints | None
) -> dict[tuple[int, str], tuple[str, _Cells]]:
    """For each segment and tag, the column and its cells. The work follows the filled cells."""
    found: dict[tuple[int, str], tuple[str, _Cells]] = {}
    for name, place, tag, cells in _divided_columns(plan, block, segment_of_row):
        if (place, tag) in found:  # Such as `val/loss`, and `loss` in the rows of the split `val`.
            both = [found[place, tag][1], cells]
            rows = np.concatenate([np.arange(block.rows)[each.rows] for each in both])
            order = np.argsort(rows, kind="stable")
            cells = _Cells(rows[order], np.concatenate([each.values for each in both])[order])
        found[place, tag] = name, cells
    return found


def _divided_columns(
    plan: Plan, block: Table, segment_of_row: Ints | None
) -> Iterator[tuple[str, int, str, _Cells]]:
    """Each column's numbers in parts, each with its column, segment and tag."""
    prefix_of_row, prefixes = _prefixes(block, plan.split)
    lanes = prefix_of_row
    if segment_of_row is not None:
        lanes = segment_of_row * len(prefixes) + (0 if lanes is None else lanes)
    for name in plan.charted(block.columns):
        column, tags, keys = (
            block.columns[name].only_numbers(),
            [plan.renamed.get(name, name)],
            lanes,
        )
        if column.is_empty:
            continue
        if name in plan.long:  # The value is filed under the row's name.
            codes, words = block.column(plan.long[0]).labels()
            tags += words
            keys = codes + 1 + (0 if lanes is None else lanes * len(tags))
        elif plan.long and (
            counter_of(name) or name in plan.counters
        ):  # It would only repeat for each name.
            continue
        rows = slice(None) if column.rows is None else column.rows
        if keys is None:
            yield (
                name,
                0,
                join(prefixes[0], tags[0]) if prefixes[0] else tags[0],
                _Cells(rows, column.values),
            )
            continue
        for key, at in rows_by_code(keys[rows]):
            lane, tag = divmod(key, len(tags))
            place, prefix = divmod(lane, len(prefixes))
            cells = _Cells(at if column.rows is None else column.rows[at], column.values[at])
            yield name, place, join(prefixes[prefix], tags[tag]), cells


def _prefixes(block: Table, split: str | None) -> tuple[Ints | None, list[str]]:
    """For each row its place among the prefixes (None if there is just one), and those."""
    if split is None:
        return None, [block.prefix]
    codes, words = block.column(split).labels()
    spelled = [join(block.prefix, w.lower() if w.lower() in SPLITS else w) for w in (*words, "")]
    distinct = {prefix: place for place, prefix in enumerate(dict.fromkeys(spelled))}
    return np.array([distinct[prefix] for prefix in spelled])[codes], list(distinct)
