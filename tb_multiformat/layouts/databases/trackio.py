"""Trackio's project database."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from tb_multiformat.formats.resumable import Curves
from tb_multiformat.layouts.databases.tracker import Query, Row, Tracker
from tb_multiformat.layouts.records import History
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run
from tb_multiformat.tables.times import utc_seconds


@dataclass
class TrackioProject(Tracker):
    """Each row of `metrics` is one call of `log`, as a JSON object."""

    tool = "Trackio"
    columns: ClassVar[Mapping[str, str]] = {
        "metrics": "run_id run_name step timestamp metrics",
        "configs": "run_id run_name config",
    }
    growing: ClassVar[Mapping[str, str]] = {"metrics": "run_id, run_name, step, timestamp, metrics"}

    names: dict[str, str] = field(default_factory=dict)
    history: History = field(default_factory=History)

    def add(self, table: str, run: str, rows: list[Row], curves: Curves) -> None:
        self.names[run] = rows[-1][2]
        logged = [(step, utc_seconds(time) or 0.0, json.loads(row)) for *_, step, time, row in rows]
        self.history.add(run, logged, curves)

    def runs(self, query: Query, curves: Curves) -> Iterator[Run | Notice]:
        names, hparams = {}, {}
        for run_id, name, config in query("SELECT run_id, run_name, config FROM configs"):
            settings = {key: v for key, v in json.loads(config).items() if not key.startswith("_")}
            names[str(run_id)], hparams[str(run_id)] = name, flatten_hparams(settings)
        for run, name in {**names, **self.names}.items():
            yield Run(name, self.history.series(run, curves), hparams.get(run, {}), id=run)
        yield from self.history.notices
