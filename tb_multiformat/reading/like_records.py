"""The short cut for a file of final scores that is like one already read.

A benchmark has thousands. With a single row, the verdict and the plan go by the names and by
what kind of cell each has, so a record of the same form is read alike, whatever its numbers.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import replace

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import LARGEST_STEP
from tb_multiformat.model.column import Column
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table
from tb_multiformat.reading.parsed import ParsedFile, ReadRequest

_MOST_FORMS = 64
_LEAST_DATE = 1e4
"""In days, as a spreadsheet counts them."""
_DIGIT = re.compile(r"[0-9]")
_DURATION = re.compile(r"[0-9]{1,2}:[0-5][0-9]:[0-5][0-9](\.[0-9]+)?")

_known: dict[Hashable, ParsedFile] = {}


def form_of(table: Table, reader: str, job: ReadRequest) -> Hashable | None:
    """All that decides how a table is read, or None if it is no single record."""
    if table.rows != 1 or table.prefix or table.run or table.notices or table.arrays:
        return None
    kinds = tuple(map(_kind, table.columns, table.columns.values()))
    facts = table.known_log, table.has_header, tuple(table.hparams)
    return reader, job.options, facts, tuple(table.columns), kinds


def _kind(name: str, column: Column) -> Hashable:
    """A cell that may be a date stands for itself alone."""
    is_time = "timestamp" in classify(name).groups
    if column.codes is not None or not len(column.values):
        return tuple(
            _DIGIT.sub("0", word) if not is_time or _DURATION.fullmatch(word) else word
            for word in column.words
        )
    value = column.values.item()
    return (
        value.is_integer()
        if abs(value) < (_LEAST_DATE if is_time else LARGEST_STEP)
        else repr(value)
    )


def read_alike(form: Hashable, table: Table, modified: float) -> ParsedFile | None:
    if (model := _known.get(form)) is None:
        return None
    series = {
        tag: Series(each.steps, table.columns[tag].values, modified, True, unit=each.unit)
        for tag, each in model.runs[0].series.items()
    }
    return replace(model, runs=[Run("", series, dict(table.hparams))], notices=[])


def remember(form: Hashable, table: Table, parsed: ParsedFile) -> None:
    """Only a reading in which each number became a score, and no cell decided anything."""
    if len(parsed.runs) != 1 or parsed.notices:
        return
    [run] = parsed.runs
    is_plain = (
        (run.name, run.status, run.start_time) == ("", None, None)
        and run.hparams == table.hparams
        and not run.media
        and [*run.series] == [name for name, each in table.columns.items() if each.is_all_numbers]
        and all(s.is_lone_score and isinstance(s.wall_times, float) for s in run.series.values())
    )
    if is_plain:
        if len(_known) >= _MOST_FORMS:
            _known.clear()
        _known[form] = replace(parsed, runs=[run])
