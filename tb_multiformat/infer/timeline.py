"""Turns counters, in the order of the file, into steps and launches. Every format uses it.

Each row belongs to a lane: a split of a table, or a kind of printed line. The plan says how each
lane counts. The timeline then deals with all that a job does to its counters:

| The counter | Means | The steps |
|---|---|---|
| starts over as the epoch rises | the next epoch | go on from the last epoch's |
| goes back part of the way | a resume | go back, so that later points are replaced |
| is back at its first value | a new launch | start again, in a new pass |
| is 0 for one row, and then goes on | a stray row | stay as they were |

A timeline follows one job. Ranks and folds have one each. Its answers never depend on how the
rows were cut into blocks.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from tb_multiformat.infer.profiles import differ, fill_forward
from tb_multiformat.model.series import Floats, Ints, Mask, Unit

LOOK_AHEAD = 1000
"""The most rows that a row waits for the one that settles it."""
_ROWS_BEFORE_A_STRAY = 3
_EPOCHS_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class Lane:
    """How one kind of row gets its steps."""

    source: Literal["counter", "rows", "above", "below", "opening"] = "counter"
    """Its own counter, its rows' numbers, or the counter of the donor's row above or below it.

    The rows of `opening` have no step. They are the settings, which each launch prints anew.
    """
    unit: Unit = "step"
    restarts: Literal["epoch", "lap", ""] = ""
    """The counter starts over with each epoch, or in laps that nothing counts."""
    period: float = 0.0
    """The length of such an epoch or lap, where the log states it."""
    donor: int | None = None
    """The lane that lends it steps, or else epochs."""
    takes_epoch: bool = False
    """Its step is the donor's epoch."""
    origin: float | None = None
    """The step of a row that comes before the donor's first. None leaves such a row out."""
    is_clock: bool = False
    """When it is back at its start, a new launch has begun."""
    may_stray: bool = False
    keeps_repeats: bool = False
    """A second, different row at a borrowed step takes the next one, and replaces nothing."""
    echoes: bool = False
    """Each row is printed several times, and counts once."""


class Rows(NamedTuple):
    """What the timeline needs of one job's rows in a block. NaN stands for no number."""

    lanes: Ints
    counts: Floats
    epochs: Floats
    signatures: Floats
    """Equal for rows with the same values."""
    places: Ints
    """Where each stands in the block."""

    def take(self, rows: Ints | slice) -> Rows:
        return Rows(*(each[rows] for each in self))  # type: ignore[arg-type]


class Placed(NamedTuple):
    """For each row: its step, whether a launch starts with it, and whether it counts."""

    steps: Ints
    starts: Mask
    is_left_out: Mask
    is_stray: Mask


class _Epoch(NamedTuple):
    """A finished epoch of a lane whose counter restarts."""

    number: float
    offset: float
    last_step: float


@dataclass(slots=True)
class _Progress:
    """How far one lane has got in this launch."""

    first: tuple[float, float]
    """The epoch, if the counter restarts, and the count of its first row."""
    epoch: float = math.nan
    count: float = math.nan
    offset: float = 0.0
    """What is added to the count."""
    step: float = math.nan
    signature: float = math.nan
    rewinds: int = 0
    """How many the job had had at its latest row."""
    finished: list[_Epoch] = field(default_factory=list)
    """A resumed job gets an epoch's old offset back, so that its points are replaced."""


def first_undecided(lanes: Sequence[Lane], rows: Rows, end: int) -> int:
    """The place of the first row that only a later block can settle, or else `end`."""
    waiting = [end]

    def wait(candidates: Mask, settling: Mask) -> None:
        after = rows.places[settling][-1:].tolist()
        late = rows.places > max([end - LOOK_AHEAD - 1, *after])
        waiting.extend(rows.places[candidates & late][:1].tolist())

    for code, lane in enumerate(lanes):
        if lane.source == "below":
            wait(rows.lanes == code, rows.lanes == lane.donor)
        elif lane.source == "opening" and (clocks := _flags(lanes, "is_clock")).any():
            wait(rows.lanes == code, clocks[rows.lanes])
    counted = _may_stray(lanes, rows)[-1:]
    if len(counted) and rows.counts[counted[0]] == 0:
        wait(np.arange(len(rows.lanes)) == counted[0], np.zeros(len(rows.lanes), bool))
    return min(waiting)


def _flags(lanes: Sequence[Lane], name: str) -> Mask:
    return np.array([bool(getattr(lane, name)) for lane in lanes])


def _may_stray(lanes: Sequence[Lane], rows: Rows) -> Ints:
    return np.flatnonzero(_flags(lanes, "may_stray")[rows.lanes] & ~np.isnan(rows.counts))


def _next_among(rows: Rows, wanted: Mask, at: Ints) -> tuple[Ints, Ints]:
    """Those of `at` that have a wanted row within reach below them, and those rows."""
    found = np.flatnonzero(wanted)
    below = found.searchsorted(at, "right")
    at, below = at[below < len(found)], found[below[below < len(found)]]
    is_near = rows.places[below] - rows.places[at] <= LOOK_AHEAD
    return at[is_near], below[is_near]


def _with_counters_from_below(lanes: Sequence[Lane], rows: Rows) -> Rows:
    for code, lane in enumerate(lanes):
        if lane.source == "below":
            every = np.flatnonzero(rows.lanes == code)
            own, donors = _next_among(rows, rows.lanes == lane.donor, every)
            counts, epochs = rows.counts.copy(), rows.epochs.copy()
            counts[own] = (epochs if lane.takes_epoch else counts)[donors]
            epochs[own] = epochs[donors]
            rows = rows._replace(counts=counts, epochs=epochs)
    return rows


class Timeline:
    """The state of one job after some rows. `place` changes it, so `copy` it to keep it."""

    def __init__(self) -> None:
        self._lanes: dict[int, _Progress] = {}
        self._rewinds = 0
        self._has_reopened = False
        """The settings have come again, and no counter has since."""
        self._step = self._count = 0.0
        self._counted = 0
        """The latest step, and the latest count and the number of rows that could stray."""

    def copy(self) -> Timeline:
        other = copy.copy(self)
        other._lanes = {n: replace(p, finished=[*p.finished]) for n, p in self._lanes.items()}
        return other

    def place(self, lanes: Sequence[Lane], rows: Rows, end: int) -> Placed:
        """Places the rows before `end` in the block. Later ones are only looked at."""
        rows = _with_counters_from_below(lanes, rows)
        size = int(rows.places.searchsorted(end))
        steps, is_stray = rows.counts[:size].copy(), self._strays(lanes, rows, size)
        starts, is_left_out = np.zeros((2, size), bool)
        for at in _stretches(lanes, rows, is_stray):
            row = at.item(0)
            lane = lanes[code := rows.lanes.item(row)]
            if lane.source == "opening":
                starts[row] = self._open(lanes, rows, row)
            elif lane.source == "rows" or not math.isnan(rows.counts.item(row)):
                is_left_out[row] = self._is_echo(lane, code, rows, row)
                if not is_left_out[row]:
                    starts[row] = self._count_on(lane, code, rows, at, steps)
            else:
                steps[row] = self._borrow(lane, code, rows.signatures.item(row))
                is_left_out[row] = math.isnan(steps[row])
        if np.count_nonzero(missing := np.isnan(steps)):
            steps = fill_forward(steps, ~missing, self._step)
        self._step = steps.item(-1) if size else self._step
        return Placed(steps.astype(np.int64), starts, is_left_out, is_stray)

    def _strays(self, lanes: Sequence[Lane], rows: Rows, size: int) -> Mask:
        """Lone rows at step 0, such as a last evaluation that was given no step."""
        is_stray, at = np.zeros(size, bool), _may_stray(lanes, rows)
        counts, own = rows.counts[at], int(at.searchsorted(size))
        for place in np.flatnonzero(counts[:own] == 0).tolist():
            before = counts[place - 1] if place else self._count
            is_last = place + 1 == len(at) or np.diff(rows.places[at[place:][:2]]) > LOOK_AHEAD
            goes_on = is_last or counts[place + 1] >= max(before, 2)
            is_late = before > 0 and self._counted + place >= _ROWS_BEFORE_A_STRAY
            is_stray[at[place]] = is_late and goes_on
        if own:
            self._count, self._counted = counts.item(own - 1), self._counted + own
        return is_stray

    def _open(self, lanes: Sequence[Lane], rows: Rows, row: int) -> bool:
        """Takes the settings' return. It starts a launch, unless the next counter goes on."""
        if not self._lanes:
            return False
        self._has_reopened, self._rewinds = True, self._rewinds + 1
        clocks = _flags(lanes, "is_clock")
        if clocks.any():
            following = _next_among(rows, clocks[rows.lanes], np.array([row]))[1].tolist()
            if not following:
                return False
            lane = lanes[code := rows.lanes.item(following[0])]
            if not self._starts_over(lane, code, self._place_of(lane, code, rows, following[0])):
                return False
        self._lanes, self._has_reopened = {}, False
        return True

    def _place_of(self, lane: Lane, code: int, rows: Rows, row: int) -> tuple[float, float]:
        """The row's epoch and count. In a lane that numbers its rows, they count in the epoch."""
        epoch, so_far = rows.epochs.item(row), self._lanes.get(code)
        if math.isnan(epoch):
            lender = self._lanes.get(lane.donor) if lane.donor is not None else None
            epoch = (lender or so_far).epoch if lender or so_far else -1.0  # type: ignore[union-attr]
        if lane.source != "rows":
            return epoch, rows.counts.item(row)
        return epoch, so_far.count + 1 if so_far and so_far.epoch == epoch else 0.0

    def _starts_over(self, lane: Lane, code: int, place: tuple[float, float]) -> bool:
        if (so_far := self._lanes.get(code)) is None:
            firsts = (each.first[1] for each in self._lanes.values())
            return self._has_reopened and place[1] <= max(min(firsts), 1)
        if lane.restarts == "lap":
            return self._has_reopened and place[1] <= so_far.first[1]
        has_epochs = lane.restarts == "epoch"
        last = (so_far.epoch if has_epochs else 0.0, so_far.count)
        place = (place[0] if has_epochs else 0.0, place[1])
        return place <= so_far.first and (last > so_far.first or self._has_reopened)

    def _is_echo(self, lane: Lane, code: int, rows: Rows, row: int) -> bool:
        so_far = self._lanes.get(code)
        return bool(lane.echoes and so_far and so_far.signature == rows.signatures.item(row))

    def _count_on(self, lane: Lane, code: int, rows: Rows, at: Ints, steps: Floats) -> bool:
        """Places a stretch of rows whose counts do not fall. Returns whether it starts a launch."""
        epoch, count = self._place_of(lane, code, rows, at.item(0))
        starts = lane.is_clock and self._starts_over(lane, code, (epoch, count))
        if starts:  # The heading of its first epoch may have come already.
            self._lanes = {n: each for n, each in self._lanes.items() if n == lane.donor}
        self._has_reopened &= not lane.is_clock
        if so_far := self._lanes.get(code):
            so_far.offset = _offset(lane, so_far, epoch, count)
            self._rewinds += lane.is_clock and so_far.offset + count < so_far.step
        else:
            first = (epoch if lane.restarts == "epoch" else 0.0, count)
            so_far = self._lanes[code] = _Progress(first)
        last = at.item(-1)
        if lane.source == "rows":
            so_far.count = count + len(at) - 1
            steps[at] = np.arange(len(at)) + (so_far.offset + count)
        else:
            so_far.count = rows.counts.item(last)
            if so_far.offset:
                steps[at] += so_far.offset
        so_far.step, so_far.signature = so_far.offset + so_far.count, rows.signatures.item(last)
        counts_epochs = lane.unit in ("epoch", "episode") and lane.restarts != "epoch"
        so_far.epoch = so_far.step if counts_epochs else epoch
        return starts

    def _borrow(self, lane: Lane, code: int, signature: float) -> float:
        """The step of a row that counts nothing, or NaN if it is no point."""
        so_far = self._lanes.get(code)
        lender = self._lanes.get(lane.donor) if lane.donor is not None else None
        if lender and lane.source == "above" and not self._has_reopened:
            count = step = lender.epoch if lane.takes_epoch else lender.step
        elif lane.origin is None:
            return math.nan
        elif so_far:
            count, step = so_far.count, so_far.step + (so_far.signature != signature)
        else:
            count = step = lane.origin
        if so_far is None:
            so_far = self._lanes[code] = _Progress((0.0, count))
        elif lane.keeps_repeats and (count, self._rewinds) == (so_far.count, so_far.rewinds):
            step = so_far.step + (so_far.signature != signature)
        so_far.count, so_far.step, so_far.signature = count, step, signature
        so_far.rewinds = self._rewinds
        return step


def _offset(lane: Lane, so_far: _Progress, epoch: float, count: float) -> float:
    """What is added to the lane's counter from this row on."""
    latest = _Epoch(so_far.epoch, so_far.offset, so_far.step)
    if lane.restarts == "epoch" and epoch != so_far.epoch:
        finished = so_far.finished
        finished.append(latest)
        while finished and finished[-1].number > epoch:
            finished.pop()
        if len(finished) > 2 * _EPOCHS_REMEMBERED:
            del finished[:_EPOCHS_REMEMBERED]
        if not finished or finished[-1].number == epoch:
            return finished.pop().offset if finished else 0.0
        latest = finished[-1]
    elif lane.restarts != "lap" or count >= so_far.count:
        return so_far.offset
    return max(latest.offset + lane.period, latest.last_step + (count == 0))


def _stretches(lanes: Sequence[Lane], rows: Rows, is_stray: Mask) -> list[Ints]:
    """Consecutive rows of one lane and epoch whose counts do not fall, which are placed at once.

    Rows whose count is simply their step, and concerns no other row, are in none.
    """
    donors = {lane.donor for lane in lanes}
    has_state = [
        lane.is_clock or bool(lane.restarts) or code in donors for code, lane in enumerate(lanes)
    ]
    needs_no_count = np.array([lane.source != "counter" for lane in lanes])
    codes = rows.lanes[: len(is_stray)]
    is_counted = np.array(has_state)[codes] & ~np.isnan(rows.counts[: len(codes)])
    if not len(at := np.flatnonzero((is_counted | needs_no_count[codes]) & ~is_stray)):
        return []
    codes, counts, epochs, *_ = rows.take(slice(len(at)) if len(at) == len(codes) else at)
    is_numbered = np.array([lane.source == "rows" and not lane.echoes for lane in lanes])
    goes_on = (counts[1:] >= counts[:-1]) | is_numbered[codes[1:]]
    goes_on &= (codes[1:] == codes[:-1]) & ~differ(epochs[1:], epochs[:-1])
    bounds = [0, *(np.flatnonzero(~goes_on) + 1).tolist(), len(at)]
    return [at[start:stop] for start, stop in pairwise(bounds)]


def survivors(steps: Ints) -> Mask:
    """Which points a resume leaves: those that no later one has the step of, or a lower one."""
    lowest_after = np.minimum.accumulate(steps[::-1])[::-1]
    return np.append(steps[:-1] < lowest_after[1:], True)


def deep_rewinds(steps: Ints, last_three: list[int], lowest: float) -> Ints:
    """The places where a curve of three points or more falls back over most of its length.

    `last_three` and `lowest` describe the steps before these. Both of the last two points must lie
    that far on, because a row that is glued to a torn one can have any step.
    """
    joined = np.concatenate([[np.nan] * (3 - len(last_three)), last_three, steps])
    first = np.minimum.accumulate(np.append(lowest, steps[:-1]))
    third_last, second_last, last = joined[:-3], joined[1:-2], joined[2:-1]
    was_rising = (third_last <= second_last) & (second_last <= last) & (third_last < last)
    most = (2 * steps < first + last) & (2 * steps <= first + second_last)
    return np.flatnonzero(was_rising & most & (steps < last))
