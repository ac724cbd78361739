"""The run folders of SwanLab."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, BinaryIO

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import Curves, ResumableFormat, series_of
from tb_multiformat.layouts.base import PARENT, Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.record_log import Position, RecordLog, text
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import Hparam, Run, Status

_MESSAGES = {
    "Record": {10: "Start start", 11: "Finish finish", 13: "Scalar scalar"},
    "Start": {4: "bytes name", 10: "bytes id", 12: "Time time"},
    "Finish": {1: "int32 state", 3: "Time time"},
    "Scalar": {1: "bytes key", 2: "int64 step", 4: "Time time", 5: "Value value"},
    "Value": {1: "double number"},
    "Time": {1: "int64 seconds", 2: "int32 nanos"},
}
_LOG = RecordLog("SwanLab", b":SWL\xd6\xe1", 2, _MESSAGES)
_STATUSES: dict[int, Status] = {1: "success", 2: "failure"}
_SYSTEM = b"__swanlab__."
_CONFIG = "files/config.yaml"
_RECORDS_AT_ONCE = 20_000


class SwanLab(Layout):
    """A folder with a `run-<id>.swanlab` file."""

    name = "swanlab"
    rank = -51

    def claim(self, folder: Folder) -> Claim | None:
        names = [n for n in folder.files if n.startswith("run-") and n.endswith(".swanlab")]
        logs = [Log(name, PARENT, RunFile(folder.name)) for name in names]
        return Claim(logs=logs, takes_all=True) if logs else None


@dataclass
class _SoFar:
    position: Position = field(default_factory=Position)
    run: Run | None = None
    """Without its points. None before the record that starts it."""


class RunFile(ResumableFormat[_SoFar]):
    """A `.swanlab` file, with the config of its folder."""

    name = "swanlab"

    def __init__(self, folder: str) -> None:
        self.companions = (f"{PARENT}/{folder}/{_CONFIG}",)

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: _SoFar | None, curves: Curves
    ) -> tuple[list[Run | Notice], _SoFar]:
        so_far = bookmark or _SoFar()
        records = map(_LOG.decode, _LOG.payloads(file, so_far.position))
        while batch := list(islice(records, _RECORDS_AT_ONCE)):
            so_far.run = _add(batch, so_far.run, curves)
        found: list[Run | Notice] = []
        if damaged := so_far.position.damaged_blocks:
            found.append(Notice("skipped a damaged block", count=damaged, kind="damaged-block"))
        if (series := curves.of("")) or so_far.run:
            hparams = self._hparams(context, found)
            found.append(replace(so_far.run or Run("run"), series=series, hparams=hparams))
        return found, so_far

    def _hparams(self, context: ReadContext, found: list[Run | Notice]) -> dict[str, Hparam]:
        try:
            with context.open_companion(self.companions[0]) as file:
                config = documents.parse(file.read(limits.SETTINGS_BYTES.most), ".yaml") or {}
            return flatten_hparams({name: each["value"] for name, each in config.items()})
        except FileNotFoundError:
            return {}
        except (UnreadableError, AttributeError, LookupError, TypeError):
            cause = f"has no hparams, because {_CONFIG} is damaged or half written"
            found.append(Notice(cause, kind="unreadable"))
            return {}


def _add(records: list[Any], run: Run | None, curves: Curves) -> Run | None:
    """The run after these records, whose points go to `curves`."""
    points: dict[bytes, list[tuple[int, float, float]]] = defaultdict(list)
    for record in records:
        if record.HasField("scalar") and not (scalar := record.scalar).key.startswith(_SYSTEM):
            points[scalar.key].append((scalar.step, scalar.value.number, _seconds(scalar.time)))
        elif record.HasField("start"):
            start, run_id = record.start, text(record.start.id)
            name = text(start.name).replace("/", "_") or run_id
            run = Run(name, status="unknown", start_time=_seconds(start.time) or None, id=run_id)
        elif record.HasField("finish") and run:
            status = _STATUSES.get(record.finish.state, "unknown")
            run = replace(run, status=status, end_time=_seconds(record.finish.time) or None)
    for key, rows in points.items():
        curves.add("", text(key), series_of(rows))
    return run


def _seconds(time: Any) -> float:
    return float(time.seconds + time.nanos / 1e9)
