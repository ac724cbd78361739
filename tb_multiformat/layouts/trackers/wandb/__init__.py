"""The run folders of Weights & Biases."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, BinaryIO

from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import WRONG_SHAPE, Curves, ResumableFormat
from tb_multiformat.layouts.base import PARENT, Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.record_log import Position, text
from tb_multiformat.layouts.trackers.wandb.axes import Axes
from tb_multiformat.layouts.trackers.wandb.run import RunSoFar, together
from tb_multiformat.layouts.trackers.wandb.transaction_log import LOG
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import Run

_RECORDS_AT_ONCE = 5_000
_LATEST = "latest-run"
_DIAGNOSTICS = frozenset({"debug.log", "debug-internal.log"})
_RUN_FOLDER = re.compile(r"(?:offline-)?run-(?P<started>\d{8}_\d{6})-(?P<id>.+)")


class WandB(Layout):
    """A folder with a `.wandb` file, or the folder above, where one id may have several folders."""

    name = "wandb"
    rank = -46

    def claim(self, folder: Folder) -> Claim | None:
        logs = [Log(name, PARENT, RunFile()) for name in folder.files if name.endswith(".wandb")]
        if logs:
            return Claim(logs=logs, takes_all=True, console="files/output.log")
        by_file = _run_folders(folder)
        logs, takes = [], set(folder.files & _DIAGNOSTICS if by_file else ())
        for file, names in by_file.items():
            if len(names) > 1 and (found := [n for n in names if file in folder.child(n).files]):
                *earlier, last = (f"{name}/{file}" for name in found)
                logs.append(Log(last, format=RunFile(earlier, found[-1])))
                takes.update(found)
        # It is a link to one of them, or a copy where links were followed.
        is_twice = _LATEST in folder.folders and by_file.keys() & folder.child(_LATEST).files
        hides = {_LATEST} if is_twice else set()
        return Claim(logs=logs, takes=takes, hides=hides) if takes or hides else None


def _run_folders(folder: Folder) -> dict[str, list[str]]:
    """For the name of each id's `.wandb` file, the subfolders of that id from first to last."""
    matches = [match for name in folder.folders if (match := _RUN_FOLDER.fullmatch(name))]
    by_file: dict[str, list[str]] = {}
    for match in sorted(matches, key=lambda match: (match["started"], len(match[0]), match[0])):
        # A second folder of the same id and second ends in `-1`, but so may an id.
        for run_id in dict.fromkeys([match["id"], re.sub(r"-\d+$", "", match["id"])]):
            by_file.setdefault(f"run-{run_id}.wandb", []).append(match[0])
    return by_file


@dataclass
class FilesSoFar:
    """What the files of one id have told, and how far the last of them has been read."""

    position: Position = field(default_factory=Position)
    runs: dict[bytes, list[RunSoFar]] = field(default_factory=dict)
    """By project: an id that is used in two is two runs. Only shared mode has several in a list."""
    current: RunSoFar | None = None
    """The last file's run. None before the record that says which it is."""
    notices: list[Notice] = field(default_factory=list)

    def read(self, file: BinaryIO, folder: str, modified: float, curves: Curves) -> None:
        records = map(LOG.decode, LOG.payloads(file, self.position))
        opening = []
        if self.current is None:
            opening = [*islice((each for each in records if each.HasField("run")), 1)]
            if not opening:
                return
            self.current = self._run_of(opening[0].run, folder)
        rest = chain(opening, records)
        while batch := list(islice(rest, _RECORDS_AT_ONCE)):
            self.current.add(batch, modified, curves)

    def next_file(self) -> None:
        self.position, self.current = Position(damaged_blocks=self.position.damaged_blocks), None

    def _run_of(self, record: Any, folder: str) -> RunSoFar:
        """In shared mode, a process resumes only one that had stopped logging when it began."""
        run_id = text(record.project + b"-" + record.id if self.runs else record.id)
        processes = self.runs.setdefault(record.project, [])
        is_shared = record.telemetry.features.shared_mode
        started = record.started.seconds + record.started.nanos / 1e9
        free = (each for each in processes if not is_shared or (each.last_time or 0) < started)
        if (found := next(free, None)) is None:
            key = f"{processes[0].id}\n{len(processes)}" if processes else run_id
            # A metric's definition holds for the whole run.
            defined = {k: v for each in processes for k, v in each.axes.defined.items()}
            processes.append(found := RunSoFar(key, Axes(key, defined)))
        found.resume(folder)
        return found

    def results(self, modified: float, curves: Curves) -> list[Run | Notice]:
        found = [item for run in self.runs.values() for item in together(run, modified, curves)]
        if damaged := self.position.damaged_blocks:
            found.append(Notice("skipped a damaged block", count=damaged, kind="damaged-block"))
        return [*found, *self.notices]


class RunFile(ResumableFormat[FilesSoFar]):
    """A `.wandb` file."""

    name = "wandb"
    version = 4

    def __init__(self, earlier: Sequence[str] = (), folder: str = "") -> None:
        """`earlier` are the files that it resumes, in folders beside its own, which is `folder`."""
        self._folder = folder
        self.companions = tuple(f"{PARENT}/{path}" for path in earlier)

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: FilesSoFar | None, curves: Curves
    ) -> tuple[list[Run | Notice], FilesSoFar]:
        so_far = bookmark or FilesSoFar()
        try:
            for path in () if bookmark else self.companions:
                _read_earlier(path, so_far, context, curves)
            so_far.read(file, self._folder, context.modified, curves)
            return so_far.results(context.modified, curves), so_far
        except WRONG_SHAPE:
            raise UnreadableError("holds a record of a shape that W&B does not write") from None


def _read_earlier(path: str, so_far: FilesSoFar, context: ReadContext, curves: Curves) -> None:
    try:
        with context.open_companion(path) as file:
            so_far.read(file, path.split("/")[1], context.modified, curves)
    except UnreadableError as error:
        cause = f"resumes {path}, which {error}"
        so_far.notices.append(Notice(cause, kind="unreadable", fields={"file": path}))
    so_far.next_file()
