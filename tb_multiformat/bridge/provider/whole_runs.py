"""Every point of a logdir, event files included, for DataFrames and exports."""

from __future__ import annotations

from dataclasses import dataclass

from tb_multiformat.bridge.events.whole import WholeEvents
from tb_multiformat.bridge.media.summaries import apart_from_scalars
from tb_multiformat.bridge.provider import sessions
from tb_multiformat.bridge.provider.data_provider import Logdirs, as_entries
from tb_multiformat.bridge.provider.python_events import PythonEvents
from tb_multiformat.bridge.provider.renaming import RenamingProvider
from tb_multiformat.bridge.provider.run_names import event_names
from tb_multiformat.bridge.provider.scalars import Query, event_series
from tb_multiformat.bridge.provider.seeds import described
from tb_multiformat.model.media import Media
from tb_multiformat.model.run import Run
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Entry, Progress, Snapshot, load_once


@dataclass(frozen=True)
class WholeRuns:
    """A logdir read once, with its logs and event files merged."""

    snapshot: Snapshot
    runs: dict[str, Run]
    """Merged as in the dashboards, and sorted by name."""
    event_hparams: dict[str, sessions.HparamTags]
    event_tags: dict[str, set[str]]

    def media_of(self, name: str) -> dict[str, Media]:
        """Less the tags that the run's event files win."""
        taken, media = self.event_tags.get(name, ()), apart_from_scalars(self.runs[name])
        return {tag: each for tag, each in media.items() if tag not in taken}


def read_whole_runs(
    logdir: Logdirs | list[Entry], options: StoreOptions, report: Progress | None = None
) -> WholeRuns:
    store = load_once(logdir if isinstance(logdir, list) else as_entries(logdir), options, report)
    snapshot, found = store.snapshot, WholeEvents()
    PythonEvents(store, found).reload()
    events = RenamingProvider(found, lambda: event_names(snapshot))
    series = event_series(events, Query(None, ""))
    native = sessions.hparam_tags_of(events, None, "")
    rows = sessions.sessions_of(snapshot.runs, native, snapshot.secrets_for)
    runs = dict(sorted(described(snapshot.runs, series, rows).items()))
    tags: dict[str, set[str]] = {}
    for folder, own in found.tags().items():
        if (shown := snapshot.event_names.rename(folder)) is not None:
            masker = snapshot.event_names.masker(folder)
            tags.setdefault(shown, set()).update(masker.tags(dict.fromkeys(own)))
    return WholeRuns(snapshot, runs, native, tags)
