"""Finds steps for the printed lines that count nothing, from the counter above or below them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.printed.candidates import Candidate
from tb_multiformat.infer.printed.counting import lenders_of_epochs
from tb_multiformat.infer.profiles import differ
from tb_multiformat.infer.timeline import Lane
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import TOTAL
from tb_multiformat.model.series import Floats, Ints

_SURE_AXIS = 2.4
"""An axis that scores less is only a guess, and lends no steps."""


def borrow(
    candidate: Candidate, others: Sequence[Candidate], rules: Ints, options: ReadOptions
) -> None:
    """Sets the lane of a stream that has no counter: the best donor's steps, or its rows' numbers.

    `rules` are the lines that are drawn across the log, which bound a block of lines.
    """
    favoured = dict(options.precedent).get(f"donor of {candidate.stream!r}")
    if options.step != "" and not candidate.axis.epoch:
        offers = _offers(candidate, others, rules)
        best = max(offers, key=lambda offer: (offer.name == favoured, offer.fit), default=None)
        if best and favoured != "":
            candidate.donor, candidate.lane = best.donor, best.lane
            return
    lenders = lenders_of_epochs(candidate, others)
    lenders = [
        each for each in lenders if not each.stream.main and each.lines[0] < candidate.lines[0]
    ]
    candidate.donor = None if candidate.axis.epoch else next(iter(lenders), None)
    later, earlier = candidate.pairs()
    is_repeat = candidate.signatures[later] == candidate.signatures[earlier]
    is_alone = np.append(True, ~is_repeat)[:-1] & ~is_repeat
    echoes = not is_alone[:-1].any() and not is_repeat.all() and is_repeat.any()
    candidate.lane = Lane("rows", "row", "epoch", echoes=bool(echoes))


class _Fit(NamedTuple):
    """How well a donor suits a stream. Earlier fields weigh more."""

    is_sure: bool
    is_outer_loop: bool
    is_regular: bool
    room: int
    """Less than 0 by the rows that would have no step of their own."""
    is_heading: bool
    has_total: bool
    score: float
    rows: int


@dataclass(frozen=True)
class _Offer:
    """Steps that a donor could lend."""

    donor: Candidate
    lane: Lane
    fit: _Fit

    @property
    def name(self) -> str:
        return offer_name(self.donor, self.lane)


def offer_name(donor: Candidate, lane: Lane) -> str:
    return f"{donor.stream!r} {lane.source} {lane.takes_epoch}"


def _offers(candidate: Candidate, others: Sequence[Candidate], rules: Ints) -> Iterator[_Offer]:
    """Each donor and unit in which the stream's rows would have steps of their own."""
    for donor in others:
        above, below = candidate.rows_above(donor), candidate.rows_below(donor)
        is_below = _belongs_below(candidate, donor, above, below, rules)
        rows = below if is_below else above
        lends_steps = donor.is_counted and donor.axis.score >= _SURE_AXIS - donor.is_named_counter
        has_other_epochs = bool(donor.axis.epoch or donor.epoch_column != donor.axis.name)
        lends = {False: lends_steps, True: donor.has_epochs and has_other_epochs}
        for takes_epoch in filter(lends.get, lends):
            places = donor.epochs if takes_epoch else _positions(donor)
            places = np.append(places, np.nan)[rows]
            if fit := _fit(candidate, donor, rows, places, takes_epoch=takes_epoch):
                yield _Offer(donor, _borrowing(candidate, donor, is_below, takes_epoch), fit)


def _positions(donor: Candidate) -> Floats:
    """Numbers that change whenever the donor's step does, and leave room as its steps do."""
    if not donor.lane.restarts:
        return donor.counts
    changes = np.diff(donor.counts, prepend=0)
    is_new_epoch = np.append(False, differ(donor.epochs[1:], donor.epochs[:-1]))
    return np.cumsum(np.where((changes < 0) | is_new_epoch, np.maximum(donor.counts, 1), changes))


def _belongs_below(
    candidate: Candidate, donor: Candidate, above: Ints, below: Ints, rules: Ints
) -> bool:
    """Whether the stream's lines come before the counter of their record, as in a boxed table."""
    if (below < 0).all():
        return False
    crossed, theirs = rules.searchsorted(candidate.lines), rules.searchsorted(donor.lines)
    rules_above = np.median((crossed - theirs[above])[above >= 0]) if (above >= 0).any() else 0
    rules_below = np.median((theirs[below] - crossed)[below >= 0])
    if rules_below > 0:
        return False
    if rules_above == 2 and np.median(rules[crossed - 1] - rules[crossed - 2]) == 1:
        return True  # One box has closed since the counter above, and the next has opened.
    # It comes first. So may a score from before the training, which then also comes last.
    lacks_first_heading = donor.is_bare and donor.lane.unit != "step" and donor.counts[0] > 1
    is_cut_short = donor.is_bare and not candidate.stream.is_held_out
    return bool(above[0] < 0 and not lacks_first_heading and (below[-1] >= 0 or is_cut_short))


def _fit(
    candidate: Candidate, donor: Candidate, rows: Ints, places: Floats, *, takes_epoch: bool
) -> _Fit | None:
    """How well a donor's places suit the rows, or None if rows would be lost or crowded."""
    later, earlier = candidate.pairs()
    is_new = candidate.signatures[later] != candidate.signatures[earlier]
    changes = places[later] - places[earlier]
    unplaced = int(np.count_nonzero(np.isnan(places)))
    is_shared = (changes == 0) & is_new
    if is_shared.any() and donor.is_counted:  # After a resume, a step rightly comes again.
        goes_back = (np.diff(donor.epochs) < 0) | (
            (np.diff(donor.counts) < 0) & ~(np.diff(donor.epochs) > 0)
        )
        rewinds = np.cumsum(np.append(False, goes_back & (donor.lane.restarts != "lap")))
        is_shared &= rewinds[rows[later]] == rewinds[rows[earlier]]
    if candidate.stream.bar is not None and not is_shared.all():
        is_shared[:] = False
    is_tight = is_shared[:-1] & (changes[1:] == 1)
    crowded = int(is_shared.sum()) + max(unplaced - 1, 0)
    if unplaced == len(places) or is_tight.any() or 4 * crowded > len(places) + 1:
        return None
    strides = changes[changes > 0]
    in_epochs = takes_epoch or donor.lane.unit != "step"
    is_regular = in_epochs and not crowded and len(np.unique(strides)) <= 1
    has_total = donor.axis.name + TOTAL in donor.table.columns and donor.is_named_counter
    is_sure = donor.is_named_counter or donor.stream.bar is not None or not donor.is_bare
    is_inner = donor.lane.restarts == "lap" or donor.stream.is_held_out
    is_heading = in_epochs and donor.is_bare
    return _Fit(
        is_sure and len(donor.lines) > 1,
        not is_inner,
        is_regular,
        -crowded,
        is_heading,
        has_total,
        donor.axis.score,
        len(donor.lines),
    )


def _borrowing(candidate: Candidate, donor: Candidate, is_below: bool, takes_epoch: bool) -> Lane:
    unit = (classify(donor.epoch_column or "").unit or "epoch") if takes_epoch else donor.lane.unit
    first = np.nanmin(donor.epochs if takes_epoch else donor.counts)
    lane = Lane("above", unit, takes_epoch=takes_epoch, keeps_repeats=candidate.stream.bar is None)
    if is_below:
        restarts = "" if takes_epoch else donor.lane.restarts
        restarts = "lap" if restarts and not donor.axis.epoch else restarts
        lane = replace(lane, source="below", restarts=restarts, period=donor.lane.period)
    is_score = any(classify(name).is_score for name in candidate.values)
    origin = float(min(first - 1, 0) if unit == "step" else first - 1)
    return replace(lane, origin=origin if is_score or is_below else None)
