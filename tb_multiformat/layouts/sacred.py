"""Sacred's FileStorageObserver."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.plain import read_hparams
from tb_multiformat.model import limits
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, Status, printable, status_named
from tb_multiformat.model.series import Series
from tb_multiformat.tables.times import utc_seconds

_OWN_FILES = frozenset({"run.json", "config.json", "info.json", "metrics.json", "cout.txt"})
_SILENCE_OF_A_KILLED_RUN = 3600.0


class Metrics(Format):
    """`metrics.json`, where each metric has its own steps and times."""

    name = "sacred"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Run | Notice]:
        limits.DOCUMENT_BYTES.enforce(context.size)
        series = {}
        for name, logged in documents.parse(file.read(), ".json").items():
            # A NumPy number is saved as an object around its value.
            values = Column.of(
                [v.get("value") if isinstance(v, dict) else v for v in logged["values"]]
            )
            kept = values.number_mask
            times = np.array(
                [utc_seconds(text) or context.modified for text in logged["timestamps"]]
            )
            if kept.any():
                steps = np.array(logged["steps"])[kept]
                series[printable(name)] = Series.of(steps, values.numbers[kept], times[kept])
            if not kept.all():
                cause, count = f"skipped a value of {name!r} that is no number", int((~kept).sum())
                yield Notice(cause, count=count, kind="bad-cell", fields={"column": name})
        yield Run(series=series)


class Sacred(Layout):
    """A folder with `run.json` and `config.json`, as one run."""

    name = "sacred"
    rank = -43

    def claim(self, folder: Folder) -> Claim | None:
        if not {"run.json", "config.json"} <= folder.files:
            return Claim(takes={"_sources", "_resources"}) if "_sources" in folder.folders else None
        record = folder.mapping("run.json")
        if "experiment" not in record and "cout.txt" not in folder.files:
            return None
        result, stopped = record.get("result"), utc_seconds(record.get("stop_time"))
        scores = [result] if isinstance(result, int | float) and stopped is not None else []
        run = Run(
            series={"result": Series.of([0], scores, stopped or 0.0)} if scores else {},
            hparams=read_hparams(folder, "config.json"),
            status=_status(folder, record),
            start_time=utc_seconds(record.get("start_time")),
            end_time=stopped,
            id=folder.name,
        )
        logs = [Log("metrics.json", format=Metrics())] if "metrics.json" in folder.files else []
        return Claim(logs=logs, runs=[run], takes=_OWN_FILES)


def _status(folder: Folder, record: dict[str, Any]) -> Status:
    """A killed run says RUNNING for ever, but its heartbeat stops."""
    status, heartbeat = status_named(record.get("status")), utc_seconds(record.get("heartbeat"))
    if status == "running" and heartbeat is not None:
        if time.time() - heartbeat > _SILENCE_OF_A_KILLED_RUN:
            return "unknown"
        folder.look_again()
    return status
