"""Scores that have no step of their own stand at the last step of their run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.spelled_settings import is_final_score, is_setting
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series
from tb_multiformat.reading.merging import merge_by_name

FINAL = "final/"
MOST_CHARTED = 20
"""Of one run's final scores. Each would be a chart with one point."""
_WIDEST_FIRST_ROW = 100
"""One row that has a step may be the start of a log. With more values, it is a report."""


def is_one_record(run: Run) -> bool:
    return bool(run.series) and all(each.is_lone_score for each in run.series.values())


def uncharted(series: Mapping[str, Series]) -> list[str]:
    """A run's final scores beyond the main ones: the held-out scores with the shortest names."""
    if len(series) <= MOST_CHARTED:
        return []
    single = [tag for tag, each in series.items() if each.count == 1]
    if len(single) <= _WIDEST_FIRST_ROW:
        single = [tag for tag in single if series[tag].fills_only]
    return _main_first(tuple(single))[MOST_CHARTED:]


@lru_cache(maxsize=64)
def _main_first(tags: tuple[str, ...]) -> list[str]:
    """Cached, as is `_settings_among`, since the runs of a benchmark have the same tags."""

    def order(tag: str) -> tuple[bool, bool, int, int, str]:
        name = classify(tag)
        return not name.is_score, not name.is_held_out, tag.count("/"), len(tag), tag

    return sorted(tags, key=order)


@lru_cache(maxsize=64)
def _settings_among(tags: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(is_setting, tags))


def chart_notices(runs: Sequence[Run]) -> Iterator[Notice]:
    if any(uncharted(run.series) for run in runs):
        cause = f"charts only the main {MOST_CHARTED} of a run's final scores"
        remedy = "the HParams table, compare and summarize have them all"
        yield Notice(cause, remedy, "skipped", kind="many-scores")


def without_settings(record: Run) -> Run:
    """A summary's numbers that are settings, such as `config/lr`, become hparams."""
    values = {t: record.series[t].values.item() for t in _settings_among(tuple(record.series))}
    hparams = {t.replace("/", "."): int(v) if v.is_integer() else v for t, v in values.items()}
    series = {tag: each for tag, each in record.series.items() if tag not in values}
    return replace(record, series=series, hparams={**hparams, **record.hparams})


def with_scores(runs: list[Run], records: Sequence[Run], *, has_events: bool) -> list[Run]:
    """One folder's runs with these files of final scores, and those that passed for hparams."""
    if any(run.series for run in runs):
        split = [*map(_without_scores, runs)]
        runs = [run for run, _ in split]
        records = [*records, *(scores for _, scores in split if scores)]
    if not records:
        return runs
    if curves := [run for run in runs if run.series]:
        records = _placed_at_end(records, curves)
    if has_events:  # Any of their tags may be the event files' too.
        logged = {run.name for run in curves if any(s.reader != "console" for s in run.sources)}
        records = [run if run.name in logged else _marked_final(run) for run in records]
    return merge_by_name([*runs, *records], [])


def _marked_final(run: Run) -> Run:
    return replace(run, series={FINAL + t.removeprefix(FINAL): s for t, s in run.series.items()})


def _without_scores(run: Run) -> tuple[Run, Run | None]:
    """Some jobs write `best_val_acc` into their config."""
    scores = {} if run.id else {k: v for k, v in run.hparams.items() if is_final_score(k, v)}
    if not scores or not run.series:
        return run, None
    time = max(each.point(-1)[1] for each in run.series.values())
    series = {
        name.replace(".", "/"): replace(Series.of([0], [value], time), fills_only=True)
        for name, value in scores.items()
    }
    hparams = {name: value for name, value in run.hparams.items() if name not in scores}
    return replace(run, hparams=hparams), Run(run.name, series)


def _placed_at_end(records: Sequence[Run], curves: Sequence[Run]) -> list[Run]:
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
            if len(values[record.name, tag]) > 1 and record.sources:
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
