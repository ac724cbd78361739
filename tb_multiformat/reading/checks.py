"""Checks what a plugin gives, once, where it enters. The rest of the package trusts the types.

A value that has an obvious reading, such as a list among hparams, is converted. Anything else
raises, and becomes a notice about that file or plugin.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar, get_args

import numpy as np

from tb_multiformat.formats.base import Format
from tb_multiformat.layouts.base import Claim, Layout, Log, MediaFolder
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.media import KINDS, Media
from tb_multiformat.model.notice import Fix, Level, Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, Run, Status, printable, status_named
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table

T = TypeVar("T")


def checked_items(form: Format, items: Iterable[T]) -> Iterable[T]:
    """What `form.read` gave."""
    return items if _is_built_in(form) else _items(items)


def checked_claim(layout: Layout, folder: Folder) -> Claim | None:
    claim = layout.claim(folder)
    if claim is None or _is_built_in(layout):
        return claim
    _expect(claim, Claim, "a claim")
    return replace(
        claim,
        logs=[*map(_log, claim.logs)],
        runs=[*map(_run, claim.runs)],
        takes=_paths(claim.takes),
        hides=_paths(claim.hides),
        adopts=_paths(claim.adopts),
        name=None if claim.name is None else _expect(claim.name, str, "a claim's name"),
        stands_for=claim.stands_for and _expect(claim.stands_for, Folder, "stands_for"),
        media=[_expect(each, MediaFolder, "a claim's media") for each in claim.media],
        console=_expect(claim.console, str, "a claim's console"),
    )


def _is_built_in(plugin: object) -> bool:
    return type(plugin).__module__.startswith("tb_multiformat.")


def _expect(value: Any, kind: type[T], what: str) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be a {kind.__name__}, not a {type(value).__name__}")
    return value


def _items(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Table):
            run = _expect(item.run, str, "a table's run")
            yield replace(item, run=run, hparams=_hparams(item.hparams))
        elif isinstance(item, Notice):
            yield _notice(item)
        elif type(item).__module__.startswith("tb_multiformat.") and not isinstance(item, Run):
            yield item  # From a built-in format that the plugin extends.
        else:
            yield _run(_expect(item, Run, "what is no Table or Notice"))


def _log(log: Log) -> Log:
    _expect(log, Log, "a log")
    _expect(log.file, str, "a log's file")
    _expect(log.run, str, "a log's run")
    hash(_expect(log.options, ReadOptions, "a log's options"))  # They key the file's source.
    if log.format is not None:
        _expect(log.format, Format, "a log's format")  # type: ignore[type-abstract]
    return log


def _paths(paths: Iterable[str]) -> list[str]:
    return [_expect(path, str, "a path") for path in paths]


def _run(run: Run) -> Run:
    _expect(run, Run, "a run")
    series = {printable(str(tag)): _series(each) for tag, each in run.series.items()}
    is_known = run.status is None or run.status in get_args(Status)
    return Run(
        _expect(run.name, str, "a run's name"),
        {tag: each for tag, each in series.items() if each},
        _hparams(run.hparams),
        run.status if is_known else status_named(run.status),
        _time(run.start_time),
        _time(run.end_time),
        printable(str(run.id or "")),
        media={printable(str(tag)): each for tag, each in run.media.items() if _has_steps(each)},
    )


def _has_steps(media: Media) -> bool:
    _expect(media, Media, "a run's media")
    if media.kind not in KINDS or not len(media.steps) == len(media.items) == len(
        media.wall_times or ()
    ):
        raise ValueError("media are made with Media.images, .audio, .histograms or .text")
    return bool(media.steps)


def _series(series: Series) -> Series | None:
    """None if it has no points."""
    _expect(series, Series, "a series")
    steps, values = np.asarray(series.steps, np.int64), np.asarray(series.values, np.float64)
    times = np.asarray(series.wall_times, np.float64)
    if steps.ndim != 1 or values.shape != steps.shape or times.shape not in ((), steps.shape):
        raise ValueError("a series needs one value and one time for each step")
    if not np.isfinite(times).all():
        raise ValueError("a series' times must be finite")
    if not len(steps):
        return None
    if (np.diff(steps) < 0).any():
        return Series.of(steps, values, times)
    wall_times = times if times.ndim else float(times)
    return replace(series, steps=steps, values=values, wall_times=wall_times)


def _hparams(given: Mapping[Any, Any]) -> dict[str, Hparam]:
    hparams: dict[str, Hparam] = {}
    for name, value in given.items():
        if isinstance(value, str | np.datetime64 | np.timedelta64):  # Text stays text.
            hparams[printable(str(name))] = printable(str(value))
        else:
            hparams.update(flatten_hparams({name: value}))
    return hparams


def _time(seconds: float | None) -> float | None:
    return None if seconds is None or not math.isfinite(seconds) else float(seconds)


def _notice(notice: Notice) -> Notice:
    if notice.level not in get_args(Level):
        raise ValueError(f"a notice's level cannot be {notice.level!r}")
    return Notice(
        *(str(notice.cause), str(notice.remedy), notice.level, str(notice.path)),
        line=None if notice.line is None else int(notice.line),
        count=int(notice.count),
        example=str(notice.example),
        kind=str(notice.kind),
        fields={str(name): str(value) for name, value in notice.fields.items()},
        fixes=tuple(Fix.of(fix) for fix in notice.fixes),
    )
