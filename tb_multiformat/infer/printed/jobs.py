"""Finds the labels that tell several jobs in one console log apart: ranks, folds, models."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.printed.streams import UNNAMED, Stream, Streams, is_value, job_word
from tb_multiformat.infer.profiles import Profile, is_whole
from tb_multiformat.model.column import Cell, Column, join_columns
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import BRACKET, TIME, TOTAL
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import Table, merge_by_line

_MOST_PARTS = 32


@dataclass(frozen=True)
class Label:
    """A column whose cells make sub-runs."""

    name: str
    holds: bool
    """The jobs come one after another, so it holds for the lines below it."""
    default: Cell = None
    """Else the job of the lines without it, such as the lowest rank."""
    only: frozenset[str] | None = None
    """The words in brackets that are labels. Others name a part of the program."""


def find_labels(streams: Streams, lead: Stream, options: ReadOptions) -> tuple[Label, ...]:
    """`lead` is the stream that shows the training best."""
    names = dict.fromkeys(name for table in streams.values() for name in table.columns)
    if options.labels is not None:
        wanted = [job_word(name) or name for name in options.labels]
        return tuple(_label(name, streams, lead) for name in wanted if name in names)
    named = (name for name in names if not name.endswith(TOTAL) and job_word(name))
    found = []
    for name in named:  # Only rank 0 may print the scores, so its own longest stream judges it.
        own = [s for s, t in streams.items() if s.main and name in t.columns]
        longest = max([lead, *own], key=lambda stream: streams[stream].rows)
        if _tells_jobs_apart(label := _label(name, streams, longest), streams, longest):
            found.append(label)
    return tuple(found)


def _cells(name: str, streams: Streams, lead: Stream) -> Table:
    """The rows that have the label: the lead's if it does, or else all."""
    tables = [streams[lead]] if name in streams[lead].columns else streams.values()
    wanted = (name, name + TOTAL)
    parts = [t.without(set(t.columns) - set(wanted)) for t in tables if name in t.columns]
    merged = merge_by_line(parts)
    return merged.take(merged.columns[name].filled_rows)


def _label(name: str, streams: Streams, lead: Stream) -> Label:
    column = _cells(name, streams, lead).columns[name]
    codes, words = column.labels()
    holds = np.count_nonzero(np.diff(codes)) < len(words) or name not in streams[lead].columns
    default = column.cell(int(codes.argmin())) if classify(name).has("process") else None
    return Label(
        name, holds and default is None, default, frozenset(words) if name == BRACKET else None
    )


def _tells_jobs_apart(label: Label, streams: Streams, lead: Stream) -> bool:
    """Whether the lead's lines recur under each of several values, and count afresh there."""
    cells, lines = _cells(label.name, streams, lead), streams[lead].line_numbers
    column = cells.columns[label.name]
    codes, words = column.labels()
    is_one_of_several = (cells.column(label.name + TOTAL).values > 1).any()
    if not is_whole(column) or cells.line_numbers[0] > lines[0]:
        return False
    above = codes[cells.line_numbers.searchsorted(lines, "right") - 1]
    changes = np.flatnonzero(np.diff(above)) + 1
    rows_each = np.bincount(above)
    if not len(changes):
        return bool(is_one_of_several and len(words) <= 2 and label.default is None)
    if np.median(rows_each[rows_each > 0]) < 1.5:
        return False
    takes_turns = len(changes) >= np.count_nonzero(rows_each)
    if label.name not in streams[lead].columns and (takes_turns or label.name == BRACKET):
        return False
    if label.name == "pid" or takes_turns:  # A requeued job has another pid too.
        return bool(takes_turns)
    falls = [Profile.of(each).falls for each in _counters(streams)]
    return not falls or 2 * max(falls) >= len(changes)


def _counters(streams: Streams) -> Iterator[Floats]:
    for table in streams.values():
        yield from (c.values for n, c in table.columns.items() if classify(n).unit and c.length > 1)


def with_labels(
    streams: Streams, labels: tuple[Label, ...], latest: Mapping[str, Cell]
) -> tuple[Streams, dict[str, Cell]]:
    """Gives every row its labels, and returns those that still hold after the last row.

    `latest` has the labels that hold from earlier blocks.
    """
    after = dict(latest)
    for label in labels:
        own = {s: _labelled_rows(t, label) for s, t in streams.items() if label.name in t.columns}
        if label.holds:
            given = merge_by_line([*own.values()] or [Table({}, 0, lines=np.empty(0, np.int64))])
            cells = join_columns([Column.of([latest.get(label.name)]), given.column(label.name)])
            after[label.name] = cells.cell(cells.length - 1)
        filled = {}
        for stream, table in streams.items():
            if label.holds:
                column = cells.take(given.line_numbers.searchsorted(table.line_numbers, "right"))
            elif stream in own and own[stream].rows == table.rows:
                column = table.columns[label.name]
            else:
                column = _with_default(table, own.get(stream), label, bool(stream.main))
            filled[stream] = replace(table, columns={**table.columns, label.name: column})
        streams = filled
    return streams, after


def _labelled_rows(table: Table, label: Label) -> Table:
    column = table.columns[label.name]
    rows = column.filled_rows
    if label.only is not None and column.codes is not None:
        rows = rows[np.array([*(word in label.only for word in column.words), False])[column.codes]]
    return Table({label.name: column.take(rows)}, len(rows), lines=table.line_numbers[rows])


def _with_default(table: Table, own: Table | None, label: Label, has_values: bool) -> Column:
    """A heading without the label stays without, for it is every job's."""
    default = Column.of([label.default if has_values else None])
    if own is None or not own.rows:
        return default.take(np.zeros(table.rows, np.int64))
    at = np.minimum(own.line_numbers.searchsorted(table.line_numbers), own.rows - 1)
    places = np.where(own.line_numbers[at] == table.line_numbers, at + 1, 0)
    return join_columns([default, own.columns[label.name]]).take(places)


def find_indexes(streams: Streams, labels: tuple[Label, ...]) -> dict[Stream, tuple[str, ...]]:
    """For some streams, the columns that number the parts of a metric, as `class` does."""
    found = {}
    for stream, table in streams.items():
        leading = []
        for name, column in table.columns.items():
            if name.removeprefix(stream.heading + "/") == stream.main or not stream.main:
                break
            if name not in (each.name for each in labels) and _is_index(name, column, table):
                leading.append(name)
        if leading:
            found[stream] = tuple(leading)
    return found


def _is_index(name: str, column: Column, table: Table) -> bool:
    """Whether it names a few things, or goes round and round with no total."""
    has_total = name.endswith(TOTAL) or name + TOTAL in table.columns
    if name == TIME or has_total or not is_whole(column):
        return False
    if name.startswith(UNNAMED) or name == "pid" or not (job_word(name) or is_value(name)):
        return False
    if not 1 < len(column.labels()[1]) <= _MOST_PARTS:
        return False
    profile = Profile.of(column.values)
    is_cycle = profile.falls > 1 and profile.is_even and not profile.starts_early
    if job_word(name):
        return name == BRACKET or profile.falls > 0
    return classify(name).has("part") or is_cycle
