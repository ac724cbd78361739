"""The one place where rows become points: a plan, applied to the next block of a table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tb_multiformat.infer import cells
from tb_multiformat.infer.clocks import wall_times
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.plans import Plan
from tb_multiformat.infer.timeline import Timeline
from tb_multiformat.model.grouping import rows_by_code
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import join
from tb_multiformat.model.series import Floats, Ints, Mask, Series
from tb_multiformat.model.table import Table, join_tables
from tb_multiformat.reading.cell_counts import CellCounts
from tb_multiformat.reading.sub_runs import Division, Segment, divide
from tb_multiformat.reading.trial_rows import trial_runs


@dataclass(frozen=True)
class Cursor:
    """How far a plan has been applied: all that the next block must know of the rows before it."""

    rows: int = 0
    latest_time: float | None = None
    """For a row that has none. None before any row that has."""
    timelines: Mapping[str, Timeline] = field(default_factory=dict)
    """By sub-run."""
    points: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """How many each tag of each sub-run has had."""
    cells: CellCounts = field(default_factory=CellCounts)
    waiting: Table | None = None
    """The last rows, where only later ones can show what they mean."""


class _Cells(NamedTuple):
    """Some numbers of one column."""

    rows: Ints | slice
    values: Floats


def apply_plan(
    plan: Plan, cursor: Cursor, block: Table, options: ReadOptions, *, is_last: bool = False
) -> tuple[list[Segment], list[Notice], Cursor]:
    """Rows that have no time get the wall time 0, which the caller replaces."""
    rows_read = cursor.rows + block.rows
    if plan.skips_first_row and not cursor.rows:
        block = block.take(slice(1, None))
    if plan.trials:
        trials = trial_runs(block, plan.trials, cursor.rows)
        segments = [Segment(t.name, {**t.hparams}, t.status, False, {**t.series}) for t in trials]
        return segments, [], Cursor(rows_read)
    block, notices = cells.read_text_cells(block)
    block = cells.with_counts_read(block, plan.text_counts)
    checked = [n for n in block.columns if n in plan.axis.counters or n not in plan.roles]
    cursor = replace(cursor, rows=rows_read, cells=cursor.cells.with_block(block, checked))
    block = _without_bad_steps(block, plan)
    if not (block := join_tables([cursor.waiting, block]) if cursor.waiting else block).rows:
        return [], notices, cursor

    division = divide(plan, block, cursor.timelines, is_last=is_last)
    cursor = replace(cursor, timelines=division.timelines, waiting=None)
    if division.end < block.rows:
        cursor = replace(cursor, waiting=block.take(slice(division.end, None)))
        block = block.take(slice(division.end))
    times: Floats | float = 0.0
    if plan.clock and block.rows:
        times, found = wall_times(block, plan.clock, cursor.latest_time)
        notices, cursor = [*notices, *found], replace(cursor, latest_time=float(times[-1]))
    points = dict(cursor.points)
    notices += _fill_segments(plan, block, division, times, points, options)
    return division.segments, notices, replace(cursor, points=points)


def _fill_segments(
    plan: Plan,
    block: Table,
    division: Division,
    times: Floats | float,
    points: dict[tuple[str, str], int],
    options: ReadOptions,
) -> list[Notice]:
    """Gives the segments their series, and counts their `points`."""
    is_numbered = not plan.axis.counters
    notices: list[Notice] = []
    steps = (
        division.steps + options.first_row if is_numbered and options.first_row else division.steps
    )
    fills_only = options.fills_only or (is_numbered and options.first_row is None)
    has_strays, places = division.is_stray.any(), division.segment_of_row
    is_one_segment = not places.any()
    found = _cells_by_tag(plan, block, None if is_one_segment else places + 1)
    for (place, tag), (column, own) in found.items():
        if not (is_one_segment or place):
            continue
        segment = division.segments[max(place - 1, 0)]
        earlier = points.get((segment.run, tag), 0)
        if has_strays:
            own = _without_strays(own, division.is_stray, earlier, block, column, notices)
        rows, size = own.rows, len(own.values)
        if not size:
            continue
        points[segment.run, tag] = earlier + size
        its_steps = steps if isinstance(rows, slice) else steps[rows]  # Shared, where it can be.
        series = Series(
            its_steps,
            own.values,
            times[rows] if isinstance(times, np.ndarray) else times,
            fills_only,
        )
        if is_numbered and column in plan.long:  # Each name counts its own rows.
            series = replace(series, steps=earlier + np.arange(size), fills_only=True)
        segment.series[tag], segment.columns[tag] = series, column
        if plan.lanes.columns:
            lines = block.line_numbers[rows]
            segment.lines += lines.item(0), lines.item(-1)
    return notices


def _without_strays(
    own: _Cells, is_stray: Mask, earlier: int, block: Table, column: str, notices: list[Notice]
) -> _Cells:
    """A stray row keeps only the tags that have had no point before it."""
    rows = np.arange(block.rows)[own.rows]
    is_lost = is_stray[rows]
    is_lost[:1] &= earlier > 0
    if len(lost := rows[is_lost]):
        cause = f"skipped a stray point of {column!r} at step 0, after later steps"
        notices.append(
            Notice(
                cause,
                line=block.line_of(lost[0]),
                count=len(lost),
                example=str(own.values[is_lost][0]),
                kind="stray-row",
                fields={"column": column},
            )
        )
    return _Cells(rows[~is_lost], own.values[~is_lost])


def _without_bad_steps(block: Table, plan: Plan) -> Table:
    """A row such as `mean,0.4` belongs to no step."""
    for name in plan.axis.counters:
        if (column := block.column(name)).codes is not None:
            block = block.take(np.flatnonzero(column.number_mask | ~column.filled))
    return block


def _cells_by_tag(
    plan: Plan, block: Table, segment_of_row: Ints | None
) -> dict[tuple[int, str], tuple[str, _Cells]]:
    """For each segment and tag, the column and its cells. The work follows the filled cells."""
    found: dict[tuple[int, str], tuple[str, _Cells]] = {}
    for name, place, tag, own in _divided_columns(plan, block, segment_of_row):
        if (place, tag) in found:  # Such as `val/loss`, and `loss` in the rows of the split `val`.
            both = [found[place, tag][1], own]
            rows = np.concatenate([np.arange(block.rows)[each.rows] for each in both])
            order = np.argsort(rows, kind="stable")
            own = _Cells(rows[order], np.concatenate([each.values for each in both])[order])
        found[place, tag] = name, own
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
            classify(name).is_familiar_counter or name in plan.axis.counters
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
            own = _Cells(at if column.rows is None else column.rows[at], column.values[at])
            yield name, place, join(prefixes[prefix], tags[tag]), own


def _prefixes(block: Table, split: str | None) -> tuple[Ints | None, list[str]]:
    """For each row its place among the prefixes (None if there is just one), and those."""
    if split is None:
        return None, [block.prefix]
    codes, words = block.column(split).labels()
    spelled = [join(block.prefix, w.lower() if classify(w).is_split else w) for w in (*words, "")]
    distinct = {prefix: place for place, prefix in enumerate(dict.fromkeys(spelled))}
    return np.array([distinct[prefix] for prefix in spelled])[codes], list(distinct)
