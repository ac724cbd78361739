"""A row of statistics for each run, as `summarize` returns it and `compare` prints it."""

from __future__ import annotations

import fnmatch
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tb_multiformat.model.hparams import settle_types
from tb_multiformat.model.notice import nearest
from tb_multiformat.model.run import Hparam, Run, as_path
from tb_multiformat.model.series import Series, Unit
from tb_multiformat.runs.best import best_point
from tb_multiformat.runs.means import in_order
from tb_multiformat.runs.rows import nearest_row

Filter = str | Iterable[str] | None
Measure = Callable[[str, str, Series], float | None]
"""Gives one number of a run's name, a tag and its series."""

HPARAMS = "hparams."
_WHOLE_NUMBERS = ("first_step", "last_step", "min_step", "max_step", "count")


class UnclearNameError(ValueError):
    """No run has the tag or hparam that was asked for, or nothing says which way a tag improves."""


class BestStep(NamedTuple):
    """Where a job was at its best, in the `unit` of the deciding curve and in any others known."""

    unit: Unit
    steps: Mapping[Unit, int]


def unknown(complaint: str, typed: str, valid: Collection[str]) -> UnclearNameError:
    hint = f"; the nearest is {nearest(typed, valid)!r}" if valid else ""
    return UnclearNameError(f"{complaint} {typed!r}{hint}")


class RunTable:
    """A row for each run of a study. A column is worked out when it is first needed."""

    def __init__(self, found: Mapping[str, Run]) -> None:
        self._found = found
        self._places = {name: at for at, name in enumerate(found)}
        self._owners = dict(zip(found, owners_of(found, found), strict=True))
        self._statistics: dict[str, dict[str, Any]] = {}

    def of(
        self,
        names: Sequence[str],
        tags: Sequence[str],
        more: Mapping[str, Measure],
        best_steps: Mapping[str, BestStep] | None = None,
    ) -> pd.DataFrame:
        """`more` are further statistics of each tag, by name."""
        places = np.array([self._places[name] for name in names], np.intp)
        owners = [self._owners[name] for name in names]
        columns: dict[str, Any] = {"run": names, "status": [owner.status for owner in owners]}
        columns |= hparam_columns([owner.hparams for owner in owners])
        for tag in tags:
            columns |= {f"{tag}.{key}": each[places] for key, each in self._of_tag(tag).items()}
            series = [(name, self._found[name].series.get(tag)) for name in names]
            for key, measure in more.items():
                values = [each and measure(name, tag, each) for name, each in series]
                columns[f"{tag}.{key}"] = np.array(values, np.float64)
        if best_steps is not None:
            steps = [best and best.steps[best.unit] for best in map(best_steps.get, names)]
            columns["best_step"] = pd.array(steps, dtype="Int64")
        return pd.DataFrame(columns | {key: each[places] for key, each in self._progress.items()})

    def _of_tag(self, tag: str) -> dict[str, Any]:
        if tag not in self._statistics:
            with np.errstate(all="ignore"):
                rows = [_statistics(run.series.get(tag)) for run in self._found.values()]
            self._statistics[tag] = {
                key: _column([row.get(key) for row in rows], key) for key in max(rows, key=len)
            }
        return self._statistics[tag]

    @cached_property
    def _progress(self) -> dict[str, Any]:
        measures = {"last_step": _last_step, "duration": _duration, "updated": _updated}
        return {
            k: _column(list(map(each, self._found.values())), k) for k, each in measures.items()
        }


def _column(values: list[Any], key: str) -> Any:
    return (
        pd.array(values, dtype="Int64") if key in _WHOLE_NUMBERS else np.array(values, np.float64)
    )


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
    steps, values = series.steps, series.values
    least, greatest = (best_point(series, way) or (None, None) for way in ("min", "max"))
    known, total = values, float(np.add.reduce(values))
    if math.isnan(total):
        known = values[~np.isnan(values)]
        total = float(np.add.reduce(known))
    return {
        "first": values.item(0),
        "first_step": steps.item(0),
        "last": values.item(-1),
        "last_step": steps.item(-1),
        "min": least[1],
        "min_step": least[0],
        "max": greatest[1],
        "max_step": greatest[0],
        "mean": total / len(known) if len(known) else None,
        "count": len(values),
    }


def value_at_best(series: Series, best: BestStep | None) -> float | None:
    if best is None or series.unit not in best.steps:
        return None
    values = series.values[series.steps == best.steps[series.unit]]
    return values.item(-1) if len(values) else None


def value_at_step(series: Series, step: float) -> float | None:
    """Interpolated linearly between two points. None before the first and after the last."""
    curve = in_order(series)
    if series.is_lone_score or not curve.steps.item(0) <= step <= curve.steps.item(-1):
        return None
    return float(np.interp(step, curve.steps, curve.values))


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


def matching(names: Collection[str], patterns: Sequence[str], complaint: str) -> set[str]:
    """As `chosen`, but no pattern means all, and one that matches nothing raises."""
    for pattern in patterns:
        if not chosen(names, pattern):
            raise unknown(complaint, pattern, names)
    return chosen(names, patterns or None)
