"""The rows that a plan is made from: a table's head, and the later rows that show something new.

Which rows those are depends on the table alone, not on the blocks in which it arrives, and their
number is bounded. So the rules can be plain functions of a small table, and still give one answer
for a file of any size, whether it is read at once or followed as it grows.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from tb_multiformat.infer import clocks
from tb_multiformat.infer.plans import has_role
from tb_multiformat.infer.profiles import fractions, is_whole
from tb_multiformat.model.column import Column
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.series import Floats, Ints, Mask
from tb_multiformat.model.table import Table, join_tables

HEAD_ROWS = 1000
ROWS_AN_EVENT = 8
"""How many times each kind of event is kept for each column."""
_MOST_LABELS = 32
_MOST_COLUMNS_WATCHED = 24
"""Beside those whose names give them a role."""

_EVENTS: dict[str, Callable[[Floats, Floats], Mask]] = {
    "repeats": lambda cells, before: cells == before,
    "rises": lambda cells, before: cells > before,
    "falls": lambda cells, before: cells < before,
    "is no whole number": lambda cells, _: fractions(cells),
}


@dataclass(frozen=True)
class _Watch:
    """What has been seen of one column since the head."""

    last_cell: float = np.inf
    counts: Mapping[str, int] = field(default_factory=dict)
    """How many rows have been kept for each event."""
    known: frozenset[float] | None = None
    """Its distinct cells, while they are few enough to be splits or labels."""


@dataclass(frozen=True)
class Evidence:
    """The telling rows among the first `rows` of a table."""

    rows: int = 0
    kept: Table | None = None
    """It stays the same object until a row is added. Its columns may be empty."""
    _watches: Mapping[str, _Watch] = field(default_factory=dict)
    _last_row: Table | None = None
    """The row before the next block, unless it is kept already."""

    @cached_property
    def table(self) -> Table:
        return (self.kept or Table({}, 0)).without_empty_columns()

    def with_block(
        self, block: Table, options: ReadOptions, wanted: Ints | None = None
    ) -> Evidence:
        """`wanted` are further rows to keep, among which -1 is the row before the block."""
        room = max(HEAD_ROWS - self.rows, 0)
        if self.kept and not block.rows:
            if self._last_row and wanted is not None and -1 in wanted:
                return Evidence(self.rows, self._with_rows(self._last_row), self._watches)
            return self
        if block.rows <= room:
            return Evidence(self.rows + block.rows, self._with_rows(block))
        kept, watches = self.kept, self._watches
        if self.rows <= HEAD_ROWS:
            kept = self._with_rows(block.take(slice(room)))
            watches = _first_watches(kept, options)
        watches, chosen = _look_at(block, room, watches, options)
        if wanted is not None:
            chosen = np.union1d(chosen, wanted[wanted < block.rows]).astype(np.int64)
        more = [self._last_row] if self._last_row and chosen[:1].tolist() == [-1] else []
        if len(rows := chosen[chosen >= room]):
            kept = Evidence(kept=kept)._with_rows(*more, block.take(rows))
        last_row = None
        if block.rows - 1 not in rows:
            last_row = block.take(slice(block.rows - 1, None))
        return Evidence(self.rows + block.rows, kept, watches, last_row)

    def _with_rows(self, *more: Table) -> Table:
        parts = [self.kept, *more] if self.kept else more
        return join_tables([replace(part, notices=()) if part.notices else part for part in parts])


def _is_named_for_a_role(name: str, options: ReadOptions) -> bool:
    return has_role(name) or name in (options.step, options.time, *(options.labels or ()))


def _first_watches(head: Table, options: ReadOptions) -> dict[str, _Watch]:
    """A column of fractions is a curve whatever follows, so only the others need watching."""
    filled = head.without_empty_columns().columns
    others = (name for name, column in filled.items() if is_whole(column))
    named = (name for name in filled if _is_named_for_a_role(name, options))
    watched = [*named, *islice(others, _MOST_COLUMNS_WATCHED)]
    cells = {name: _comparable(filled[name]) for name in watched}
    return {
        name: _Watch(each.item(-1), {}, _with_new(frozenset(), each)[0])
        for name, each in cells.items()
    }


def _with_new(
    known: frozenset[float] | None, cells: Floats
) -> tuple[frozenset[float] | None, Ints]:
    """The known cells with these, and where each new one first stands, until there are too many."""
    if known is None:
        return None, np.empty(0, np.int64)
    distinct, firsts = np.unique(np.nan_to_num(cells), return_index=True)
    new = np.sort(firsts[~np.isin(distinct, [*known])])
    room = _MOST_LABELS - len(known)
    return known.union(distinct.tolist()) if len(new) <= room else None, new[:room]


def _look_at(
    block: Table, start: int, watches: Mapping[str, _Watch], options: ReadOptions
) -> tuple[dict[str, _Watch], Ints]:
    """The rows from `start` on that show an event, each with the row before it."""
    watches = dict(watches)
    chosen: list[Ints] = [np.empty(0, np.int64)]
    for name, column in block.columns.items():
        if name not in watches and not _is_named_for_a_role(name, options):
            continue
        rows = column.filled_rows
        if (first := int(rows.searchsorted(start))) == len(rows):
            continue
        watch = watches.get(name, _Watch())
        cells, counts = _comparable(column)[first:], dict(watch.counts)
        before = np.append(watch.last_cell, cells[:-1])
        wanted = (event for event in _EVENTS if counts.get(event, 0) < ROWS_AN_EVENT)
        events = {event: _EVENTS[event](cells, before) for event in wanted}
        if column.codes is not None and clocks.could_be_clock(name, options):
            kinds = np.array([*map(clocks.kind_of_date, column.words), ""])[column.codes[first:]]
            events |= {str(kind): kinds == kind for kind in np.unique(kinds) if kind}
        for event, shown in events.items():
            found = np.flatnonzero(shown)[: ROWS_AN_EVENT - counts.get(event, 0)]
            counts[event] = counts.get(event, 0) + len(found)
            chosen.append(rows[first + found])
        known, new = _with_new(watch.known, cells)
        chosen.append(rows[first + new])
        watches[name] = _Watch(float(cells[-1]), counts, known)
    shown_rows = np.concatenate(chosen)
    return watches, np.union1d(shown_rows - 1, shown_rows)


def _comparable(column: Column) -> Floats:
    """The filled cells, with a checksum for each text, which rises or falls when it changes."""
    if column.codes is None:
        return column.values
    sums = np.array([zlib.crc32(word.encode()) for word in column.words], np.float64)
    return np.where(column.codes >= 0, sums[column.codes], column.values)
