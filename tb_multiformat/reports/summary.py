"""A row of statistics for each run, as `summarize` returns it and `compare` prints it."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tb_multiformat.model.hparams import settle_types
from tb_multiformat.model.run import Hparam, Run, as_path
from tb_multiformat.model.series import Series
from tb_multiformat.runs.rows import nearest_row

Filter = str | Iterable[str] | None

HPARAMS = "hparams."
_WHOLE_NUMBERS = ("first_step", "last_step", "min_step", "max_step", "count")


class UnclearNameError(ValueError):
    """No run has the tag or hparam that was asked for, or nothing says which way a tag improves."""


def summary_table(
    found: Mapping[str, Run],
    runs: Filter = None,
    tags: Filter = None,
    best_steps: Mapping[str, int] | None = None,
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
        columns["best_step"] = pd.Series(list(map(best_steps.get, names)), dtype="Int64")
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
    known = np.flatnonzero(~np.isnan(values))
    places: dict[str, int | None] = {"first": 0, "last": -1, "min": None, "max": None}
    if len(known):
        places |= {"min": known[values[known].argmin()], "max": known[values[known].argmax()]}
    found: dict[str, float | None] = {}
    for name, at in places.items():
        found[name] = None if at is None else values.item(at)
        found[f"{name}_step"] = None if at is None else series.steps.item(at)
    with np.errstate(all="ignore"):
        mean = float(values[known].mean()) if len(known) else None
    return {**found, "mean": mean, "count": len(values)}


def _value_at(series: Series | None, step: int | None) -> float | None:
    if series is None or step is None:
        return None
    values = series.values[series.steps == step]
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
