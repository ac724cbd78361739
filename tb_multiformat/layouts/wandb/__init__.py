"""The run folders of Weights & Biases."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, BinaryIO

from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import Curves, ResumableFormat
from tb_multiformat.layouts.base import PARENT, Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.records import History
from tb_multiformat.layouts.wandb.transaction_log import Position, decode, payloads
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import Run, Status, status_of_exit

_RECORDS_AT_ONCE = 5_000


class WandB(Layout):
    """A folder with a `.wandb` file, which holds all of its run."""

    name = "wandb"
    rank = -46

    def claim(self, folder: Folder) -> Claim | None:
        logs = [Log(name, PARENT, RunFile()) for name in folder.files if name.endswith(".wandb")]
        return Claim(logs=logs, takes_all=True) if logs else None


@dataclass
class RunSoFar:
    """What the records up to `position` say of a run, but for its points."""

    position: Position = field(default_factory=Position)
    id: str = ""
    name: str = ""
    status: Status = "unknown"
    config: dict[str, Any] = field(default_factory=dict)
    history: History = field(default_factory=History)

    def add(self, records: Iterable[Any], modified: float, curves: Curves) -> None:
        """`modified` is the wall time of rows that have none."""
        rows = []
        for record in records:
            if record.HasField("history"):
                row = dict(_items(record.history.items, "/"))
                step = record.history.step.number or row.get("_step", 0)
                rows.append((step, row.get("_timestamp", modified), row))
            elif record.HasField("run"):
                self.id = _text(record.run.id) or self.id
                self.name = _text(record.run.name) or self.name
                self._configure(record.run.config)
            elif record.HasField("config"):
                self._configure(record.config)
            elif record.HasField("exit"):
                self.status = status_of_exit(record.exit.code)
        self.history.add("", rows, curves)

    def _configure(self, config: Any) -> None:
        updates = _items(config.updates, ".")
        self.config.update((key, value) for key, value in updates if not key.startswith("_wandb"))
        for key, _ in _items(config.removals, "."):
            self.config.pop(key, None)

    def results(self, curves: Curves) -> list[Run | Notice]:
        found: list[Run | Notice] = [*self.history.notices]
        if damaged := self.position.damaged_blocks:
            found.append(Notice("skipped a damaged block", count=damaged, kind="damaged-block"))
        if self.id:
            series, hparams = self.history.series("", curves), flatten_hparams(self.config)
            found.append(Run(self.name or self.id, series, hparams, self.status, id=self.id))
        return found


class RunFile(ResumableFormat[RunSoFar]):
    """A `.wandb` file."""

    name = "wandb"
    version = 2

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: RunSoFar | None, curves: Curves
    ) -> tuple[list[Run | Notice], RunSoFar]:
        run = bookmark or RunSoFar()
        records = map(decode, payloads(file, run.position))
        try:
            while batch := list(islice(records, _RECORDS_AT_ONCE)):
                run.add(batch, context.modified, curves)
            return run.results(curves), run
        except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
            raise UnreadableError("holds a record of a shape that W&B does not write") from None


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _items(items: Iterable[Any], separator: str) -> Iterator[tuple[str, Any]]:
    """Each key, with its parts joined, and its value."""
    for item in items:
        key = separator.encode().join(item.nested_key) or item.key
        yield _text(key), json.loads(_text(item.json) or "null")
