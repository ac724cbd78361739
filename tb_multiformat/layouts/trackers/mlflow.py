"""MLflow's file store."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import Curves, LinesSoFar, ResumableFormat, series_of
from tb_multiformat.layouts.base import Claim, Layout, Log, MediaFolder
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.mlflow_metrics import Dataset, Metrics
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, Run, Status, printable

_RUN_OR_MODEL_ID = re.compile(r"(m-|tr-)?[0-9a-f]{32}")
_LOGGED_IMAGE = re.compile(r"images/(?P<key>.+)([+%])step\2(?P<step>\d+)\2timestamp\2.*")
_STATUSES: dict[object, Status] = {1: "running", 3: "success", 4: "failure"}


def hparams_of(params: Mapping[str, str], parent: str | None) -> dict[str, Hparam]:
    """MLflow stores every param as its `str`."""
    hparams = flatten_hparams({key: text for key, text in params.items() if text != "None"})
    return {"mlflow.parentRunId": parent, **hparams} if parent else hparams


def seconds(milliseconds: object) -> float | None:
    return milliseconds / 1e3 if isinstance(milliseconds, int) else None


@dataclass
class MetricSoFar:
    """How far a metric's file has been read."""

    lines: LinesSoFar = field(default_factory=LinesSoFar)
    metrics: Metrics = field(default_factory=Metrics)


class Metric(ResumableFormat[MetricSoFar]):
    """Lines of `milliseconds value step`, and perhaps a data set's name and digest.

    Steps may come in any order: a fall is no resume.
    """

    name = "mlflow"

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: MetricSoFar | None, curves: Curves
    ) -> tuple[list[Run | Notice], MetricSoFar]:
        so_far, key = bookmark or MetricSoFar(), printable(context.options.tag or "")
        points: defaultdict[bytes, list[tuple[int, float, float]]] = defaultdict(list)

        def take(line: bytes) -> None:
            fields = line.split(maxsplit=3)
            step = int(fields[2]) if len(fields) > 2 else 0
            point = step, float(fields[1]), int(fields[0]) / 1e3
            points[fields[3] if len(fields) > 3 else b""].append(point)

        for _ in so_far.lines.read_on(file, take, "a time, a value and a step"):
            for dataset, its_points in points.items():
                so_far.metrics.add("", _dataset(dataset), key, series_of(its_points), curves)
            points.clear()
        runs = [Run(series=series)] if (series := so_far.metrics.series("", curves)) else []
        return [*runs, *so_far.lines.notices(context.size)], so_far


def _dataset(fields: bytes) -> Dataset:
    """Its name may hold spaces."""
    return Dataset(*fields.decode("utf-8", "replace").rsplit(maxsplit=1))


class MLflow(Layout):
    """The folder of an experiment, a run or a model, each known by its `meta.yaml`."""

    name = "mlflow"
    rank = -45

    def claim(self, folder: Folder) -> Claim | None:
        meta = folder.mapping("meta.yaml") if "meta.yaml" in folder.files else {}
        if "experiment_id" not in meta:
            only_artifacts = "artifacts" in folder.folders and _RUN_OR_MODEL_ID.fullmatch(
                folder.name
            )
            return Claim(takes_all=True, media=_artifacts(folder)) if only_artifacts else None
        if meta.get("lifecycle_stage") == "deleted" or ".trash" in folder.within.split("/"):
            return Claim(hides={""})
        if "model_id" in meta:
            return Claim(takes_all=True)
        if "run_id" in meta or "run_uuid" in meta:
            return _run(folder, meta)
        return Claim(
            name=str(meta.get("name") or folder.name), takes={"tags", "datasets", "traces"}
        )


def _run(folder: Folder, meta: dict[str, Any]) -> Claim:
    params = {key: folder.text(f"params/{key}") for key in folder.child("params").walk()}
    run = Run(
        hparams=hparams_of(params, folder.text("tags/mlflow.parentRunId")),
        status=_STATUSES.get(meta.get("status"), "unknown"),
        start_time=seconds(meta.get("start_time")),
        end_time=seconds(meta.get("end_time")),
        id=folder.name,
    )
    logs = [
        Log(f"metrics/{key}", format=Metric(), options=ReadOptions(tag=key))
        for key in folder.child("metrics").walk()
    ]
    name = meta.get("run_name") or folder.text("tags/mlflow.runName") or folder.name[:8]
    return Claim(logs=logs, runs=[run], name=str(name), takes_all=True, media=_artifacts(folder))


def _artifacts(folder: Folder) -> list[MediaFolder]:
    """Their folder is named for the run, which a database elsewhere may record."""
    found = MediaFolder("artifacts", folder.name, _without_stamps)
    return [found] if "artifacts" in folder.folders else []


def _without_stamps(path: str) -> str | None:
    """`log_image` adds a time and a random id to a key's step, and saves a thumbnail too."""
    if not (logged := _LOGGED_IMAGE.fullmatch(path)):
        return path
    name = f"{re.sub('[~#]', '/', logged['key'])}/step_{logged['step']}.png"
    return None if path.endswith("compressed.webp") else name
