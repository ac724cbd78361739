"""The archives of Comet's offline experiments."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.resumable import LinesSoFar
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.archives import members
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, printable
from tb_multiformat.model.series import Series

_ARCHIVE = re.compile(r"[0-9A-Za-z]{32,50}(?:-[\w-]+)?\.zip")
_FOLDER = ".cometml-runs"
_EXPERIMENT, _MESSAGES = "experiment.json", "messages.json"
_SHORT_KEY = 9


class Comet(Layout):
    """The archives in Comet's own folder, and elsewhere those named by an experiment's key."""

    name = "comet"
    rank = -52

    def claim(self, folder: Folder) -> Claim | None:
        zips = (name for name in folder.files if name.endswith(".zip"))
        names = sorted(n for n in zips if folder.name == _FOLDER or _ARCHIVE.fullmatch(n))
        return Claim(logs=[Log(name, format=Archive()) for name in names]) if names else None


class Archive(Format):
    """One experiment. `messages.json` has a line for each parameter and each point."""

    name = "comet"
    is_seldom_a_log = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Run | Notice]:
        logged, lines = _Logged(), LinesSoFar()
        with members(file, _EXPERIMENT) as member:
            described, messages = member(_EXPERIMENT), member(_MESSAGES)
            experiment = documents.parse(described.read() if described else b"", ".json")
            for _ in lines.read_on(messages, logged.take, "a message") if messages else ():
                pass
        key = printable(experiment["offline_id"])
        start, stop = (experiment.get(f"{end}_time") for end in ("start", "stop"))
        yield Run(
            printable(logged.name).replace("/", "_") or key[:_SHORT_KEY],
            {printable(tag): _series(points) for tag, points in logged.points.items()},
            flatten_hparams(logged.parameters),
            "failure" if experiment.get("customer_error_reported") else "success",
            start and start / 1000,
            stop and stop / 1000,
            key,
        )
        yield from lines.bad_lines


class _Point(NamedTuple):
    step: int | None
    epoch: int | None
    value: float
    time: float


@dataclass
class _Logged:
    """What the messages have told."""

    name: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    points: dict[str, list[_Point]] = field(default_factory=lambda: defaultdict(list))

    def take(self, line: bytes) -> None:
        payload = json.loads(line)["payload"]
        prefix = f"{payload['context']}_" if payload.get("context") else ""
        other = payload.get("log_other") or payload
        if metric := payload.get("metric"):
            self._take_metric(prefix, metric, payload["local_timestamp"] / 1000)
        elif parameter := payload.get("param") or payload.get("params"):
            self.parameters[prefix + parameter["paramName"]] = parameter["paramValue"]
        elif other.get("key") == "Name":
            self.name = str(other.get("value", other.get("val")))

    def _take_metric(self, prefix: str, metric: Mapping[str, Any], time: float) -> None:
        if not metric["metricName"].startswith("sys."):
            step, epoch = (
                None if (n := metric.get(c)) is None else int(n) for c in ("step", "epoch")
            )
            point = _Point(step, epoch, float(metric["metricValue"]), time)  # NaN comes as text.
            self.points[prefix + metric["metricName"]].append(point)


def _series(points: Sequence[_Point]) -> Series:
    """On its steps. Where those were not given or stand still, on its epochs, or else numbered."""
    steps, epochs, values, times = zip(*points, strict=True)
    for counts in (steps, epochs):
        if len(set(counts) - {None}) >= min(len(points), 2):
            return Series.of([count or 0 for count in counts], values, times)
    return Series.of(range(len(points)), values, times)
