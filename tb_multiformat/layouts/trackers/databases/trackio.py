"""Trackio's project database."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

from tb_multiformat.formats.resumable import WRONG_SHAPE, Curves
from tb_multiformat.layouts.trackers.databases.tracker import Query, Row, Schema, Tracker
from tb_multiformat.layouts.trackers.trackio import Project, hparams_of, logged
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run


@dataclass
class TrackioProject(Tracker):
    """Each row of `metrics` is one call of `log`, as a JSON object."""

    tool = "Trackio"
    columns: ClassVar[Mapping[str, str]] = {"metrics": "run_name step timestamp metrics"}
    optional_tables = ("configs",)

    project: Project = field(default_factory=Project)
    bad_rows: int = 0

    @classmethod
    def recognizes(cls, schema: Schema) -> bool:
        """Many programs have a table called `metrics`."""
        return {"run_name", "metrics"} <= schema.get("metrics", frozenset())

    def growing(self) -> dict[str, str]:
        return {"metrics": f"{self._id_in('metrics')}, run_name, step, timestamp, metrics"}

    def _id_in(self, table: str) -> str:
        """Before version 0.24, a run had only its name."""
        return "run_id" if "run_id" in self.schema["metrics"] & self.schema[table] else "run_name"

    def add(self, table: str, run: str, rows: list[Row], curves: Curves) -> None:
        self.project.names[run] = rows[-1][2]
        sound = []
        for *_, step, time, metrics in rows:
            try:
                sound.append(logged(step, time, json.loads(metrics)))
            except WRONG_SHAPE:
                self.bad_rows += 1
        self.project.history.add(run, sound, curves)

    def runs(self, query: Query, curves: Curves) -> Iterator[Run | Notice]:
        names, hparams = {}, {}
        if "configs" in self.schema:
            configs = f"SELECT {self._id_in('configs')}, run_name, config FROM configs"  # noqa: S608
            for run, name, config in query(configs):
                names[str(run)], hparams[str(run)] = name, hparams_of(json.loads(config))
        project = replace(self.project, names={**names, **self.project.names})
        yield from project.runs(hparams, curves)
        if self.bad_rows:
            cause = "skipped a row that is not a step and a JSON object"
            yield Notice(cause, count=self.bad_rows, kind="bad-row")
