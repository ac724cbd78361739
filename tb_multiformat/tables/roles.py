"""The role that a plan gives each column, with the reason, for people to read."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache

from tb_multiformat.model.run import ColumnRole, Role
from tb_multiformat.tables.plan import Plan
from tb_multiformat.tables.sweeps import Trials
from tb_multiformat.tables.vocabulary import is_unnamed


def roles_of(
    plan: Plan, columns: Iterable[str], text: Collection[str], constant: Collection[str]
) -> tuple[ColumnRole, ...]:
    """`text` and `constant` are what the whole table showed of the charted columns."""
    if plan.trials:
        return tuple(ColumnRole(name, *_role_among_trials(plan.trials, name)) for name in columns)
    special = {*plan.roles, *plan.reasons, *text, *constant}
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
    if name in plan.counters:
        restarts = plan.epochs and plan.epochs.restarting and plan.epochs.epoch
        return "step", plan.reasons[name] + (f"; restarts with {restarts!r}" if restarts else "")
    if plan.clock and name == plan.clock.column:
        return "time", plan.clock.reason
    if name == plan.split:
        return "label", "says train, val or test, which goes before the row's tags"
    if name in plan.lanes:
        return "label", "names the tag of the row's value"
    if name in plan.labels:
        return "label", plan.reasons[name]
    if name in constant:
        return "setting", "has one value throughout"
    return ("id", "holds text") if name in text else ("score", plan.reasons[name])


def _role_among_trials(trials: Trials, name: str) -> tuple[Role, str]:
    if name in trials.keys:
        return "id", "tells the trials apart"
    if name in trials.scores:
        return "score", "is a result of the row's trial"
    if name in trials.settings:
        return "setting", "describes the row's trial"
    return "id", "is neither a setting nor a result"
