"""Decides what the falls of a printed counter mean: new epochs, laps, or new launches."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tb_multiformat.infer.axes import restarts_with
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.printed.candidates import Candidate
from tb_multiformat.infer.timeline import Lane
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import TOTAL
from tb_multiformat.model.series import Ints, Mask


def count_own(candidate: Candidate, others: Sequence[Candidate], options: ReadOptions) -> None:
    """Sets the lane of a stream that has a counter: whether it restarts, and with whose epochs."""
    axis, counts = candidate.axis, candidate.counts
    later, earlier = candidate.pairs()
    falls = later[counts[later] < counts[earlier]]
    restarts = axis.restarts
    if restarts != "epoch" and len(falls) and not classify(axis.name).counts_epochs:
        for other in lenders_of_epochs(candidate, others):
            epochs = np.append(other.epochs, -1)[candidate.rows_above(other)]
            mid_epoch = (counts[later] < counts[earlier]) & (epochs[later] == epochs[earlier])
            if restarts_with(counts, epochs, candidate.jobs) and 2 * mid_epoch.sum() < len(falls):
                restarts, candidate.donor = "epoch", other
                break
    if not restarts and len(falls) and options.rewinds == "replace":
        to_start = falls[counts[falls] <= counts[~np.isnan(counts)][: min(falls.min(), 2)].max()]
        is_loop = candidate.stream.bar is not None and not classify(axis.name).unit
        is_inner = 2 * np.count_nonzero(_goes_on_across(candidate, to_start, others)) > len(falls)
        if is_inner or (is_loop and 2 * len(to_start) > len(falls)):
            restarts = "lap"
    unit = "step" if restarts == "epoch" else axis.unit
    candidate.lane = Lane("counter", unit, restarts, _period(candidate) if restarts else 0.0)


def _period(candidate: Candidate) -> float:
    """The stated length of an epoch, if the counts keep within it."""
    totals = candidate.table.column(candidate.axis.name + TOTAL).values
    lowest, highest = np.nanmin(candidate.counts), np.nanmax(candidate.counts)
    if not len(totals) or (totals != totals[0]).any() or highest > totals[0]:
        return 0.0
    return float(max(totals[0], highest - lowest + 1))


def lenders_of_epochs(candidate: Candidate, others: Sequence[Candidate]) -> list[Candidate]:
    """Headings first, since they come before an epoch's lines and summaries after them."""
    found = [each for each in others if each is not candidate and each.has_epochs]
    return sorted(found, key=lambda each: (bool(each.stream.main), each.stream.is_held_out))


def _goes_on_across(candidate: Candidate, rows: Ints, others: Sequence[Candidate]) -> Mask:
    """For each of these rows, whether another stream's counter goes on from above it to below."""
    found = np.zeros(len(rows), bool)
    for other in others:
        if other is candidate or not (other.is_named_counter or other.stream.main):
            continue
        above, below = candidate.rows_above(other)[rows], candidate.rows_below(other)[rows]
        inside = (above >= 0) & (below >= 0)
        before, after = above[inside], below[inside]
        places = other.epochs if other.axis.epoch else other.counts
        is_further = places[after] > places[before]
        if other.axis.epoch:
            is_further |= (places[after] == places[before]) & ~(
                other.counts[after] < other.counts[before]
            )
        elif other.stream.is_held_out or not other.stream.main:  # It must also rise just before.
            is_further &= ~(places[before] < places[np.maximum(before - 1, 0)])
        found[inside] |= is_further
    return found


def is_clock(candidate: Candidate, others: Sequence[Candidate]) -> bool:
    """Whether the stream opens its job, so that its return to the start is a new launch."""
    begun = [each for each in others if each.stream.main and each.lines[0] < candidate.lines[0]]
    if begun and (candidate.stream.is_held_out or candidate.lane.restarts == "lap"):
        return False
    training = [each for each in begun if not each.stream.is_held_out]
    return not _goes_on_across(candidate, np.zeros(1, np.int64), training)[0]
