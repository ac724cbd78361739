"""What Trackio logs, and its inbox: the files that it writes where SQLite is not safe."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import Curves, LinesSoFar, ResumableFormat
from tb_multiformat.infer.clocks import utc_seconds
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.records import History
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Hparam, Run, join

_INBOX = "inbox"
_WRITER = re.compile(r"[0-9a-f]{16}")
_FRAGMENT = re.compile(r"\d{8}\.jsonl")
_NOT_IN_A_FILE_NAME = re.compile(r"[^\w-]")

Logged = tuple[int, float, dict[str, Any]]


def logged(step: Any, time: Any, metrics: Mapping[str, Any]) -> Logged:
    """One call of `log`. Trackio puts `__` before names that it reserves, such as `time`."""
    record = {name.removeprefix("__"): value for name, value in metrics.items()}
    return int(step), utc_seconds(time) or 0.0, record


def hparams_of(config: Mapping[str, Any]) -> dict[str, Hparam]:
    """Keys that start with an underscore are bookkeeping."""
    return flatten_hparams({key: v for key, v in config.items() if not key.startswith("_")})


@dataclass
class Project:
    """The runs that have logged something, by their ids."""

    names: dict[str, str] = field(default_factory=dict)
    history: History = field(default_factory=History)

    def runs(
        self, hparams: Mapping[str, dict[str, Hparam]], curves: Curves
    ) -> Iterator[Run | Notice]:
        for run, name in self.names.items():
            series, media = self.history.series(run, curves), self.history.media.of(run)
            yield Run(name, series, hparams.get(run, {}), id=run, media=media)
        yield from self.history.notices


class Fragment(ResumableFormat[None]):
    """Some calls of `log`, a line each. It never changes, and goes once a database has them."""

    name = "trackio"

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: None, curves: Curves
    ) -> tuple[list[Run | Notice], None]:
        lines, project = LinesSoFar(), Project()
        rows: dict[str, list[Logged]] = {}
        hparams: dict[str, dict[str, Hparam]] = {}

        def take(line: bytes) -> None:
            entry = json.loads(line)
            if entry["kind"] in ("system_metric", "alert"):
                return
            if entry["kind"] != "metric":
                raise ValueError(entry["kind"])
            run = str(entry["run_id"] or entry["run"])
            row = logged(entry["step"], entry["timestamp"], entry["metrics"])
            # The name that the run will have in the project's database.
            database = _NOT_IN_A_FILE_NAME.sub("", entry["project"]) or "default"
            project.names[run] = join(database, str(entry["run"]))
            rows.setdefault(run, []).append(row)
            if entry.get("config"):
                hparams[run] = hparams_of(entry["config"])

        for _ in lines.read_on(file, take, "a record of Trackio's"):
            for run, its_rows in rows.items():
                project.history.add(run, its_rows, curves)
            rows.clear()
        return [*project.runs(hparams, curves), *lines.notices(context.size)], None


class TrackioInbox(Layout):
    """The folder above `inbox/<writer>/<number>.jsonl`, so that fragments join its databases."""

    name = "trackio-inbox"
    rank = -49

    def claim(self, folder: Folder) -> Claim | None:
        if _INBOX in folder.folders:
            inbox, path = folder.child(_INBOX), _INBOX
        elif folder.name == _INBOX and not folder.within:
            inbox, path = folder, ""
        else:
            return None
        logs, writers = [], set()
        for writer in sorted(filter(_WRITER.fullmatch, inbox.folders)):
            for name in sorted(filter(_FRAGMENT.fullmatch, inbox.child(writer).files)):
                logs.append(Log(join(path, writer, name), format=Fragment()))
                writers.add(join(path, writer))
        return Claim(logs=logs, takes=writers) if logs else None
