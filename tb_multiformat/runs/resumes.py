"""Sibling folders or files that continue one another, and the one run that they make."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.run import Hparam, Run, ancestors, as_path, join
from tb_multiformat.model.secrets import is_secret
from tb_multiformat.model.series import Series
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.runs.repeats import Job, apart_from_names

Part = dict[str, Run]
"""One launch of a job: its runs by their paths below it, such as `""`, `train` and `val`."""
Chain = list[Part]

_EARLIEST_RESUME = 1 / 3
"""Of the way through. A run that starts sooner after another's start is a rival, not a resume."""
_MOST_LOST_ROWS = 10
"""A killed job may not have flushed its last rows."""


def find_resumes(runs: Mapping[str, Run], may_join: Callable[[Run], bool]) -> list[Chain]:
    """Each chain has two or more parts in order. No run is in two chains."""
    parents = _parents_of_late_starters(runs)
    siblings: dict[str, dict[str, Part]] = {parent: {} for parent in parents}
    for name, run in runs.items() if parents else ():
        inner = path = as_path(name)
        for above in ancestors(path):
            if above in siblings:
                siblings[above].setdefault(inner, {})[path[len(inner) :].lstrip("/")] = run
            inner = above
    chains: list[Chain] = []
    taken: set[Run] = set()
    for parent in sorted(parents, key=len, reverse=True):
        parts = {
            path: part
            for path, part in siblings[parent].items()
            if _curves(part)
            and taken.isdisjoint(part.values())
            and all(map(may_join, part.values()))
        }
        for alike in _with_equal_hparams(parts):
            chains += (found := _chains(alike))
            taken.update(run for chain in found for part in chain for run in part.values())
    return chains


def _parents_of_late_starters(runs: Mapping[str, Run]) -> set[str]:
    """Every snapshot pays for this, so it looks at one series a run."""
    starts: dict[tuple[str, str], int] = {}
    soonest: dict[tuple[str, str], float] = {}
    for name, run in runs.items():
        if run.series:
            tag = min(run.series)
            steps, parent = run.series[tag].steps, name.rpartition("/")[0]
            first = steps.item(0)
            resume = first + _EARLIEST_RESUME * (steps.item(-1) - first)
            for key in ((parent, tag), (parent.rpartition("/")[0], tag)):
                starts[key] = max(starts.get(key, first), first)
                soonest[key] = min(soonest.get(key, resume), resume)
    return {parent for (parent, tag), start in starts.items() if start > soonest[parent, tag]}


def _curves(part: Part) -> dict[tuple[str, str], Series]:
    return {(below, tag): s for below, run in part.items() for tag, s in run.series.items()}


def _with_equal_hparams(parts: Mapping[str, Part]) -> list[list[Part]]:
    jobs = []
    for path, part in parts.items():
        hparams = {
            join(below, key): value
            for below, run in part.items()
            for key, value in run.hparams.items()
            if not (_says_where_to_resume(key, value) or is_secret(key, value))
        }
        jobs.append(Job(path, part.get("", Run()).id, hparams))
    alike: dict[object, list[Part]] = {}
    for (path, part), settings in zip(parts.items(), apart_from_names(jobs), strict=True):
        # A `val.csv` that starts late does not continue `train.csv`.
        split = classify(path.rpartition("/")[2]).groups & {"val", "test"}
        alike.setdefault((frozenset(settings.items()), split), []).append(part)
    return [each for each in alike.values() if len(each) > 1]


def _says_where_to_resume(key: str, value: Hparam) -> bool:
    name = classify(key)
    if isinstance(value, str | bool):
        return name.has("resume")
    return "resume" in name.words or (name.has("first") and name.has("epoch", "step"))


def _chains(parts: list[Part]) -> list[Chain]:
    """A part joins the one chain that it continues. Forks from one step stay apart."""
    by_start: dict[int, list[Part]] = {}
    for part in parts:
        longest = max(_curves(part).values(), key=lambda series: series.count)
        by_start.setdefault(longest.steps.item(0), []).append(part)
    chains: list[Chain] = []
    for _, starters in sorted(by_start.items()):
        continued = [
            each for each in chains if len(starters) == 1 and _continues(each[-1], starters[0])
        ]
        if len(continued) == 1:
            continued[0].extend(starters)
        else:
            chains += ([part] for part in starters)
    return [chain for chain in chains if len(chain) > 1]


def _continues(earlier: Part, later: Part) -> bool:
    before, after = _curves(earlier), _curves(later)
    shared = before.keys() & after.keys()
    if 2 * len(shared) < max(len(before), len(after)):
        return False
    key = max(sorted(shared), key=lambda key: before[key].count + after[key].count)
    old, new = before[key], after[key]
    first, last, start = old.steps.item(0), old.steps.item(-1), new.steps.item(0)
    if start <= _spacing(new):  # It only logs less often.
        return False
    # Final scores are one point each, at whatever step the job ended.
    reach = _MOST_LOST_ROWS * max(_spacing(old), _spacing(new)) if old.count > 1 else _spacing(new)
    return first + _EARLIEST_RESUME * (last - first) < start <= last + reach


def _spacing(series: Series) -> float:
    return (series.steps.item(-1) - series.steps.item(0)) / max(series.count - 1, 1)


class Joiner:
    """Makes one run of each chain, and again only when one of its parts has changed."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], Run] = {}
        self.parts: dict[str, list[Run]] = {}
        """What each run of the last answer was joined from."""

    def join(self, runs: Mapping[str, Run], chains: Sequence[Chain]) -> dict[str, Run]:
        """A joined run has the name of its first part, which stays as the job goes on."""
        joined, known, self._known = dict(runs), self._known, {}
        self.parts = {}
        for chain in chains:
            for below in {below for part in chain for below in part}:
                parts = [part[below] for part in chain if below in part]
                key = (name := join(path_of(chain[0]), below), *parts)
                self.parts[name] = parts
                for part in parts:
                    del joined[part.name]
                joined[name] = self._known[key] = known.get(key) or _joined(name, parts)
        return joined


def path_of(part: Part) -> str:
    below, run = next(iter(part.items()))
    return run.name.removesuffix(below).rstrip("/")


def _joined(name: str, parts: Sequence[Run]) -> Run:
    """As within one log, a resume replaces the points from its first step on."""
    starts: dict[str, int] = {}
    latest_first = []
    for part in reversed(parts):
        kept = {tag: _before(series, starts.get(tag)) for tag, series in part.series.items()}
        series = {tag: each for tag, each in kept.items() if each}
        starts |= {tag: each.steps.item(0) for tag, each in series.items()}
        latest_first.append(replace(part, name=name, id="", series=series))
    (merged,), first, last = merge_by_name(latest_first, []), parts[0], parts[-1]
    return replace(
        merged,
        hparams=first.hparams,
        status=last.status,
        start_time=first.start_time,
        end_time=last.end_time,
        id=first.id,
        folder=first.folder,
        sources=tuple(source for part in parts for source in part.sources),
    )


def _before(series: Series, step: int | None) -> Series | None:
    if step is None or series.steps[-1] < step:
        return series
    if not (end := int(np.searchsorted(series.steps, step))):
        return None
    kept = series.take(slice(end))
    if not series.omitted:
        return kept
    count = int(np.ceil(np.interp(step, series.steps, series.places)))
    positions = None if series.positions is None else series.positions[:end]
    return replace(kept, omitted=max(count - end, 0), positions=positions, stride=series.stride)
