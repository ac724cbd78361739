"""Groups of seeds as rows of the HParams table."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import replace

from tb_multiformat.bridge.provider import best
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.bridge.provider.sessions import Session
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.reports.groups import groups_by_entry
from tb_multiformat.runs.groups import Group, Tags
from tb_multiformat.runs.seeds import Seeds
from tb_multiformat.scan.logdir import distinct_name
from tb_multiformat.store.snapshot import Snapshot

MEAN = "mean/"

_is_for_run_table = ContextVar("is_for_run_table", default=False)


@contextlib.contextmanager
def for_run_table(is_so: bool) -> Iterator[None]:
    """Within it each run has a row to itself.

    The Time Series dashboard shows a run with the hparams of its session group, which has no seed.
    """
    token = _is_for_run_table.set(is_so)
    try:
        yield
    finally:
        _is_for_run_table.reset(token)


def is_for_run_table() -> bool:
    return _is_for_run_table.get()


def described(
    runs: Mapping[str, Run],
    events: Mapping[str, Mapping[str, Series]],
    sessions: Mapping[str, Session],
) -> dict[str, Run]:
    """Every run, with the series, hparams and status that logs and event files give it together."""
    found = dict(runs)
    for name, series in events.items():
        if series:
            run = found.get(name, Run(name))
            found[name] = replace(run, series={**run.series, **series})
    for name, row in sessions.items():
        found[name] = replace(
            found.get(name, Run(name)),
            hparams=row.hparams,
            status=row.status,
            start_time=row.start_time,
            end_time=row.end_time,
        )
    return found


def named_groups(
    snapshot: Snapshot, runs: Mapping[str, Run], tags: Tags | None = None
) -> dict[str, Group]:
    """By the names of their mean runs."""
    named: dict[str, Group] = {}
    taken = set(runs)
    for entry, group in groups_by_entry(snapshot, runs, tags=tags):
        name = distinct_name(join(entry, MEAN + group.label), "", taken)
        named[name] = group
        taken.add(name)
    return named


def row_a_group(groups: Mapping[str, Seeds], found: Mapping[str, Session]) -> dict[str, Session]:
    return grouped_rows({_title(name, each): each.group for name, each in groups.items()}, found)


def _title(name: str, seeds: Seeds) -> str:
    """Of a group's row. The table shows only the beginning, so a shortfall comes first."""
    if seeds.finished < len(seeds.group.members):
        return f"{_progress(seeds)} finished: {name}"
    return f"{name} ({_progress(seeds)} finished)"


def _progress(seeds: Seeds) -> str:
    return f"{seeds.finished} of {len(seeds.group.members)}"


def grouped_rows(groups: Mapping[str, Group], found: Mapping[str, Session]) -> dict[str, Session]:
    """TensorBoard averages the sessions of a group, and shows the hparams of the first."""
    rows = dict(found)
    for title, group in groups.items():
        for member in group.members:
            rows[member] = replace(found.get(member, Session()), hparams=group.hparams, group=title)
    return rows


def row_a_run(groups: Mapping[str, Seeds], found: Mapping[str, Session]) -> dict[str, Session]:
    """Each seed keeps its own hparams, and each mean run has its group's."""
    rows = {name: replace(session, group="") for name, session in found.items()}
    for name, seeds in groups.items():
        rows[name] = Session({**seeds.group.hparams, "runs_finished": _progress(seeds)})
    return rows


def without_survivors(groups: Iterable[Seeds], cells: ByRunAndTag) -> None:
    """Takes a column out of the `cells` of all a group's seeds if the group has no mean for it.

    TensorBoard would average the seeds that have a cell.
    """
    for seeds in groups:
        for path, names in seeds.runs.items():
            own = [cells.get(name, {}) for name in names]
            kept = {
                column
                for column in own[0]
                if seeds.covers_all([each[column].value for each in own if column in each])
                and _may_average(seeds, path, column)
            }
            for name in cells.keys() & names:
                cells[name] = {key: cell for key, cell in cells[name].items() if key in kept}


def _may_average(seeds: Seeds, path: str, column: str) -> bool:
    if column.startswith(best.STEP):  # Steps of different units have no mean.
        return (path, column.removeprefix(best.STEP)) in seeds.curves
    return column.startswith(best.VALUE) or (path, column) in seeds.lasts
