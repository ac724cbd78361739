"""Optuna's journal file: JSON lines, each an operation on a study or a trial."""

from __future__ import annotations

import codecs
import json
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, BinaryIO

from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import Curves, LinesSoFar, ResumableFormat, series_of
from tb_multiformat.layouts.trackers.optuna.trial import (
    INTERMEDIATE,
    METRIC_NAMES,
    Trial,
    hparam,
    local_seconds,
)
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run

_KEYS_OF_FIRST_LINE = (b'"op_code":', b'"worker_id":', b'"study_name":')
_STATES = ("RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING")

Points = dict[int, list[tuple[int, float, float]]]
"""Intermediate values by trial, as `series_of` takes them."""


class Operation(IntEnum):
    """The values of `op_code` that matter here."""

    CREATE_STUDY = 0
    DELETE_STUDY = 1
    SET_STUDY_SYSTEM_ATTRIBUTE = 3
    CREATE_TRIAL = 4
    SET_PARAM = 5
    SET_STATE = 6
    SET_INTERMEDIATE_VALUE = 7
    SET_USER_ATTRIBUTE = 8


@dataclass
class Study:
    """A study and its trials, in order of their numbers."""

    name: str
    objectives: list[str] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    is_deleted: bool = False


@dataclass
class Replay:
    """The state that the lines so far have brought about.

    A new study or trial is given no id: that is its place among those created. Workers write
    without asking, so an operation that came too late is in the file too, and does nothing.
    """

    lines: LinesSoFar = field(default_factory=LinesSoFar)
    studies: list[Study] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    def apply(self, entry: dict[str, Any], points: Points) -> None:
        if entry["op_code"] == Operation.CREATE_STUDY:
            name = str(entry["study_name"])
            if all(study.is_deleted or study.name != name for study in self.studies):
                self.studies.append(Study(name))
        elif "study_id" in entry:
            if not (study := self.studies[entry["study_id"]]).is_deleted:
                self._change_study(study, entry, points)
        elif "trial_id" in entry:
            _change_trial(self.trials[entry["trial_id"]], entry, points)

    def _change_study(self, study: Study, entry: dict[str, Any], points: Points) -> None:
        match entry["op_code"]:
            case Operation.DELETE_STUDY:
                study.is_deleted = True
            case Operation.SET_STUDY_SYSTEM_ATTRIBUTE if METRIC_NAMES in entry["system_attr"]:
                study.objectives = [*map(str, entry["system_attr"][METRIC_NAMES])]
            case Operation.CREATE_TRIAL:
                trial = Trial(len(self.trials), len(study.trials), "WAITING")
                self.trials.append(trial)
                study.trials.append(trial)
                limits.RUNS_PER_FILE.enforce(len(study.trials))
                _fill(trial, entry, points)


def _fill(trial: Trial, entry: dict[str, Any], points: Points) -> None:
    """A trial that was enqueued, added or copied comes with what it has already."""
    _set_state(trial, {"state": 0, **entry})
    if entry.get("value") is not None:
        trial.values = [entry["value"]]
    trial.attributes.update(entry.get("user_attrs", {}))
    for name, stored in entry.get("params", {}).items():
        trial.hparams.update(hparam(name, stored, entry["distributions"][name]))
    for step, value in entry.get("intermediate_values", {}).items():
        points.setdefault(trial.id, []).append((int(step), float(value), 0))


def _change_trial(trial: Trial, entry: dict[str, Any], points: Points) -> None:
    if trial.state not in ("RUNNING", "WAITING"):
        return
    match entry["op_code"]:
        case Operation.SET_PARAM:
            stored = entry["param_value_internal"]
            trial.hparams.update(hparam(entry["param_name"], stored, entry["distribution"]))
        case Operation.SET_STATE if _STATES[entry["state"]] != trial.state:
            _set_state(trial, entry)
        case Operation.SET_INTERMEDIATE_VALUE:
            point = int(entry["step"]), float(entry["intermediate_value"]), 0
            points.setdefault(trial.id, []).append(point)
        case Operation.SET_USER_ATTRIBUTE:
            trial.attributes.update(entry["user_attr"])


def _set_state(trial: Trial, entry: dict[str, Any]) -> None:
    trial.state = _STATES[entry["state"]]
    trial.started = local_seconds(entry.get("datetime_start")) or trial.started
    trial.ended = local_seconds(entry.get("datetime_complete"))
    trial.values = list(entry.get("values") or trial.values)


class Journal(ResumableFormat[Replay]):
    """It may have any name, and is known by its first line."""

    name = "optuna-journal"
    suffixes = (".journal", ".jsonl")
    rank = -1
    is_text = True

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        first = head.partition(b"\n")[0].removeprefix(codecs.BOM_UTF8)
        return first.startswith(b"{") and all(key in first for key in _KEYS_OF_FIRST_LINE)

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: Replay | None, curves: Curves
    ) -> tuple[list[Run | Notice], Replay]:
        replay = bookmark or Replay()
        points: Points = {}

        def take(line: bytes) -> None:
            replay.apply(json.loads(line), points)

        for _ in replay.lines.read_on(file, take, "an operation of Optuna's"):
            for trial_id, its_points in points.items():
                curves.add(str(trial_id), INTERMEDIATE, series_of(its_points))
            points.clear()
        runs = [
            trial.as_run(study.name, study.objectives, curves.of(str(trial.id)))
            for study in replay.studies
            if not study.is_deleted
            for trial in study.trials
        ]
        return [*runs, *replay.lines.notices(context.size)], replay
