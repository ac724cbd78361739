"""For tools that save the scores of an evaluation as one JSON object."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import BinaryIO

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.infer.cells import drop_columns
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table


class FinalScores(Format):
    """Each number is a score with no step of its own. The option `first_row` may lend it one."""

    name = "final-scores"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Run]:
        limits.SETTINGS_BYTES.enforce(context.size)
        scores = documents.parse(file.read(), ".json")
        if not isinstance(scores, dict):
            raise NotALogError("it holds no named scores", "")
        columns = drop_columns(Table.of_records([scores]), context.options.drop).columns
        step = context.options.first_row or 0
        series = {
            tag: replace(Series.of([step], column.values, context.modified), fills_only=True)
            for tag, column in columns.items()
            if column.is_all_numbers
        }
        yield Run(series=series)
