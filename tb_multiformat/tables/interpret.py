"""Applies every rule to a whole table."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, set_in_settings
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Ints, Series
from tb_multiformat.model.table import Table
from tb_multiformat.tables import cleaning, exports, points, rewinds, steps, sweeps
from tb_multiformat.tables.plan import Cursor, Plan, make_plan, take_settings_row
from tb_multiformat.tables.points import SubRun
from tb_multiformat.tables.vocabulary import is_unnamed

ROW_NUMBER = "(row number)"


@dataclass(frozen=True)
class Interpretation:
    runs: list[Run]
    notices: list[Notice]
    step: str = ""
    """The step column, for people to read."""
    plan: Plan | None = None
    """Lets `continuation.continue_reading` take further rows; None if none could continue it."""


def interpret(table: Table, options: ReadOptions, modified: float) -> Interpretation:
    """`modified` is the wall time of rows that have none."""
    notices = list(table.notices)
    table, settings = take_settings_row(cleaning.drop_columns(table, options.drop))
    if table.columns and (trial := sweeps.trial_column(table, options)):
        runs = list(sweeps.trials(table, trial, modified))
        return Interpretation(_under(table, runs), notices, f"(a run for each {trial})")
    table, found = cleaning.read_text_cells(table)
    if not table.columns:
        return Interpretation(_under(table, []), notices + found)
    plan, guesses = make_plan(table, options)
    plan.settings = settings
    notices += found + guesses
    losses: Counter[str] = Counter()
    runs = []
    for part in points.sub_runs(table, plan, modified, notices):
        runs += _passes(part, plan, options, losses)
        limits.RUNS_PER_FILE.enforce(len(runs))
    plan.overwrites = bool(losses["overwritten"])
    if exports.is_chart_export(table):
        runs = [each for run in runs for each in exports.runs_of_chart(run)]
        plan.can_continue = False
    continues = plan.can_continue and bool(plan.counters or not plan.long)
    notices += _loss_notices(losses)
    return Interpretation(
        _under(table, runs), notices, _step_name(plan), plan if continues else None
    )


def _step_name(plan: Plan) -> str:
    names = ["(index)" if is_unnamed(name) else name for name in plan.counters]
    return ", ".join(names) or ROW_NUMBER


def _under(table: Table, runs: list[Run]) -> list[Run]:
    """The table's own run carries its hparams, and its sub-runs lie below it."""
    named = [replace(run, name=join(table.run, run.name)) for run in runs] if table.run else runs
    if table.hparams or table.start_time is not None:
        return [Run(table.run, hparams=table.hparams, start_time=table.start_time), *named]
    return named


def _passes(part: SubRun, plan: Plan, options: ReadOptions, losses: Counter[str]) -> list[Run]:
    cursor = plan.cursors[part.name] = Cursor()
    row_steps = _steps(part.table, plan, cursor, options)
    if rewinds.rises(row_steps):
        series = points.series_in_file_order(part, row_steps, plan, options)
        points.advance(cursor, row_steps, series)
        return [Run(part.name, series, part.hparams)]
    starts = [0, part.table.rows]
    if options.rewinds == "replace":
        if rewinds.only_falls(steps.as_steps(steps.counter_values(part.table, plan.counters), 0)):
            part, plan.can_continue = part.take(slice(None, None, -1)), False
            row_steps = _steps(part.table, plan, cursor, options)
        starts[1:1] = rewinds.pass_starts(row_steps, points.like_first_row(part.table, plan))
        limits.RUNS_PER_FILE.enforce(len(starts) - 1)
    *earlier, last = [
        _ordered(part.take(slice(*span)), row_steps[slice(*span)], plan, options, losses)
        for span in pairwise(starts)
    ]
    points.advance(cursor, row_steps, last)
    kept = [series for series in earlier if not rewinds.only_repeats(series, last)]
    losses["passes"] += len(kept)
    if any(rewinds.starts_alike(series, last) for series in kept):
        plan.can_continue = False  # The last pass may yet turn out to repeat this one.
    passes = [Run(join(part.name, f"pass={n}"), series) for n, series in enumerate(kept, 1)]
    return [Run(part.name, last, part.hparams), *passes]


def _steps(table: Table, plan: Plan, cursor: Cursor, options: ReadOptions) -> Ints:
    if not plan.counters:
        return points.numbered_steps(table, cursor, options)
    counter = steps.counter_values(table, plan.counters)
    if (plan.epoch or plan.split) and not (counter[1:] > counter[:-1]).all():
        counter, cursor.offsets = steps.accumulate(table, counter, plan.epoch, plan.split)
    return steps.as_steps(counter, 0)


def _ordered(
    part: SubRun, row_steps: Ints, plan: Plan, options: ReadOptions, losses: Counter[str]
) -> dict[str, Series]:
    result = {}
    for tag, series in points.series_in_file_order(part, row_steps, plan, options).items():
        result[tag], replaced, overwritten = rewinds.put_in_order(series, options.rewinds)
        losses.update(replaced=replaced, overwritten=overwritten)
    return result


def _loss_notices(losses: Counter[str]) -> list[Notice]:
    keep = "to sort by step instead, " + set_in_settings("replace_rewinds = false")
    notices = []
    if losses["replaced"]:
        cause = f"steps go back, as after a resume; points replaced: {losses['replaced']:,}"
        notices.append(Notice(cause, keep))
    if losses["overwritten"]:
        cause = "a tag has several values at one step, and the last is shown"
        notices.append(Notice(cause, set_in_settings("step or labels")))
    if losses["passes"]:
        cause = "the log starts again from its first step; earlier passes are runs named pass=N"
        notices.append(Notice(cause, set_in_settings("labels or replace_rewinds"), "guessed"))
    return notices
