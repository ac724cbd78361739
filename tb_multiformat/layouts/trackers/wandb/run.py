"""One W&B run, record by record."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from tb_multiformat.formats.resumable import Curves
from tb_multiformat.layouts.trackers.logged_media import LoggedMedia
from tb_multiformat.layouts.trackers.record_log import text
from tb_multiformat.layouts.trackers.records import History
from tb_multiformat.layouts.trackers.wandb.axes import Axes
from tb_multiformat.layouts.trackers.wandb.summary import Summary
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, Status, join, status_of_exit

T = TypeVar("T")
Row = tuple[int, float, dict[str, Any]]


@dataclass
class RunSoFar:
    """What the records so far say of a run, but for its points."""

    id: str
    axes: Axes
    name: str = ""
    status: Status = "unknown"
    config: dict[str, Any] = field(default_factory=dict)
    history: History = field(default_factory=History)
    summary: Summary = field(default_factory=Summary)
    last_step: int = -1
    last_time: float | None = None
    shift: int | None = None
    """What is added to the steps of the current file. None before its first row."""
    restarts: int = 0
    """How many files have counted from 0 again."""
    rows: int = 0
    """Of the current file. In shared mode a row has no step, and is known by its number."""

    def resume(self, folder: str) -> None:
        """The records that follow are those of another process, which wrote to `folder`."""
        self.history.media.folder = join(folder, "files")
        self.status, self.shift, self.rows = "unknown", None, 0

    def add(self, records: Iterable[Any], modified: float, curves: Curves) -> None:
        """`modified` is the wall time of rows that have none."""
        rows: list[Row] = []
        for record in records:
            if record.HasField("history"):
                rows.append(self._row(record.history, modified))
            elif record.HasField("summary"):
                self.summary.change(record.summary)
            elif record.HasField("metric"):
                self._add_rows(rows, curves)
                rows, metric = [], record.metric
                pattern, overwrite = text(metric.name or metric.glob), metric.control.overwrite
                self.axes.define(pattern, text(metric.axis), overwrite=overwrite)
            elif record.HasField("run"):
                self.name = text(record.run.name) or self.name
                self._configure(record.run.config)
            elif record.HasField("config"):
                self._configure(record.config)
            elif record.HasField("exit"):
                self.status = status_of_exit(record.exit.code)
        self._add_rows(rows, curves)

    def _row(self, history: Any, modified: float) -> Row:
        """Keys that start with an underscore are bookkeeping."""
        row = dict(_items(history.items, "/"))
        step = history.step.number or row.get("_step", 0 if history.HasField("step") else self.rows)
        time, self.rows = row.get("_timestamp", modified), self.rows + 1
        if self.shift is None:
            # Offline, a resumed job cannot know how far the count had got, and starts at 0.
            self.shift = 0 if step else self.last_step + 1
            self.restarts += self.shift > 0
        self.last_step, self.last_time = max(self.last_step, step + self.shift), time
        self.summary.give_way_to(row)
        return step + self.shift, time, {k: v for k, v in row.items() if not k.startswith("_")}

    def _add_rows(self, rows: list[Row], curves: Curves) -> None:
        if rows:
            table = self.history.add(self.id, rows, curves)
            self.axes.add(table, np.array([time for _, time, _ in rows], np.float64), curves)

    def _configure(self, config: Any) -> None:
        updates = _items(config.updates, ".")
        self.config.update((key, value) for key, value in updates if not key.startswith("_wandb"))
        for key, _ in _items(config.removals, "."):
            self.config.pop(key, None)

    def results(self, modified: float, curves: Curves) -> tuple[Run, list[Notice]]:
        series, notices = self.history.series(self.id, curves), [*self.history.notices]
        step, time = max(self.last_step, 0), float(self.last_time or modified)
        final = LoggedMedia(self.history.media.folder)
        scores = self.summary.beside(series, step, time, final, notices)
        notices += self.axes.move(series, curves)
        if self.restarts:
            cause = "a resumed job counted its steps from 0 again, so they follow the earlier ones"
            notices.append(Notice(cause, level="guessed", count=self.restarts, kind="renumbered"))
        hparams = flatten_hparams(self.config)
        run = Run(self.name or self.id, {**scores, **series}, hparams, self.status, id=self.id)
        return replace(run, media=final.of("") | self.history.media.of(self.id)), notices


def together(processes: Sequence[RunSoFar], modified: float, curves: Curves) -> list[Run | Notice]:
    """The one run of processes that logged at the same time, each on its own count of steps.

    A tag that an earlier process has too becomes `<tag>/process_<number>`.
    """
    (run, notices), *others = (each.results(modified, curves) for each in processes)
    for number, (other, its_notices) in enumerate(others, 2):
        notices += its_notices
        run = replace(
            run,
            name=other.name if run.name == run.id and other.name != other.id else run.name,
            series=_beside(run.series, other.series, number),
            media=_beside(run.media, other.media, number),
            hparams={**other.hparams, **run.hparams},
            status="failure" if other.status == "failure" else run.status,
        )
    return [run, *notices]


def _beside(first: Mapping[str, T], later: Mapping[str, T], number: int) -> dict[str, T]:
    added = {f"{tag}/process_{number}" if tag in first else tag: v for tag, v in later.items()}
    return {**first, **added}


def _items(items: Iterable[Any], separator: str) -> Iterator[tuple[str, Any]]:
    """Each key, with its parts joined, and its value."""
    for item in items:
        key = separator.encode().join(item.nested_key) or item.key
        yield text(key), json.loads(text(item.json) or "null")
