"""Finds the printed lines that report nothing: settings, listed source code and tracebacks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.printed.streams import describe
from tb_multiformat.infer.profiles import is_constant, is_whole
from tb_multiformat.model.column import Column
from tb_multiformat.model.printout import TIME, Kind
from tb_multiformat.model.table import Table

_FATAL = Kind(mark="fatal")


def quoted_by_tracebacks(kinds: Mapping[Kind, Table]) -> set[Kind]:
    """The kinds of line that only ever follow a line of a traceback."""
    if _FATAL not in kinds:
        return set()
    below = kinds[_FATAL].line_numbers + 1
    uncounted = (kind for kind in kinds if kind.fields and not describe(kind)[0].counters)
    return {kind for kind in uncounted if np.isin(kinds[kind].line_numbers, below).all()}


def may_be_source(kind: Kind, table: Table) -> bool:
    """Whether it never changes and looks like code, as `loss = 0` and `loss = 0.5 * err` do."""
    is_typed = kind.has_tail or all(map(is_whole, _printed(table)))
    return is_typed and not describe(kind)[0].counters and all(map(is_constant, _printed(table)))


def settings_lines(kinds: Mapping[Kind, Table], start: int, records: int) -> list[Kind]:
    """The kinds that first come before line `start`, count nothing, and seldom come again.

    `records` is the number of lines that show the training.
    """
    return [
        kind
        for kind, table in kinds.items()
        if table.line_numbers[0] < start and (table.rows == 1 or 2 * table.rows <= records)
        if not kind.mark and (kind.setting or kind.fields) and _states_settings(kind, table)
    ]


def _states_settings(kind: Kind, table: Table) -> bool:
    stream, is_still = describe(kind)[0], all(map(is_constant, _printed(table)))
    if stream.counters and table.rows == 1:
        return bool(kind.setting) and not stream.main
    if stream.counters:
        return is_still
    names = [classify(each.name) for each in kind.fields]
    is_config = sum(name.has("usual_setting") for name in names) > 1 and bool(kind.setting)
    return is_still or not stream.main or (is_config and not any(n.is_score for n in names))


def returning_line(kinds: Mapping[Kind, Table], early: Sequence[Kind], start: int) -> Kind | None:
    """The line of settings whose return marks a new launch, if the block of them comes again."""
    settings = [kind for kind in early if kind.setting and not kind.split]
    again = [kind for kind in settings if kinds[kind].line_numbers[-1] > start]
    again.sort(key=lambda kind: kinds[kind].line_numbers[0])
    is_dump = any(len(kind.fields) > 1 or not kind.setting[0].isalnum() for kind in again)
    if not (len(again) > 1 or is_dump) or 3 * len(again) < len(settings):
        return None
    usual = sorted(kinds[kind].rows for kind in again)[(len(again) - 1) // 2]
    return next(kind for kind in again if kinds[kind].rows == usual)


def _printed(table: Table) -> list[Column]:
    return [column for name, column in table.columns.items() if name != TIME]
