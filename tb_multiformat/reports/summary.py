"""A row of statistics for each run, as `summarize` returns it and `compare` prints it."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tb_multiformat.model.hparams import settle_types
from tb_multiformat.model.run import Run, as_path
from tb_multiformat.model.series import Series
from tb_multiformat.store.rows import nearest_row

Filter = str | Iterable[str] | None

_HPARAMS = "hparams."
_WHOLE_NUMBERS = ("first_step", "last_step", "min_step", "max_step", "count")


def summary_table(
    found: Mapping[str, Run], runs: Filter = None, tags: Filter = None
) -> pd.DataFrame:
    names = sorted(chosen(found, runs))
    described = {as_path(name): run for name, run in found.items() if run.is_row}
    owners = [described.get(nearest_row(name, described), Run()) for name in names]  # type: ignore[arg-type]
    hparams = settle_types(owner.hparams for owner in owners)
    columns: dict[str, Any] = {"run": names, "status": [owner.status for owner in owners]}
    for key in sorted({key for each in hparams for key in each}):
        values = [each.get(key) for each in hparams]
        columns[_HPARAMS + key] = pd.array(values) if None in values else values
    for tag in sorted(chosen({tag for name in names for tag in found[name].series}, tags)):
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


def chosen(names: Collection[str], patterns: Filter) -> set[str]:
    """A pattern that is a name means that name alone, whatever brackets it holds."""
    if patterns is None:
        return set(names)
    matched: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = (name for name in names if fnmatch.fnmatchcase(name, pattern))
        matched.update([pattern] if pattern in names else matches)
    return matched
