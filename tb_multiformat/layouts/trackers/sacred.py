"""Sacred's FileStorageObserver."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.resumable import WRONG_SHAPE
from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.clocks import utc_seconds
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.records import scores
from tb_multiformat.model import limits
from tb_multiformat.model.column import Column
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.media import ERROR_TAG, Media, verbatim
from tb_multiformat.model.notice import Notice, UnreadableError, notice_of
from tb_multiformat.model.run import Hparam, Run, Status, printable, status_named
from tb_multiformat.model.series import Series

_OWN_FILES = frozenset({"run.json", "config.json", "info.json", "metrics.json", "cout.txt"})
_SILENCE_OF_A_KILLED_RUN = 3600.0


class Metrics(Format):
    """`metrics.json`, where each metric has its own steps and times."""

    name = "sacred"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Run | Notice]:
        limits.DOCUMENT_BYTES.enforce(context.size)
        series = {}
        for name, saved in documents.parse(file.read(), ".json").items():
            logged = _plain(saved)
            values = Column.of(logged["values"])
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
        stopped = utc_seconds(record.get("stop_time"))
        results = {} if stopped is None else {"result": _numbered(_plain(record.get("result")))}
        run = Run(
            series=scores(results, 0, stopped or 0.0),
            hparams=_hparams(folder),
            status=_status(folder, record),
            start_time=utc_seconds(record.get("start_time")),
            end_time=stopped,
            id=folder.name,
            media=_error(record.get("fail_trace"), stopped or 0.0),
        )
        logs = [Log("metrics.json", format=Metrics())] if "metrics.json" in folder.files else []
        return Claim(logs=logs, runs=[run], takes=_OWN_FILES, console="cout.txt")


def _error(trace: Any, time: float) -> dict[str, Media]:
    """The traceback is printed after the output has stopped being captured."""
    if not (trace and isinstance(trace, list)):
        return {}
    return {ERROR_TAG: Media.text([0], [verbatim("".join(map(str, trace)))], time)}


def _hparams(folder: Folder) -> dict[str, Hparam]:
    try:
        return flatten_hparams(_plain(folder.mapping("config.json")))
    except (UnreadableError, *WRONG_SHAPE) as error:
        folder.notice("config.json", notice_of(error))
        return {}


def _numbered(result: Any) -> Any:
    """A few values that were returned together are `result/0`, `result/1` and so on."""
    if isinstance(result, list) and len(result) <= LONGEST_VECTOR:
        return {str(place): value for place, value in enumerate(result)}
    return result


def _plain(saved: Any) -> Any:
    """Unwraps what jsonpickle made of NumPy's values, tuples and dictionaries. It runs nothing."""
    if isinstance(saved, list):
        return [_plain(each) if isinstance(each, dict | list) else each for each in saved]
    match saved:
        case {"py/object": str(kind), "value": value} if kind.startswith("numpy."):
            return value
        case {"py/object": "numpy.ndarray", "values": values}:
            return values
        case {"py/tuple": items} | {"py/set": items}:
            return _plain(items)
        case {"py/reduce": [{"py/type": "collections.OrderedDict"}, *_, {"py/tuple": pairs}]}:
            return {str(key): value for key, value in _plain(pairs)}
        case dict():
            return {key.removeprefix("json://"): _plain(value) for key, value in saved.items()}
    return saved


def _status(folder: Folder, record: dict[str, Any]) -> Status:
    """A killed run says RUNNING for ever, but its heartbeat stops."""
    status, heartbeat = status_named(record.get("status")), utc_seconds(record.get("heartbeat"))
    if status == "running" and heartbeat is not None:
        if time.time() - heartbeat > _SILENCE_OF_A_KILLED_RUN:
            return "unknown"
        folder.look_again()
    return status
