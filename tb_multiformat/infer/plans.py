"""Ranks the possible readings of a table, and makes a plan of the best."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from tb_multiformat.infer import cells, labels
from tb_multiformat.infer.axes import Axis, counter_values, rank_axes
from tb_multiformat.infer.clocks import Clock, choose_clock
from tb_multiformat.infer.lanes import Lanes, plan_lanes
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import is_whole, rises
from tb_multiformat.infer.trials import PARAM, Trials, weigh_trials
from tb_multiformat.infer.weights import AXIS, CLOSE
from tb_multiformat.model.cells import whole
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
from tb_multiformat.model.series import Unit
from tb_multiformat.model.table import INDEX, Table, is_unnamed

ROW_NUMBER = "(row number)"
TRIALS = "(trials)"
"""Stands for the reading as trials, among the names of axes."""
_STEPS_WITHOUT_NAMES = {INDEX: "(index)", "0": "(first column)"}


@dataclass(frozen=True)
class Plan:
    """What each column of a table is. Equal plans turn the same rows into the same points."""

    skips_first_row: bool = False
    """It holds settings, not points."""
    trials: Trials | None = None
    """Set where each row is a run, and then the fields below play no part."""
    axis: Axis = field(default_factory=Axis)
    lanes: Lanes = field(default_factory=Lanes)
    charts_counters: bool = False
    """Their names are unfamiliar, so they may be worth a look in their own right."""
    text_counts: frozenset[str] = frozenset()
    """The counters that are written as `5/20` or `Epoch 5`."""
    clock: Clock | None = None
    """None where the rows have no times."""
    split: str | None = None
    """The column that says train, val or test."""
    long: tuple[str, ...] = ()
    """The name and value columns of a table with a row a point."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The tags of the columns that are not charted under their own names."""
    units: Mapping[str, Unit] = field(default_factory=dict)
    """For the columns whose steps are not in the unit of the axis."""

    # What follows describes the result, and so can change without another pass.
    hparams: Mapping[str, Hparam] = field(default_factory=dict, compare=False)
    start_time: float | None = field(default=None, compare=False)
    notices: tuple[Notice, ...] = field(default=(), compare=False)

    @property
    def prefixes(self) -> tuple[str, ...]:
        """The columns whose cells become part of a row's tags."""
        return (*filter(None, [self.split]), *self.long[:1])

    @cached_property
    def roles(self) -> frozenset[str]:
        """The columns that are not charted, because they say where the others' points belong."""
        clock = [self.clock.column] if self.clock else []
        counters = () if self.charts_counters else self.axis.counters
        return frozenset(
            [*counters, *self.prefixes, *self.axis.labels, *clock, *self.lanes.columns]
        )

    def charted(self, columns: Iterable[str]) -> list[str]:
        roles = self.roles
        return [name for name in columns if name not in roles and not is_unnamed(name)]

    @property
    def choice(self) -> str:
        """The winning reading, for a sibling to favour."""
        return TRIALS if self.trials else self.axis.name

    @property
    def step_name(self) -> str:
        """For people to read."""
        if self.trials:
            return f"(a run for each {', '.join(self.trials.keys) or 'row'})"
        names = [_STEPS_WITHOUT_NAMES.get(name, name) for name in self.axis.counters]
        return ", ".join(names) or ROW_NUMBER


def make_plan(table: Table, options: ReadOptions) -> Plan:
    """`table` has the telling rows, and no empty columns."""
    if plan := evident_plan(table, options):
        return plan
    hparams = dict(table.hparams)
    start = hparams.pop(options.start_key or "", None)
    start_time = float(start) if isinstance(start, int | float) else None
    if settings := _settings_row(table):
        table = table.take(slice(1, None)).without_empty_columns()
    plan = Plan(bool(settings), hparams=hparams | settings, start_time=start_time)
    as_written, table = table, cells.read_text_cells(table)[0].without_empty_columns()
    if not table.columns:
        return plan
    clock, notices = choose_clock(table, options, start_time)
    split, long = labels.split_column(table), labels.long_columns(table)
    text_counts = cells.counts_in_text(table)
    table = cells.with_counts_read(table, text_counts)
    curves = replace(plan, clock=clock, split=split, long=long)
    favoured = dict(options.precedent).get("")
    axis, *rivals = rank_axes(
        table,
        options,
        lanes=curves.prefixes,
        taken={*curves.roles},
        with_totals=text_counts,
        favoured=favoured,
    )
    trials = weigh_trials(cells.with_counts_read(as_written, text_counts), options, axis)
    if trials and trials.score + AXIS["as in its siblings"] * (favoured == TRIALS) > axis.score:
        return replace(plan, trials=trials)
    if not axis.labels and options.labels is None:
        axis = _labelled_by_model(axis, table, notices)
    notices += [*_wrong_settings(table, options, axis), *doubts(axis, rivals, options)]
    meaning = classify(axis.name)
    is_plain = meaning.is_familiar_counter or meaning.plain == "episode" or options.step is not None
    plan = replace(
        curves,
        axis=axis,
        charts_counters=bool(axis.counters) and table.has_header and not is_plain,
        text_counts=frozenset(
            n for n in text_counts if n in (*axis.counters, axis.epoch) or classify(n).unit
        ),
        notices=tuple(notices),
    )
    numeric = [name for name in plan.charted(table.columns) if table.columns[name].balance >= 0]
    lanes = plan_lanes(table, axis, numeric, plan.prefixes, split, options)
    return replace(plan, lanes=lanes, renamed={} if long else _tags(table, numeric, options))


def evident_plan(table: Table, options: ReadOptions) -> Plan | None:
    """The plan of full columns of numbers beside a familiar step that rises, or else None.

    A sweep has such tables by thousands. The ranking comes to the same plan at several times the
    cost.
    """
    is_overruled = (options.step, options.time, options.labels, options.tag) != (None,) * 4
    if is_overruled or options.precedent or table.hparams or not table.has_header or table.rows < 2:
        return None
    plan = _plan_by_names(tuple(table.columns), options.rewinds == "replace")
    if not (plan and all(column.is_all_numbers for column in table.columns.values())):
        return None
    step = table.columns[plan.axis.name]
    return plan if rises(step.values) and is_whole(step) else None


@lru_cache(maxsize=256)
def _plan_by_names(names: tuple[str, ...], has_launches: bool) -> Plan | None:
    familiar = [name for name in names if classify(name).is_familiar_counter]
    others = [name for name in names if name not in familiar]
    if not familiar or any(has_role(n) or classify(n).unit or PARAM.match(n) for n in others):
        return None
    step = min(familiar, key=lambda name: classify(name).preference or 0)
    axis = Axis((step,), signs=("whole numbers under a step's name",))
    opening = frozenset(name for name in names if name != step)
    return Plan(axis=axis, lanes=Lanes.plain(axis, opening, (), has_launches=has_launches))


def has_role(name: str) -> bool:
    """Whether a column of this name can change how the other columns are read."""
    meaning = classify(name)
    groups = "timestamp elapsed split_column tag_column value_column run_column label_column"
    has_group = meaning.has(*groups.split(), "trial_column")
    return has_group or meaning.is_familiar_counter or is_unnamed(name)


def doubts(axis: Axis, rivals: list[Axis], options: ReadOptions) -> Iterator[Notice]:
    """A notice for each guess that could well be wrong, whose remedy is the runner-up."""
    for name in axis.labels if options.labels is None else ():
        if not classify(name).has("run_column"):
            yield _label_notice(f"made a sub-run for each value of {name!r}", name)
    if not axis.counters and axis.epoch:
        cause = f"numbered the rows, because several share each value of {axis.epoch!r}"
        yield _step_notice(cause, axis.epoch, "coarse-step")
    elif rivals and not classify(axis.name).is_familiar_counter:
        rival = rivals[0]
        if axis.score - rival.score > CLOSE or "one value so far" in (*axis.signs, *rival.signs):
            return
        taken, left = (repr(each.name) if each.name else "the row number" for each in (axis, rival))
        cause = f"took {taken} for the step, although {left} could be it too"
        yield _step_notice(cause, rival.name, "rival-step")


def _step_notice(cause: str, rival: str, kind: str) -> Notice:
    remedy = set_in_settings(f"step = {json.dumps(rival, ensure_ascii=False)}")
    fields = {"column": rival}
    return Notice(cause, remedy, "guessed", kind=kind, fields=fields, fixes=(step_fix(rival),))


def _label_notice(cause: str, name: str, *labels_instead: str) -> Notice:
    remedy, fixes = set_in_settings("labels"), (labels_fix(*labels_instead),)
    return Notice(cause, remedy, "guessed", kind="label", fields={"column": name}, fixes=fixes)


def _labelled_by_model(axis: Axis, table: Table, notices: list[Notice]) -> Axis:
    """A run for each model of a table of results. Where the steps rise, they may be checkpoints."""
    if not axis.counters or (name := labels.model_column(table)) is None:
        return axis
    if not rises(counter_values(table, axis.counters)):
        return Axis(axis.counters, labels=(name,), signs=axis.signs)
    cause = f"charted the rows as one run, although each has its own {name!r}"
    notices.append(_label_notice(cause, name, name))
    return axis


def _wrong_settings(table: Table, options: ReadOptions, axis: Axis) -> Iterator[Notice]:
    if options.step and not axis.counters:
        yield wrong_step(options.step, table)
    for name in sorted(set(options.labels or ()) - table.columns.keys()):
        yield wrong_label(name, options.labels or (), table)


def wrong_step(step: str, table: Table) -> Notice:
    cause = f"the step column {step!r} is missing or holds no whole numbers, so rows are numbered"
    able = [name for name, each in table.columns.items() if each.balance > 0 and is_whole(each)]
    fixes = tuple(map(step_fix, [nearest(step, able), ""] if able else [""]))
    remedy = correct_in_settings("step", step, table.columns)
    return Notice(cause, remedy, kind="wrong-step", fixes=fixes)


def wrong_label(name: str, wanted: Iterable[str], table: Table) -> Notice:
    cause, remedy = (
        f"has no label column {name!r}",
        correct_in_settings("labels", name, table.columns),
    )
    fix = labels_fix(*(nearest(each, table.columns) for each in wanted))
    return Notice(cause, remedy, kind="wrong-label", fields={"column": name}, fixes=(fix,))


def _settings_row(table: Table) -> dict[str, Hparam]:
    """The hparams in a first row that has no step, and names of its own."""
    counters = [each for name, each in table.columns.items() if classify(name).is_familiar_counter]
    if table.rows < 2 or not any(c.cell(0) is None and c.cell(1) is not None for c in counters):
        return {}
    first = {n: cell for n, column in table.columns.items() if (cell := column.cell(0)) is not None}
    own = {name for name in first if len(table.columns[name].values) == 1}
    logged = {n for n in first if classify(n).is_score or classify(n).is_familiar_counter}
    if logged - own or own <= logged:
        return {}
    return flatten_hparams({name.replace("/", "."): whole(cell) for name, cell in first.items()})


def _tags(table: Table, numeric: list[str], options: ReadOptions) -> dict[str, str]:
    """The tags of columns without a header, which are named after their file."""
    if table.has_header and not options.tag:
        return {}
    tag = options.tag or options.stem or "value"
    names = numeric if table.has_header else [name for name in numeric if name.isdigit()]
    if len(names) == 1:
        return {names[0]: tag}
    return {} if table.has_header else {name: f"{tag}/{n}" for n, name in enumerate(names)}
