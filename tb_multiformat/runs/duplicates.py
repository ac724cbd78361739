"""The same rows saved twice in one folder, as CSV and as JSON lines for instance, are one run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.hparams import agree
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series

_MOST_FILES_COMPARED = 16
_SAME_AS_PRINTED = 1e-4
_COPY = re.compile(
    r"(?i)^copy of |[ _.-]*(\((\d+|copy)\)|(?<![a-z])(copy|backup|bak|old|final|latest)( \d+)?)"
)


def without_duplicates(files: Sequence[tuple[str, list[Run]]]) -> list[Run]:
    """Each file is its own run's name and its runs. They come back with their names joined."""
    logged = [(name, runs) for name, runs in files if any(run.series for run in runs)]
    renamed: dict[str, str] = {}
    if 1 < len(logged) <= _MOST_FILES_COMPARED:
        logged.sort(key=lambda file: (len(file[0]), file[0]))
        for (kept, runs), (name, others) in combinations(logged, 2):
            if name != kept and name not in renamed and _are_duplicates(runs, others):
                renamed[name] = renamed.get(kept, kept)
    return [
        replace(run, name=join(renamed.get(name, name), run.name)) if name else run
        for name, runs in files
        for run in runs
    ]


def _are_duplicates(runs: list[Run], others: list[Run]) -> bool:
    """Two seeds of a deterministic job have the same rows too, but in files that are alike."""
    names = [split_name(each[0].sources[0].path.rpartition("/")[2]) for each in (runs, others)]
    (stem, suffix), (other_stem, other_suffix) = names
    is_copy = _COPY.sub("", stem) == _COPY.sub("", other_stem)
    if suffix == other_suffix and not is_copy:
        return False
    by_name = {run.name: run for run in others}
    return len(runs) == len(others) and all(
        run.name in by_name and _has_same_rows(run, by_name[run.name]) for run in runs
    )


def _has_same_rows(run: Run, other: Run) -> bool:
    fewer, more = sorted((run.series, other.series), key=len)
    if run.id or other.id or not agree(run.hparams, other.hparams):
        return False
    if 2 * len(fewer) <= len(more) or not fewer.keys() <= more.keys():
        return False
    return all(_has_same_points(series, more[tag]) for tag, series in fewer.items())


def _has_same_points(series: Series, other: Series) -> bool:
    """Where both have points: while a job runs, one file is often a row ahead."""
    if series.steps[0] != other.steps[0]:
        return False
    _, here, there = np.intersect1d(series.steps, other.steps, return_indices=True)
    values, others = series.values[here], other.values[there]
    return np.allclose(values, others, _SAME_AS_PRINTED, 0, equal_nan=True)
