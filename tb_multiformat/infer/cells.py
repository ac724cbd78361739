"""Reads text cells as lists, percentages and counts, and leaves out unwanted columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.cells import read_cell, read_list
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import Notice, set_in_settings
from tb_multiformat.model.table import Table

LONGEST_VECTOR = 16
"""The most values that one step may hold under one name."""
_REMARKED = re.compile(r"(-?[0-9]+\.[0-9]+(?:e[+-]?[0-9]+)?) ?(?:±|\+/?-|\*|\(|dB$)")
"""A number before its spread, a star, a remark in brackets or its unit."""
_COUNT = re.compile(
    r"(?P<word>[^\W\d_]*)[ _]?\[?\s*(?P<count>\d{1,15})\s*(?:/\s*(?P<total>\d{1,15})\s*)?\]?"
)


def drop_columns(table: Table, patterns: tuple[str, ...]) -> Table:
    if not patterns:
        return table
    return table.without(
        name
        for name in table.columns
        if name in patterns or any(fnmatchcase(name, pattern) for pattern in patterns)
    )


def drop_media(table: Table, key: str | None) -> Table:
    """Leaves out the objects that have this key, which describe an image or the like."""
    marks = [name for name in table.columns if name.endswith(f"/{key}")] if key else []
    if not marks:
        return table
    objects = tuple(name.removesuffix(key or "") for name in marks)
    notices = [
        Notice(
            f"skipped {name[:-1]!r}, which is media and no number",
            level="skipped",
            count=len(table.columns[mark].values),
            kind="media",
            fields={"column": name[:-1]},
        )
        for mark, name in zip(marks, objects, strict=True)
        if not table.columns[mark].is_empty
    ]
    kept = table.without(name for name in table.columns if name.startswith(objects))
    return replace(kept, notices=[*table.notices, *notices])


def read_text_cells(table: Table) -> tuple[Table, list[Notice]]:
    """A listed cell gives `tag/0`, `tag/1`, …, `85%` gives 85, and `0.5 ± 0.1` gives 0.5."""
    if all(column.codes is None for column in table.columns.values()):
        return table, []
    notices: list[Notice] = []
    columns: dict[str, Column] = {}
    for name, column in table.columns.items():
        read = _read_remarked(name, _read_percentages(name, column, notices))
        columns.update(_expand_lists(name, read, notices))
    return replace(table, columns=columns), notices


def _read_percentages(name: str, column: Column, notices: list[Notice]) -> Column:
    if column.codes is None or not any(word.endswith("%") for word in column.words):
        return column
    meanings = [
        read_cell(word[:-1].replace(",", ".")) if word.endswith("%") else None
        for word in column.words
    ]
    read = column.with_numbers_for_words([m if isinstance(m, float) else None for m in meanings])
    if count := (read.balance - column.balance) // 2:
        cause = f"charted the percentages of {name!r} as written, not divided by 100"
        fields = {"column": name}
        notices.append(Notice(cause, level="guessed", count=count, kind="percent", fields=fields))
    return read


def _read_remarked(name: str, column: Column) -> Column:
    """Only in a score's column, since other text may start with a number too."""
    if column.codes is None or not classify(name).is_score:
        return column
    found = [*map(_REMARKED.match, column.words)]
    numbers = [float(each[1]) if each else None for each in found]
    return column.with_numbers_for_words(numbers) if any(found) else column


def _expand_lists(name: str, column: Column, notices: list[Notice]) -> Iterator[tuple[str, Column]]:
    lists = [read_list(word) if word[0] in '[("' else None for word in column.words]
    if column.codes is None or not any(lists):
        yield name, column
        return
    lengths = np.array([*(len(items or ()) for items in lists), 0])[column.codes]
    yield name, column.keep(lengths == 0)
    if count := int(np.count_nonzero(lengths > LONGEST_VECTOR)):
        cause = f"skipped a list of more than {LONGEST_VECTOR} numbers in {name!r}"
        remedy, fields = set_in_settings("drop"), {"column": name}
        notices.append(Notice(cause, remedy, count=count, kind="long-list", fields=fields))
    short = [items if items and len(items) <= LONGEST_VECTOR else [] for items in lists]
    for place in range(max(map(len, short))):
        by_word = Column.of(
            [*(items[place] if place < len(items) else None for items in short), None]
        )
        cells = by_word.take(column.codes % by_word.length)
        yield f"{name}/{place}", cells.spread(column.filled_rows, column.length)


def counts_in_text(table: Table) -> frozenset[str]:
    """The columns that are written as `5/20` or `Epoch 5`."""
    found = set()
    for name, column in table.columns.items():
        if column.balance < 0 and (first := _COUNT.fullmatch(column.words[0])):
            cells = [*filter(None, map(_COUNT.fullmatch, column.words))]
            is_steady = 2 * len({cell["total"] for cell in cells}) <= len(cells)
            has_total = first["total"] and (classify(name).unit or is_steady)
            counts = classify(first["word"]).unit if first["word"] else has_total
            if counts and 2 * len(cells) > len(column.words):
                found.add(name)
    return frozenset(found)


def with_counts_read(table: Table, names: Iterable[str]) -> Table:
    """In the named columns, `5/20` and `Epoch 5` become 5."""
    changed = {}
    for name in names:
        if (column := table.column(name)).codes is not None:
            counts = [int(m["count"]) if (m := _COUNT.fullmatch(w)) else None for w in column.words]
            changed[name] = column.with_numbers_for_words(counts)
    return replace(table, columns={**table.columns, **changed}) if changed else table
