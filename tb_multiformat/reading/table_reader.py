"""Reads one table, block by block, into sampled runs. A whole table is just one block."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tb_multiformat.infer import cells, evidence, exports
from tb_multiformat.infer.cohorts import Example, example_of_table
from tb_multiformat.infer.evidence import Evidence
from tb_multiformat.infer.histogram_cells import join_histogram_objects
from tb_multiformat.infer.plans import Plan, make_plan
from tb_multiformat.infer.roles import roles_of
from tb_multiformat.infer.verdict import screen
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import ColumnRole, LineShape, Run, join
from tb_multiformat.model.table import Table
from tb_multiformat.reading.plain_tables import PlainTable
from tb_multiformat.reading.sampled_table import SampledTable


@dataclass(frozen=True)
class Interpretation:
    """What a table or a console log holds."""

    runs: list[Run]
    notices: list[Notice]
    step: str
    """The step column, for people to read."""
    columns: tuple[ColumnRole, ...] = ()
    shapes: tuple[LineShape, ...] = ()
    example: Example | None = None


class TableReader:
    """The evidence, the plan that it leads to, and the points that the plan has given so far.

    A block may show that the plan was wrong, or go back further than the samples can. The reader
    then `needs_another_pass`: give it the remaining blocks, and then all of them to `restarted()`.
    """

    def __init__(self, options: ReadOptions, capacity: int | None) -> None:
        self.evidence = Evidence()
        self._options, self._capacity = options, capacity
        self._plan = Plan()
        self._points: SampledTable | None = SampledTable(self._plan, options, capacity)
        """None once the plan has changed under points that cannot be made again from here."""
        self._rows = 0
        self._decoding_notices: list[Notice] = []
        self._plain: PlainTable | None = None
        """A first block that is set aside, because it needs no more work if it is also the last."""

    @property
    def needs_another_pass(self) -> bool:
        return self._points is None or self._points.needs_another_pass

    def restarted(self) -> TableReader:
        """A reader for the same blocks, which knows what this one has learned."""
        reader = TableReader(self._options, self._capacity)
        reader.evidence, reader._plan = self.evidence, self._plan
        reader._points = self._points.restarted() if self._points else self._no_points()
        return reader

    def _no_points(self) -> SampledTable:
        return SampledTable(self._plan, self._options, self._capacity)

    def copy(self) -> TableReader:
        """Blocks that it takes leave this reader as it is."""
        reader = copy.copy(self)
        reader._points = self._points and self._points.copy()
        return reader

    def add(self, block: Table) -> None:
        options = self._options
        block = join_histogram_objects(block, options.media_key)
        block = cells.drop_columns(cells.drop_media(block, options.media_key), options.drop)
        if options.step and options.step_scale:
            block = _with_scaled_column(block, options.step, options.step_scale)
        if block.notices:
            self._decoding_notices = tally([*self._decoding_notices, *block.notices])
        if self._plain:
            first, self._plain, self.evidence = self._plain.table, None, Evidence()
            self._take(first)
        elif self.evidence.kept is None and (plain := PlainTable.of(block, options)):
            self._plain, self.evidence = plain, Evidence(block.rows, block)
            return
        self._take(block)

    def _take(self, block: Table) -> None:
        if self._rows + block.rows > self.evidence.rows or self.evidence.kept is None:
            known = self.evidence.rows - self._rows
            self._weigh(block.take(slice(known, None)) if known else block)
        self._rows += block.rows
        if block.rows and self._points:
            self._points.add(block)

    def _weigh(self, block: Table) -> None:
        earlier, plan = self.evidence, self._plan
        self.evidence = earlier.with_block(block, self._options)
        if self.evidence.kept is not earlier.kept:
            self._plan = make_plan(self.evidence.table, self._options)
        if self._plan != plan:
            self._points = self._no_points() if self._rows <= evidence.HEAD_ROWS else None
            if self._points and self._rows and earlier.kept:  # It holds every row so far.
                self._points.add(earlier.kept.take(slice(self._rows)))
        elif self._points:
            self._points.plan = self._plan

    def screen(self, *, is_final: bool) -> None:
        """Raises `NotALogError` unless the rows so far are a log's."""
        screen(self.evidence.table, self._options)

    def finish(self, modified: float) -> Interpretation:
        """`modified` is the wall time of rows that have none. More blocks may still follow."""
        plan, table = self._plain.plan if self._plain else self._plan, self.evidence.table
        step = plan.step_name if table.columns else ""
        # A step that the settings give is no guess, and so no precedent.
        example = example_of_table(table, plan) if self._options.step is None else None
        if self._plain:
            run, roles = self._plain.read(self._options, self._capacity, modified)
            return Interpretation([run], [*self._decoding_notices], step, roles, example=example)
        shown = (self._points or self._no_points()).show(modified)
        runs = [each.run for each in shown.passes]
        if exports.is_chart_export(table):
            runs = [each for run in runs for each in exports.runs_of_chart(run)]
        if table.run:
            runs = [replace(run, name=join(table.run, run.name)) for run in runs]
        if plan.hparams or plan.start_time is not None:
            runs.insert(0, Run(table.run, hparams=plan.hparams, start_time=plan.start_time))
        roles = roles_of(plan, table.columns, shown.text_columns, shown.constant_columns)
        notices = tally([*self._decoding_notices, *shown.notices])
        return Interpretation(runs, notices, step, roles, example=example)


def _with_scaled_column(block: Table, name: str, scale: float) -> Table:
    """Before the plan is made, which takes only whole numbers for a step."""
    if (column := block.columns.get(name)) is None:
        return block
    with np.errstate(over="ignore"):
        scaled = replace(column, values=np.rint(column.values * scale))
    return replace(block, columns={**block.columns, name: scaled})


def read_table(
    blocks: Iterable[Table], options: ReadOptions, capacity: int | None, modified: float
) -> Interpretation:
    """For blocks that can be gone through more than once, such as a list."""
    reader = TableReader(options, capacity)
    while True:
        for block in blocks:
            reader.add(block)
        if not reader.needs_another_pass:
            return reader.finish(modified)
        reader = reader.restarted()
