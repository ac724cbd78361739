"""Runs as pandas DataFrames."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tb_multiformat.bridge.data_provider import Logdirs
from tb_multiformat.bridge.whole_runs import read_whole_runs
from tb_multiformat.model.hparams import settle_types
from tb_multiformat.model.run import Run, as_path
from tb_multiformat.model.series import Series
from tb_multiformat.runs.rows import nearest_row
from tb_multiformat.runs.scope import Scope

__all__ = ["read_scalars", "summarize"]

Filter = str | Iterable[str] | None

_HPARAMS = "hparams."
_WHOLE_NUMBERS = ("first_step", "last_step", "min_step", "max_step", "count")


def read_scalars(logdir: Logdirs, *, runs: Filter = None, tags: Filter = None) -> pd.DataFrame:
    """Every point of the logs and event files: `run`, `tag`, `step`, `wall_time` and `value`.

    `logdir` is a folder, a file, a URL or `{name: logdir}`. `runs` and `tags` are names or
    glob patterns. Raises `OSError` if a logdir cannot be read.
    """
    found = read_whole_runs(logdir, Scope()).runs
    wanted = _chosen({tag for run in found.values() for tag in run.series}, tags)
    keys = [
        (n, t) for n in sorted(_chosen(found, runs)) for t in sorted(wanted & {*found[n].series})
    ]
    series = [found[name].series[tag] for name, tag in keys]
    owners = np.repeat(np.arange(len(keys)), [len(each.steps) for each in series])
    frame = pd.DataFrame(keys, columns=["run", "tag"], dtype=str).take(owners)
    return frame.reset_index(drop=True).assign(
        step=np.concatenate([np.empty(0, np.int64), *(each.steps for each in series)]),
        wall_time=np.concatenate([np.empty(0), *(each.times for each in series)]),
        value=np.concatenate([np.empty(0), *(each.values for each in series)]),
    )


def summarize(logdir: Logdirs, *, runs: Filter = None, tags: Filter = None) -> pd.DataFrame:
    """A row a run: `run`, `status`, `hparams.<name>`, and `<tag>.<statistic>` for each tag.

    The statistics are `first`, `last`, `min` and `max`, each with its `_step`, and `mean` and
    `count`. `min`, `max` and `mean` pass over NaN. Arguments are as for `read_scalars`.
    """
    return _summary(read_whole_runs(logdir, Scope()).runs, runs, tags)


def _summary(found: Mapping[str, Run], runs: Filter = None, tags: Filter = None) -> pd.DataFrame:
    names = sorted(_chosen(found, runs))
    described = {as_path(name): run for name, run in found.items() if run.is_row}
    owners = [described.get(nearest_row(name, described), Run()) for name in names]  # type: ignore[arg-type]
    hparams = settle_types(owner.hparams for owner in owners)
    columns: dict[str, Any] = {"run": names, "status": [owner.status for owner in owners]}
    for key in sorted({key for each in hparams for key in each}):
        values = [each.get(key) for each in hparams]
        columns[_HPARAMS + key] = pd.array(values) if None in values else values
    for tag in sorted(_chosen({tag for name in names for tag in found[name].series}, tags)):
        rows = [_statistics(found[name].series.get(tag)) for name in names]
        for key in max(rows, key=len):
            kind = "Int64" if key in _WHOLE_NUMBERS else "float64"
            columns[f"{tag}.{key}"] = pd.Series([row.get(key) for row in rows], dtype=kind)
    return pd.DataFrame(columns)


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


def _chosen(names: Collection[str], patterns: Filter) -> set[str]:
    """A pattern that is a name means that name alone, whatever brackets it holds."""
    if patterns is None:
        return set(names)
    chosen: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = (name for name in names if fnmatch.fnmatchcase(name, pattern))
        chosen.update([pattern] if pattern in names else matches)
    return chosen
