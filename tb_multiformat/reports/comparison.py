"""The few columns of a summary that people read, in order of how much they tell."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.spelled_settings import is_familiar_setting
from tb_multiformat.model.notice import nearest
from tb_multiformat.model.run import ancestors, as_path
from tb_multiformat.reports.describe import json_number, scores_first
from tb_multiformat.reports.summary import HPARAMS, UnclearNameError
from tb_multiformat.runs.repeats import Job, apart_from_names

Role = Literal["name", "score", "progress", "hparam", "other"]

_LOGGED = (".first", ".last", ".first.mean", ".last.mean", ".at_best.mean")
"""Where one of these is NaN although every run has points, one has diverged or failed."""
_PROGRESS = (
    "finished",
    "status",
    "best_step",
    "best_step.mean",
    "last_step",
    "duration",
    "updated",
)


@dataclass(frozen=True)
class Column:
    """One column to show."""

    key: str
    """In the summary. For a group's metric, that of the mean."""
    title: str
    short_title: str
    """For a report, where the reader knows that a score is the last or the best."""
    role: Role
    direction: str | None = None
    spread: str | None = None
    """The key of the number that follows it after a ±."""
    sorts: bool = False
    """Whether the rows are in its order."""
    decimals: int | None = None
    """For a metric. By default, as many as its values need."""


@dataclass(frozen=True)
class Comparison:
    """A table to print."""

    records: list[dict[str, Any]]
    """One a row. None is no value, and a NaN or an infinity that was logged is text."""
    columns: list[Column]
    notes: Sequence[str] = ()


def telling_columns(
    table: pd.DataFrame,
    direction: Callable[[str], str | None],
    lead: str,
    statistic: str,
    spread: str,
    hparams: Sequence[str] = (),
) -> list[Column]:
    """The name, the scores, how far the runs got, the hparams that vary, and the other tags.

    The tag `lead` comes first among the scores. `hparams` replace those that vary.
    """
    is_grouped = "group" in table
    name = "group" if is_grouped else "run"
    statistic = "." + statistic
    ending = statistic + (".mean" if is_grouped else "")
    tags = [
        key.removesuffix(ending)
        for key in table.columns
        if key.endswith(ending) and not key.startswith(HPARAMS)
    ]
    metrics = []
    for tag in sorted(tags, key=lambda tag: (tag != lead, scores_first(tag))):
        if statistic == ".last" or table[tag + ending].count():
            role: Role = "score" if direction(tag) or classify(tag).is_score else "other"
            beside = f"{tag}{statistic}.{spread}" if is_grouped else None
            metrics.append(Column(tag + ending, tag + statistic, tag, role, direction(tag), beside))
    progress = [
        key.removesuffix(".mean") for key in _PROGRESS if key in table and table[key].count()
    ]
    settings = [key for key in hparams or _varying_hparams(table, name) if HPARAMS + key in table]
    return [
        Column(name, name, name, "name"),
        *(each for each in metrics if each.role == "score"),
        *(
            plain_column(k if k in table else f"{k}.mean", table, "progress", spread)
            for k in progress
        ),
        *(Column(HPARAMS + k, HPARAMS + k, k, "hparam") for k in settings),
        *(each for each in metrics if each.role == "other"),
    ]


def plain_column(key: str, table: pd.DataFrame, role: Role, spread: str) -> Column:
    """Any column of a summary, under its own name. A group's mean has its spread."""
    title = key.removesuffix(".mean") if "group" in table else key
    return Column(key, title, title, role, spread=f"{title}.{spread}" if title != key else None)


def column_named(name: str, columns: Collection[str], statistic: str) -> str:
    """The key of the column to sort by. A tag means the value that is shown of it."""
    for ending in ("", f".{statistic}", f".{statistic}.mean"):
        if name + ending in columns:
            return name + ending
    for column in (HPARAMS + name, f"{name}.mean"):
        if column in columns:
            return column
    short = [
        c.removeprefix(HPARAMS).removesuffix(".last.mean").removesuffix(".last") for c in columns
    ]
    raise UnclearNameError(
        f"no column {name!r} to sort by; the nearest is {nearest(name, short)!r}"
    )


def records_of(table: pd.DataFrame, keys: Iterable[str] | None = None) -> list[dict[str, Any]]:
    """None where a run has no value, and text for a logged NaN or infinity."""
    cells: dict[str, list[Any]] = {}
    for key in table.columns if keys is None else keys:
        known = table[key].notna().tolist()
        is_due = [False] * len(table)
        if key.endswith(_LOGGED) and (count := key.rpartition(".")[0] + ".count") in table:
            is_due = (table[count] >= table.get("runs", 1)).tolist()
        values = (
            value if is_known else math.nan if due else None
            for value, is_known, due in zip(table[key].tolist(), known, is_due, strict=True)
        )
        cells[key] = [json_number(v) if isinstance(v, float) else v for v in values]
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def without_bare_parents(table: pd.DataFrame) -> pd.DataFrame:
    """A job that logged only in its subfolders would be an empty line above their rows."""
    if "run" not in table:
        return table
    logged = table["last_step"].notna()
    parents = {above for name in table["run"][logged] for above in ancestors(as_path(name))}
    return table[logged | ~table["run"].map(as_path).isin(parents)]


def for_a_report(table: Comparison, every_tag: bool) -> list[Column]:
    """What was tried, and then how it did. A group needs no name where its hparams say it all."""
    columns, records = table.columns, table.records
    hparams = [each for each in columns if each.role == "hparam" and len(records) > 1]
    scores = [each for each in columns if each.role == "score"]
    others = [each for each in columns if each.role == "other"]
    if scores and not every_tag:
        others = [each for each in others if not is_bookkeeping(each.short_title)]
    counts = [each for each in columns if each.key == "finished"]
    settings = {tuple(record[each.key] for each in hparams) for record in records}
    is_told = counts and hparams and len(settings) == len(records)
    return [*([] if is_told else columns[:1]), *hparams, *scores, *others, *counts]


def is_bookkeeping(tag: str) -> bool:
    """Whether it is a counter, a time or a setting. A tag of unknown meaning may be a result."""
    name = classify(tag)
    return bool(name.unit) or name.has("time") or is_familiar_setting(tag.rpartition("/")[2])


def _varying_hparams(table: pd.DataFrame, name: str) -> list[str]:
    """Less those, such as an output folder, that only say again what the run is called."""
    columns = {k.removeprefix(HPARAMS): table[k] for k in table.columns if k.startswith(HPARAMS)}
    if len(table) == 1:
        return list(columns)
    varying = [key for key, each in columns.items() if each.nunique(dropna=False) > 1]
    known: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for key in varying:
        values = columns[key].tolist()
        for at in np.flatnonzero(columns[key].notna()).tolist():
            known[at][key] = values[at]
    jobs = [Job(run, "", each) for run, each in zip(table[name], known, strict=True)]
    settings = apart_from_names(jobs)
    kinds = {key: len({each[key] for each in settings if key in each}) for key in varying}
    keys = [key for key in varying if len({each.get(key) for each in settings}) > 1]
    # One that only some runs have, always with the same value, tells least.
    return sorted(keys, key=lambda key: (kinds[key] < 2, -columns[key].count()))
