"""Reads a console log, block by block, as `TableReader` reads a table."""

from __future__ import annotations

import copy
from dataclasses import replace

from tb_multiformat.formats.console import prefixes
from tb_multiformat.infer.cohorts import Example
from tb_multiformat.infer.printed.evidence import MOST_KINDS, PrintedEvidence
from tb_multiformat.infer.printed.plan import Context, PrintedPlan, table_of
from tb_multiformat.infer.printed.planner import plan_printout
from tb_multiformat.model.notice import (
    NotALogError,
    Notice,
    UnrecognizedError,
    set_in_settings,
    tally,
)
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import Printout
from tb_multiformat.model.run import LineShape
from tb_multiformat.model.table import Table
from tb_multiformat.reading.launches import described_runs
from tb_multiformat.reading.sampled_table import SampledTable
from tb_multiformat.reading.table_reader import Interpretation

PATTERN_REMEDY = set_in_settings("pattern")
_MOST_SHAPES = 40


class PrintoutReader:
    """The evidence, its plan, and the points of the table that the plan makes of the lines."""

    def __init__(self, options: ReadOptions, capacity: int | None) -> None:
        self.evidence = PrintedEvidence()
        self._options, self._capacity = options, capacity
        self._plan = PrintedPlan()
        self._lines = 0
        self._start_over()

    def _start_over(self) -> None:
        self._context = Context()
        self._points: SampledTable | None = self._no_points()
        """None once the plan has changed under points that cannot be made again from here."""

    def _no_points(self) -> SampledTable:
        return SampledTable(self._plan.table, replace(self._options, stem=""), self._capacity)

    @property
    def needs_another_pass(self) -> bool:
        return self._points is None or self._points.needs_another_pass

    def restarted(self) -> PrintoutReader:
        reader = copy.copy(self)
        reader._lines = 0
        reader._start_over()
        reader._points = self._points.restarted() if self._points else reader._points
        return reader

    def copy(self) -> PrintoutReader:
        reader = copy.copy(self)
        reader._context, reader._points = self._context.copy(), self._points and self._points.copy()
        return reader

    def add(self, block: Table) -> None:
        assert isinstance(block, Printout)  # noqa: S101 - for the type checker
        start, self._lines = self._lines, self._lines + block.rows
        if self._lines > self.evidence.rows:
            self._weigh(block, start)
        self._apply(block)

    def _apply(self, block: Printout) -> None:
        if self._points and self._plan.records:
            kinds = {kind: t for kind, t in block.kinds.items() if kind in self.evidence.kinds}
            if (table := table_of(self._plan, kinds, self._context)).rows:
                self._points.add(table)

    def _weigh(self, block: Printout, start: int) -> None:
        earlier, plan = self.evidence, self._plan
        self.evidence = earlier.with_block(block, start)
        if self.evidence.size != earlier.size:
            self._plan = plan_printout(self.evidence.tables, self._options)
        if self._plan == plan or self._plan.only_adds_to(plan, start + 1):
            if self._points:
                self._points.plan = self._plan.table
        elif earlier.is_complete and earlier.rows == start:
            self._start_over()
            self._apply(Printout({}, start, kinds=earlier.tables))
        else:
            self._points = None

    @property
    def example(self) -> Example:
        plan = self._plan
        choices = plan.choices if plan.verdict.is_log else ()
        return Example("", choices, self.evidence.size)

    def screen(self, *, is_final: bool) -> None:
        """Raises `NotALogError` unless the lines so far are a training log's, or may yet be."""
        plan, is_vouched_for = self._plan, self._options.log
        is_charted = any(record.tags for record in plan.records)
        if (plan.verdict.is_log and is_charted) or (
            not is_final and (is_charted or is_vouched_for)
        ):
            return
        refusal: NotALogError = UnrecognizedError("no line recurs with a score", PATTERN_REMEDY)
        if is_vouched_for:
            refusal = NotALogError("no line recurs with named numbers", PATTERN_REMEDY)
        elif plan.has_curves:
            refusal = NotALogError(
                "its lines recur with numbers, but too little says that it trains"
            )
        refusal.example = self.example
        raise refusal

    def finish(self, modified: float) -> Interpretation:
        plan, evidence = self._plan, self.evidence
        shown = (self._points or self._no_points()).show(modified)
        runs = [
            replace(run, series={t: prefixes.dated(s, modified) for t, s in run.series.items()})
            for run in described_runs(shown.passes, plan, evidence)
        ]
        notices = shown.notices
        if any(record.stream.bar is not None for record in plan.records if record.tags):
            notices = [each for each in notices if each.kind != "shared-step"]  # Bars are redrawn.
        if evidence.has_too_many_kinds:
            cause = f"has over {MOST_KINDS:,} kinds of line, and later kinds are left out"
            notices.append(Notice(cause, PATTERN_REMEDY, kind="too-many-shapes"))
        shapes = [
            LineShape(
                evidence.texts.get(line, "")[:300].strip(), tuple(tag for _, tag in record.tags)
            )
            for record, line in zip(plan.records, plan.first_lines, strict=True)
            if record.tags
        ]
        step = ", ".join(dict.fromkeys(plan.table.units.values()))
        return Interpretation(
            runs, tally(notices), step, (), tuple(shapes[:_MOST_SHAPES]), self.example
        )
