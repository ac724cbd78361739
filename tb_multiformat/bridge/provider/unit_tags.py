"""Tags such as `val_loss (by step)`, for charts of a metric that is logged in several units.

A chart names its tags for all runs at once. These say the unit, so that each chart has just one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from tensorboard.data import provider

from tb_multiformat.bridge.provider.mean_runs import MeanRuns
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.bridge.provider.scalars import Query
from tb_multiformat.model.series import Unit
from tb_multiformat.runs.units import curves_of_job, last_steps
from tb_multiformat.store.snapshot import Snapshot

Answer = Callable[[Query], ByRunAndTag]


def tag_in(tag: str, unit: Unit) -> str:
    return f"{tag} (by {unit})"


class Curve(NamedTuple):
    """One run's tag, and the unit that it is logged in."""

    run: str
    tag: str
    unit: Unit
    log: str
    """The run whose counters convert it. For a mean run, that is its first seed."""

    def steps(self, snapshot: Snapshot) -> Mapping[int, int]:
        """The step of each of its epochs or episodes, if its job tells."""
        return last_steps(curves_of_job(self.log, snapshot.runs), self.unit)

    def shown_unit(self, snapshot: Snapshot) -> Unit:
        return "step" if self.steps(snapshot) else self.unit


class UnitTags:
    """Answers for these tags in runs that are asked for by name, as Custom Scalars asks.

    The other dashboards would give each a card.
    """

    def __init__(self, events: provider.DataProvider, means: MeanRuns) -> None:
        self._events, self._means = events, means
        self.served: Collection[str] = ()
        """The plain tags that have them: those of the last layout, which the page gets first."""

    def curves(self, snapshot: Snapshot, query: Query, listing: ByRunAndTag) -> Iterator[Curve]:
        """Event files do not say what they count, and are taken to count steps."""
        seeds = self._means.members(snapshot, query)
        logs = {name: seeds.get(name, [name])[0] for name in listing}
        native = replace(query, runs={*logs.values()}).ask(self._events.list_scalars)
        for name, log in logs.items():
            own = snapshot.runs[log].series if log in snapshot.runs else {}
            for tag in listing[name]:
                is_logged = tag in own and tag not in native.get(log, ())
                if not (is_logged and own[tag].is_lone_score):
                    yield Curve(name, tag, own[tag].unit if is_logged else "step", log)

    def add_to(self, answer: Answer, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        """`answer` gives a listing or points."""
        found = answer(query)
        if query.runs is None or not self.served:
            return found
        bases = {tag.rpartition(" (by ")[0] for tag in query.tags or ()}
        tags = frozenset(self.served if query.tags is None else bases.intersection(self.served))
        plain = answer(asked := replace(query, tags=tags)) if tags else {}
        for curve in self.curves(snapshot, asked, plain) if plain else ():
            data, steps = plain[curve.run][curve.tag], curve.steps(snapshot)
            if steps and isinstance(data, list):
                data = [_at(steps[point.step], point) for point in data if point.step in steps]
            more = query.pick({tag_in(curve.tag, "step" if steps else curve.unit): data})
            found = found | {curve.run: found.get(curve.run, {}) | more} if more else found
        return found


def _at(step: int, point: Any) -> Any:
    return provider.ScalarDatum(step, point.wall_time, point.value)
