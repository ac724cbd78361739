"""The `best/` and `best_step/` columns of the HParams table. They are never listed as scalars.

Each is a running best, so its last point stands at the run's last step like any other metric's.
The table shows values and not their steps, which is why the step has a column of its own.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.series import Series
from tb_multiformat.runs.best import best_point, best_so_far, direction_for
from tb_multiformat.store.snapshot import Snapshot

VALUE, STEP = "best/", "best_step/"


class Best(NamedTuple):
    """A metric, and whether its least or its greatest value is the best."""

    tag: str
    direction: str

    def point(self, series: Series) -> tuple[int, float] | None:
        return best_point(series, self.direction)

    def curves(self, series: Series) -> dict[str, Series]:
        leader = best_so_far(series, self.direction)
        if not (begun := leader >= 0).any():
            return {}
        columns = {VALUE: series.values[leader], STEP: series.steps[leader].astype(np.float64)}
        return {
            prefix + self.tag: Series(series.steps, values, series.wall_times).take(begun)
            for prefix, values in columns.items()
        }


def names_a_best(tag: str) -> bool:
    return tag.startswith((VALUE, STEP))


def has_column(group: str, tag: str, settings: Mapping[str, str]) -> bool:
    if tag in settings:
        return settings[tag] != "off"
    return classify(tag).direction is not None and is_checked(group, tag)


def is_checked(group: str, tag: str) -> bool:
    """Whether a score is measured on held-out data. Detectors log theirs under `metrics/`."""
    words = classify(tag).words
    is_detector_s = tag.startswith("metrics/") or "map" in words
    is_training = classify(f"{group}/{tag}").has("train") or "loss" in words
    return (
        classify(tag).is_held_out
        or classify(group).is_held_out
        or (is_detector_s and not is_training)
    )


class Asked:
    """The best columns that a request names. Each logdir has its own directions for them."""

    def __init__(self, tags: Collection[str] | None, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._by_logdir = {id(each): _asked_for(tags, each.best) for each in snapshot.logdirs}
        self._by_logdir[id(None)] = _asked_for(tags, {})
        self.tags = frozenset(each.tag for bests in self._by_logdir.values() for each in bests)
        """The metrics that they are made from."""

    def of(self, run: str) -> set[Best]:
        return self._by_logdir[id(self._snapshot.logdir_of(run))]


def _asked_for(tags: Iterable[str] | None, settings: Mapping[str, str]) -> set[Best]:
    bases = {tag.partition("/")[2] for tag in tags or () if names_a_best(tag)}
    directions = {
        base: direction_for(base, settings) for base in bases if settings.get(base) != "off"
    }
    return {Best(base, way) for base, way in directions.items() if way}
