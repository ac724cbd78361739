"""A row of statistics for each group of seeds, made from the rows of its runs."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tb_multiformat.model.run import Hparam, Run, escape_controls, join
from tb_multiformat.model.series import Floats
from tb_multiformat.reports.means import Ending, count_finished, lost_metrics
from tb_multiformat.reports.summary import UnclearNameError, hparam_columns, owners_of
from tb_multiformat.runs.advice import why_ungrouped
from tb_multiformat.runs.groups import find_groups, runs_below

logger = logging.getLogger("tb_multiformat")

_STATISTICS = ("first", "last", "min", "max", "mean", "at_best")


class _Row(NamedTuple):
    """One group's runs at one path below its seeds."""

    label: str
    hparams: Mapping[str, Hparam]
    names: list[str]
    seeds: int
    finished: int
    lost: Collection[str] = ()
    """The tags for which it has no last value."""


def group_table(
    found: Mapping[str, Run], by_run: pd.DataFrame, over: Collection[str]
) -> pd.DataFrame:
    """Only the runs of `by_run`, a `summary_table`, count. One in no group is a group of one."""
    place = {name: at for at, name in enumerate(by_run["run"])}
    rows = sorted(_rows(found, place, over), key=lambda row: row.label)
    places = [np.array([place[name] for name in row.names], np.intp) for row in rows]
    columns: dict[str, Any] = {
        "group": [row.label for row in rows],
        "runs": [row.seeds for row in rows],
        "finished": [row.finished for row in rows],
        **hparam_columns([row.hparams for row in rows]),
    }

    def numbers(column: str) -> Floats:
        return by_run[column].to_numpy(np.float64, na_value=np.nan)

    for tag in sorted({tag for name in place for tag in found[name].series}):
        if f"{tag}.count" in by_run:
            has_tag = numbers(f"{tag}.count") > 0
            for column in (c for key in _STATISTICS if (c := f"{tag}.{key}") in by_run):
                values = numbers(column)
                samples = [values[at[has_tag[at]]] for at in places]
                for row, sample in zip(rows, samples, strict=True):
                    if column == f"{tag}.last" and tag in row.lost:
                        sample[:] = np.nan
                columns |= _spread(column, samples)
    if "best_step" in by_run:
        steps = numbers("best_step")
        columns |= _spread("best_step", [steps[at] for at in places])
    for column, combine in (("last_step", "max"), ("duration", "mean"), ("updated", "max")):
        combined = [by_run[column].iloc[at].agg(combine) for at in places]
        columns[column] = pd.Series(combined, dtype=by_run[column].dtype)
    return pd.DataFrame(columns)


def _spread(column: str, samples: list[Floats]) -> dict[str, Any]:
    """No NaN is passed over: a setting would win by the seeds that did not diverge."""
    is_sound = [len(each) if np.isfinite(each).all() else 0 for each in samples]
    sized = list(zip(samples, is_sound, strict=True))
    return {
        f"{column}.mean": [each.mean() if size else np.nan for each, size in sized],
        f"{column}.std": [each.std(ddof=1) if size > 1 else np.nan for each, size in sized],
        f"{column}.count": [len(each) for each in samples],
    }


def _rows(found: Mapping[str, Run], names: Collection[str], over: Collection[str]) -> list[_Row]:
    logged = [name for name, run in found.items() if run.series]
    groups = find_groups(found, over, logged)
    for notice in () if groups else why_ungrouped(found, over, has_events=False):
        if notice.kind == "no-such-seed":
            raise UnclearNameError("; ".join(filter(None, (notice.cause, notice.remedy))))
        logger.warning("%s", escape_controls(notice.cause))
    below = runs_below(groups, logged, found)
    rows = []
    for group in groups:
        seeds = {
            m: below[m] for m in group.members if any(n in names for n in (m, *below[m].values()))
        }
        endings = [_ending(found, seed, runs) for seed, runs in seeds.items()]
        finished, lost = count_finished(endings), lost_metrics(endings)
        by_path: dict[str, list[str]] = {}
        for path, name in (item for runs in seeds.values() for item in runs.items()):
            if name in names:
                by_path.setdefault(path, []).append(name)
        if seeds and not by_path:  # None of them has logged anything.
            by_path[""] = []
        for path, each in by_path.items():
            label, tags = join(group.label, path), {tag for at, tag in lost if at == path}
            rows.append(_Row(label, group.hparams, each, len(seeds), finished, tags))
    grouped = {name for seed, runs in below.items() for name in (seed, *runs.values())}
    alone = [name for name in names if name not in grouped]
    for name, owner in zip(alone, owners_of(found, alone), strict=True):
        finished = count_finished([_ending(found, owner.name, {"": name})])
        rows.append(_Row(name, owner.hparams, [name], 1, finished))
    return rows


def _ending(found: Mapping[str, Run], seed: str, runs: Mapping[str, str]) -> Ending:
    lasts = {
        (path, tag): (series.steps.item(-1), series.values.item(-1))
        for path, name in runs.items()
        for tag, series in found[name].series.items()
    }
    return Ending(found.get(seed, Run()).status, lasts)
