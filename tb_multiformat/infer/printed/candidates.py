"""A stream of a console log while it is being planned, and the ranking of its own counters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tb_multiformat.infer.axes import Axis, rank_axes, signatures
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.printed.streams import UNNAMED, Stream, is_value, job_word
from tb_multiformat.infer.profiles import Profile, differ, is_whole
from tb_multiformat.infer.timeline import Lane
from tb_multiformat.model.grouping import combine
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import TIME, TOTAL
from tb_multiformat.model.series import Floats, Ints
from tb_multiformat.model.table import Table

_LINES_A_JOB = 1 << 40


@dataclass(eq=False)
class Candidate:
    """A stream's telling rows, and what has been decided about it so far."""

    stream: Stream
    table: Table
    jobs: Ints
    """Each row's sub-run, or -1 where it belongs to all."""
    axis: Axis = field(default_factory=Axis)
    lane: Lane = field(default_factory=Lane)
    """Its `donor` is filled in once the lanes are numbered."""
    donor: Candidate | None = None

    @property
    def lines(self) -> Ints:
        return self.table.line_numbers

    @cached_property
    def values(self) -> list[str]:
        return [
            name for name, each in self.table.columns.items() if is_value(name) and not each.words
        ]

    @cached_property
    def signatures(self) -> Floats:
        unnamed = [name for name in self.table.columns if name.startswith(UNNAMED)]
        return signatures(self.table, self.values or unnamed)

    @property
    def counts(self) -> Floats:
        return self.table.column(self.axis.name).numbers

    @cached_property
    def epoch_column(self) -> str | None:
        """Its own epochs, whether or not they are its steps."""
        columns = self.table.columns
        named = (n for n in columns if classify(n).counts_epochs and not n.endswith(TOTAL))
        return self.axis.epoch or min(named, key=lambda n: not is_whole(columns[n]), default=None)

    @property
    def epochs(self) -> Floats:
        return self.table.column(self.epoch_column).numbers

    @property
    def has_epochs(self) -> bool:
        """Whether it has whole epochs, which it can lend. Fractions only show where it restarts."""
        name = self.epoch_column or ""
        is_named = classify(name).counts_epochs or (name and self.axis.counters)
        return bool(is_named) and is_whole(self.table.columns[name])

    @property
    def is_counted(self) -> bool:
        return bool(self.axis.counters)

    @cached_property
    def is_bare(self) -> bool:
        """Whether it holds nothing but counters, as a heading does."""
        others = {name: self.table.columns[name] for name in self.values if name != self.axis.name}
        return all(
            is_whole(each) and Profile.of(each.values).keeps_rising and not classify(name).is_score
            for name, each in others.items()
        )

    @property
    def is_named_counter(self) -> bool:
        return any(classify(name or "").unit for name in (self.axis.name, self.axis.epoch))

    def rows_above(self, other: Candidate) -> Ints:
        """For each row, the latest row of another stream in the same job, or -1."""
        return self._rows_beside(other, -1)

    def rows_below(self, other: Candidate) -> Ints:
        """For each row, the next row of another stream in the same job, or -1."""
        return self._rows_beside(other, 0)

    def _rows_beside(self, other: Candidate, shift: int) -> Ints:
        is_apart = int(min(other.jobs.min(), self.jobs.min()) >= 0)
        own, theirs = self.jobs * is_apart, other.jobs * is_apart
        order = np.argsort(keys := theirs * _LINES_A_JOB + other.lines)
        at = keys[order].searchsorted(own * _LINES_A_JOB + self.lines) + shift
        found = order[np.clip(at, 0, len(order) - 1)]
        return np.where((at >= 0) & (at < len(order)) & (theirs[found] == own), found, -1)

    def pairs(self) -> tuple[Ints, Ints]:
        """Each row that follows another of its job, and that other."""
        order = np.argsort(self.jobs, kind="stable")
        is_pair = np.diff(self.jobs[order]) == 0
        return order[1:][is_pair], order[:-1][is_pair]


def candidate_of(
    stream: Stream, table: Table, jobs: Ints, labels: Sequence[str], options: ReadOptions
) -> Candidate:
    """Ranks the stream's own counters, as for any table."""
    totals = {name.removesuffix(TOTAL) for name in table.columns if name.endswith(TOTAL)}
    hidden = [n for n in table.columns if n == TIME or n.endswith(TOTAL) or job_word(n)]
    own = table.without(set(hidden) - set(labels))
    if stream.bar is not None:  # Only the last drawing at each count is a point.
        is_same = np.ones(table.rows - 1, bool)
        for name in (n for n in own.columns if n in totals or classify(n).unit):
            is_same &= ~differ(own.columns[name].numbers[1:], own.columns[name].numbers[:-1])
        own = own if is_same.all() else own.take(np.flatnonzero(np.append(~is_same, True)))
    step = next((name for name in own.columns if options.step in (name, name.split()[-1])), None)
    step = "" if options.step == "" else step
    asked = ReadOptions(step=step, labels=tuple(labels), rewinds=options.rewinds)
    favoured = dict(options.precedent).get(repr(stream))
    axis, *_ = rank_axes(own, asked, with_totals=totals, favoured=favoured, is_printed=True)
    is_setting = table.rows == 1 and not stream.main and axis.name not in totals
    is_still = is_setting or ("one value so far" in axis.signs and table.rows > 1)
    if (
        axis.is_newest_first
        or "goes up and down" in axis.signs
        or (is_still and not classify(axis.name).unit)
    ):
        axis = Axis()
    return Candidate(stream, table, jobs, replace(axis, labels=()))


def job_codes(streams: Mapping[Stream, Table], labels: Sequence[str]) -> dict[Stream, Ints]:
    """For each stream, each row's sub-run. A heading without labels is every sub-run's: -1."""
    if not labels:
        return {stream: np.zeros(table.rows, np.int64) for stream, table in streams.items()}
    known: dict[tuple[str, ...], int] = {}
    found: dict[Stream, Ints] = {}
    for stream, table in streams.items():
        labelled = [table.column(name).labels() for name in labels]
        combined = combine((codes for codes, _ in labelled), table.rows)
        firsts = np.unique(combined, return_index=True)[1]
        cells = [tuple([*words, ""][codes[row]] for codes, words in labelled) for row in firsts]
        codes = [known.setdefault(c, len(known)) if any(c) or stream.main else -1 for c in cells]
        found[stream] = np.array(codes)[combined]
    return found
