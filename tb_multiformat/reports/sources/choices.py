"""Other ways to read a file, for a user who knows better than the rules, notice or no notice."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tb_multiformat.model.notice import (
    NUMBER_THE_ROWS,
    Fix,
    drop_fix,
    labels_fix,
    step_fix,
    time_fix,
)
from tb_multiformat.model.series import Floats
from tb_multiformat.reading.parsed import ParsedFile
from tb_multiformat.reports.sources.line_patterns import pattern_for

_MOST_COLUMNS = 50
_DELIMITERS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "pipe", " ": "space"}
_LIKE_A_DATE = re.compile(r"\d[-/:]\d+[-/:]\d")


def choices(parsed: ParsedFile, lines: Sequence[str]) -> Iterator[Fix]:
    columns = parsed.columns[:_MOST_COLUMNS]
    yield from (step_fix(each.name) for each in columns if _could_count(each.name, parsed))
    if any(each.role == "step" for each in columns):
        yield NUMBER_THE_ROWS
    has_dates = any(map(_LIKE_A_DATE.search, lines))
    for each in columns:
        if has_dates if each.role == "id" else _never_falls(each.name, parsed):
            yield time_fix(each.name)
    yield from (labels_fix(each.name) for each in columns if each.role != "label")
    yield from (drop_fix(each.name) for each in columns if each.role == "score")
    if columns and parsed.reader == "csv":
        yield Fix("columns", tuple(each.name for each in parsed.columns), "Rename the columns")
    # A delimiter that is in use leaves no trace in the columns' names.
    unsplit = "".join([each.name for each in columns] or lines[:2]) if not parsed.shapes else ""
    for mark, name in _DELIMITERS.items():
        if (
            mark in unsplit
            and parsed.reader in ("csv", "")
            and all(mark in line for line in lines[-2:])
        ):
            yield Fix("delimiter", name, f"Split the rows at each {name}")
    if (parsed.shapes or not parsed.runs) and (pattern := pattern_for(lines)):
        yield Fix("pattern", pattern, "Read the numbers of its commonest kind of line")
    if parsed.runs:
        yield Fix("log", False, "Leave this file out")


def _could_count(column: str, parsed: ParsedFile) -> bool:
    values = _values(column, parsed)
    return column != parsed.step and bool(values) and all((v == v.round()).all() for v in values)


def _never_falls(column: str, parsed: ParsedFile) -> bool:
    values = _values(column, parsed)
    return bool(values) and all((v[1:] >= v[:-1]).all() for v in values)


def _values(column: str, parsed: ParsedFile) -> list[Floats]:
    """Of its tags, which may have a split such as `train/` in front."""
    return [
        series.values
        for run in parsed.runs
        for tag, series in run.series.items()
        if column in (tag, tag.partition("/")[2])
    ]
