"""The tracks of one sub-run: those of its current pass, and those of the passes before it."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tb_multiformat.infer import constants
from tb_multiformat.infer.plans import Plan
from tb_multiformat.infer.profiles import differ, rises
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NUMBER_THE_ROWS, Fix, Notice, set_in_settings
from tb_multiformat.model.options import Rewinds
from tb_multiformat.model.run import Hparam, Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.reading import sampling
from tb_multiformat.reading.apply import Cursor
from tb_multiformat.reading.sub_runs import Segment
from tb_multiformat.reading.tracks import Rewind, Track

Foreseen = Mapping[tuple[int, str], tuple[Rewind, ...]]
"""The rewinds that an earlier reading found, by the number of the pass and the tag."""
Tracks = dict[str, Track | Series]
"""By tag. A single short piece of rising steps, as most small logs give, needs no track."""


@dataclass(frozen=True)
class Pass:
    """One launch of a sub-run, as it is shown."""

    run: Run
    lines: tuple[int, ...] = ()
    """The first and the last of its points' lines, in a console log."""


class Passes:
    """The points of one sub-run. When its job starts over, the tracks so far are set aside."""

    def __init__(
        self, capacity: int | None, rewinds: Rewinds, foreseen: Foreseen, has_openings: bool
    ) -> None:
        """`has_openings`: the log shows where its script starts, so a deep rewind is a resume."""
        self._has_openings = has_openings
        self.lines: tuple[tuple[int, ...], ...] = ((),)
        """For each pass, as `Pass.lines`."""
        self.description = Run()
        """Its name, hparams and status."""
        self.earlier: tuple[Tracks, ...] = ()
        self.current: Tracks = {}
        self.columns: dict[str, str] = {}
        """The column that each tag came from."""
        self.needs_another_pass = False
        self._capacity, self._rewinds, self._foreseen = capacity, rewinds, foreseen

    def copy(self) -> Passes:
        passes = copy.copy(self)
        passes.current = self.current | {tag: copy.copy(t) for tag, t in _tracked(self.current)}
        return passes

    def foreseen(self) -> Foreseen:
        return {
            (number, tag): track.known_rewinds
            for number, tracks in enumerate([*self.earlier, self.current])
            for tag, track in _tracked(tracks)
            if track.known_rewinds
        }

    def add(self, segment: Segment) -> None:
        if segment.hparams is not None:
            self.description = Run(segment.run, hparams=segment.hparams, status=segment.status)
        if segment.starts_pass:
            self.compact(more_follows=False)
            self.earlier, self.current = (*self.earlier, self.current), {}
            self.lines = (*self.lines, ())
            limits.RUNS_PER_FILE.enforce(len(self.earlier))
        if lines := segment.lines and (*self.lines[-1], *segment.lines):
            self.lines = (*self.lines[:-1], (min(lines), max(lines)))
        simple_steps = None  # Tags often share their steps, which then need only one look.
        for tag, points in segment.series.items():
            if tag not in self.current and (
                points.steps is simple_steps or self._is_simple(points)
            ):
                self.current[tag], simple_steps = points, points.steps
            else:
                (track := self._track(tag)).add(points)
                self.needs_another_pass |= track.needs_another_pass
        if not segment.columns.items() <= self.columns.items():
            self.columns = self.columns | segment.columns
        limits.COLUMNS.enforce(len(self.current))

    def _is_simple(self, points: Series) -> bool:
        is_short = self._capacity is None or len(points.steps) <= self._capacity
        return is_short and rises(points.steps)

    def _track(self, tag: str) -> Track:
        if isinstance(so_far := self.current.get(tag), Track):
            return so_far
        foreseen = self._foreseen.get((len(self.earlier), tag), ())
        track = self.current[tag] = Track(
            self._capacity, self._rewinds, foreseen, keeps_superseded=not self._has_openings
        )
        if so_far:
            track.add(so_far)
        return track

    def compact(self, *, more_follows: bool) -> None:
        for _, track in _tracked(self.current):
            track.compact(more_follows=more_follows)


def _tracked(tracks: Tracks) -> list[tuple[str, Track]]:
    return [(tag, track) for tag, track in tracks.items() if isinstance(track, Track)]


class Showing:
    """Turns the tracks of a table into runs, and gathers what there is to say about them."""

    def __init__(self, plan: Plan, cursor: Cursor, modified: float, *, has_settings: bool) -> None:
        """`has_settings`: whether constant columns are hparams."""
        self.constant_columns: set[str] = set()
        self._plan, self._modified, self._has_settings = plan, modified, has_settings
        self._text_columns, self._words = cursor.cells.text_columns, cursor.cells.constant_words
        ends_then = plan.clock and plan.clock.ends_when_modified
        self._time_shift = modified - (cursor.latest_time or 0.0) if ends_then else 0.0
        self._replaced = self._overwritten = self._passes = 0

    def passes_of(self, sub_run: Passes, name: str) -> list[Pass]:
        """The last pass is the run. Earlier ones lie below it, unless they only repeat it."""
        every, columns = [], sub_run.columns
        for tracks, lines in zip((*sub_run.earlier, sub_run.current), sub_run.lines, strict=True):
            charted = {
                t: each for t, each in tracks.items() if columns.get(t) not in self._text_columns
            }
            found = (*self._superseded(charted), self._series(charted))
            every += [(self._in_units(series, columns), lines) for series in found if series]
        *earlier, (last, last_lines) = every or [({}, ())]
        kept = [each for each in earlier if not _only_repeats(each[0], last)]
        self._passes += len(kept)
        own = sub_run.description
        hparams = self._constants(last, sub_run) | dict(own.hparams)
        return [
            Pass(Run(name, last, hparams, own.status), last_lines),
            *(Pass(Run(join(name, f"pass={n}"), s), lines) for n, (s, lines) in enumerate(kept, 1)),
        ]

    def _in_units(self, series: dict[str, Series], columns: Mapping[str, str]) -> dict[str, Series]:
        plan = self._plan
        if plan.trials:
            return series
        units = (plan.units.get(columns[tag], plan.axis.unit) for tag in series)
        return {t: replace(s, unit=u) for (t, s), u in zip(series.items(), units, strict=True)}

    def _superseded(self, tracks: Tracks) -> list[dict[str, Series]]:
        passes: dict[int, dict[str, Series]] = {}
        for tag, track in _tracked(tracks):
            for number, series in enumerate(track.superseded):
                passes.setdefault(number, {})[tag] = self._as_shown(series)
        return list(passes.values())

    def _series(self, tracks: Tracks) -> dict[str, Series]:
        series = {}
        for tag, each in tracks.items():
            found = each if isinstance(each, Series) else each.series()
            if isinstance(each, Track):
                self._replaced += each.replaced(found)
                self._overwritten += each.overwrites
            series[tag] = self._as_shown(found)
        return series

    def _as_shown(self, series: Series) -> Series:
        if not isinstance(series.wall_times, np.ndarray):
            series = series.at_time(self._modified)
        elif self._time_shift:
            series = replace(series, wall_times=series.wall_times + self._time_shift)
        return sampling.mirrored(series) if self._plan.axis.is_newest_first else series

    def _constants(self, series: Mapping[str, Series], sub_run: Passes) -> dict[str, Hparam]:
        if not self._has_settings or self._plan.trials:
            return {}
        cells = constants.constant_columns(series, sub_run.columns, self._words)
        self.constant_columns.update(cells)
        return constants.as_hparams(cells)

    def notices(self) -> list[Notice]:
        return _notices(self._replaced, self._overwritten, self._passes)


def _only_repeats(earlier: Mapping[str, Series], last: Mapping[str, Series]) -> bool:
    """Whether a pass is just a part of the last one, at every point that both samples hold."""
    for tag, one in earlier.items():
        if (other := last.get(tag)) is None or one.count > other.count:
            return False
        if other.omitted:
            _, ones, others = np.intersect1d(one.places, other.places, True, return_indices=True)
        else:
            ones = np.arange(len(one.steps))
            others = np.minimum(other.steps.searchsorted(one.steps), len(other.steps) - 1)
        if (one.steps[ones] != other.steps[others]).any():
            return False
        if differ(one.values[ones], other.values[others]).any():
            return False
    return True


def _notices(replaced: int, overwritten: int, passes: int) -> list[Notice]:
    notices = []
    if replaced:
        cause = f"steps go back, as after a resume; points replaced: {replaced:,}"
        remedy = "to sort by step instead, " + set_in_settings("replace_rewinds = false")
        fix = Fix("replace_rewinds", False, "Keep the replaced points, and sort by step")
        notices.append(Notice(cause, remedy, kind="resumed", fixes=(fix,)))
    if overwritten:
        cause = "a tag has several values at one step, and the last is shown"
        remedy = set_in_settings("step or labels")
        notices.append(Notice(cause, remedy, kind="shared-step", fixes=(NUMBER_THE_ROWS,)))
    if passes:
        cause = "the log starts again from an early step; earlier passes are runs named pass=N"
        remedy = set_in_settings("step or labels")
        notices.append(Notice(cause, remedy, "guessed", kind="restarted", fixes=(NUMBER_THE_ROWS,)))
    return notices
