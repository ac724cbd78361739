"""A row of statistics for each run, as `summarize` returns it and `compare` prints it."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tb_multiformat.model.hparams import settle_types
from tb_multiformat.model.run import Hparam, Run, as_path
from tb_multiformat.model.series import Series, Unit
from tb_multiformat.runs.best import best_point
from tb_multiformat.runs.rows import nearest_row

Filter = str | Iterable[str] | None

HPARAMS = "hparams."
_WHOLE_NUMBERS = ("first_step", "last_step", "min_step", "max_step", "count")


class UnclearNameError(ValueError):
    """No run has the tag or hparam that was asked for, or nothing says which way a tag improves."""


class BestStep(NamedTuple):
    """Where a job was at its best, in the `unit` of the deciding curve and in any others known."""

    unit: Unit
    steps: Mapping[Unit, int]


def summary_table(
    found: Mapping[str, Run],
    runs: Filter = None,
    tags: Filter = None,
    best_steps: Mapping[str, BestStep] | None = None,
) -> pd.DataFrame:
    """With `best_steps`, each tag also has its value at its run's step there."""
    names = sorted(chosen(found, runs))
    owners = owners_of(found, names)
    columns: dict[str, Any] = {"run": names, "status": [owner.status for owner in owners]}
    columns |= hparam_columns([owner.hparams for owner in owners])
    for tag in sorted(chosen({tag for name in names for tag in found[name].series}, tags)):
        series = [found[name].series.get(tag) for name in names]
        rows = list(map(_statistics, series))
        for key in max(rows, key=len):
            kind = "Int64" if key in _WHOLE_NUMBERS else "float64"
            columns[f"{tag}.{key}"] = pd.Series([row.get(key) for row in rows], dtype=kind)
        if best_steps is not None:
            values = map(_value_at, series, map(best_steps.get, names))
            columns[f"{tag}.at_best"] = pd.Series(list(values), dtype="float64")
    if best_steps is not None:
        steps = [best and best.steps[best.unit] for best in map(best_steps.get, names)]
        columns["best_step"] = pd.Series(steps, dtype="Int64")
    for key, measure, kind in (
        ("last_step", _last_step, "Int64"),
        ("duration", _duration, "float64"),
        ("updated", _updated, "float64"),
    ):
        columns[key] = pd.Series([measure(found[name]) for name in names], dtype=kind)
    return pd.DataFrame(columns)


def owners_of(found: Mapping[str, Run], names: Iterable[str]) -> list[Run]:
    """For each run, the one whose hparams and status apply to it."""
    rows = {as_path(name): run for name, run in found.items() if run.is_row}
    paths = (nearest_row(name, rows) for name in names)
    return [Run() if path is None else rows[path] for path in paths]


def hparam_columns(rows: Sequence[Mapping[str, Hparam]]) -> dict[str, Any]:
    hparams = settle_types(rows)
    columns: dict[str, Any] = {}
    for key in sorted({key for each in hparams for key in each}):
        values = [each.get(key) for each in hparams]
        columns[HPARAMS + key] = pd.array(values) if None in values else values
    return columns


def _statistics(series: Series | None) -> dict[str, float | None]:
    if series is None:
        return {"count": 0}
    values = series.values
    points = {
        "first": series.point(0)[::2],
        "last": series.point(-1)[::2],
        "min": best_point(series, "min"),
        "max": best_point(series, "max"),
    }
    found: dict[str, float | None] = {}
    for name, point in points.items():
        step, found[name] = point or (None, None)
        found[f"{name}_step"] = step
    known = values[~np.isnan(values)]
    with np.errstate(all="ignore"):
        mean = float(known.mean()) if len(known) else None
    return {**found, "mean": mean, "count": len(values)}


def _value_at(series: Series | None, best: BestStep | None) -> float | None:
    if series is None or best is None or series.unit not in best.steps:
        return None
    values = series.values[series.steps == best.steps[series.unit]]
    return values.item(-1) if len(values) else None


def _last_step(run: Run) -> int | None:
    return max((series.steps.item(-1) for series in run.series.values()), default=None)


def _clocks(run: Run) -> list[np.ndarray]:
    """Wall times that were logged, as against a file's modification time."""
    return [s.wall_times for s in run.series.values() if isinstance(s.wall_times, np.ndarray)]


def _duration(run: Run) -> float | None:
    if run.start_time is not None and run.end_time is not None:
        return run.end_time - run.start_time
    if not (clocks := _clocks(run)):
        return None
    start = run.start_time or min(float(times.min()) for times in clocks)
    span = max(float(times.max()) for times in clocks) - start
    return span if span > 0 else None


def _updated(run: Run) -> float | None:
    """A log's own clock outlasts copying, and a database's time is that of its latest run."""
    logged = max((float(times.max()) for times in _clocks(run)), default=None)
    written = max((source.modified for source in run.sources), default=None)
    return run.end_time or logged or written


def chosen(names: Collection[str], patterns: Filter) -> set[str]:
    """A pattern that is a name means that name alone, whatever brackets it holds."""
    if patterns is None:
        return set(names)
    matched: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = (name for name in names if fnmatch.fnmatchcase(name, pattern))
        matched.update([pattern] if pattern in names else matches)
    return matched
