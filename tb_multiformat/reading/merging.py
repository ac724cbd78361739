"""Several accounts of one run become one: a point a step, and a value an hparam."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Hparam, Run
from tb_multiformat.model.series import Floats, Series, concatenate, last_of_each_step
from tb_multiformat.reading.sampling import thinned

T = TypeVar("T")

_SAME_TO_THE_DIGITS_PRINTED = 1e-3


def merge_by_name(runs: Sequence[Run], notices: list[Notice]) -> list[Run]:
    """Runs of one name are one, unless a tracker gave them different ids. Earlier ones win."""
    if len(runs) < 2:
        return list(runs)
    first_ids: dict[str, str] = {}
    for run in runs:
        if run.id:
            first_ids.setdefault(run.name, run.id)
    accounts: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        accounts.setdefault((run.name, run.id or first_ids.get(run.name, "")), []).append(run)
    return [_merge(each, notices) for each in accounts.values()]


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _merge(accounts: list[Run], notices: list[Notice]) -> Run:
    if len(accounts) == 1:
        return accounts[0]
    hparams: dict[str, Hparam] = {}
    series: dict[str, Series] = {}
    for run in reversed(accounts):
        hparams.update(run.hparams)
        series.update(run.series)
    if len(series) < sum(len(run.series) for run in accounts):
        rivals: dict[str, list[Series]] = {}
        for run in reversed(accounts):
            for tag, each in run.series.items():
                rivals.setdefault(tag, []).append(each)
        series |= {t: _merge_series(t, s, notices) for t, s in rivals.items() if len(s) > 1}
    return Run(
        name=accounts[0].name,
        series=series,
        hparams=hparams,
        status=_first(sorted((r.status for r in accounts if r.status), key="unknown".__eq__)),
        start_time=_first(run.start_time for run in accounts),
        end_time=_first(run.end_time for run in accounts),
        id=_first(run.id or None for run in accounts) or "",
        sources=tuple(dict.fromkeys(source for run in accounts for source in run.sources)),
        media={tag: each for run in reversed(accounts) for tag, each in run.media.items()},
    )


def _merge_series(tag: str, rivals: list[Series], notices: list[Notice]) -> Series:
    """The longest wins a step that several have."""
    stepped = [series for series in rivals if not series.fills_only]
    rivals = sorted(stepped or rivals, key=lambda series: series.count)
    longest = rivals[-1]
    if len(stepped) < 2:
        return longest
    drawn = [thinned(s, s.count // s.stride) if s.omitted else s for s in rivals]
    joined = concatenate([replace(series, wall_times=series.times) for series in drawn])
    merged = joined.take(last_of_each_step(joined.steps))
    winners = merged.values[np.searchsorted(merged.steps, joined.steps)]
    if not np.allclose(joined.values, winners, _SAME_TO_THE_DIGITS_PRINTED, 1e-4, equal_nan=True):
        cause = f"two logs of one run disagree on {tag!r}, and the longer one is shown"
        remedy = "rename one, or exclude it in tb-multiformat.toml"
        notices.append(Notice(cause, remedy, kind="logs-disagree", fields={"tag": tag}))
    if not any(series.omitted for series in rivals):
        return merged
    return replace(merged, omitted=max(_count_steps(rivals) - len(merged.steps), 0))


def _count_steps(samples: list[Series]) -> int:
    """How many distinct steps the whole series have: exact where each is evenly spaced.

    Between any two ends, the series with most points there stands for the others, but for
    those whose steps fall between its own.
    """
    ends = np.unique([end for each in samples for end in (each.steps[0], each.steps[-1] + 1)])
    spacings = {_spacing(each) for each in samples}
    spacing = spacings.pop() if len(spacings) == 1 else 1
    most: dict[int, Floats] = {}
    for each in samples:
        steps = np.append(each.steps, each.steps[-1] + 1)
        before = np.interp(ends, steps, np.append(each.places, each.count))
        counts, phase = np.diff(np.ceil(before.round(6))), int(each.steps[0]) % spacing
        most[phase] = np.maximum(most.get(phase, counts), counts)
    return int(sum(counts.sum() for counts in most.values()))


def _spacing(series: Series) -> int:
    """The distance between steps, or 1 if it varies."""
    spacing, spare = divmod(int(series.steps[-1] - series.steps[0]), max(series.count - 1, 1))
    return 1 if spare or not spacing or (np.diff(series.steps) % spacing).any() else spacing
