"""The few columns of a summary that people read, in order of how much they tell."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.spelled_settings import is_familiar_setting
from tb_multiformat.model.run import ancestors, as_path
from tb_multiformat.reports.describe import scores_first
from tb_multiformat.reports.summary import HPARAMS
from tb_multiformat.runs.repeats import Job, apart_from_names

Role = Literal["name", "score", "progress", "hparam", "other"]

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


def telling_columns(
    table: pd.DataFrame, direction: Callable[[str], str | None], lead: str
) -> list[Column]:
    """The name, the scores, how far the runs got, the hparams that vary, and the other tags.

    The tag `lead` comes first among the scores.
    """
    is_grouped = "group" in table
    name = "group" if is_grouped else "run"
    statistic = ".at_best" if "best_step" in table or "best_step.mean" in table else ".last"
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
            metrics.append(Column(tag + ending, tag + statistic, tag, role, direction(tag)))
    progress = [
        key.removesuffix(".mean") for key in _PROGRESS if key in table and table[key].count()
    ]
    return [
        Column(name, name, name, "name"),
        *(each for each in metrics if each.role == "score"),
        *(Column(k if k in table else f"{k}.mean", k, k, "progress") for k in progress),
        *(Column(HPARAMS + k, HPARAMS + k, k, "hparam") for k in _varying_hparams(table, name)),
        *(each for each in metrics if each.role == "other"),
    ]


def without_bare_parents(table: pd.DataFrame) -> pd.DataFrame:
    """A job that logged only in its subfolders would be an empty line above their rows."""
    if "run" not in table:
        return table
    logged = table["last_step"].notna()
    parents = {above for name in table["run"][logged] for above in ancestors(as_path(name))}
    return table[logged | ~table["run"].map(as_path).isin(parents)]


def for_a_report(table: pd.DataFrame, columns: list[Column], every_tag: bool) -> list[Column]:
    """What was tried, and then how it did. A group needs no name where its hparams say it all."""
    hparams = [each for each in columns if each.role == "hparam" and len(table) > 1]
    scores = [each for each in columns if each.role == "score"]
    others = [each for each in columns if each.role == "other"]
    if scores and not every_tag:
        others = [each for each in others if not _is_bookkeeping(each.short_title)]
    counts = [each for each in columns if each.key == "finished"]
    is_told = counts and hparams and not table.duplicated([each.key for each in hparams]).any()
    return [*([] if is_told else columns[:1]), *hparams, *scores, *others, *counts]


def _is_bookkeeping(tag: str) -> bool:
    """Whether it is a counter, a time or a setting. A tag of unknown meaning may be a result."""
    name = classify(tag)
    return bool(name.unit) or name.has("time") or is_familiar_setting(tag.rpartition("/")[2])


def _varying_hparams(table: pd.DataFrame, name: str) -> list[str]:
    """Less those, such as an output folder, that only say again what the run is called."""
    columns = {k.removeprefix(HPARAMS): table[k] for k in table.columns if k.startswith(HPARAMS)}
    if len(table) == 1:
        return list(columns)
    varying = {
        key: each.tolist() for key, each in columns.items() if each.nunique(dropna=False) > 1
    }
    jobs = [
        Job(run, "", {k: each[at] for k, each in varying.items() if pd.notna(each[at])})
        for at, run in enumerate(table[name])
    ]
    settings = apart_from_names(jobs)
    kinds = {key: len({each[key] for each in settings if key in each}) for key in varying}
    keys = [key for key in varying if len({each.get(key) for each in settings}) > 1]
    # One that only some runs have, always with the same value, tells least.
    return sorted(keys, key=lambda key: (kinds[key] < 2, -columns[key].count()))
