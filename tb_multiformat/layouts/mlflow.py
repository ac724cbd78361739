"""MLflow's file store."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

import numpy as np

from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, Run, Status, printable
from tb_multiformat.model.series import Series

_RUN_OR_MODEL_ID = re.compile(r"(m-|tr-)?[0-9a-f]{32}")
_STATUSES: dict[object, Status] = {1: "running", 3: "success", 4: "failure"}


def hparams_of(params: Mapping[str, str], parent: str | None) -> dict[str, Hparam]:
    """MLflow stores every param as its `str`."""
    hparams = flatten_hparams({key: text for key, text in params.items() if text != "None"})
    return {"mlflow.parentRunId": parent, **hparams} if parent else hparams


def seconds(milliseconds: object) -> float | None:
    return milliseconds / 1e3 if isinstance(milliseconds, int) else None


class Metric(Format):
    """Lines of `milliseconds value step`. Steps may come in any order: a fall is no resume."""

    name = "mlflow"
    grows_in_place = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Run | Notice]:
        points = []
        for number, line in enumerate(file, 1):
            fields = line.split()
            try:
                if fields and line.endswith(b"\n"):
                    step = int(fields[2]) if len(fields) > 2 else 0
                    points.append((step, float(fields[1]), int(fields[0]) / 1e3))
            except (ValueError, IndexError, OverflowError):
                yield Notice("skipped a line that is not a time, a value and a step", line=number)
        if points:
            yield Run(series={printable(context.options.tag or ""): Series.of(*np.array(points).T)})


class MLflow(Layout):
    name = "mlflow"
    rank = -45

    def claim(self, folder: Folder) -> Claim | None:
        meta = folder.mapping("meta.yaml") if "meta.yaml" in folder.files else {}
        if "experiment_id" not in meta:
            only_artifacts = "artifacts" in folder.folders and _RUN_OR_MODEL_ID.fullmatch(
                folder.name
            )
            return Claim(takes_all=True) if only_artifacts else None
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
    return Claim(logs=logs, runs=[run], name=str(name), takes_all=True)
