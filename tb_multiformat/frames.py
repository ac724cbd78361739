"""Runs as pandas DataFrames."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tb_multiformat.bridge.provider.data_provider import Logdirs
from tb_multiformat.bridge.provider.whole_runs import read_whole_runs
from tb_multiformat.model.run import escape_controls
from tb_multiformat.reports.conditions import Condition
from tb_multiformat.reports.queries import Across, Selection, Spread, TableQuery, Value
from tb_multiformat.reports.study import Study
from tb_multiformat.reports.summary import HPARAMS, Filter, chosen, hparam_columns, owners_of
from tb_multiformat.scan.options import StoreOptions

__all__ = ["read_scalars", "summarize"]

logger = logging.getLogger("tb_multiformat")


def read_scalars(
    logdir: Logdirs, *, runs: Filter = None, tags: Filter = None, hparams: bool = False
) -> pd.DataFrame:
    """Every point of the logs and event files: `run`, `tag`, `step`, `wall_time` and `value`.

    `logdir` is a folder, a file, a URL or `{name: logdir}`. `runs` and `tags` are names or
    glob patterns. `hparams` adds a column `hparams.<name>` for each hparam. Raises `OSError` if
    a logdir cannot be read.
    """
    found = read_whole_runs(logdir, StoreOptions()).runs
    wanted = chosen({tag for run in found.values() for tag in run.series}, tags)
    keys = [
        (n, t) for n in sorted(chosen(found, runs)) for t in sorted(wanted & {*found[n].series})
    ]
    series = [found[name].series[tag] for name, tag in keys]
    owners = np.repeat(np.arange(len(keys)), [len(each.steps) for each in series])
    frame = pd.DataFrame(keys, columns=["run", "tag"], dtype=str).take(owners)
    frame = frame.reset_index(drop=True).assign(
        step=np.concatenate([np.empty(0, np.int64), *(each.steps for each in series)]),
        wall_time=np.concatenate([np.empty(0), *(each.times for each in series)]),
        value=np.concatenate([np.empty(0), *(each.values for each in series)]),
    )
    if not hparams:
        return frame
    rows = [owner.hparams for owner in owners_of(found, (name for name, _ in keys))]
    settings = pd.DataFrame(hparam_columns(rows), range(len(keys))).take(owners)
    return pd.concat([frame, settings.reset_index(drop=True)], axis=1)


def summarize(
    logdir: Logdirs,
    *,
    runs: Filter = None,
    tags: Filter = None,
    group_over: str | Iterable[str] | None = None,
    at_best: str | None = None,
    where: Filter = None,
    group_by: Filter = None,
    value: Value = "last",
    at_step: float | None = None,
    spread: Spread = "std",
    rows: Filter = None,
    columns: Filter = None,
    across: Across | Iterable[Across] | None = None,
    hparams: Filter = None,
    digits: int | None = None,
) -> pd.DataFrame:
    """A row a run: `run`, `status`, `hparams.<name>`, and `<tag>.<statistic>` for each tag.

    The statistics are `first`, `last`, `min` and `max`, each with its `_step`, and `mean` and
    `count`. `min` and `max` are of the finite values, and `mean` passes over NaN. Then come
    `last_step`, and `duration` and `updated` in seconds. `logdir`, `runs` and `tags` are as for
    `read_scalars`.

    `at_best` is a tag, or `tag:min` or `tag:max`. It adds `best_step`, where that tag was best,
    and `<tag>.at_best` for each tag.

    `group_over` names hparams, such as `"seed"`. Runs that differ only in those are one row, with
    `group`, `runs`, `finished`, and the `.mean`, `.std` and `.count` of each statistic. A mean
    covers all of a group's seeds, or is NaN.

    The other arguments are the options of `tb-multiformat compare` with those names. With `rows`
    and `columns`, the frame has the rows' hparams, and each column's `.mean`, spread and `.count`.

    Raises `ValueError` if no run has a tag, hparam or value that is named, or a direction is
    needed and unknown.
    """
    run_names, tag_names = _listed(runs), _listed(tags)
    if (runs is not None and not run_names) or (tags is not None and not tag_names):
        raise ValueError("an empty list of runs or tags matches nothing; None means all")
    conditions = tuple(map(Condition.parse, _listed(where)))
    query = TableQuery(
        Selection(run_names, conditions, _listed(group_over), _listed(group_by)),
        tag_names,
        value=value,
        at_step=at_step,
        at_best=at_best,
        spread=spread,
        hparams=_listed(hparams),
        rows=_listed(rows),
        columns=_listed(columns),
        across=_listed(across),
    )
    whole = read_whole_runs(logdir, StoreOptions())
    study = Study(whole.runs, whole.snapshot)
    table = study.summary(query)
    for note in study.notes(query):
        logger.warning("%s", escape_controls(note))
    if digits is None:
        return table
    return table.round({key: digits for key in table.columns if not key.startswith(HPARAMS)})


def _listed(names: Filter) -> tuple[Any, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())
