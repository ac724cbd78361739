"""The step at which each run was at its best by one metric."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.notice import nearest
from tb_multiformat.model.run import Run, as_path, join
from tb_multiformat.model.series import Series
from tb_multiformat.reports.summary import UnclearNameError
from tb_multiformat.runs.rows import nearest_row

Directions = Callable[[str], Mapping[str, str]]
"""Gives the `[best]` settings that apply to a run."""


def direction_for(tag: str, settings: Mapping[str, str]) -> str | None:
    """`"off"` only hides a column, and the name may still tell."""
    return settings[tag] if settings.get(tag) in ("min", "max") else classify(tag).direction


def split_direction(metric: str) -> tuple[str, str | None]:
    """`score:max` names a direction."""
    tag, _, way = metric.rpartition(":")
    return (tag, way) if tag and way in ("min", "max") else (metric, None)


def best_steps(found: Mapping[str, Run], metric: str, directions: Directions) -> dict[str, int]:
    """The first of the best finite points. The runs of one job, `train` and `val`, share it.

    Among those, `val/loss` also names the tag `loss` of the run `val`.
    """
    wanted, stated = split_direction(metric)
    rows = {as_path(name) for name, run in found.items() if run.is_row}
    jobs = {name: _job_of(name, rows) for name in found}
    holders: dict[str, dict[str, str]] = {}
    known: set[str] = set()
    for name, run in found.items():
        below = as_path(name)[len(jobs[name]) :].lstrip("/")
        for tag in run.series:
            known.update(spellings := (tag, join(below, tag)))
            if wanted in spellings:
                holders.setdefault(jobs[name], {})[name] = tag
    if not holders:
        hint = f"; the nearest is {nearest(wanted, known)!r}" if known else ""
        raise UnclearNameError(f"no run has the tag {wanted!r}{hint}")
    own: dict[str, int | None] = {}
    for name, tag in (item for each in holders.values() for item in each.items()):
        if not (way := stated or direction_for(tag, directions(name))):
            raise UnclearNameError(
                f"the name {wanted!r} does not tell which value is best; "
                f"write '{wanted}:min' or '{wanted}:max'"
            )
        own[name] = _best_step(found[name].series[tag], way)
    steps = {}
    for name, job in jobs.items():
        judges = [name] if name in own else list(holders.get(job, ()))
        if len(judges) == 1 and (step := own[judges[0]]) is not None:
            steps[name] = step
    return steps


def _job_of(name: str, rows: Collection[str]) -> str:
    """`a/train` and `a/val` are one job even where `a` has no hparams."""
    folder, _, leaf = name.rpartition("/")
    if classify(leaf).is_split and name not in rows:
        return folder
    row = nearest_row(name, rows)
    return as_path(name) if row is None else row


def _best_step(series: Series, direction: str) -> int | None:
    costs = series.values if direction == "min" else -series.values
    finite = np.isfinite(costs)
    return int(series.steps[np.where(finite, costs, np.inf).argmin()]) if finite.any() else None
