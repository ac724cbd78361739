"""The plan of a console log, and the ordinary table that it makes of the lines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tb_multiformat.infer.axes import signatures
from tb_multiformat.infer.lanes import LANE, SIGNATURE
from tb_multiformat.infer.plans import Plan
from tb_multiformat.infer.printed import jobs
from tb_multiformat.infer.printed.headings import Headings
from tb_multiformat.infer.printed.streams import Stream, Streams, describe, in_parts, streams_of
from tb_multiformat.infer.verdict import Verdict
from tb_multiformat.model.column import Cell, Column
from tb_multiformat.model.printout import TIME, Kind
from tb_multiformat.model.table import Table, merge_by_line

COUNT, EPOCH = "\0count", "\0epoch"
OPENING = Stream(mark="opening")


class Record(NamedTuple):
    """How one stream's lines become rows of the job's table. It is one lane of the timeline."""

    stream: Stream
    counter: str | None
    epoch: str | None
    tags: tuple[tuple[str, str], ...]
    """Each charted column, with its tag."""
    clock: str | None = None


@dataclass(frozen=True)
class PrintedPlan:
    """Equal plans turn the same lines into the same rows."""

    settings: frozenset[Kind] = frozenset()
    """The kinds of line that open a launch, and report nothing."""
    opening: Kind | None = None
    """The one among them whose return marks a new start of the script."""
    headings: Mapping[Stream, int] = field(default_factory=dict)
    exempt: frozenset[Stream] = frozenset()
    """The streams that no heading divides."""
    labels: tuple[jobs.Label, ...] = ()
    indexes: Mapping[Stream, tuple[str, ...]] = field(default_factory=dict)
    records: tuple[Record, ...] = ()
    table: Plan = field(default_factory=Plan)
    """For the table that the records make."""

    # What follows describes the result, and so can change without another pass.
    verdict: Verdict = field(default=Verdict(()), compare=False)
    has_curves: bool = field(default=False, compare=False)
    """Some line recurs with changing numbers, whether or not that makes the file a log."""
    first_lines: tuple[int, ...] = field(default=(), compare=False)
    """Of each record."""
    setting_lines: tuple[tuple[int, str], ...] = field(default=(), compare=False)
    """Each with the name of its first setting."""
    choices: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """The decisions by name, for a sibling to favour."""
    start: int = field(default=0, compare=False)
    """The first line of the training."""

    def only_adds_to(self, earlier: PrintedPlan, line: int) -> bool:
        """Whether it reads the lines before `line` as the earlier plan did."""
        known = len(earlier.records)
        rules = self.table.lanes.rules
        same = replace(self, records=self.records[:known], table=earlier.table)
        return (
            known > 0
            and same == earlier
            and (rules[:known], self.table.clock)
            == (earlier.table.lanes.rules, earlier.table.clock)
            and all(first >= line for first in self.first_lines[known:])
        )


@dataclass
class Context:
    """What holds from the lines of earlier blocks. `streams_in` changes it."""

    headings: Headings = field(default_factory=Headings)
    labels: Mapping[str, Cell] = field(default_factory=dict)

    def copy(self) -> Context:
        return Context(self.headings.copy(), self.labels)


def table_of(plan: PrintedPlan, kinds: Mapping[Kind, Table], context: Context) -> Table:
    """The rows that some lines add to the job's table, in their order."""
    streams = context.headings.apply(reporting_streams(kinds, plan), plan.headings, plan.exempt)
    streams, context.labels = jobs.with_labels(streams, plan.labels, context.labels)
    streams, parts = in_parts(streams, plan.indexes), []
    for code, record in enumerate(plan.records):
        if (table := streams.get(record.stream)) is None:
            continue
        columns = {tag: table.column(name) for name, tag in record.tags}
        given = {COUNT: record.counter, EPOCH: record.epoch, TIME: record.clock}
        given |= {each.name: each.name for each in plan.labels}
        columns |= {role: table.columns[n] for role, n in given.items() if n and n in table.columns}
        columns[LANE] = Column(table.rows, np.full(table.rows, float(code)))
        lane = plan.table.lanes.rules[code]
        if lane.echoes or lane.source in ("above", "below"):
            columns[SIGNATURE] = Column(table.rows, signatures(table, [n for n, _ in record.tags]))
        parts.append(replace(table, columns=columns))
    return merge_by_line(parts) if parts else Table({}, 0)


def reporting_streams(kinds: Mapping[Kind, Table], plan: PrintedPlan) -> Streams:
    """The streams of the lines that report or count something, and that of the opening."""

    def is_wanted(kind: Kind) -> bool:
        return kind.mark != "fatal" and (kind not in plan.settings or not describe(kind)[0].main)

    streams = streams_of({kind: table for kind, table in kinds.items() if is_wanted(kind)})
    if plan.opening and plan.opening in kinds:
        streams[OPENING] = replace(kinds[plan.opening], columns={})
    return streams
