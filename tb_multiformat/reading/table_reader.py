"""Reads one table, block by block, into sampled runs. A whole table is just one block."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import ColumnRole, Run, join
from tb_multiformat.model.table import Table
from tb_multiformat.reading.media.stand_ins import StandIns
from tb_multiformat.reading.passes import Foreseen, Passes, Showing
from tb_multiformat.reading.plain_tables import PlainTable
from tb_multiformat.tables import cleaning, evidence, exports
from tb_multiformat.tables.apply import apply_plan
from tb_multiformat.tables.cursor import Cursor
from tb_multiformat.tables.evidence import Evidence
from tb_multiformat.tables.histogram_cells import join_histogram_objects
from tb_multiformat.tables.plan import Plan
from tb_multiformat.tables.planning import make_plan
from tb_multiformat.tables.roles import roles_of

POINTS_HELD = 500_000
"""Moving points into samples is cheaper in bulk."""


@dataclass(frozen=True)
class Interpretation:
    """What a table holds."""

    runs: list[Run]
    notices: list[Notice]
    step: str
    """The step column, for people to read."""
    columns: tuple[ColumnRole, ...]


class TableReader:
    """The evidence, the plan that it leads to, and the points that the plan has given so far.

    A block may show that the plan was wrong, or go back further than the samples can. The reader
    then `needs_another_pass`: give it the remaining blocks, and then all of them to `restarted()`.
    """

    def __init__(self, options: ReadOptions, capacity: int | None) -> None:
        self.evidence = Evidence()
        self._options, self._capacity = options, capacity
        self._plan = Plan()
        self._foreseen: Mapping[str, Foreseen] = {}
        self._rows = 0
        self._decoding_notices: list[Notice] = []
        self._plain: PlainTable | None = None
        """A first block that is set aside, because it needs no more work if it is also the last."""
        self._forget_points()

    def _forget_points(self) -> None:
        self._cursor: Cursor | None = Cursor()
        """None once the plan has changed under points that cannot be made again from here."""
        self._runs: dict[str, Passes] = {}
        self._stand_ins = StandIns()
        self._notices: list[Notice] = []
        self._points_held = 0

    @property
    def needs_another_pass(self) -> bool:
        return self._cursor is None or any(run.needs_another_pass for run in self._runs.values())

    def restarted(self) -> TableReader:
        """A reader for the same blocks, which knows what this one has learned."""
        reader = TableReader(self._options, self._capacity)
        reader.evidence, reader._plan = self.evidence, self._plan
        reader._foreseen = {name: run.foreseen() for name, run in self._runs.items()}
        return reader

    def copy(self) -> TableReader:
        """Blocks that it takes leave this reader as it is."""
        reader = copy.copy(self)
        reader._runs = {name: run.copy() for name, run in self._runs.items()}
        reader._stand_ins = self._stand_ins.copy()
        return reader

    def add(self, block: Table) -> None:
        options = self._options
        block = join_histogram_objects(block, options.media_key)
        block = cleaning.drop_columns(cleaning.drop_media(block, options.media_key), options.drop)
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
        if block.rows:
            self._apply(block)

    def _weigh(self, block: Table) -> None:
        earlier, plan = self.evidence, self._plan
        self.evidence = earlier.with_block(block, self._options)
        if self.evidence.kept is not earlier.kept:
            self._plan = make_plan(self.evidence.table, self._options)
        if self._rows and self._plan != plan:
            self._forget_points()
            self._foreseen = {}
            if earlier.kept and self._rows <= evidence.HEAD_ROWS:  # It holds every row so far.
                self._apply(earlier.kept.take(slice(self._rows)))
            else:
                self._cursor = None

    def _apply(self, block: Table) -> None:
        if self._cursor is None:
            return
        options = self._options
        block = block if self._plan.trials else self._stand_ins.put_in(block)
        segments, notices, self._cursor = apply_plan(self._plan, self._cursor, block, options)
        if notices:
            self._notices = tally([*self._notices, *notices])
        for segment in segments:
            if segment.run not in self._runs:
                foreseen = self._foreseen.get(segment.run, {})
                self._runs[segment.run] = Passes(self._capacity, options.rewinds, foreseen)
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

    def finish(self, modified: float) -> Interpretation:
        """`modified` is the wall time of rows that have none. More blocks may still follow."""
        if self._plain:
            run, roles = self._plain.read(self._options, self._capacity, modified)
            step = self._plain.plan.step_name
            return Interpretation([run], [*self._decoding_notices], step, roles)
        self._compact(more_follows=False)
        if self._cursor and self._cursor.waiting:
            ended = self.copy()
            ended._apply(Table({}, 0))
            return ended.finish(modified)
        plan, table, cursor = self._plan, self.evidence.table, self._cursor or Cursor()
        showing = Showing(plan, cursor, modified, has_settings=bool(self._options.stem))
        runs = [run for name, each in self._runs.items() for run in showing.runs_of(each, name)]
        runs = [*map(self._stand_ins.taken_out, runs)]
        notices = [*self._decoding_notices, *self._notices, *plan.notices, *showing.notices()]
        notices += cursor.cells.notices()
        limits.RUNS_PER_FILE.enforce(len(runs))
        if exports.is_chart_export(table):
            runs = [each for run in runs for each in exports.runs_of_chart(run)]
        if table.run:
            runs = [replace(run, name=join(table.run, run.name)) for run in runs]
        if plan.hparams or plan.start_time is not None:
            runs.insert(0, Run(table.run, hparams=plan.hparams, start_time=plan.start_time))
        roles = roles_of(plan, table.columns, cursor.cells.text_columns, showing.constant_columns)
        return Interpretation(runs, tally(notices), plan.step_name if table.columns else "", roles)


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
