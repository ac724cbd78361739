"""Ranks the ways to put a table's rows on steps. A kind of printed line is such a table too."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from tb_multiformat.infer import labels
from tb_multiformat.infer.clocks import looks_like_time
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import (
    Profile,
    can_count,
    differ,
    fill_forward,
    is_distinct,
    rises,
)
from tb_multiformat.infer.weights import AXIS
from tb_multiformat.model.grouping import combine, kinds_of_rows
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.series import Floats, Ints, Mask, Unit
from tb_multiformat.model.table import Table, is_unnamed

_MOST_CANDIDATES = 8
_ROWS_BEYOND_CHANCE = 8
"""A count of correct answers may well rise for fewer rows than this."""
_ROWS_AT_A_LEVEL = 3


@dataclass(frozen=True)
class Axis:
    """One way to put rows on steps, and the signs that speak for and against it."""

    counters: tuple[str, ...] = ()
    """Usually one; `train/step` and `val/step` stand in for each other. Empty numbers the rows."""
    epoch: str | None = None
    """The coarser counter: that of the epochs, or the one that the numbered rows share."""
    restarts: Literal["epoch", "lap", ""] = ""
    labels: tuple[str, ...] = ()
    """The columns whose cells make sub-runs."""
    is_newest_first: bool = False
    signs: tuple[str, ...] = field(default=(), compare=False)

    @property
    def name(self) -> str:
        """As the `step` setting spells it."""
        return self.counters[0] if self.counters else ""

    @property
    def score(self) -> float:
        preference = classify(self.name).preference or 0
        return sum(AXIS[sign] for sign in self.signs) - preference / 10

    @property
    def unit(self) -> Unit:
        if not self.counters:
            return "row"
        return "step" if self.restarts == "epoch" else classify(self.name).unit or "step"


def counter_values(table: Table, columns: Sequence[str]) -> Floats:
    """NaN for a row without the counter."""
    values = table.column(columns[0] if columns else None).numbers
    for other in columns[1:]:
        values = np.where(np.isnan(values), table.column(other).numbers, values)
    return values


def signatures(table: Table, names: Collection[str]) -> Floats:
    """A number for each row that is equal where the scores are, or all values if none is one."""
    total = np.zeros(table.rows)
    for place, name in enumerate([n for n in names if classify(n).is_score] or names):
        numbers = np.nan_to_num(table.column(name).numbers, nan=np.pi, posinf=np.e, neginf=-np.e)
        total += np.tanh(numbers / 1e6) * (place + 2) ** 0.5
    return total


def restarts_with(counts: Floats, epochs: Floats, runs: Ints) -> bool:
    """Whether a counter fails to rise at most of the places where the epoch does."""
    known = np.flatnonzero(~np.isnan(counts) & ~np.isnan(epochs))
    rows = known[np.argsort(runs[known], kind="stable")]
    changes = np.diff(counts[rows])[(np.diff(epochs[rows]) > 0) & (np.diff(runs[rows]) == 0)]
    return bool((changes < 0).any() and 2 * np.count_nonzero(changes <= 0) > len(changes))


def rank_axes(
    table: Table,
    options: ReadOptions,
    *,
    lanes: Sequence[str] = (),
    taken: Collection[str] = (),
    with_totals: Collection[str] = (),
    favoured: str | None = None,
    is_printed: bool = False,
) -> list[Axis]:
    """Every plausible axis, the best first. Numbering the rows is always one of them.

    `lanes` are the columns whose cells become part of a row's tags, and `taken` others that have
    a role. `with_totals` are written as `5/20`. `favoured` is the axis of the file's siblings.
    A logger's column `step` is the step even where rows share it, but a printed one may be rounded.
    """
    ranking = _Ranking(table, options, lanes, taken, with_totals, favoured, is_printed)
    return sorted(ranking.axes(), key=lambda axis: -axis.score)


@dataclass
class _Ranking:
    """The facts about one table that its candidate axes share."""

    table: Table
    options: ReadOptions
    lanes: Sequence[str]
    taken: Collection[str]
    with_totals: Collection[str]
    favoured: str | None
    is_printed: bool

    @cached_property
    def numeric(self) -> list[str]:
        others = {*self.taken, *self.lanes, *(self.options.labels or ())}
        return [n for n, c in self.table.columns.items() if c.balance > 0 and n not in others]

    @cached_property
    def whole(self) -> dict[str, Profile]:
        columns = self.table.columns
        return {n: Profile.of(columns[n].values) for n in self.numeric if can_count(columns[n])}

    @cached_property
    def declared_labels(self) -> tuple[str, ...]:
        if self.options.labels is None:
            return tuple(labels.run_columns(self.table))
        return tuple(name for name in self.options.labels if name in self.table.columns)

    def axes(self) -> Iterator[Axis]:
        step = self.options.step
        if step is not None and step in self.whole:
            yield self._weighed(Axis((step,), signs=("named in the settings",)))
            return
        found = [*self._candidates()] if step is None else []
        found.sort(key=lambda axis: -axis.score)
        weighed = [*map(self._weighed, found[:_MOST_CANDIDATES])]
        yield from weighed
        rows = Axis(labels=self.declared_labels, signs=("the rows' own order",))
        rows = replace(rows, signs=rows.signs + ("as in its siblings",) * (self.favoured == ""))
        coarse = [axis for axis in weighed if "shared by several rows" in axis.signs]
        if coarse := [a for a in coarse if self.whole[a.name].varies or classify(a.name).unit]:
            rows = replace(rows, epoch=coarse[0].name, restarts="epoch", labels=coarse[0].labels)
        yield rows

    def _candidates(self) -> Iterator[Axis]:
        """Each column that could count, with the signs of its name and its own values."""
        spoken_for: set[str] = set()
        for name, profile in self.whole.items():
            if name not in spoken_for and (signs := self._signs(name, profile)):
                stand_ins = [*self._stand_ins(name)]
                spoken_for.update(stand_ins)
                yield Axis((name, *stand_ins), signs=signs)

    def _signs(self, name: str, profile: Profile) -> tuple[str, ...]:
        meaning, column = classify(name), self.table.columns[name]
        siblings = ("as in its siblings",) * (name == self.favoured)
        if meaning.is_familiar_counter and self.table.has_header:
            sign = "whole numbers under a step's name" if profile.varies else "one value so far"
            return sign, *siblings
        is_named, has_total = bool(meaning.unit), name in self.with_totals
        is_first, is_index = name == self.numeric[0], self.table.has_header and is_unnamed(name)
        if len(self.numeric) < 2 and not (
            self.is_printed or is_named or has_total or is_index or siblings
        ):
            return ()
        if not profile.varies:
            is_singular = meaning.unit and not meaning.plain.endswith("s")
            is_due = is_singular or has_total or siblings or (is_index and is_first)
            return ("one value so far", *siblings) if is_due else ()
        if not (is_named or has_total) and not self._could_be_anonymous(name, profile):
            return ()
        in_laps = has_total and profile.rises > profile.falls
        if not (profile.keeps_rising or in_laps or self._epoch_for(name, restarting=True)):
            return ()
        if meaning.has("setting", "amount", "not_counter") and not is_named:
            return ("whole numbers that keep rising",) * profile.always_rises
        is_long = len(column.values) >= _ROWS_BEYOND_CHANCE
        is_plausible = is_long or is_first or (profile.is_even and profile.starts_early)
        signs = {
            "whole numbers that keep rising": True,
            "in even strides": profile.is_even and is_plausible,
            "under a counter's name": is_named,
            "out of a total": has_total,
            "first": is_first,
            "on every row": profile.always_rises and (is_plausible or is_named),
            "with no name, as pandas' index": is_index and not has_total,
        }
        return *(sign for sign, holds in signs.items() if holds), *siblings

    def _could_be_anonymous(self, name: str, profile: Profile) -> bool:
        """Whether nothing shows a column without a counter's name to be something else."""
        meaning, column = classify(name), self.table.columns[name]
        if meaning.is_score or meaning.is_key:
            return False
        if looks_like_time(name, column.values[0]) or column.values[-1] < 0:
            return False
        place = self.numeric.index(name)
        is_after_epoch = place == 1 and len(self.numeric) > 2 and self.numeric[0] in self.whole
        if not (self.table.has_header or place == 0 or is_after_epoch):
            return False
        is_steady = not profile.repeats or (profile.is_even and (place == 0 or self.is_printed))
        return is_steady and 2 * len(column.values) > column.length

    def _stand_ins(self, name: str) -> Iterator[str]:
        """`valid_num_updates` counts for the rows that lack `num_updates`."""
        column, own = self.table.columns[name], classify(name)
        for other in self.whole if column.rows is not None else ():
            if other == name or not (meaning := classify(other)).unit:
                continue
            is_alike = own.is_familiar_counter and meaning.preference == own.preference
            is_prefixed = meaning.plain.endswith((f"_{own.plain}", f"/{own.plain}"))
            both = self.table.columns[other].filled & column.filled
            if is_alike or (is_prefixed and not both.any()):
                yield other

    def _epoch_for(self, name: str, *, restarting: bool = False) -> str | None:
        """The coarser counter: one named so, or else one that rises as this one starts over."""
        others = [other for other in self.whole if other != name]
        named = [other for other in others if classify(other).counts_epochs]
        named.sort(key=lambda other: not classify(other).is_familiar_counter)
        if named and not restarting:
            return named[0]
        counts, runs = self.table.columns[name].numbers, np.zeros(self.table.rows, np.int64)
        for other in (named or others[:_MOST_CANDIDATES]) if self.whole[name].falls else ():
            profile, meaning = self.whole[other], classify(other)
            is_outer = profile.repeats and profile.keeps_rising and not meaning.is_key
            if is_outer and not meaning.has("setting", "scheduled"):
                epochs = self.table.columns[other].numbers
                if restarts_with(counts, epochs, runs) and _rises_within(counts, epochs):
                    return other
        return None

    def _weighed(self, axis: Axis) -> Axis:
        """Adds what the rows show of a counter once it is tried."""
        table, counts = self.table, counter_values(self.table, axis.counters)
        epoch = self._epoch_for(axis.name)
        if rises(counts):
            # A seed that is drawn anew for each episode tells no runs apart.
            is_curve = self.options.labels is None and classify(axis.name).unit and table.rows > 4
            kept = (
                n for n in self.declared_labels if not (is_curve and is_distinct(table.columns[n]))
            )
            return replace(axis, labels=tuple(kept))
        epochs = table.column(epoch).numbers
        axis = replace(axis, labels=self._labels(axis, counts, epoch))
        runs = combine((table.columns[label].labels()[0] for label in axis.labels), table.rows)
        changes = _changes_within(counts, runs)
        if self.options.rewinds == "replace" and (changes < 0).any() and not (changes > 0).any():
            return replace(axis, is_newest_first=True)
        values = self._values([*axis.counters, *axis.labels])
        kinds = kinds_of_rows(table, values, [*self.lanes, *axis.labels])
        if epoch not in axis.labels and restarts_with(counts, epochs, kinds):
            axis = replace(axis, epoch=epoch, restarts="epoch")
        elif self._runs_in_laps(axis, counts, kinds, values):
            axis = replace(axis, restarts="lap")
        if "named in the settings" in axis.signs:
            return axis
        meaning = classify(axis.name)
        others = [name for name in self.whole if classify(name).unit or name in self.with_totals]
        rows = signatures(table, values) + signatures(table, others)
        changes = _changes_within(counts, kinds)
        falls, ups = np.count_nonzero(changes < 0), np.count_nonzero(changes > 0)
        signs = {
            "restarts": bool(axis.restarts),
            "restarts under a step's name": bool(axis.restarts) and meaning.is_familiar_counter,
            "goes up and down": not axis.restarts and falls > 1 and ups < 2 * falls,
            "lags behind the epochs": self._lags(axis, counts, epoch, kinds),
        }
        is_logged_step = meaning.is_familiar_counter and not meaning.has("epoch", "batch")
        if self.is_printed or not (is_logged_step and self.whole[axis.name].varies):
            signs |= _overwriting(counts, epochs if axis.epoch else counts, kinds, rows)
        return replace(axis, signs=(*axis.signs, *(sign for sign in signs if signs[sign])))

    def _values(self, others: Collection[str]) -> list[str]:
        return [n for n in self.numeric if not (n in others or classify(n).unit or is_unnamed(n))]

    def _labels(self, axis: Axis, order: Floats, epoch: str | None) -> tuple[str, ...]:
        table, declared = self.table, self.declared_labels
        taken = {*self.taken, *self.lanes, *declared, *axis.counters}
        varying = [
            name
            for name in (table.columns if self.options.labels is None else ())
            if name not in taken
            and (name != epoch or not classify(name).unit)
            and labels.could_label(table, name, axis.name)
        ]
        if epoch and epoch in varying and self.whole[epoch].is_even:
            varying.remove(epoch)
        if not varying:
            return declared
        if epoch and epoch not in varying:  # The counter may restart each epoch.
            epochs = table.columns[epoch].numbers
            span = np.nanmax(order) - np.nanmin(order) + 1
            order = order + span * fill_forward(epochs, ~np.isnan(epochs), 0)
        kinds = kinds_of_rows(table, self._values([*varying, *taken]), [*self.lanes, *declared])
        chosen = labels.explaining_labels(table, varying, order, kinds)
        return tuple(name for name in table.columns if name in declared or name in chosen)

    def _lags(self, axis: Axis, counts: Floats, epoch: str | None, kinds: Ints) -> bool:
        """Whether it rises less often than the epoch, as a batch size or an episode's length."""
        if epoch is None or classify(axis.name).counts_epochs or not self.whole[epoch].keeps_rising:
            return False
        epochs = np.where(np.isnan(counts), np.nan, self.table.columns[epoch].numbers)
        own, theirs = (np.count_nonzero(_changes_within(c, kinds) > 0) for c in (counts, epochs))
        return bool(own < 0.9 * theirs)

    def _runs_in_laps(self, axis: Axis, counts: Floats, kinds: Ints, values: list[str]) -> bool:
        """Whether the counter starts over while the scores go on. A new launch resets those."""
        rows = np.flatnonzero((kinds == np.bincount(kinds).argmax()) & ~np.isnan(counts))
        own, meaning = counts[rows], classify(axis.name)
        falls = np.flatnonzero(own[1:] < own[:-1]) + 1
        if meaning.counts_epochs or not len(falls) or self.options.rewinds != "replace":
            return False
        if 2 * np.count_nonzero(own[falls] <= own[: falls[0]][:2].max()) <= len(falls):
            return False
        if meaning.has("batch"):
            return True
        score = next((name for name in values if classify(name).is_score), None)
        if score is None or len(falls) < 2 - (axis.name in self.with_totals and not meaning.unit):
            return False
        scores = self.table.columns[score].numbers[rows]
        reach = max(min(_ROWS_AT_A_LEVEL, int(falls[0]) // 2), 1)
        start = scores[:reach].mean()
        levels = [(scores[at - reach : at].mean(), scores[at : at + reach].mean()) for at in falls]
        goes_on = sum(abs(after - before) < abs(after - start) for before, after in levels)
        return bool(4 * goes_on >= 3 * len(falls))


def _neighbours(numbers: Floats, kinds: Ints) -> tuple[Ints, Ints]:
    """Each row that has a number and follows another of its kind, and that other."""
    known = np.flatnonzero(~np.isnan(numbers))
    rows = known[np.argsort(kinds[known], kind="stable")]
    is_pair: Mask = kinds[rows[1:]] == kinds[rows[:-1]]
    return rows[1:][is_pair], rows[:-1][is_pair]


def _changes_within(numbers: Floats, kinds: Ints) -> Floats:
    later, earlier = _neighbours(numbers, kinds)
    return numbers[later] - numbers[earlier]


def _rises_within(counts: Floats, epochs: Floats) -> bool:
    """Whether the counter rises from most rows of an epoch to the next."""
    changes = np.diff(counts)[np.diff(epochs) == 0]
    return bool(np.count_nonzero(changes > 0) > 2 * np.count_nonzero(changes < 0))


def _overwriting(counts: Floats, epochs: Floats, kinds: Ints, values: Floats) -> dict[str, bool]:
    """The signs that like rows with other values share a step, so that points would be lost."""
    later, earlier = _neighbours(counts, kinds)
    is_shared = (counts[later] == counts[earlier]) & ~differ(epochs[later], epochs[earlier])
    lost = np.count_nonzero(is_shared & (values[later] != values[earlier]))
    distinct = np.count_nonzero(~np.isnan(counts)) - np.count_nonzero(is_shared) + lost
    return {
        "shared by several rows": bool(3 * lost > distinct),
        "shared by a few rows": bool(lost > 1),
    }
