"""Makes a plan from the telling rows of a table."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice, correct_in_settings, set_in_settings
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam
from tb_multiformat.model.series import Ints
from tb_multiformat.model.table import Table
from tb_multiformat.tables import cleaning, epochs, labels, steps, sweeps
from tb_multiformat.tables.grouping import combine, kinds_of_rows
from tb_multiformat.tables.plan import Plan
from tb_multiformat.tables.times import choose_clock
from tb_multiformat.tables.vocabulary import counter_of, is_metric


def make_plan(table: Table, options: ReadOptions) -> Plan:
    """`table` has no empty columns."""
    hparams = dict(table.hparams)
    start = hparams.pop(options.start_key or "", None)
    start_time = float(start) if isinstance(start, int | float) else None
    if settings := _settings_row(table):
        table = table.take(slice(1, None)).without_empty_columns()
    plan = Plan(bool(settings), hparams=hparams | settings, start_time=start_time)
    if table.columns and (trials := sweeps.plan_trials(table, options)):
        return replace(plan, trials=trials)
    table = cleaning.read_text_cells(table)[0].without_empty_columns()
    return _plan_curves(plan, table, options) if table.columns else plan


def _settings_row(table: Table) -> dict[str, Hparam]:
    """A first row with no step and names of its own holds hparams."""
    counters = [column for name, column in table.columns.items() if counter_of(name)]
    if table.rows < 2 or not any(c.cell(0) is None and c.cell(1) is not None for c in counters):
        return {}
    cells = {n: cell for n, column in table.columns.items() if (cell := column.cell(0)) is not None}
    own = {name for name in cells if len(table.columns[name].values) == 1}
    logged = any(is_metric(name) or counter_of(name) for name in cells.keys() - own)
    if logged or all(is_metric(name) or counter_of(name) for name in own):
        return {}
    return flatten_hparams({name.replace("/", "."): sweeps.whole(c) for name, c in cells.items()})


def _plan_curves(plan: Plan, table: Table, options: ReadOptions) -> Plan:
    clock, notices = choose_clock(table, options, plan.start_time)
    counters = _counters(table, options, notices)
    split, long = labels.split_column(table), labels.long_columns(table)
    plan = replace(plan, counters=counters, clock=clock, split=split, long=long)
    epoch = epochs.epoch_column(table, counters)
    if chosen := _labels(plan, table, epoch, options, notices):
        plan = replace(plan, labels=chosen)
    counter = steps.counter_values(table, counters)
    if counters and not (counter[1:] > counter[:-1]).all():
        plan = _plan_repeats(plan, table, epoch, options, notices)
    tags = _numeric_tags(plan, table) if options.tag and not long else []
    renamed = {tags[0]: options.tag} if options.tag and len(tags) == 1 else {}
    return replace(plan, renamed=renamed, notices=tuple(notices))


def _numeric_tags(plan: Plan, table: Table) -> list[str]:
    return [name for name in plan.charted(table.columns) if table.columns[name].balance >= 0]


def _counters(table: Table, options: ReadOptions, notices: list[Notice]) -> tuple[str, ...]:
    if options.step is None:
        return steps.choose_counters(table)
    if steps.can_count(table.column(options.step)):
        return (options.step,)
    if options.step:
        cause = f"the step column {options.step!r} is missing or holds no whole numbers"
        remedy = correct_in_settings("step", options.step, table.columns)
        notices.append(Notice(f"{cause}, so rows are numbered", remedy, kind="wrong-step"))
    return ()


def _labels(
    plan: Plan, table: Table, epoch: str | None, options: ReadOptions, notices: list[Notice]
) -> tuple[str, ...]:
    if options.labels is not None:
        for name in sorted(set(options.labels) - table.columns.keys()):
            remedy = correct_in_settings("labels", name, table.columns)
            cause = f"has no label column {name!r}"
            notices.append(Notice(cause, remedy, kind="wrong-label", fields={"column": name}))
        return tuple(name for name in options.labels if name in table.columns)
    declared = labels.run_columns(table)
    if not plan.counters:
        return tuple(declared)
    chosen = _labels_for_repeats(plan, table, epoch, declared)
    for name in chosen:
        cause = f"made a sub-run for each value of {name!r}, because steps repeat"
        notices.append(_label_notice(cause, name))
    if declared or chosen:
        return tuple(name for name in table.columns if name in declared or name in chosen)
    return _label_by_model(plan, table, notices)


def _label_notice(cause: str, name: str) -> Notice:
    return Notice(
        cause, set_in_settings("labels"), "guessed", kind="label", fields={"column": name}
    )


def _labels_for_repeats(
    plan: Plan, table: Table, epoch: str | None, declared: list[str]
) -> list[str]:
    taken = {*plan.roles, *plan.long, *declared}
    varying = [
        name
        for name, column in table.columns.items()
        if name not in taken
        and labels.could_label(name, column)
        and not (steps.is_constant(column) and column.rows is None)
    ]
    if not varying:
        return []
    order = steps.counter_values(table, plan.counters)
    if epoch:  # The counter may restart each epoch.
        span = np.nanmax(order) - np.nanmin(order) + 1
        order = order + span * steps.as_steps(table.columns[epoch].numbers, 0)
    tags = [name for name in _numeric_tags(plan, table) if name not in (*varying, *declared)]
    kinds = kinds_of_rows(table, tags, [*plan.lanes, *declared])
    return labels.explaining_labels(table, varying, order, kinds)


def _label_by_model(plan: Plan, table: Table, notices: list[Notice]) -> tuple[str, ...]:
    """Where the steps rise, the names may just as well be those of checkpoints."""
    if (name := labels.model_column(table)) is None:
        return ()
    counter = steps.counter_values(table, plan.counters)
    if (counter[1:] > counter[:-1]).all():
        cause = f"charted the rows as one run, although each has its own {name!r}"
        notices.append(_label_notice(cause, name))
        return ()
    notices.append(_label_notice(f"made a sub-run for each value of {name!r}", name))
    return (name,)


def _plan_repeats(
    plan: Plan, table: Table, epoch: str | None, options: ReadOptions, notices: list[Notice]
) -> Plan:
    """For a counter that does not simply rise: it is too coarse, restarts, or runs backwards."""
    name, counter = plan.counters[0], steps.counter_values(table, plan.counters)
    if options.step is None and (
        counter_of(name) == "epoch" or steps.is_constant(table.columns[name])
    ):
        kinds = kinds_of_rows(table, _numeric_tags(plan, table), [*plan.lanes, *plan.labels])
        if steps.is_coarse(counter, kinds):
            cause = f"numbered the rows, because several share each value of {name!r}"
            notices.append(Notice(cause, set_in_settings("step"), "guessed", kind="coarse-step"))
            return replace(plan, counters=())
    runs: Ints = combine((table.columns[label].labels()[0] for label in plan.labels), table.rows)
    if options.rewinds == "replace" and steps.only_falls(counter, runs):
        return replace(plan, is_newest_first=True)
    return replace(plan, epochs=epochs.plan_epochs(table, counter, runs, epoch, plan.split))
