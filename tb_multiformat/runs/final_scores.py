"""Scores that have no step of their own stand at the last step of their run."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series

FINAL = "final/"


def is_one_record(run: Run) -> bool:
    all_series = run.series.values()
    return bool(run.series) and all(each.fills_only and each.count == 1 for each in all_series)


def placed_at_end(records: Sequence[Run], curves: Sequence[Run]) -> list[Run]:
    """`curves` are the folder's runs that have a log. No record's tag is lost to another's."""
    by_name = {run.name: run for run in curves}
    values: dict[tuple[str, str], set[str]] = {}
    for record in records:
        for tag, series in record.series.items():
            values.setdefault((record.name, tag), set()).add(repr(series.values.item()))
    placed = []
    for record in records:
        own = by_name.get(record.name)
        logged = own.series if own else {}
        step = max(
            s.steps.item(-1) for run in ([own] if own else curves) for s in run.series.values()
        )
        repeats = _repeats_last_row(record, logged)
        at_end = {}
        for tag, score in record.series.items():
            if tag in logged and repeats:
                continue
            prefix = FINAL if tag in logged else ""
            if len(values[record.name, tag]) > 1:
                prefix = split_name(record.sources[0].path.rpartition("/")[2])[0] + "/"
            at_end[prefix + tag] = replace(score, steps=np.array([step], np.int64))
        placed.append(replace(record, series=at_end))
    return placed


def _repeats_last_row(record: Run, logged: Mapping[str, Series]) -> bool:
    """As a summary of the latest values does."""
    return all(
        math.isclose(score.values.item(), logged[tag].values.item(-1), rel_tol=1e-6)
        for tag, score in record.series.items()
        if tag in logged
    )
