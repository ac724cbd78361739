"""Rules that look at one column at a time, and so treat every part of a file alike."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from tb_multiformat.model.cells import read_cell, read_list
from tb_multiformat.model.notice import Notice, set_in_settings
from tb_multiformat.model.table import Column, Table
from tb_multiformat.tables.vocabulary import suggests_log

LONGEST_VECTOR = 16

_SEPARATED_DIGITS = re.compile(r"[+-]?\d+(?:,\d+)+")
_NUMBER_WITH_UNIT = re.compile(r"[$€£]?\s?[+-]?\d[\d.,]*\s?(?:[^\d\s:]{0,3}|/\d+)")


def drop_columns(table: Table, patterns: tuple[str, ...]) -> Table:
    """Those that the settings name, and objects with a `_type`, which describe media."""
    media = tuple(name.removesuffix("_type") for name in table.columns if name.endswith("/_type"))
    if not media and not patterns:
        return table
    return table.without(
        name
        for name in table.columns
        if name.startswith(media) or name in patterns or any(fnmatchcase(name, p) for p in patterns)
    )


def read_text_cells(table: Table) -> tuple[Table, list[Notice]]:
    """A listed cell gives `tag/0`, `tag/1`, …, and `85%` gives 85."""
    if all(column.codes is None for column in table.columns.values()):
        return table, []
    notices: list[Notice] = []
    columns: dict[str, Column] = {}
    for name, column in table.columns.items():
        columns.update(_expand_lists(name, _read_percentages(name, column, notices), notices))
    return replace(table, columns={n: c for n, c in columns.items() if not c.is_empty}), notices


def _read_percentages(name: str, column: Column, notices: list[Notice]) -> Column:
    if column.codes is None or not any(word.endswith("%") for word in column.words):
        return column
    meanings = [
        read_cell(word[:-1].replace(",", ".")) if word.endswith("%") else None
        for word in column.words
    ]
    percent = Column.of([*(m if isinstance(m, float) else None for m in meanings), None])
    percent = percent.take(column.codes)
    found = percent.number_mask
    if found.any():
        cause = f"charted the percentages of {name!r} as written, not divided by 100"
        notices.append(Notice(cause, level="guessed", count=int(found.sum())))
    numbers = np.where(found, percent.numbers, column.numbers)
    codes = np.where(found, -1, column.codes)
    return Column(numbers, column.number_mask | found, codes, column.words)


def _expand_lists(name: str, column: Column, notices: list[Notice]) -> Iterator[tuple[str, Column]]:
    lists = [read_list(word) if word[0] in '[("' else None for word in column.words]
    if column.codes is None or not any(lists):
        yield name, column
        return
    lengths = np.array([*(len(items or ()) for items in lists), 0])[column.codes]
    yield name, replace(column, codes=np.where(lengths > 0, -1, column.codes))
    if too_long := int(np.count_nonzero(lengths > LONGEST_VECTOR)):
        cause = f"skipped a list of more than {LONGEST_VECTOR} numbers in {name!r}"
        notices.append(Notice(cause, set_in_settings("drop"), count=too_long))
    short = [items if items and len(items) <= LONGEST_VECTOR else [] for items in lists]
    for place in range(max(map(len, short))):
        cells = [items[place] if place < len(items) else None for items in short]
        yield f"{name}/{place}", Column.of([*cells, None]).take(column.codes)


def unread_cells(table: Table, name: str, *, numeric: bool) -> Notice | None:
    """Text among numbers, or text that looks meant as a number."""
    column = table.columns[name]
    if column.codes is None:
        return None
    suspect = [
        numeric
        or bool(_SEPARATED_DIGITS.fullmatch(word))
        or (suggests_log(name) and bool(_NUMBER_WITH_UNIT.fullmatch(word)))
        for word in column.words
    ]
    rows = np.flatnonzero(np.array([*suspect, False])[column.codes])
    if not len(rows):
        return None
    example = column.words[column.codes[rows[0]]]
    cause, remedy = f"skipped a cell of {name!r} that is not a number", ""
    if _SEPARATED_DIGITS.fullmatch(example):
        cause = f"skipped a cell of {name!r} whose comma may mark decimals or thousands"
        remedy = set_in_settings("decimal")
    return Notice(cause, remedy, line=table.line_of(rows[0]), count=len(rows), example=example)


def stray_numbers(table: Table, name: str) -> Notice | None:
    """Numbers in a metric's column that is mostly text."""
    count = int(np.count_nonzero(table.columns[name].number_mask))
    if not count or not suggests_log(name):
        return None
    return Notice(f"skipped a number in {name!r}, which holds mostly text", count=count)
