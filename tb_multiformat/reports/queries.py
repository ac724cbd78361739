"""What can be asked of a `Study`. Each field is an option of `compare` or `plot`."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from tb_multiformat.reports.conditions import Condition
from tb_multiformat.reports.summary import UnclearNameError

Spread = Literal["std", "sem", "ci95"]
Value = Literal["last", "best", "best-of-mean"]
Across = Literal["mean", "median", "iqm"]

_OPTIONS = {"runs": "run", "tags": "tag", "hidden": "hide"}


@dataclass(frozen=True)
class Selection:
    """Which runs count, and which of them are averaged. Without a grouping, none are."""

    runs: tuple[str, ...] = ()
    """Names or globs. None given means all."""
    where: tuple[Condition, ...] = ()
    group_over: tuple[str, ...] = ()
    """Runs that differ only in these hparams are a group."""
    group_by: tuple[str, ...] = ()
    """Runs that agree in these hparams are a group, whatever else differs."""


@dataclass(frozen=True)
class TableQuery:
    """A table. At most one of `value`, `at_step` and `at_best` is given."""

    selection: Selection = Selection()
    tags: tuple[str, ...] = ()
    """Names or globs. `score:max` also says which way is best. None given means all."""
    value: Value = "last"
    at_step: float | None = None
    at_best: str | None = None
    spread: Spread = "std"
    hparams: tuple[str, ...] = ()
    """Those to show, in place of those that vary."""
    sort: str | None = None
    descending: bool = False
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    across: tuple[Across, ...] = ()

    def __post_init__(self) -> None:
        _check(self.value, Value)
        _check(self.spread, Spread)
        for each in self.across:
            _check(each, Across)
        if sum((self.value != "last", self.at_step is not None, bool(self.at_best))) > 1:
            raise UnclearNameError("choose one of --value, --at-step and --at-best")
        if self.columns and not self.rows:
            raise UnclearNameError("--columns needs --rows")
        if self.across and not self.columns:
            raise UnclearNameError("--across needs --columns")

    @property
    def statistic(self) -> str:
        """The name, in a summary, of what the table shows of each tag."""
        if self.at_step is not None:
            return "at_step"
        return "at_best" if self.at_best else self.value.replace("-", "_")


@dataclass(frozen=True)
class ChartQuery:
    """A figure, with a panel for each metric and facet, and a line for each group."""

    selection: Selection = Selection()
    tags: tuple[str, ...] = ()
    """None given means the main metrics."""
    x: str | None = None
    """`step`, `epoch`, `time`, a metric or an hparam. By default, each curve's own steps."""
    color: tuple[str, ...] = ()
    """By default, whatever tells the lines of a panel apart."""
    facet: tuple[str, ...] = ()
    smooth: float = 0.0
    """As TensorBoard's slider: from 0 up to, and not including, 1."""
    spread: Spread = "std"
    seeds: bool = False
    """Whether each line also has its single seeds."""
    hidden: tuple[str, ...] = ()
    """Labels of rows that are not drawn. The others keep their colours."""
    log_x: bool = False
    log_y: bool = False

    def __post_init__(self) -> None:
        _check(self.spread, Spread)
        if not 0 <= self.smooth < 1:
            raise UnclearNameError("smoothing is a weight from 0 to below 1, such as 0.6")


def _check(given: str, choices: Any) -> None:
    if given not in get_args(choices):
        raise UnclearNameError(f"{given!r} is none of {', '.join(get_args(choices))}")


def command_line(query: TableQuery | ChartQuery, logdir: str, *more: str) -> str:
    """The command that answers a query, quoted for a POSIX shell."""
    name = "compare" if isinstance(query, TableQuery) else "plot"
    place = f"./{logdir}" if logdir.startswith("-") else logdir
    return shlex.join(["tb-multiformat", name, place, *_arguments(query), *more])


def _arguments(query: Any) -> Iterator[str]:
    for field in fields(query):
        value = getattr(query, field.name)
        option = "--" + _OPTIONS.get(field.name, field.name).replace("_", "-")
        if isinstance(value, Selection):
            yield from _arguments(value)
        elif value is True:
            yield option
        elif value != field.default:
            for each in value if isinstance(value, tuple) else [value]:
                yield from (option, str(each))
