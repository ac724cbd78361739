"""Gives the lines below a heading such as `Validation` its split, until the job moves on."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.printed.streams import Stream, Streams, is_value, job_word
from tb_multiformat.infer.profiles import differ
from tb_multiformat.model.printout import TIME, TOTAL
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import Table


@dataclass
class Headings:
    """Which heading holds after some lines. `apply` changes it, so `copy` it to keep it."""

    _split: str = ""
    _reported: dict[Stream, float] = field(default_factory=dict)
    """The streams that have had a row under it, each with its latest count."""
    _outside: dict[Stream, float] = field(default_factory=dict)
    """Likewise, for the rows that were under no heading."""
    _epoch: float = math.nan

    def copy(self) -> Headings:
        return replace(self, _reported={**self._reported}, _outside={**self._outside})

    def apply(
        self, streams: Streams, headings: Mapping[Stream, int], exempt: Container[Stream] = ()
    ) -> Streams:
        """Divides each stream by the headings over its rows, which count from the given lines."""
        if not headings or not streams:
            return streams
        keys, tables = list(streams), list(streams.values())
        counters = [_counters(*each) for each in streams.items()]
        lines = np.concatenate([table.line_numbers for table in tables])
        order = np.argsort(lines)
        codes = np.repeat(np.arange(len(keys)), [table.rows for table in tables])[order]
        epochs, counts = (np.concatenate(each)[order] for each in zip(*counters, strict=True))
        splits = np.full(len(lines), "", "U5")
        bounds = [0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(codes)]
        for start, stop in pairwise(bounds):
            stream = keys[codes.item(start)]
            is_heading = lines.item(order.item(stop - 1)) >= headings.get(stream, math.inf)
            for row in range(start, stop):
                row = row if self._split and not is_heading else stop - 1
                if self._take(stream, epochs.item(row), counts.item(row), is_heading=is_heading):
                    splits[order.item(row)] = self._split
                elif row == stop - 1:
                    break
        found: Streams = {}
        ends = np.cumsum([table.rows for table in tables])
        for stream, table, own in zip(keys, tables, np.split(splits, ends[:-1]), strict=True):
            own[:] = "" if stream in exempt else own
            for split in np.unique(own).tolist() if (own != "").any() else [""]:
                rows = np.flatnonzero(own == split)
                part = table if len(rows) == table.rows else table.take(rows)
                found[stream._replace(heading=split)] = _with_split(part, split)
        return found

    def _take(self, stream: Stream, epoch: float, count: float, *, is_heading: bool) -> bool:
        """Whether the row is a value under a heading."""
        if is_heading:
            self._split, self._reported = stream.split if stream.is_held_out else "", {}
        elif self._split and self._ends(stream, epoch, count):
            self._split = ""
        if self._split and stream.main:
            self._reported.pop(stream, None)
            self._reported[stream] = count
            meaning = classify(stream.main)
            return not stream.split and not meaning.has("time", "scheduled", "setting")
        if not self._split:
            self._outside[stream] = count
        self._epoch = self._epoch if math.isnan(epoch) else epoch
        return False

    def _ends(self, stream: Stream, epoch: float, count: float) -> bool:
        if stream.mark:
            return bool(self._reported)
        if stream.split == "train" or epoch > self._epoch:
            return True
        is_counted = not (math.isnan(epoch) and math.isnan(count))
        if stream.is_held_out or not stream.main:
            return is_counted and not stream.split and stream.bar is None and bool(stream.counters)
        if stream in self._reported:  # A loop over batches goes on. Any other line is back.
            is_in_a_row = stream == next(reversed(self._reported)) and stream not in self._outside
            return not (count > self._reported[stream] or is_in_a_row)
        return is_counted and (bool(self._reported) or count > self._outside.get(stream, math.inf))


def find_headings(streams: Streams, start: int) -> dict[Stream, int]:
    """The streams that announce a split, each with the line from which it does.

    One that comes only before the training is more likely to be about loading the data.
    """
    found = {
        stream: 0 if stream.counters or table.line_numbers[-1] > start else start
        for stream, table in streams.items()
        if stream.split and not stream.main
    }
    return found if any(stream.is_held_out for stream in found) else {}


def exempt_streams(streams: Streams, divided: Streams) -> frozenset[Stream]:
    """Those whose own counters run on through the few rows that happen to be under a heading."""
    found = set()
    for stream, part in divided.items():
        whole = streams[plain := stream._replace(heading="")]
        rows = whole.line_numbers.searchsorted(part.line_numbers)
        if stream.heading and stream.counters and 3 * part.rows < whole.rows:
            epochs, counts = _counters(plain, whole)
            is_new = differ(epochs[rows], epochs[rows - 1]) | (counts[rows] > counts[rows - 1])
            if (is_new | (rows == 0)).all() and (np.diff(rows) > 1).all():
                found.add(plain)
    return frozenset(found)


def _counters(stream: Stream, table: Table) -> tuple[Floats, Floats]:
    """Each row's epoch and count, by the columns' names and order alone."""
    named = [name for name in table.columns if not name.endswith(TOTAL) and not job_word(name)]
    epoch = next((name for name in named if classify(name).counts_epochs), None)
    counts = [n for n in named if n != epoch and (classify(n).unit or n + TOTAL in table.columns)]
    if not (counts or epoch) and stream.main in named:  # Such as `tour 5, loss 0.5`.
        counts = [n for n in named[: named.index(stream.main)][-1:] if not classify(n).is_score]
    return table.column(epoch).numbers, table.column(next(iter(counts), None)).numbers


def _with_split(table: Table, split: str) -> Table:
    def renamed(name: str) -> str:
        is_plain = name != TIME and is_value(name) and not classify(name).split
        return f"{split}/{name}" if split and is_plain else name

    return replace(table, columns={renamed(name): each for name, each in table.columns.items()})
