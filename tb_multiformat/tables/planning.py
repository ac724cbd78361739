"""Makes a plan from the telling rows of a table."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

import numpy as np

from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import (
    Notice,
    correct_in_settings,
    labels_fix,
    nearest,
    set_in_settings,
    step_fix,
)
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam
from tb_multiformat.model.series import Floats, Ints
from tb_multiformat.model.table import Table
from tb_multiformat.tables import cleaning, counters, epochs, labels, steps, sweeps
from tb_multiformat.tables.counters import Counter
from tb_multiformat.tables.grouping import combine, kinds_of_rows
from tb_multiformat.tables.plan import Plan
from tb_multiformat.tables.rewinds import rises
from tb_multiformat.tables.times import choose_clock
from tb_multiformat.tables.trial_signs import is_hyperparameter
from tb_multiformat.tables.vocabulary import (
    TRIAL_COLUMNS,
    counter_of,
    first_named,
    has_role,
    hints_at_counter,
    is_metric,
    plain,
)

_TOO_MANY_ROWS_A_STEP = 3
"""With this many like rows a value, even a familiar counter is worse than the row number."""
_TOO_COARSE = "holds numbers; it rises too slowly to be the step"
_BY_SETTINGS = "named in the settings"


def make_plan(table: Table, options: ReadOptions) -> Plan:
    """`table` has no empty columns."""
    if plan := evident_plan(table, options):
        return plan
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


def evident_plan(table: Table, options: ReadOptions) -> Plan | None:
    """For full columns of numbers beside a familiar step that rises, as a sweep has by thousands.

    The rules below would come to the same plan, at several times the cost.
    """
    is_overruled = (options.step, options.time, options.labels, options.tag) != (None,) * 4
    if is_overruled or table.hparams or not table.has_header or table.rows < 2:
        return None
    plan = _plan_by_names(tuple(table.columns))
    if not (plan and all(column.is_all_numbers for column in table.columns.values())):
        return None
    step = table.columns[plan.counters[0]]
    return plan if rises(step.values) and steps.is_whole(step) else None


@lru_cache(maxsize=256)
def _plan_by_names(names: tuple[str, ...]) -> Plan | None:
    familiar = counters.familiar_names(names)
    if not familiar or any(has_role(name) and name not in familiar for name in names):
        return None
    if first_named(names, TRIAL_COLUMNS) or any(map(is_hyperparameter, names)):
        return None
    return Plan(counters=(familiar[0],), reasons={familiar[0]: counters.FAMILIAR})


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
    split, long = labels.split_column(table), labels.long_columns(table)
    text_counts = counters.counts_in_text(table)
    table = counters.with_counts_read(table, text_counts)
    plan = _plan_steps(replace(plan, clock=clock, split=split, long=long), table, options, notices)
    if text_counts:
        epoch = [plan.epochs.epoch] if plan.epochs else []
        text_counts = frozenset(
            n for n in text_counts if n in (*plan.counters, *epoch) or hints_at_counter(n)
        )
    return replace(
        plan, text_counts=text_counts, renamed=_tags(plan, table, options), notices=tuple(notices)
    )


def _tags(plan: Plan, table: Table, options: ReadOptions) -> dict[str, str]:
    """Columns without a header are named after their file."""
    if plan.long or (table.has_header and not options.tag):
        return {}
    names, tag = _numeric_tags(plan, table), options.tag or options.stem or "value"
    if not table.has_header:
        names = [name for name in names if name.isdigit()]
    if len(names) == 1:
        return {names[0]: tag}
    return {} if table.has_header else {name: f"{tag}/{n}" for n, name in enumerate(names)}


def _numeric_tags(plan: Plan, table: Table) -> list[str]:
    return [name for name in plan.charted(table.columns) if table.columns[name].balance >= 0]


def _plan_steps(plan: Plan, table: Table, options: ReadOptions, notices: list[Notice]) -> Plan:
    """The best counter that proves fine enough, or else the row number."""
    ranked = _counters(plan, table, options, notices)
    coarse: str | None = None
    tolerable: tuple[Plan, list[Notice]] | None = None
    for counter in ranked:
        if coarse and not counter.is_strong:
            continue
        found: list[Notice] = []
        counted, rows_a_step = _plan_with(plan, counter, coarse, table, options, found)
        if rows_a_step < 2:
            notices += [*found, *_doubts(counter, ranked)]
            return counted
        if rows_a_step < _TOO_MANY_ROWS_A_STEP and counter.is_familiar:
            tolerable = tolerable or (counted, found)
        coarse = coarse or counter.name
        plan = replace(plan, reasons={**plan.reasons, counter.name: _TOO_COARSE})
    if tolerable:
        notices += tolerable[1]
        return tolerable[0]
    plan = _with_labels(plan, table, None, options, notices)
    if coarse:
        cause = f"numbered the rows, because several share each value of {coarse!r}"
        notices.append(_step_notice(cause, coarse, "coarse-step"))
    elif options.step is None and (rival := counters.passed_over(table.without(plan.roles))):
        cause = f"numbered the rows, although {rival!r} could have counted them"
        notices.append(_step_notice(cause, rival, "rival-step"))
    return plan


def _counters(
    plan: Plan, table: Table, options: ReadOptions, notices: list[Notice]
) -> Iterator[Counter]:
    if options.step is None:
        others = table.without([*plan.roles, *plan.long, *(options.labels or ())])
        yield from counters.rank_counters(others if others.columns else table)
    elif steps.can_count(table.column(options.step)):
        yield Counter((options.step,), _BY_SETTINGS)
    elif options.step:
        cause = f"the step column {options.step!r} is missing or holds no whole numbers"
        remedy = correct_in_settings("step", options.step, table.columns)
        able = [name for name, column in table.columns.items() if steps.can_count(column)]
        fixes = tuple(map(step_fix, [nearest(options.step, able), ""] if able else [""]))
        cause += ", so rows are numbered"
        notices.append(Notice(cause, remedy, kind="wrong-step", fixes=fixes))


def _step_notice(cause: str, rival: str, kind: str) -> Notice:
    remedy = set_in_settings(f"step = {json.dumps(rival, ensure_ascii=False)}")
    return Notice(
        cause, remedy, "guessed", kind=kind, fields={"column": rival}, fixes=(step_fix(rival),)
    )


def _doubts(chosen: Counter, rivals: Iterator[Counter]) -> list[Notice]:
    if chosen.is_familiar:
        return []
    rival = next((each for each in rivals if not each.is_familiar), None)
    if rival and rival.weight + 1 >= chosen.weight:
        cause = f"took {chosen.name!r} for the step, although {rival.name!r} keeps rising too"
        return [_step_notice(cause, rival.name, "rival-step")]
    if not chosen.is_strong:
        cause = f"took {chosen.name!r} for the step, and not the row number, as it keeps rising"
        return [_step_notice(cause, "", "rival-step")]
    return []


def _plan_with(
    plan: Plan,
    counter: Counter,
    coarse: str | None,
    table: Table,
    options: ReadOptions,
    notices: list[Notice],
) -> tuple[Plan, int]:
    """Also how many like rows share a step, if that can count against this counter."""
    values = steps.counter_values(table, counter.columns)
    plan = replace(
        plan,
        counters=counter.columns,
        charts_counters=_stays_a_tag(counter, values) and table.has_header,
        reasons={**plan.reasons, **dict.fromkeys(counter.columns, counter.reason)},
    )
    if (values[1:] > values[:-1]).all():
        return _with_labels(plan, table, None, options, notices), 1
    epoch = epochs.epoch_column(table, plan.counters, coarse)
    plan = _with_labels(plan, table, epoch, options, notices)
    is_doubted = not counter.is_familiar or counter_of(counter.name) in ("epoch", "batch")
    if options.step is None and (is_doubted or steps.is_constant(table.columns[counter.name])):
        kinds = kinds_of_rows(table, _numeric_tags(plan, table), [*plan.lanes, *plan.labels])
        rows_a_step = steps.like_rows_a_value(values, kinds)
    else:
        rows_a_step = 1
    runs: Ints = combine((table.columns[label].labels()[0] for label in plan.labels), table.rows)
    if options.rewinds == "replace" and steps.only_falls(values, runs):
        return replace(plan, is_newest_first=True), rows_a_step
    rules = epochs.plan_epochs(table, values, runs, epoch, plan.split)
    return replace(plan, epochs=rules), rows_a_step


def _stays_a_tag(counter: Counter, values: Floats) -> bool:
    """`Episode` needs no chart, but one that counts 0, 1, 2 has had a tag in every release."""
    is_episode = plain(counter.name) == "episode" and values[:2].tolist() != [0, 1]
    return not counter.is_familiar and not is_episode


def _with_labels(
    plan: Plan, table: Table, epoch: str | None, options: ReadOptions, notices: list[Notice]
) -> Plan:
    if not (chosen := _labels(plan, table, epoch, options, notices)):
        return plan
    reason = "tells runs apart" if options.labels is None else _BY_SETTINGS
    return replace(plan, labels=chosen, reasons={**plan.reasons, **dict.fromkeys(chosen, reason)})


def _labels(
    plan: Plan, table: Table, epoch: str | None, options: ReadOptions, notices: list[Notice]
) -> tuple[str, ...]:
    if options.labels is not None:
        for name in sorted(set(options.labels) - table.columns.keys()):
            remedy = correct_in_settings("labels", name, table.columns)
            cause = f"has no label column {name!r}"
            fix = labels_fix(*(nearest(each, table.columns) for each in options.labels))
            notices.append(
                Notice(cause, remedy, kind="wrong-label", fields={"column": name}, fixes=(fix,))
            )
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


def _label_notice(cause: str, name: str, *labels_instead: str) -> Notice:
    return Notice(
        cause,
        set_in_settings("labels"),
        "guessed",
        kind="label",
        fields={"column": name},
        fixes=(labels_fix(*labels_instead),),
    )


def _labels_for_repeats(
    plan: Plan, table: Table, epoch: str | None, declared: list[str]
) -> list[str]:
    order = steps.counter_values(table, plan.counters)
    if rises(order):
        return []
    taken = {*plan.roles, *plan.long, *declared}
    leading = set(takewhile(plan.counters[0].__ne__, table.columns))
    varying = [
        name
        for name, column in table.columns.items()
        if name not in taken
        and name != epoch
        and name not in plan.counters
        and (
            labels.could_label(name, column)
            or (name in leading and labels.heads_its_rows(table, name, plan.counters))
        )
        and not (steps.is_constant(column) and column.rows is None)
    ]
    if not varying:
        return []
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
        notices.append(_label_notice(cause, name, name))
        return ()
    notices.append(_label_notice(f"made a sub-run for each value of {name!r}", name))
    return (name,)
