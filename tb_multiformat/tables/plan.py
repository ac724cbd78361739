"""Decides, from a whole table, what each of its columns is."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice, correct_in_settings, set_in_settings
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table
from tb_multiformat.tables import labels, steps
from tb_multiformat.tables.grouping import kinds_of_rows
from tb_multiformat.tables.sweeps import whole
from tb_multiformat.tables.times import Clock, choose_clock
from tb_multiformat.tables.vocabulary import counter_of, is_metric, is_unnamed


@dataclass
class Cursor:
    """Where one sub-run has got to."""

    rows: int = 0
    step: int = 0
    offsets: dict[str, list[float]] = field(default_factory=dict)
    """As in `steps.Accumulated`."""
    last: dict[str, list[float]] = field(default_factory=dict)
    """Each tag's last step and value."""


@dataclass
class Plan:
    """How a table is read, and what later rows must keep true for that to stay right."""

    counters: list[str]
    """Empty where the step is the row number."""
    epoch: str | None
    clock: Clock | None
    split: str | None
    long: list[str]
    labels: list[str]
    balances: dict[str, int]
    """Every column seen, with its running `Column.balance`."""
    constants: dict[str, list[str]] = field(default_factory=dict)
    """Columns that were passed over because they had just this value."""
    settings: list[str] = field(default_factory=list)
    """The columns of a first line of settings."""
    coarse: str | None = None
    """A counter that changed too seldom to be the step."""
    coarse_margin: int = 0
    """How many more changes it is sure to take before that verdict could turn."""
    repeats_are_harmless: bool = True
    """No decision hangs on how often a step repeats."""
    overwrites: bool = False
    can_continue: bool = True
    latest_time: float | None = None
    cursors: dict[str, Cursor] = field(default_factory=dict)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Plan:
        clock = fields["clock"] and Clock(**fields["clock"])
        cursors = {name: Cursor(**cursor) for name, cursor in fields["cursors"].items()}
        return cls(**{**fields, "clock": clock, "cursors": cursors})

    @property
    def lanes(self) -> list[str]:
        """The columns whose cells become part of a row's tags."""
        return [*filter(None, [self.split]), *self.long[:1]]

    @property
    def roles(self) -> set[str]:
        clock = [self.clock.column] if self.clock else []
        return {*self.counters, *self.lanes, *self.labels, *clock}

    def tags(self, table: Table) -> list[str]:
        """The columns that are charted."""
        roles = self.roles
        return [
            name
            for name in table.columns
            if name not in roles and self.balances[name] >= 0 and not is_unnamed(name)
        ]


def take_settings_row(table: Table) -> tuple[Table, list[str]]:
    """A first row with no step and names of its own holds hparams. Also gives those names."""
    counters = [column for name, column in table.columns.items() if counter_of(name)]
    if table.rows < 2 or not any(c.cell(0) is None and c.cell(1) is not None for c in counters):
        return table, []
    cells = {n: cell for n, column in table.columns.items() if (cell := column.cell(0)) is not None}
    rest = table.take(slice(1, None))
    own = [name for name in cells if name not in rest.columns]
    logged = any(is_metric(n) or counter_of(n) for n in cells if n in rest.columns)
    if logged or all(is_metric(name) or counter_of(name) for name in own):
        return table, []
    hparams = flatten_hparams({name.replace("/", "."): whole(c) for name, c in cells.items()})
    return replace(rest, hparams={**table.hparams, **hparams}), own


def make_plan(table: Table, options: ReadOptions) -> tuple[Plan, list[Notice]]:
    clock, notices = choose_clock(table, options)
    undecided_dates = any("month first" in notice.cause for notice in notices)
    choice = _counter(table, options, notices)
    epochs = [n for n in table.columns if counter_of(n) == "epoch" and n not in choice.columns]
    whole_epochs = [name for name in epochs if steps.is_whole(table.columns[name])]
    plan = Plan(
        counters=choice.columns,
        epoch=whole_epochs[0] if whole_epochs and choice.columns else None,
        clock=clock,
        split=labels.split_column(table),
        long=labels.long_columns(table),
        labels=[],
        balances={name: column.balance for name, column in table.columns.items()},
        can_continue=(choice.varies or not choice.columns) and not undecided_dates,
    )
    plan.constants = {name: table.columns[name].labels()[1] for name in choice.passed_over}
    _choose_labels(plan, table, options, notices)
    if options.labels is None and plan.counters and not plan.labels:
        _label_by_model(plan, table, notices)
    if options.step is None and plan.counters:
        _demote_coarse_counter(plan, table, notices, varies=choice.varies)
    return plan, notices


def _counter(table: Table, options: ReadOptions, notices: list[Notice]) -> steps.Choice:
    if options.step is None:
        if table.start_time is not None and table.known_log:
            return steps.Choice([], [], varies=True)
        return steps.choose_counter(table)
    column = table.columns.get(options.step)
    if column is not None and column.balance > 0 and steps.is_whole(column):
        return steps.Choice([options.step], [], varies=True)
    if options.step:
        cause = f"the step column {options.step!r} is missing or holds no whole numbers"
        remedy = correct_in_settings("step", options.step, table.columns)
        notices.append(Notice(f"{cause}, so rows are numbered", remedy))
    return steps.Choice([], [], varies=True)


def _choose_labels(plan: Plan, table: Table, options: ReadOptions, notices: list[Notice]) -> None:
    if options.labels is not None:
        plan.labels = [name for name in options.labels if name in table.columns]
        for name in sorted(set(options.labels) - set(plan.labels)):
            plan.can_continue = False
            remedy = correct_in_settings("labels", name, table.columns)
            notices.append(Notice(f"has no label column {name!r}", remedy))
        return
    plan.labels = labels.run_columns(table)
    roles = plan.roles
    varying = []
    for name, column in table.columns.items():
        if name in roles or not labels.could_label(name, column):
            continue
        if steps.is_constant(column) and column.filled.all():
            plan.constants[name] = column.labels()[1]
        elif name not in plan.long:
            varying.append(name)
        if labels.is_run_column(name):
            plan.constants[name] = column.labels()[1]
    if varying and plan.counters:
        plan.repeats_are_harmless = False
        order = steps.counter_values(table, plan.counters)
        if plan.epoch:  # The counter may restart each epoch.
            span = np.nanmax(order) - np.nanmin(order) + 1
            order = order + span * steps.as_steps(table.columns[plan.epoch].numbers, 0)
        tags = [name for name in plan.tags(table) if name not in varying]
        kinds = kinds_of_rows(table, tags, [*plan.lanes, *plan.labels])
        chosen = labels.explaining_labels(table, varying, order, kinds)
        plan.labels = [name for name in table.columns if name in plan.labels or name in chosen]
        for name in chosen:
            cause = f"made a sub-run for each value of {name!r}, because steps repeat"
            notices.append(Notice(cause, set_in_settings("labels"), "guessed"))


def _label_by_model(plan: Plan, table: Table, notices: list[Notice]) -> None:
    """Where the steps rise, the names may just as well be those of checkpoints."""
    if (name := labels.model_column(table)) is None:
        return
    plan.can_continue = False
    counter = steps.counter_values(table, plan.counters)
    if (counter[1:] > counter[:-1]).all():
        cause = f"charted the rows as one run, although each has its own {name!r}"
    else:
        plan.labels = [name]
        cause = f"made a sub-run for each value of {name!r}"
    notices.append(Notice(cause, set_in_settings("labels"), "guessed"))


def _demote_coarse_counter(
    plan: Plan, table: Table, notices: list[Notice], *, varies: bool
) -> None:
    """An epoch that covers several like rows is a tag, and the row number is the step."""
    name = plan.counters[0]
    if varies and counter_of(name) != "epoch":
        return
    plan.repeats_are_harmless = False
    counter = steps.counter_values(table, plan.counters)
    if not plan.labels and bool((counter[1:] > counter[:-1]).all()):
        return
    kinds = kinds_of_rows(table, plan.tags(table), [*plan.lanes, *plan.labels])
    rows, values = steps.coarseness(counter, kinds)
    if rows >= steps.LIKE_ROWS_A_VALUE * values:
        plan.counters, plan.epoch, plan.coarse = [], None, name
        plan.coarse_margin = rows // steps.LIKE_ROWS_A_VALUE - values
        cause = f"numbered the rows, because several share each value of {name!r}"
        notices.append(Notice(cause, set_in_settings("step"), "guessed"))
