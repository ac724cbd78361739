"""Divides a block's rows among sub-runs and launches, and gives each row its step."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tb_multiformat.infer.plans import Plan
from tb_multiformat.infer.timeline import Timeline, first_undecided
from tb_multiformat.model import limits
from tb_multiformat.model.grouping import groups
from tb_multiformat.model.hparams import hparam_text, spelled_value
from tb_multiformat.model.printout import BRACKET
from tb_multiformat.model.run import Hparam, Status, join
from tb_multiformat.model.series import Ints, Mask, Series
from tb_multiformat.model.table import Table

_SHARED = "\0"
"""The timeline of the headings that are every sub-run's. A new sub-run starts from it."""


@dataclass
class Segment:
    """The points that one block adds to one launch of one sub-run."""

    run: str
    hparams: dict[str, Hparam] | None
    """None where the block has no row of the sub-run."""
    status: Status | None = None
    starts_pass: bool = False
    """The job started over here, so the sub-run's points so far are an earlier pass."""
    series: dict[str, Series] = field(default_factory=dict)
    """In the order of the file. Steps are negated where the plan has the newest first."""
    columns: dict[str, str] = field(default_factory=dict)
    """The column that each tag came from."""
    lines: tuple[int, ...] = ()
    """Of its points, in a console log. Only the least and the greatest matter."""


class Division(NamedTuple):
    """What became of the rows of a block."""

    segments: list[Segment]
    segment_of_row: Ints
    """-1 for a row that gives no point."""
    steps: Ints
    is_stray: Mask
    end: int
    """The rows from here on wait for the next block."""
    timelines: dict[str, Timeline]


def divide(
    plan: Plan, block: Table, timelines: Mapping[str, Timeline], *, is_last: bool
) -> Division:
    lanes, every = plan.lanes.rules, plan.lanes.rows_of(block, plan.axis)
    members, hparams = _members(plan, block, timelines)
    limits.RUNS_PER_FILE.enforce(len(members.keys() | timelines.keys()))
    own = {name: every.take(rows) for name, rows in members.items()}
    end = block.rows
    if not is_last:
        end = min(first_undecided(lanes, rows, block.rows) for rows in own.values())
    division = Division(
        [], np.full(end, -1), np.zeros(end, np.int64), np.zeros(end, bool), end, {**timelines}
    )
    for name, rows in own.items():
        timeline = (timelines.get(name) or timelines.get(_SHARED) or Timeline()).copy()
        placed, division.timelines[name] = timeline.place(lanes, rows, end), timeline
        if name != _SHARED and len(placed.steps):
            at = slice(None) if len(own) == 1 else rows.places[: len(placed.steps)]
            launches = np.cumsum(placed.starts)
            division.steps[at], division.is_stray[at] = placed.steps, placed.is_stray
            division.segment_of_row[at] = np.where(
                placed.is_left_out, -1, len(division.segments) + launches
            )
            division.segments.extend(
                Segment(name, hparams.get(name), starts_pass=number > 0)
                for number in range(launches.item(-1) + 1)
            )
    return division


def _members(
    plan: Plan, block: Table, timelines: Mapping[str, Timeline]
) -> tuple[dict[str, Ints | slice], dict[str, dict[str, Hparam]]]:
    """The rows of each sub-run, and the hparams that its labels give it."""
    members: dict[str, Ints | slice] = {}
    hparams = {}
    for cells, rows in groups(block, plan.axis.labels):
        name = join(
            *(f"{column}={cell}".removeprefix(f"{BRACKET}=") for column, cell in cells.items())
        )
        members[name] = rows
        hparams[name] = {column: _value(c) for column, c in cells.items() if column != BRACKET}
    if plan.lanes.columns and plan.axis.labels and "" in members:
        every = np.arange(block.rows)
        shared = unlabelled = every[members.pop("")]
        for column in plan.charted(block.columns):  # What is left are headings, which all share.
            shared = shared[~block.columns[column].filled[shared]]
        if len(shared) < len(unlabelled):
            members[""] = unlabelled
        for name in dict.fromkeys([*members, *timelines, _SHARED]):
            members[name] = np.union1d(every[members.get(name, shared)], shared)
    return members, hparams


def _value(label: str) -> Hparam:
    """The number or boolean that a label spells. `1.10` is not how 1.1 is spelled, so is text."""
    value = spelled_value(label)
    return value if hparam_text(value) == label else label
