"""MLflow's file store."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import Curves, ResumableFormat, series_of
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, Run, Status, printable

_BLOCK_BYTES = 1 << 20
_RUN_OR_MODEL_ID = re.compile(r"(m-|tr-)?[0-9a-f]{32}")
_STATUSES: dict[object, Status] = {1: "running", 3: "success", 4: "failure"}


def hparams_of(params: Mapping[str, str], parent: str | None) -> dict[str, Hparam]:
    """MLflow stores every param as its `str`."""
    hparams = flatten_hparams({key: text for key, text in params.items() if text != "None"})
    return {"mlflow.parentRunId": parent, **hparams} if parent else hparams


def seconds(milliseconds: object) -> float | None:
    return milliseconds / 1e3 if isinstance(milliseconds, int) else None


@dataclass
class LinesSoFar:
    """How far a metric's file has been read."""

    offset: int = 0
    lines: int = 0
    notices: list[Notice] = field(default_factory=list)


class Metric(ResumableFormat[LinesSoFar]):
    """Lines of `milliseconds value step`. Steps may come in any order: a fall is no resume."""

    name = "mlflow"

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: LinesSoFar | None, curves: Curves
    ) -> tuple[list[Run | Notice], LinesSoFar]:
        so_far, tag = bookmark or LinesSoFar(), printable(context.options.tag or "")
        file.seek(so_far.offset)
        for lines in _finished_lines(file):
            if points := list(_points(lines, so_far.lines + 1, so_far.notices)):
                curves.add("", tag, series_of(points))
            so_far.offset += sum(map(len, lines))
            so_far.lines += len(lines)
            so_far.notices = tally(so_far.notices)
        runs = [Run(series=series)] if (series := curves.of("")) else []
        found: list[Run | Notice] = [*runs, *so_far.notices]
        if so_far.offset < context.size:  # MLflow ends each line as it writes it.
            cause = "the last line is unfinished, and is not shown"
            found.append(Notice(cause, line=so_far.lines + 1, kind="unfinished-line"))
        return found, so_far


def _finished_lines(file: BinaryIO) -> Iterator[list[bytes]]:
    while block := file.read(_BLOCK_BYTES):
        rest = b"" if block.endswith(b"\n") else file.readline(limits.LINE_BYTES.most + 1)
        limits.LINE_BYTES.enforce(len(rest))
        lines = io.BytesIO(block + rest).readlines()
        if not lines[-1].endswith(b"\n"):
            yield lines[:-1]
            return
        yield lines


def _points(
    lines: list[bytes], first: int, notices: list[Notice]
) -> Iterator[tuple[int, float, float]]:
    for number, line in enumerate(lines, first):
        try:
            if fields := line.split():
                step = int(fields[2]) if len(fields) > 2 else 0
                yield step, float(fields[1]), int(fields[0]) / 1e3
        except (ValueError, IndexError, OverflowError):
            cause = "skipped a line that is not a time, a value and a step"
            notices.append(Notice(cause, line=number, kind="bad-line"))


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
