"""Keras Tuner's projects and trials."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.run import Run, printable, status_named
from tb_multiformat.model.series import Series

_TRIAL = "trial.json"
_TRIAL_KEYS = (b'"trial_id"', b'"hyperparameters"', b'"best_step"')
_TUNER_STATE = re.compile(r"(oracle|chief|tuner\d+)\.json")
_CHECKPOINTS = ("checkpoint", "build_config.json")


class Trial(Format):
    """`trial.json`. By default a metric has one value, which is that of the best epoch."""

    name = "keras-tuner"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Run]:
        limits.DOCUMENT_BYTES.enforce(context.size)
        trial = documents.parse(file.read(), ".json")
        series = {
            printable(name): _series(history["observations"], context.modified)
            for name, history in trial["metrics"]["metrics"].items()
            if history["observations"]
        }
        if trial["score"] is not None:
            score = Series.of([trial["best_step"] or 0], [trial["score"]], context.modified)
            series.setdefault("score", score)
        yield Run(
            series=series,
            hparams=flatten_hparams(trial["hyperparameters"]["values"]),
            # An invalid trial has crashed or scored NaN, and may be tried again.
            status="failure" if trial["status"] == "INVALID" else status_named(trial["status"]),
            id=printable(str(trial["trial_id"])),
        )


def _series(observations: list[dict[str, Any]], wall_time: float) -> Series:
    """A step has a value for each execution, and the tuner goes by their mean."""
    means = [np.asarray(each["value"], float).mean() for each in observations]
    return Series.of([each["step"] for each in observations], means, wall_time)


class KerasTuner(Layout):
    """A project's folder, whose state files are no logs, or a trial's, which is a run."""

    name = "keras-tuner"
    rank = -49

    def claim(self, folder: Folder) -> Claim | None:
        head = folder.read(_TRIAL, HEAD_BYTES) if _TRIAL in folder.files else b""
        if all(key in head for key in _TRIAL_KEYS):
            saved = [n for n in folder.files | folder.folders if n.startswith(_CHECKPOINTS)]
            return Claim(logs=[Log(_TRIAL, format=Trial())], takes=saved)
        if "oracle.json" in folder.files and any(n.startswith("trial_") for n in folder.folders):
            return Claim(takes=[*filter(_TUNER_STATE.fullmatch, folder.files)])
        return None
