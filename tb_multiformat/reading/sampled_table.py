"""The points that one plan makes of a table's blocks, as samples of bounded size."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from tb_multiformat.infer.plans import Plan
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table
from tb_multiformat.reading.apply import Cursor, apply_plan
from tb_multiformat.reading.media.stand_ins import StandIns
from tb_multiformat.reading.passes import Foreseen, Pass, Passes, Showing

POINTS_HELD = 500_000
"""Moving points into samples is cheaper in bulk."""


class Shown(NamedTuple):
    """What the blocks so far come to."""

    passes: list[Pass]
    notices: list[Notice]
    text_columns: set[str]
    constant_columns: set[str]


class SampledTable:
    """Applies a plan block by block. A resume may go back further than the samples can, and it
    then `needs_another_pass`: give all the blocks to `restarted()`."""

    def __init__(self, plan: Plan, options: ReadOptions, capacity: int | None) -> None:
        self.plan = plan
        """It may be replaced by one that reads the blocks so far in the same way."""
        self._options, self._capacity = options, capacity
        self._foreseen: Mapping[str, Foreseen] = {}
        self._cursor = Cursor()
        self._runs: dict[str, Passes] = {}
        self._stand_ins = StandIns()
        self._notices: list[Notice] = []
        self._points_held = 0

    @property
    def needs_another_pass(self) -> bool:
        return any(run.needs_another_pass for run in self._runs.values())

    def restarted(self) -> SampledTable:
        """An empty one, which knows where the resumes are."""
        other = SampledTable(self.plan, self._options, self._capacity)
        other._foreseen = {name: run.foreseen() for name, run in self._runs.items()}
        return other

    def copy(self) -> SampledTable:
        other = copy.copy(self)
        other._runs = {name: run.copy() for name, run in self._runs.items()}
        other._stand_ins = self._stand_ins.copy()
        return other

    def add(self, block: Table, *, is_last: bool = False) -> None:
        plan, options = self.plan, self._options
        block = block if plan.trials else self._stand_ins.put_in(block)
        segments, notices, self._cursor = apply_plan(
            plan, self._cursor, block, options, is_last=is_last
        )
        if notices:
            self._notices = tally([*self._notices, *notices])
        for segment in segments:
            if segment.run not in self._runs:
                foreseen = self._foreseen.get(segment.run, {})
                has_openings = any(lane.source == "opening" for lane in plan.lanes.rules)
                self._runs[segment.run] = Passes(
                    self._capacity, options.rewinds, foreseen, has_openings
                )
                limits.RUNS_PER_FILE.enforce(len(self._runs))
            self._runs[segment.run].add(segment)
            self._points_held += sum(len(series.steps) for series in segment.series.values())
        if self._capacity and (self._points_held > POINTS_HELD or self._stand_ins.needs_pruning):
            self._compact(more_follows=True)

    def _compact(self, *, more_follows: bool) -> None:
        self._points_held = 0
        for run in self._runs.values():
            run.compact(more_follows=more_follows)
        if self._stand_ins.needs_pruning and not self.needs_another_pass:
            passes = (each for run in self._runs.values() for each in (*run.earlier, run.current))
            self._stand_ins.prune(track for tracks in passes for track in tracks.items())

    def show(self, modified: float) -> Shown:
        """`modified` is the wall time of rows that have none. More blocks may still follow."""
        self._compact(more_follows=False)
        if self._cursor.waiting:
            ended = self.copy()
            ended.add(Table({}, 0), is_last=True)
            if not ended.needs_another_pass:
                return ended.show(modified)
        cursor = self._cursor
        showing = Showing(self.plan, cursor, modified, has_settings=bool(self._options.stem))
        passes = [each for name, run in self._runs.items() for each in showing.passes_of(run, name)]
        passes = [replace(each, run=self._stand_ins.taken_out(each.run)) for each in passes]
        limits.RUNS_PER_FILE.enforce(len(passes))
        notices = [*self._notices, *self.plan.notices, *showing.notices(), *cursor.cells.notices()]
        return Shown(passes, notices, cursor.cells.text_columns, showing.constant_columns)
