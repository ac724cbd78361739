"""One tag's points, taken piece by piece into an ordered sample of bounded size.

A sample cannot be cut at an earlier step, because it has forgotten the points round that step.
So a track that a resume takes back into its sample notes where, and needs another pass. In that
pass it knows of the rewind beforehand, and keeps what it will need. The result never depends on
how the points were divided into pieces.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tb_multiformat.infer.profiles import differ, rises
from tb_multiformat.infer.timeline import deep_rewinds, survivors
from tb_multiformat.model.options import Rewinds
from tb_multiformat.model.series import Series, concatenate, last_of_each_step
from tb_multiformat.reading import sampling

_MOST_SUPERSEDED = 20


class Rewind(NamedTuple):
    """A fall in a tag's steps."""

    after: int
    """How many points had been logged by then, at most."""
    step: int


class Track:
    """A sample of the older points, followed by the recent ones in full.

    Its fields are only ever replaced, so `copy.copy` gives an independent track.
    """

    def __init__(
        self,
        capacity: int | None,
        rewinds: Rewinds,
        foreseen: tuple[Rewind, ...] = (),
        *,
        latest_time_wins: bool = False,
        keeps_superseded: bool = True,
    ) -> None:
        """When sorting, `latest_time_wins` settles a shared step by wall time, not by order."""
        self._latest_time_wins, self._keeps_superseded = latest_time_wins, keeps_superseded
        self.known_rewinds = foreseen
        """What to give the track of another pass as `foreseen`."""
        self.needs_another_pass = False
        self.overwrites = False
        """Whether a point lost its step to another value."""
        self.held = 0
        """About how many recent points it holds."""
        self._capacity, self._rewinds = capacity, rewinds
        self._sample: Series | None = None
        self._recent: tuple[Series, ...] = ()
        """The first of them may have the step of the sample's last point, and replaces it."""
        self._before_rewind: dict[int, Series | None] = {}
        """For the step of each foreseen rewind, the sample of the points below it."""
        self._latest: Series | None = None
        """The piece that came last, or its end."""
        self._highest_step = -np.inf
        self._logged = self._repeated = 0
        self._has_fallen = False
        self.superseded: tuple[Series, ...] = ()
        """The whole curve as it stood before each relaunch that replaced most of it."""
        self._last_steps: list[int] = []
        self._lowest_step = np.inf

    def add(self, points: Series) -> None:
        """`points` are in the order of the file."""
        if self._rewinds == "keep" or self._goes_on_with(points):
            self._add(points, goes_on=True)
            return
        start = 0
        if self._rewinds == "replace" and self._keeps_superseded:
            falls = deep_rewinds(points.steps, self._last_steps, self._lowest_step)
            for fall in falls[: _MOST_SUPERSEDED - len(self.superseded)].tolist():
                if fall > start:
                    before = points.take(slice(start, fall))
                    self._add(before, goes_on=self._goes_on_with(before))
                if not self.needs_another_pass:
                    self.superseded = (*self.superseded, self.series())
                start = fall
        self._add(points.take(slice(start, None)) if start else points, goes_on=False)

    def _goes_on_with(self, points: Series) -> bool:
        return points.steps.item(0) > self._highest_step and rises(points.steps)

    def _add(self, points: Series, *, goes_on: bool) -> None:
        lowest = points.steps.item(0) if goes_on else points.steps.min()
        self._lowest_step = min(self._lowest_step, int(lowest))
        self._last_steps = (self._last_steps + points.steps[-3:].tolist())[-3:]
        if self.needs_another_pass:
            if not goes_on:
                self._note_rewind(points)
        elif goes_on:
            self._append(points)
        elif self._rewinds == "sort":
            self._sort_in(points)
        else:
            self._replace_with(points)
        self._logged += len(points.steps)
        self._latest = points
        if self._rewinds == "sort" and not goes_on:
            self._highest_step = max(self._highest_step, int(points.steps.max()))
        else:
            self._highest_step = points.steps[-1]

    def series(self) -> Series:
        """Only for a track that has points, and needs no other pass."""
        found = self._sample_with(self._recent)
        assert found is not None  # noqa: S101 - for the type checker
        return found

    def replaced(self, series: Series) -> int:
        """How many points resumes have taken out of view, given the track's `series()`."""
        if self._rewinds != "replace" or self.superseded:
            return 0
        return self._logged - self._repeated - series.count

    def compact(self, *, more_follows: bool) -> None:
        """Moves recent points into the sample, but for those that a rewind may well reach."""
        if not self._recent or self._latest is None:
            return
        spared = len(self._latest.steps) if more_follows else 0
        if self._has_fallen:
            spared = max(spared, self._capacity or 0)
        if self._rewinds != "sort" and spared == len(self._recent[-1].steps) > 1:
            self._sample, self._recent = self._sample_with(self._recent[:-1]), self._recent[-1:]
        else:
            self._sample_all_but(spared, self._latest)
        self.held = 0
        if self._sample is not self._latest:
            self._latest = self._latest.take(np.array([-1]))

    def _sample_all_but(self, spared: int, latest: Series) -> None:
        recent = concatenate(self._recent)
        cut = max(len(recent.steps) - spared, 0)
        if self._rewinds == "sort":
            reached = min([latest.steps[-1], *self._steps_of_coming_rewinds()])
            cut = min(cut, int(np.searchsorted(recent.steps, reached)))
        if cut == len(recent.steps):
            self._sample, self._recent = self._sample_with((recent,)), ()
        elif cut:
            self._sample = self._sample_with((recent.take(slice(cut)),))
            self._recent = (recent.take(np.arange(cut, len(recent.steps))),)  # A copy, not a view.

    def _sample_with(self, recent: tuple[Series, ...]) -> Series | None:
        if not recent:
            return self._sample
        old, new = self._sample, concatenate(recent)
        repeats = old is not None and self._rewinds != "keep" and old.steps[-1] == new.steps[0]
        return sampling.extended(old, new, self._capacity, replaces_last=bool(repeats))

    def _steps_of_coming_rewinds(self) -> set[int]:
        return {each.step for each in self.known_rewinds if each.after > self._logged}

    def _append(self, points: Series) -> None:
        if self.known_rewinds and self._rewinds == "replace":
            coming = self._steps_of_coming_rewinds()
            kept = {step: each for step, each in self._before_rewind.items() if step in coming}
            last = self._recent[-1] if self._recent else self._sample
            for step in coming:
                if (last is None or last.steps[-1] < step) and step <= points.steps[-1]:
                    kept[step] = self._sample_with((*self._recent, *_below(points, step)))
            self._before_rewind = kept
        self._recent = (*self._recent, points)
        self.held += len(points.steps)

    def _replace_with(self, points: Series) -> None:
        """A repeated step takes its last value, and a fall replaces the points from there on."""
        earlier = [] if self._latest is None else [self._latest.take(slice(-1, None))]
        joined = concatenate([*earlier, points])
        changes = np.diff(joined.steps)
        repeats = changes == 0
        self._repeated += int(np.count_nonzero(repeats))
        self._has_fallen |= bool((changes < 0).any())
        self.overwrites |= bool((repeats & differ(joined.values[:-1], joined.values[1:])).any())
        kept = points.take(survivors(points.steps))
        if self._cut_at(int(kept.steps[0])):
            self._append(kept)
        else:
            self._note_rewind(points)

    def _cut_at(self, step: int) -> bool:
        """Forgets the points from `step` on. False if the sample cannot tell what remains."""
        sample = self._sample
        if sample is None or sample.steps[-1] <= step:
            self._recent = tuple(part for each in self._recent for part in _below(each, step))
        elif step in self._before_rewind:
            self._sample, self._recent = self._before_rewind[step], ()
        elif step <= sample.steps[0] or not sample.omitted:
            self._sample, self._recent = None, _below(sample, step)
        else:
            return False
        return True

    def _sort_in(self, points: Series) -> None:
        sample, recent = self._sample, self._recent
        if sample is not None and sample.steps[-1] >= points.steps.min():
            if sample.omitted:
                self._note_rewind(points)
                return
            self._sample, recent = None, (sample, *recent)
        joined = concatenate([*recent, points])
        if self._latest_time_wins:
            joined = joined.take(joined.times.argsort(kind="stable"))
        ordered = joined.take(last_of_each_step(joined.steps))
        winners = ordered.values[np.searchsorted(ordered.steps, joined.steps)]
        self.overwrites |= bool(differ(joined.values, winners).any())
        self._recent, self._has_fallen = (ordered,), True
        self.held += len(points.steps)

    def _note_rewind(self, points: Series) -> None:
        rewind = Rewind(self._logged + len(points.steps), int(points.steps.min()))
        self.known_rewinds = (*self.known_rewinds, rewind)
        self.needs_another_pass = True
        self._sample, self._recent, self.held = None, (), 0


def _below(points: Series, step: int) -> tuple[Series, ...]:
    """The points before `step` as one piece, or as none."""
    end = int(np.searchsorted(points.steps, step))
    return (points.take(slice(end)),) if end else ()
