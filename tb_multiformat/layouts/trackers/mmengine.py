"""MMEngine's log folder."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from tb_multiformat.formats.json.lines import JsonDialect, JsonLines
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.final_scores import FinalScores
from tb_multiformat.model.column import Column
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

_SCALARS = "vis_data/scalars.json"
_TEST_SCORES = re.compile(r"\d{8}_\d{6}\.json")
_CONSOLE = re.compile(r"\d{8}_\d{6}\.log")
_STEP = "step"
_TIMINGS = ("time", "data_time")
_SIGNS_OF_TRAINING = ("iter", "epoch", "lr", "base_lr")
_SCALARS_OPTIONS = ReadOptions(conventional=True, step=_STEP, labels=())
_TEST_OPTIONS = ReadOptions(conventional=True, drop=(*_TIMINGS, *(f"test/{n}" for n in _TIMINGS)))


@dataclass(frozen=True)
class ScalarsDialect(JsonDialect):
    """Also the keys that training rows have had so far."""

    trained: frozenset[str] = frozenset()


class Scalars(JsonLines):
    """Validation rows may count epochs, so under a training tag they would rewind its curve.

    Their timings are left out, and any other such tag gets `val/` before it.
    """

    name = "mmengine"

    def decode(self, block: bytes, dialect: JsonDialect, line: int) -> tuple[Table, JsonDialect]:
        trained = set(dialect.trained if isinstance(dialect, ScalarsDialect) else ())
        table, dialect = super().decode(block, dialect, line)
        training = np.logical_or.reduce([table.column(name).filled for name in _SIGNS_OF_TRAINING])
        columns: dict[str, Column] = {}
        for name, column in table.columns.items():
            in_training = training[column.filled_rows]
            reused = ~in_training & (name in trained or np.logical_or.accumulate(in_training))
            if name in _TIMINGS:
                columns[name] = column.keep(in_training)
            elif name != _STEP and reused.any():
                columns[name], columns[f"val/{name}"] = column.keep(~reused), column.keep(reused)
            else:
                columns[name] = column
            if in_training.any():
                trained.add(name)
        return replace(table, columns=columns), ScalarsDialect(dialect.fields, frozenset(trained))


class MMEngine(Layout):
    """A folder with `vis_data`, as one run: its scalars, its event files and its test scores."""

    name = "mmengine"
    rank = -41

    def claim(self, folder: Folder) -> Claim | None:
        if "vis_data" not in folder.folders:
            return None
        logs = []
        if folder.size(_SCALARS) is not None:
            logs.append(Log(_SCALARS, format=Scalars(), options=_SCALARS_OPTIONS))
        test_run = "test" if logs else ""  # A test's scores have the names of validation's.
        for name in sorted(filter(_TEST_SCORES.fullmatch, folder.files)):
            logs.append(Log(name, test_run, FinalScores(), _TEST_OPTIONS))
        if not logs:
            return None
        console = [*filter(_CONSOLE.fullmatch, folder.files)]  # It prints the same, rounded.
        return Claim(logs=logs, takes=console, adopts={"vis_data"})
