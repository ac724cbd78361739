"""The role that a plan gives each column, with the reason, for people to read."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache

from tb_multiformat.infer.plans import Plan
from tb_multiformat.infer.trials import Trials
from tb_multiformat.model.run import ColumnRole, Role
from tb_multiformat.model.table import is_unnamed


def roles_of(
    plan: Plan, columns: Iterable[str], text: Collection[str], constant: Collection[str]
) -> tuple[ColumnRole, ...]:
    """`text` and `constant` are what the whole table showed of the charted columns."""
    if plan.trials:
        return tuple(ColumnRole(name, *_role_among_trials(plan.trials, name)) for name in columns)
    special = {*plan.roles, *plan.axis.counters, plan.axis.epoch, *text, *constant}
    return tuple(
        ColumnRole(name, *_role(plan, name, text, constant)) if name in special else _other(name)
        for name in columns
    )


@lru_cache(maxsize=4096)
def _other(name: str) -> ColumnRole:
    """Cached, so that the logs of a sweep share their roles."""
    if is_unnamed(name):
        return ColumnRole(name, "id", "has no name")
    return ColumnRole(name, "score", "holds numbers")


def _role(
    plan: Plan, name: str, text: Collection[str], constant: Collection[str]
) -> tuple[Role, str]:
    axis = plan.axis
    if name in axis.counters:
        reason = ", ".join(sign for sign in axis.signs if "restarts" not in sign)
        laps = "; restarts in laps" if axis.restarts else ""
        return "step", reason + (f"; restarts with {axis.epoch!r}" if axis.epoch else laps)
    if plan.clock and name == plan.clock.column:
        return "time", plan.clock.reason
    if name == plan.split:
        return "label", "says train, val or test, which goes before the row's tags"
    if name in plan.prefixes:
        return "label", "names the tag of the row's value"
    if name in axis.labels:
        return "label", "tells runs apart"
    if name in constant:
        return "setting", "has one value throughout"
    if name in text:
        return "id", "holds text"
    return "score", "holds numbers; it rises too slowly to be the step"


def _role_among_trials(trials: Trials, name: str) -> tuple[Role, str]:
    if name in trials.keys:
        return "id", "tells the trials apart"
    if name in trials.scores:
        return "score", "is a result of the row's trial"
    if name in trials.settings:
        return "setting", "describes the row's trial"
    return "id", "is neither a setting nor a result"
