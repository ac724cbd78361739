"""Scalars from logs and from event files as one set. Event files win a tag that both have."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from tensorboard.data import provider

from tb_multiformat.bridge.provider import best
from tb_multiformat.bridge.provider.exact_events import ExactEvents
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.model.series import Series
from tb_multiformat.reading.sampling import thinned
from tb_multiformat.runs.final_scores import uncharted
from tb_multiformat.store.store import Snapshot

_Datum = provider.ScalarDatum
_WORTH_REMEMBERING = 10


@dataclass(frozen=True)
class Query:
    """A request's context and experiment, and the runs and tags that it asks for."""

    ctx: Any
    experiment_id: str
    runs: Collection[str] | None = None
    tags: frozenset[str] | None = None

    def ask(self, method: Any, **more: Any) -> ByRunAndTag:
        found: ByRunAndTag = method(
            self.ctx,
            experiment_id=self.experiment_id,
            plugin_name="scalars",
            run_tag_filter=provider.RunTagFilter(self.runs, self.tags),
            **more,
        )
        return found

    def pick(self, by_tag: Mapping[str, Any]) -> dict[str, Any]:
        if self.tags is None:
            return dict(by_tag)
        if len(self.tags) < len(by_tag):
            return {tag: by_tag[tag] for tag in self.tags if tag in by_tag}
        return {tag: value for tag, value in by_tag.items() if tag in self.tags}

    def with_bases(self, bests: best.Asked) -> Query:
        return replace(self, tags=self.tags and self.tags | bests.tags)


class _Answers:
    """What every request asks of one run's series, worked out once."""

    def __init__(self, series: Mapping[str, Series]) -> None:
        self.series = series
        self._bests: dict[best.Best, dict[str, Any]] = {}
        self._samples: dict[str, tuple[int, Series]] = {}

    def sample(self, tag: str, most: int | None) -> Series:
        """Remembered where far more points are held than drawn, as they are for groups of seeds."""
        series = self.series[tag]
        if not most or len(series.steps) < _WORTH_REMEMBERING * most:
            return series
        known = self._samples.get(tag)
        if known is None or known[0] != most:
            known = self._samples[tag] = most, thinned(series, most)
        return known[1]

    @cached_property
    def listing(self) -> dict[str, Any]:
        return {
            tag: provider.ScalarTimeSeries(
                max_step=series.steps.item(-1),
                max_wall_time=_latest(series.wall_times),
                plugin_content=b"",
                description="",
                display_name="",
            )
            for tag, series in self.series.items()
        }

    @cached_property
    def charted(self) -> dict[str, Any]:
        hidden = set(uncharted(self.series))
        return {tag: each for tag, each in self.listing.items() if tag not in hidden}

    @cached_property
    def lasts(self) -> dict[str, Any]:
        return {tag: _Datum(*series.point(-1)) for tag, series in self.series.items()}

    def best(self, which: best.Best) -> dict[str, Any]:
        if which not in self._bests:
            self._bests[which] = _best_data(which, self.series[which.tag], self.lasts[which.tag])
        return self._bests[which]


class Scalars:
    """Answers scalar requests from a snapshot and the event files together."""

    def __init__(
        self, events: provider.DataProvider, exact: ExactEvents, *, is_foreign: bool = False
    ) -> None:
        self._events, self._exact, self._is_foreign = events, exact, is_foreign
        self._answers: dict[str, _Answers] = {}
        self._foreign: dict[tuple[str, str, str], tuple[str, Series | None]] = {}

    def listing(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        """Of hundreds of final scores, the lesser ones are listed only when asked for by name."""
        ours = {
            name: query.pick(run.listing if query.tags else run.charted)
            for name, run in self._logs(snapshot, query)
        }
        return _overlaid(ours, query.ask(self._events.list_scalars))

    def points(self, snapshot: Snapshot, query: Query, most: int | None) -> ByRunAndTag:
        bests = best.Asked(query.tags, snapshot)
        curves: ByRunAndTag = {}
        if bests.tags:
            bases = replace(query, tags=bests.tags)
            natives = bases.ask(self._events.read_last_scalars)
            logs = {
                name: {
                    t: s
                    for t, s in bases.pick(run.series).items()
                    if t not in natives.get(name, ())
                }
                for name, run in self._logs(snapshot, query)
            }
            whole = _overlaid(logs, self._whole_events(snapshot, query, bests, natives))
            for name, by_tag in whole.items():
                made = (b.curves(by_tag[b.tag]) for b in bests.of(name) if b.tag in by_tag)
                curves[name] = query.pick({tag: s for each in made for tag, s in each.items()})
        ours = {
            name: {tag: run.sample(tag, most) for tag in query.pick(run.series)}
            for name, run in self._logs(snapshot, query)
        }
        drawn = {
            name: {tag: _data(thinned(series, most)) for tag, series in by_tag.items()}
            for name, by_tag in _overlaid(curves, ours).items()
        }
        return _overlaid(drawn, query.ask(self._events.read_scalars, downsample=most))

    def series(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        """Every point that is held of logs, and every point of event files that have been read."""
        # All tags at once: each further one would have the files read again from their start.
        lasts = replace(query, tags=None).ask(self._events.read_last_scalars)
        ours = {
            name: {t: s for t, s in query.pick(run.series).items() if t not in lasts.get(name, ())}
            for name, run in self._logs(snapshot, query)
        }
        read = {
            name: query.pick(each) for name, each in self._exact.latest(snapshot, lasts).items()
        }
        return _overlaid(ours, self._with_foreign(query, read, lasts))

    def lasts(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        bests = best.Asked(query.tags, snapshot)
        natives = query.with_bases(bests).ask(self._events.read_last_scalars)
        found: ByRunAndTag = {}
        for name, run in self._logs(snapshot, query):
            lasts = found[name] = {}
            for each in bests.of(name):
                if each.tag in run.series and each.tag not in natives.get(name, ()):
                    lasts |= run.best(each)
        for name, by_tag in self._whole_events(snapshot, query, bests, natives).items():
            lasts = found.setdefault(name, {})
            for each in bests.of(name):
                if each.tag in by_tag:
                    lasts |= _best_data(each, by_tag[each.tag], natives[name][each.tag])
        found = _overlaid(found, {name: run.lasts for name, run in self._logs(snapshot, query)})
        merged = _overlaid(found, natives)
        return {name: picked for name, lasts in merged.items() if (picked := query.pick(lasts))}

    def _whole_events(
        self, snapshot: Snapshot, query: Query, bests: best.Asked, lasts: ByRunAndTag
    ) -> ByRunAndTag:
        """The event files' series behind the best columns, less those that are still being read."""
        wanted = {
            name: {each.tag: by_tag[each.tag] for each in bests.of(name) if each.tag in by_tag}
            for name, by_tag in lasts.items()
        }
        return self._with_foreign(query, self._exact.series(snapshot, wanted), lasts)

    def _with_foreign(self, query: Query, found: ByRunAndTag, lasts: ByRunAndTag) -> ByRunAndTag:
        """The series read from event files or, where those are not its source, the provider's."""
        if self._is_foreign:
            elsewhere = {
                (name, tag): repr(lasts[name][tag])
                for name, by_tag in found.items()
                for tag, series in by_tag.items()
                if not _has_point(series, lasts[name][tag])
            }
            for (name, tag), series in self._foreign_series(query, elsewhere).items():
                found[name][tag] = series
        return {name: {t: s for t, s in by_tag.items() if s} for name, by_tag in found.items()}

    def _foreign_series(
        self, query: Query, lasts: Mapping[tuple[str, str], str]
    ) -> dict[tuple[str, str], Series | None]:
        """All that the provider holds of each series, fetched when its last point has moved."""
        known, experiment = self._foreign, query.experiment_id
        moved = [
            key for key, last in lasts.items() if known.get((experiment, *key), ("",))[0] != last
        ]
        if moved:
            runs, tags = map(frozenset, zip(*moved, strict=True))
            fetched = event_series(self._events, replace(query, runs=runs, tags=tags))
            for name, tag in moved:
                known[experiment, name, tag] = lasts[name, tag], fetched.get(name, {}).get(tag)
        return {(name, tag): known[experiment, name, tag][1] for name, tag in lasts}

    def _logs(self, snapshot: Snapshot, query: Query) -> Iterator[tuple[str, _Answers]]:
        """Its work follows the runs that are asked for. Asking for all forgets those that went."""
        runs, earlier, answers = snapshot.runs, self._answers, {}
        for name in runs if query.runs is None else sorted(runs.keys() & query.runs):
            known, series = earlier.get(name), runs[name].series
            answers[name] = known if known and known.series is series else _Answers(series)
        if query.runs is None:
            self._answers = answers.copy()
        else:
            earlier.update(answers)
        return iter(answers.items())


def event_series(events: provider.DataProvider, query: Query) -> ByRunAndTag:
    return {
        name: {tag: _series(data) for tag, data in by_tag.items() if data}
        for name, by_tag in query.ask(events.read_scalars).items()
    }


def _overlaid(under: ByRunAndTag, over: ByRunAndTag) -> ByRunAndTag:
    merged = {name: by_tag for name, by_tag in under.items() if by_tag}
    for name, by_tag in over.items():
        if by_tag:
            merged[name] = merged[name] | by_tag if name in merged else by_tag
    return merged


def _has_point(series: Series | None, point: Any) -> bool:
    if series is None:
        return False
    return bool(((series.steps == point.step) & (series.times == point.wall_time)).any())


def _latest(times: Any) -> float:
    return float(times.max()) if isinstance(times, np.ndarray) else float(times)


def _data(series: Series) -> list[Any]:
    return list(map(_Datum, series.steps.tolist(), series.times.tolist(), series.values.tolist()))


def _series(data: list[Any] | Series) -> Series:
    """As logged: TensorBoard's Python loader keeps the points of a step that comes again."""
    if isinstance(data, Series):
        return data
    return Series(
        np.array([datum.step for datum in data], np.int64),
        np.array([datum.value for datum in data], np.float64),
        np.array([datum.wall_time for datum in data], np.float64),
    )


def _best_data(which: best.Best, series: Series, last: Any) -> dict[str, Any]:
    if (point := which.point(series)) is None:
        return {}
    return {
        best.VALUE + which.tag: _Datum(last.step, last.wall_time, point[1]),
        best.STEP + which.tag: _Datum(last.step, last.wall_time, float(point[0])),
    }
