"""CatBoost's `train_dir`, which is `catboost_info` by default."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import BinaryIO

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

_TRAINING = "catboost_training.json"
_TIMES = "time_left.tsv"
_ERRORS = {"learn_error.tsv": "learn", "test_error.tsv": "test"}
_STEP = "iter"
_OPTIONS = ReadOptions(conventional=True, step=_STEP, time="", labels=())


class Training(Format):
    """`catboost_training.json`: for each iteration and data set, a list of the metrics' values."""

    name = "catboost"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        limits.DOCUMENT_BYTES.enforce(context.size)
        training = documents.parse(file.read(), ".json")
        if not isinstance(training, dict) or not {"meta", "iterations"} <= training.keys():
            raise NotALogError("it has no iterations", "")
        meta = training["meta"]
        for kind in ("learn", "test"):
            data_sets = meta[f"{kind}_sets"]
            for place, data_set in enumerate(data_sets):
                # As in its event files, so that each curve shows once.
                suffix = "" if data_set == data_sets[-1] else f":{place}"
                tags = [metric["name"] + suffix for metric in meta[f"{kind}_metrics"]]
                rows = [
                    {_STEP: row["iteration"], **dict(zip(tags, row[data_set], strict=True))}
                    for row in training["iterations"]
                    if data_set in row
                ]
                yield replace(Table.of_records(rows), run=data_set)


class CatBoost(Layout):
    """A run for each data set, named as the folder of CatBoost's own event files for that set."""

    name = "catboost"
    rank = -48

    def claim(self, folder: Folder) -> Claim | None:
        # The TSV files repeat the JSON, and put all evaluation sets in one table.
        if _TRAINING in folder.files:
            logs = [Log(_TRAINING, format=Training(), options=_OPTIONS)]
        elif {_TIMES, "learn_error.tsv"} <= folder.files:
            tables = sorted(folder.files & _ERRORS.keys())
            logs = [Log(name, _ERRORS[name], options=_OPTIONS) for name in tables]
        else:
            return None
        return Claim(logs=logs, takes={_TIMES, *_ERRORS})
