"""Keeps an HParams table while logs only grow: the plugin asks for metrics' values separately."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tb_multiformat.bridge.provider import sessions
from tb_multiformat.bridge.provider.hparams_table import HparamsTable
from tb_multiformat.bridge.provider.sessions import HparamTags, Session
from tb_multiformat.model.run import Run
from tb_multiformat.store.snapshot import Snapshot


def grown_rows(before: Snapshot, after: Snapshot) -> dict[str, Run] | None:
    """The rows that have other points or times. None if more than that has changed."""
    if before is after:
        return {}
    if before.logdirs != after.logdirs or list(before.runs) != list(after.runs):
        return None
    grown = {}
    for name, run in after.runs.items():
        earlier = before.runs[name]
        if run is earlier:
            continue
        if not _has_same_columns(earlier, run):
            return None
        is_same = run.series is earlier.series and _times(run) == _times(earlier)
        if run.is_row and not is_same:
            grown[name] = run
    return grown


def redated(
    table: HparamsTable, rows: Mapping[str, Run], native: Mapping[str, HparamTags]
) -> HparamsTable:
    """A log without times is dated by its last write, so each append moves its row's start."""
    hparam_tags = dict(table.hparam_tags)
    own = {name: native[name] for name in rows if name in native}
    for name, now in sessions.sessions_of(rows, own).items():
        shown = Session.decode(hparam_tags[name]) or Session()
        dated = replace(shown, start_time=now.start_time, end_time=now.end_time)
        hparam_tags[name] = {**hparam_tags[name], **dated.encode()}
    return replace(table, hparam_tags=hparam_tags)


def _has_same_columns(earlier: Run, run: Run) -> bool:
    """True equals 1, but has a column of another type."""
    return (
        (run.status, run.id, run.folder) == (earlier.status, earlier.id, earlier.folder)
        and run.series.keys() == earlier.series.keys()
        and run.hparams == earlier.hparams
        and [*map(type, run.hparams.values())] == [*map(type, earlier.hparams.values())]
        and [each.path for each in run.sources] == [each.path for each in earlier.sources]
    )


def _times(run: Run) -> tuple[float | None, float | None]:
    return run.start_time, run.end_time
