"""A row of statistics for each group of seeds, made from the rows of its runs."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tb_multiformat.model.run import Run, escape_controls, join
from tb_multiformat.model.series import Floats
from tb_multiformat.reports.groups import groups_by_entry
from tb_multiformat.reports.summary import (
    BestStep,
    UnclearNameError,
    hparam_columns,
    owners_of,
)
from tb_multiformat.runs.advice import why_ungrouped
from tb_multiformat.runs.groups import Group, runs_below
from tb_multiformat.runs.seeds import Seeds, Standings
from tb_multiformat.store.snapshot import Snapshot

logger = logging.getLogger("tb_multiformat")

_STATISTICS = ("first", "last", "min", "max", "mean", "at_best")


class _Row(NamedTuple):
    """One group's runs at one path below its seeds."""

    label: str
    seeds: Seeds
    path: str
    names: list[str]


def group_table(
    found: Mapping[str, Run],
    snapshot: Snapshot,
    by_run: pd.DataFrame,
    over: Collection[str],
    best_steps: Mapping[str, BestStep] | None = None,
) -> pd.DataFrame:
    """Only the runs of `by_run`, a `summary_table`, count. One in no group is a group of one."""
    place = {name: at for at, name in enumerate(by_run["run"])}
    rows = sorted(_rows(found, snapshot, place, over), key=lambda row: row.label)
    places = [np.array([place[name] for name in row.names], np.intp) for row in rows]
    columns: dict[str, Any] = {
        "group": [row.label for row in rows],
        "runs": [len(row.seeds.group.members) for row in rows],
        "finished": [row.seeds.finished for row in rows],
        **hparam_columns([row.seeds.group.hparams for row in rows]),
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
                    if column == f"{tag}.last" and (row.path, tag) not in row.seeds.lasts:
                        sample[:] = np.nan
                columns |= _spread(column, rows, samples)
    if best_steps is not None:
        steps = numbers("best_step")
        samples = [steps[at] for at in places]
        for row, sample in zip(rows, samples, strict=True):
            if len({best_steps[name].unit for name in row.names if name in best_steps}) > 1:
                sample[:] = np.nan
        columns |= _spread("best_step", rows, samples)
    for column, combine in (("last_step", "max"), ("duration", "mean"), ("updated", "max")):
        combined = [by_run[column].iloc[at].agg(combine) for at in places]
        columns[column] = pd.Series(combined, dtype=by_run[column].dtype)
    return pd.DataFrame(columns)


def _spread(column: str, rows: list[_Row], samples: list[Floats]) -> dict[str, Any]:
    """The mean, the deviation and the number of values of each row's sample."""
    sized = [
        (each, len(each) if row.seeds.covers_all(each.tolist()) else 0)
        for row, each in zip(rows, samples, strict=True)
    ]
    return {
        f"{column}.mean": [each.mean() if size else np.nan for each, size in sized],
        f"{column}.std": [each.std(ddof=1) if size > 1 else np.nan for each, size in sized],
        f"{column}.count": [len(each) for each in samples],
    }


def _rows(
    found: Mapping[str, Run], snapshot: Snapshot, names: Collection[str], over: Collection[str]
) -> Iterator[_Row]:
    groups = groups_by_entry(snapshot, found, over)
    for notice in () if groups else why_ungrouped(found, over, has_events=False):
        if notice.kind == "no-such-seed":
            raise UnclearNameError("; ".join(filter(None, (notice.cause, notice.remedy))))
        logger.warning("%s", escape_controls(notice.cause))
    logged = [name for name, run in found.items() if run.series]
    below = runs_below([group for _, group in groups], logged, found)
    standings = Standings(found, snapshot.runs)
    for entry, group in groups:
        if members := _chosen_members(group, below, names):
            seeds = standings.of(replace(group, members=members), below)
            chosen = {path: [n for n in each if n in names] for path, each in seeds.runs.items()}
            # Where no seed has logged anything, the group still has a row.
            for path, each in ({p: e for p, e in chosen.items() if e} or {"": []}).items():
                yield _Row(join(entry, group.label, path), seeds, path, each)
    grouped = {name for seed, runs in below.items() for name in (seed, *runs.values())}
    alone = [name for name in names if name not in grouped]
    for name, owner in zip(alone, owners_of(found, alone), strict=True):
        seeds = standings.of(Group(name, owner.hparams, (owner.name,)), {owner.name: {"": name}})
        # It is no mean, and so keeps each last value that it has.
        lasts = frozenset(("", tag) for tag in found[name].series)
        yield _Row(name, replace(seeds, lasts=lasts), "", [name])


def _chosen_members(
    group: Group, below: Mapping[str, Mapping[str, str]], names: Collection[str]
) -> tuple[str, ...]:
    """The seeds that a filter leaves. `*/val` also leaves those that never validated."""
    paths = {path for m in group.members for path, name in below[m].items() if name in names}
    picks_parts = bool(paths) and not any(member in names for member in group.members)
    return tuple(
        member
        for member in group.members
        if any(name in names for name in (member, *below[member].values()))
        or (picks_parts and paths.isdisjoint(below[member]))
    )
