"""The step at which each run was at its best by one metric."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from tb_multiformat.infer.names import classify
from tb_multiformat.model.run import Run, as_path, join
from tb_multiformat.model.series import Unit
from tb_multiformat.reports.rows import split_of
from tb_multiformat.reports.summary import BestStep, UnclearNameError, unknown
from tb_multiformat.runs.best import best_point, direction_for
from tb_multiformat.runs.rows import nearest_row
from tb_multiformat.runs.units import Curves, in_each_unit

Directions = Callable[[str], Mapping[str, str]]
"""Gives the `[best]` settings that apply to a run."""


def split_direction(metric: str) -> tuple[str, str | None]:
    """`score:max` names a direction."""
    tag, _, way = metric.rpartition(":")
    return (tag, way) if tag and way in ("min", "max") else (metric, None)


def no_direction(tag: str) -> UnclearNameError:
    return UnclearNameError(
        f"the name {tag!r} does not tell which value is best; write '{tag}:min' or '{tag}:max'"
    )


def best_steps(
    found: Mapping[str, Run], metric: str, directions: Directions
) -> dict[str, BestStep]:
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
            known.update(spellings := (tag, join(below, tag), join(split_of(name), tag)))
            if wanted in spellings:
                holders.setdefault(jobs[name], {})[name] = tag
    if not holders:
        raise unknown("no run has the tag", wanted, known)
    own: dict[str, tuple[int, Unit]] = {}
    for name, tag in (item for each in holders.values() for item in each.items()):
        if not (way := stated or direction_for(tag, directions(name))):
            raise no_direction(wanted)
        series = found[name].series[tag]
        if point := best_point(series, way):
            own[name] = point[0], series.unit
    curves: dict[str, list[Curves]] = {}
    for name, job in jobs.items():
        curves.setdefault(job, []).append(found[name].series)
    steps = {}
    for name, job in jobs.items():
        judges = holders.get(job, {})
        judge, *rivals = [name] if name in judges else list(judges) or [name]
        if not rivals and judge in own:
            step, unit = own[judge]
            steps[name] = BestStep(unit, in_each_unit(step, unit, curves[job]))
    return steps


def _job_of(name: str, rows: Collection[str]) -> str:
    """`a/train` and `a/val` are one job even where `a` has no hparams."""
    folder, _, leaf = name.rpartition("/")
    if classify(leaf).is_split and name not in rows:
        return folder
    row = nearest_row(name, rows)
    return as_path(name) if row is None else row
