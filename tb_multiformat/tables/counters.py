"""Ranks the columns that could be the step: by how their values run, and then by their names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tb_multiformat.model.column import Column
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import Table
from tb_multiformat.tables import steps
from tb_multiformat.tables.scores import names_a_score
from tb_multiformat.tables.times import looks_like_time
from tb_multiformat.tables.vocabulary import (
    AMOUNT_WORDS,
    COUNTERS,
    counter_of,
    hints_at_counter,
    hints_at_epoch,
    is_unnamed,
    names_a_key,
    names_a_setting,
    plain,
    words_of,
)

FAMILIAR = "whole numbers under a step's name"

_COUNT = re.compile(
    r"(?P<word>[^\W\d_]*)[ _]?\[?\s*(?P<count>\d{1,15})\s*(?:/\s*(?P<total>\d{1,15})\s*)?\]?"
)
_NEARLY_ALWAYS = 0.9
_ROWS_BEYOND_CHANCE = 8
"""A count of correct answers may well rise for fewer rows than this."""
_STRONG = 2
"""The weight that a name or an even stride gives."""


@dataclass(frozen=True)
class Counter:
    """A column that could be the step, and why."""

    columns: tuple[str, ...]
    """Usually one; `train/step` and `val/step` stand in for each other."""
    reason: str
    is_familiar: bool = True
    weight: int = 0
    """How much speaks for one that is not familiar."""

    @property
    def name(self) -> str:
        return self.columns[0]

    @property
    def is_strong(self) -> bool:
        return self.is_familiar or self.weight >= _STRONG


def counts_in_text(table: Table) -> frozenset[str]:
    """The columns that are written as `5/20` or `Epoch 5`."""
    found = set()
    for name, column in table.columns.items():
        if column.balance < 0 and (first := _COUNT.fullmatch(column.words[0])):
            cells = [*filter(None, map(_COUNT.fullmatch, column.words))]
            if first["word"]:
                counts = hints_at_counter(first["word"])
            else:  # A total stays put while its count moves.
                is_steady = 2 * len({cell["total"] for cell in cells}) <= len(cells)
                is_named = bool(counter_of(name)) or hints_at_counter(name)
                counts = bool(first["total"]) and (is_named or is_steady)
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


def familiar_names(names: Iterable[str]) -> list[str]:
    """In order of preference."""
    named = filter(counter_of, names)
    return sorted(named, key=lambda name: (COUNTERS.index(counter_of(name) or ""), "/" in name))


def rank_counters(table: Table) -> Iterator[Counter]:
    """The best first. Most logs need only the first, so the others are weighed on demand."""
    named = familiar_names(table.columns)
    whole = [name for name in named if steps.can_count(table.columns[name])]
    moving = [name for name in whole if not steps.is_constant(table.columns[name])]
    for name in moving:
        if not _lags_behind_epochs(table, name):
            kind = counter_of(name)
            twins = (n for n in whole if n != name and counter_of(n) == kind)
            stand_ins = () if table.columns[name].is_all_numbers else twins
            yield Counter((name, *stand_ins), FAMILIAR)
    others = unfamiliar_counters(table)
    yield from (each for each in others if each.is_strong)
    first = next(iter(table.columns))
    has_index = is_unnamed(first) and steps.can_count(table.columns[first])
    if has_index and not moving and not steps.is_constant(table.columns[first]):
        yield Counter((first,), "an unnamed first column of whole numbers, as pandas writes")
    yield from (each for each in others if not each.is_strong)
    if not moving and (last := whole[:1] or [first] * has_index):
        yield Counter(tuple(last), "the only column with a step's name, though it has one value")


def _lags_behind_epochs(table: Table, name: str) -> bool:
    """A step rises at least once an epoch. A batch size or an episode's length does not."""
    own = table.columns[name].numbers
    if (own[1:] > own[:-1]).all() or counter_of(name) == "epoch":
        return False
    for other in filter(hints_at_epoch, table.columns):
        if other != name and steps.can_count(column := table.columns[other]):
            both = ~np.isnan(own) & ~np.isnan(column.numbers)
            changes = np.diff(column.numbers[both])
            rises = np.count_nonzero(np.diff(own[both]) > 0)
            if keeps_rising(changes) and rises < _NEARLY_ALWAYS * np.count_nonzero(changes > 0):
                return True
    return False


def unfamiliar_counters(table: Table) -> list[Counter]:
    """The columns of whole numbers that keep rising, the best first."""
    numeric = [name for name, column in table.columns.items() if column.balance > 0]
    found = []
    for name in numeric if len(numeric) > 1 else ():
        column = table.columns[name]
        is_placed = table.has_header or name in _leading_counts(table, numeric)
        if counter_of(name) or is_unnamed(name) or not (is_placed and steps.is_whole(column)):
            continue
        if counter := _weigh(name, column, is_first=name == numeric[0]):
            found.append(replace(counter, columns=(name, *_stand_ins(table, name))))
    found.sort(key=lambda each: (-each.weight, -len(table.columns[each.name].values)))
    spoken_for = {name for each in found for name in each.columns[1:]}
    return [each for each in found if each.name not in spoken_for]


def _leading_counts(table: Table, numeric: list[str]) -> list[str]:
    """Without a header, the step is the first column, or the second after an epoch."""
    is_after_epoch = len(numeric) > 2 and steps.is_whole(first := table.columns[numeric[0]])
    return numeric[: 2 if is_after_epoch and not np.diff(first.values).all() else 1]


def _weigh(name: str, column: Column, *, is_first: bool) -> Counter | None:
    numbers = column.values[~np.isnan(column.values)]
    changes = np.diff(numbers)
    if not keeps_rising(changes) or numbers[-1] < 0 or _measures(name, numbers):
        return None
    is_named, is_even = hints_at_counter(name), _is_even(changes)
    if not is_named:
        is_steady = changes.all() and (is_first or len(numbers) >= _ROWS_BEYOND_CHANCE)
        is_dense = 2 * len(numbers) > column.length
        if not is_dense or not (is_steady or (is_even and (is_first or changes.all()))):
            return None
        if not is_first and len(numbers) < _ROWS_BEYOND_CHANCE and numbers[0] > changes.max():
            return None
    signs = {"in even strides": is_even, "under a counter's name": is_named, "first": is_first}
    reason = ", ".join(["whole numbers that keep rising", *(s for s in signs if signs[s])])
    return Counter((name,), reason, False, _STRONG * (is_named + is_even) + is_first)


def _measures(name: str, numbers: Floats) -> bool:
    """Whether the name or the size of the numbers shows them to be something else."""
    if looks_like_time(name, numbers[0]) or names_a_key(name) or names_a_score(name):
        return True
    is_amount = names_a_setting(name) or not AMOUNT_WORDS.isdisjoint(words_of(name))
    return is_amount and not hints_at_counter(name)


def keeps_rising(changes: Floats) -> bool:
    """Repeats are allowed, and so are the falls of a few resumes, or of even restarts."""
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    return bool(rises and (rises >= _NEARLY_ALWAYS * (rises + falls) or _is_even(changes)))


def _is_even(changes: Floats) -> bool:
    strides = np.sort(changes[changes != 0])
    if len(strides) < 2 or (usual := strides[len(strides) // 2]) < 0:
        return False
    return bool(2 * np.count_nonzero(strides == usual) > len(strides))


def _stand_ins(table: Table, name: str) -> Iterator[str]:
    """`valid_num_updates` counts for the rows that lack `num_updates`."""
    filled = table.columns[name].filled
    for other, column in table.columns.items():
        is_like = other != name and plain(other).endswith((f"_{plain(name)}", f"/{plain(name)}"))
        if is_like and steps.can_count(column) and not (column.filled & filled).any():
            yield other


def passed_over(table: Table) -> str | None:
    """A column that only rises and so could have counted, though too little speaks for it."""
    for name, column in table.columns.items():
        numbers = column.values
        rises = len(numbers) > 2 and bool((numbers[1:] > numbers[:-1]).all())
        is_other = names_a_score(name) or is_unnamed(name) or looks_like_time(name, numbers[0])
        if rises and not is_other and len(table.columns) > 1 and steps.can_count(column):
            return name
    return None
