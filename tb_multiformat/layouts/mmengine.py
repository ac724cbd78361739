"""MMEngine's `vis_data` folder."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_multiformat.formats.json.lines import JsonDialect, JsonLines
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

_SCALARS = "vis_data/scalars.json"
_TIMINGS = ("time", "data_time")
_SIGNS_OF_TRAINING = ("iter", "epoch", "lr", "base_lr")


class Scalars(JsonLines):
    """Validation rows may count epochs, so their timings would rewind those of training."""

    name = "mmengine"

    def decode(self, block: bytes, dialect: JsonDialect, line: int) -> tuple[Table, JsonDialect]:
        table, dialect = super().decode(block, dialect, line)
        training = np.logical_or.reduce([table.column(name).filled for name in _SIGNS_OF_TRAINING])
        columns = {
            name: column.keep(training[column.filled_rows]) if name in _TIMINGS else column
            for name, column in table.columns.items()
        }
        return replace(table, columns=columns), dialect


class MMEngine(Layout):
    """A work folder with `vis_data/scalars.json`, whose event files join the same run."""

    name = "mmengine"
    rank = -41

    def claim(self, folder: Folder) -> Claim | None:
        if "vis_data" not in folder.folders or folder.size(_SCALARS) is None:
            return None
        options = ReadOptions(conventional=True, step="step", labels=())
        return Claim(logs=[Log(_SCALARS, format=Scalars(), options=options)], adopts={"vis_data"})
