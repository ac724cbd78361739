"""ClearML's offline sessions: a folder while the job runs, and then also a zip of it."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, BinaryIO

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import Curves, LinesSoFar, ResumableFormat, series_of
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.archives import members
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, printable, status_named
from tb_multiformat.model.series import Series

_TASK, _METRICS, _PRINTED = "task.json", "metrics.jsonl", "log.jsonl"
_ARCHIVE = re.compile(r"(offline-[0-9a-f]{32})\.zip")
_NO_STEP = -(2**31)
"""The iteration of a value from `report_single_value`."""
_PLAIN_SECTIONS = ("General", "Args")


class ClearML(Layout):
    """A session's folder, or its archive where the folder is not beside it."""

    name = "clearml"
    rank = -45

    def claim(self, folder: Folder) -> Claim | None:
        if _TASK in folder.files and (
            folder.name.startswith("offline-") or folder.files & {_METRICS, _PRINTED}
        ):
            task = folder.document(_TASK)
            if isinstance(task, dict) and "offline_folder" in task:
                run = _run_of(task)
                logs = [Log(_METRICS, format=Metrics())] if _METRICS in folder.files else []
                return Claim(logs, [replace(run, name="")], takes_all=True, name=run.name)
        archives = (_ARCHIVE.fullmatch(name) for name in folder.files if name.endswith(".zip"))
        logs = [Log(a[0], format=Archive()) for a in archives if a and a[1] not in folder.folders]
        return Claim(logs=logs) if logs else None


class Metrics(ResumableFormat[LinesSoFar]):
    """`metrics.jsonl`, in which each line is a list of events."""

    name = "clearml"

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: LinesSoFar | None, curves: Curves
    ) -> tuple[list[Run | Notice], LinesSoFar | None]:
        lines = bookmark or LinesSoFar()
        return [Run(series=_series(file, lines, curves)), *lines.notices(context.size)], lines


class Archive(ResumableFormat[LinesSoFar]):
    """The zip of a finished session."""

    name = "clearml-zip"
    only_appends = grows_in_place = False

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: LinesSoFar | None, curves: Curves
    ) -> tuple[list[Run | Notice], None]:
        lines = LinesSoFar()
        with members(file, _TASK) as member:
            task, metrics = member(_TASK), member(_METRICS)
            run = _run_of(documents.parse(task.read() if task else b"", ".json"))
            series = _series(metrics, lines, curves) if metrics else {}
        return [replace(run, series=series), *lines.bad_lines], None


def _series(file: BinaryIO, lines: LinesSoFar, curves: Curves) -> dict[str, Series]:
    points: dict[tuple[str, str], list[tuple[int, float, float]]] = defaultdict(list)

    def take(line: bytes) -> None:
        for event in json.loads(line):
            title, variant = event.get("metric"), event.get("variant")
            if event["type"] != "training_stats_scalar" or title.startswith(":monitor:"):
                continue
            point = int(event.get("iter", 0)), float(event["value"]), event["timestamp"] / 1000
            if point[0] == _NO_STEP:
                points["final", variant].append((0, *point[1:]))
            else:
                points["", title if variant in (title, "") else f"{title}/{variant}"].append(point)

    for _ in lines.read_on(file, take, "a list of events"):
        for (kind, tag), rows in points.items():
            curves.add(kind, printable(tag), series_of(rows))
        points.clear()
    series = curves.of("")
    last = max((int(each.steps[-1]) for each in series.values()), default=0)
    for tag, score in curves.of("final").items():
        placed = replace(score, steps=score.steps + last, fills_only=True)
        series = {**series, f"final/{tag}" if tag in series else tag: placed}
    return series


def _run_of(task: Mapping[str, Any]) -> Run:
    hparams = {
        name if section in _PLAIN_SECTIONS else f"{section}.{name}": _value(each)
        for section, parameters in (task.get("hyperparams") or {}).items()
        for name, each in parameters.items()
    }
    run_id = printable(str(task.get("id", ""))).removeprefix("offline-")
    name = printable(str(task.get("name") or run_id)).replace("/", "_")
    hparams = flatten_hparams({name.replace("/", "."): each for name, each in hparams.items()})
    return Run(name, hparams=hparams, status=status_named(task.get("status")), id=run_id)


def _value(parameter: Mapping[str, Any]) -> Any:
    """Values are stored as text, and only some with the name of their type."""
    value = parameter.get("value")
    if not isinstance(value, str) or parameter.get("type") == "str":
        return value
    try:
        parsed = json.loads(value.lower() if value in ("True", "False") else value)
    except (ValueError, RecursionError):
        return value or None
    return parsed if isinstance(parsed, int | float) else value
