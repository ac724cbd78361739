"""The tracks of one sub-run: those of its current pass, and those of the passes before it."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, set_in_settings
from tb_multiformat.model.options import Rewinds
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.reading import sampling
from tb_multiformat.reading.tracks import Rewind, Track
from tb_multiformat.tables.apply import Segment
from tb_multiformat.tables.plan import Plan
from tb_multiformat.tables.rewinds import only_repeats

Foreseen = Mapping[tuple[int, str], tuple[Rewind, ...]]
"""The rewinds that an earlier reading found, by the number of the pass and the tag."""


class Passes:
    """The points of one sub-run. When its job starts over, the tracks so far are set aside."""

    def __init__(self, capacity: int | None, rewinds: Rewinds, foreseen: Foreseen) -> None:
        self.description = Run()
        """Its name, hparams and status."""
        self.earlier: tuple[dict[str, Track], ...] = ()
        self.current: dict[str, Track] = {}
        self.columns: dict[str, str] = {}
        """The column that each tag came from."""
        self.needs_another_pass = False
        self._capacity, self._rewinds, self._foreseen = capacity, rewinds, foreseen

    def copy(self) -> Passes:
        passes = copy.copy(self)
        passes.current = {tag: copy.copy(track) for tag, track in self.current.items()}
        return passes

    def foreseen(self) -> Foreseen:
        return {
            (number, tag): track.known_rewinds
            for number, tracks in enumerate([*self.earlier, self.current])
            for tag, track in tracks.items()
            if track.known_rewinds
        }

    def add(self, segment: Segment) -> None:
        self.description = Run(segment.run, hparams=segment.hparams, status=segment.status)
        if segment.starts_pass:
            self.compact(more_follows=False)
            self.earlier, self.current = (*self.earlier, self.current), {}
            limits.RUNS_PER_FILE.enforce(len(self.earlier))
        for tag, points in segment.series.items():
            if (track := self.current.get(tag)) is None:
                foreseen = self._foreseen.get((len(self.earlier), tag), ())
                track = self.current[tag] = Track(self._capacity, self._rewinds, foreseen)
            track.add(points)
            self.needs_another_pass |= track.needs_another_pass
        if not segment.columns.items() <= self.columns.items():
            self.columns = self.columns | segment.columns
        limits.COLUMNS.enforce(len(self.current))

    def compact(self, *, more_follows: bool) -> None:
        for track in self.current.values():
            track.compact(more_follows=more_follows)


def runs_of(
    sub_runs: Iterable[Passes],
    plan: Plan,
    text_columns: Collection[str],
    modified: float,
    notices: list[Notice],
) -> list[Run]:
    """The last pass of each sub-run is its run. Earlier ones lie below, unless they repeat it."""
    runs = []
    replaced = overwritten = passes = 0
    for sub_run in sub_runs:
        every_pass = []
        for tracks in (*sub_run.earlier, sub_run.current):
            series = {}
            for tag, track in tracks.items():
                if sub_run.columns.get(tag) not in text_columns:
                    series[tag] = _as_shown(found := track.series(), plan, modified)
                    replaced += track.replaced(found)
                    overwritten += track.overwrites
            every_pass.append(series)
        *earlier, last = every_pass
        kept = [series for series in earlier if not only_repeats(series, last)]
        own = sub_run.description
        runs.append(Run(own.name, last, own.hparams, own.status))
        runs += [Run(join(own.name, f"pass={n}"), series) for n, series in enumerate(kept, 1)]
        passes += len(kept)
    notices += _notices(replaced, overwritten, passes)
    return runs


def _as_shown(series: Series, plan: Plan, modified: float) -> Series:
    if not isinstance(series.wall_times, np.ndarray):
        series = series.at_time(modified)
    return sampling.mirrored(series) if plan.is_newest_first else series


def _notices(replaced: int, overwritten: int, passes: int) -> list[Notice]:
    notices = []
    if replaced:
        cause = f"steps go back, as after a resume; points replaced: {replaced:,}"
        remedy = "to sort by step instead, " + set_in_settings("replace_rewinds = false")
        notices.append(Notice(cause, remedy, kind="resumed"))
    if overwritten:
        cause = "a tag has several values at one step, and the last is shown"
        notices.append(Notice(cause, set_in_settings("step or labels"), kind="shared-step"))
    if passes:
        cause = "the log starts again from its first step; earlier passes are runs named pass=N"
        remedy = set_in_settings("labels or replace_rewinds")
        notices.append(Notice(cause, remedy, "guessed", kind="restarted"))
    return notices
