"""Event files win a tag that a log has too. Reports count what is served, and say what is not."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tensorboard.data import provider

from tb_multiformat.bridge.events.whole import WholeEvents
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.bridge.provider.scalars import Query, event_series
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series
from tb_multiformat.model.tags import renamed_tags
from tb_multiformat.store.snapshot import Snapshot

_SAMPLE = 1000
"""A running TensorBoard keeps this many of a tag's points, unless it is told otherwise."""


def as_served(snapshot: Snapshot, events: Mapping[str, Mapping[str, Series]]) -> Snapshot:
    """The snapshot with the event files' series wherever they win, and a notice for each loss."""
    runs, notices = dict(snapshot.runs), list(snapshot.notices)
    for name in sorted(runs.keys() & events.keys()):
        run = runs[name]
        winners = {tag: each for tag, each in events[name].items() if tag in run.series}
        runs[name] = replace(run, series={**run.series, **winners})
        if lost := [tag for tag, each in winners.items() if _is_longer(run.series[tag], each)]:
            notices.append(_notice(run, lost, winners[lost[0]]))
    return replace(snapshot, runs=runs, notices=notices)


def _is_longer(log: Series, events: Series) -> bool:
    if log.count <= events.count:
        return False
    return events.count != _SAMPLE or bool(log.steps[-1] > events.steps.max())


def _notice(run: Run, tags: list[str], shown: Series) -> Notice:
    tag = tags[0]
    return Notice(
        f"event files are shown for {tag!r} ({shown.count:,} points, to step {shown.steps.max()}), "
        f"not the longer log ({run.series[tag].count:,}, to step {run.series[tag].steps[-1]})",
        "to see both, move the log or the event files to a folder of their own",
        path=run.folder,
        count=len(tags),
        kind="events-win",
        fields={"run": run.name},
    )


def as_it_would_be_served(snapshot: Snapshot) -> Snapshot:
    """For a report without a TensorBoard. Only the event files beside a log are read."""
    events = WholeEvents()
    for name, folder in snapshot.beside_events().items():
        events.AddRun(folder, name)
    events.Reload()
    found, names = events.read_scalars(plugin_name="scalars"), snapshot.event_names
    renamed = {name: renamed_tags(each, names.tags(name)) for name, each in found.items()}
    return as_served(snapshot, {n: names.masker(n).tags(each) for n, each in renamed.items()})


class RivalEvents:
    """Those series of a provider's event files that logs have too, fetched when they have grown."""

    def __init__(self, events: provider.DataProvider) -> None:
        self._events = events
        self._known: dict[str, tuple[str, dict[str, Series]]] = {}

    def of(self, snapshot: Snapshot, ctx: Any, experiment_id: str) -> ByRunAndTag:
        query = Query(ctx, experiment_id, snapshot.beside_events().keys())
        known, self._known = self._known, {}
        for name, lasts in query.ask(self._events.read_last_scalars).items() if query.runs else ():
            if tags := sorted(lasts.keys() & snapshot.runs[name].series):
                state = repr([(tag, lasts[tag]) for tag in tags])
                if known.get(name, ("",))[0] != state:
                    one = replace(query, runs={name}, tags=frozenset(tags))
                    known[name] = state, event_series(self._events, one).get(name, {})
                self._known[name] = known[name]
        return {name: series for name, (_, series) in self._known.items()}
