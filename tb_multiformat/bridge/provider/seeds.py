"""Groups of seeds as they stand, over logs and event files, and their rows in the HParams table."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace

from tb_multiformat.bridge.provider import best
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.bridge.provider.sessions import Session
from tb_multiformat.model.run import Run, join
from tb_multiformat.reports.means import Ending, Metric, count_finished, lost_metrics
from tb_multiformat.runs.groups import Group, find_groups, runs_below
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


@dataclass(frozen=True)
class Seeds:
    """One group, with the runs that it has just now."""

    group: Group
    name: str
    """Of its mean run."""
    runs: Mapping[str, Sequence[str]]
    """For each path below a seed, such as `""` or `val`, the seeds' runs there."""
    finished: int
    lost: set[Metric]
    """The metrics for which it has no last value."""

    @property
    def progress(self) -> str:
        return f"{self.finished} of {len(self.group.members)}"

    @property
    def title(self) -> str:
        """Of its row. The table shows only the beginning, so a shortfall comes first."""
        if self.finished < len(self.group.members):
            return f"{self.progress} finished: {self.name}"
        return f"{self.name} ({self.progress} finished)"


def described(
    runs: Mapping[str, Run], more: Iterable[str], sessions: Mapping[str, Session]
) -> dict[str, Run]:
    """Every run, with the hparams and status that logs and event files give it together."""
    found = {name: Run(name) for name in more} | dict(runs)
    for name, session in sessions.items():
        run = found.get(name, Run(name))
        found[name] = replace(run, hparams=session.hparams, status=session.status)
    return found


def named_groups(
    snapshot: Snapshot, runs: Mapping[str, Run], logged: Collection[str] = ()
) -> dict[str, Group]:
    """By the names of their mean runs. Each logdir is grouped apart, under its own settings."""
    named: dict[str, Group] = {}
    taken = set(runs)
    for logdir in snapshot.logdirs:
        own = {name: run for name, run in runs.items() if snapshot.logdir_of(name) is logdir}
        for group in find_groups(own, logdir.group_over, logged) if logdir.group_over else ():
            label = group.label.removeprefix(f"{logdir.entry}/")
            name = distinct_name(join(logdir.entry or "", MEAN + label), "", taken)
            named[name] = group
            taken.add(name)
    return named


def standing(
    named: Mapping[str, Group], runs: Mapping[str, Run], lasts: ByRunAndTag
) -> list[Seeds]:
    below = runs_below(named.values(), lasts, runs)
    found = []
    for name, group in named.items():
        by_path: dict[str, list[str]] = {}
        endings = []
        for member in group.members:
            points: dict[Metric, tuple[int, float]] = {}
            for path, run in below[member].items():
                by_path.setdefault(path, []).append(run)
                points |= {(path, tag): (last.step, last.value) for tag, last in lasts[run].items()}
            endings.append(Ending(runs.get(member, Run()).status, points))
        found.append(Seeds(group, name, by_path, count_finished(endings), lost_metrics(endings)))
    return found


def row_a_group(groups: Sequence[Seeds], found: Mapping[str, Session]) -> dict[str, Session]:
    return grouped_rows({s.title: s.group for s in groups}, found)


def grouped_rows(groups: Mapping[str, Group], found: Mapping[str, Session]) -> dict[str, Session]:
    """TensorBoard averages the sessions of a group, and shows the hparams of the first."""
    rows = dict(found)
    for title, group in groups.items():
        for member in group.members:
            rows[member] = replace(found.get(member, Session()), hparams=group.hparams, group=title)
    return rows


def row_a_run(groups: Sequence[Seeds], found: Mapping[str, Session]) -> dict[str, Session]:
    """Each seed keeps its own hparams, and each mean run has its group's."""
    rows = {name: replace(session, group="") for name, session in found.items()}
    for seeds in groups:
        rows[seeds.name] = Session({**seeds.group.hparams, "runs_finished": seeds.progress})
    return rows


def without_survivors(groups: Sequence[Seeds], lasts: ByRunAndTag, cells: ByRunAndTag) -> None:
    """Takes a metric out of the `cells` of all a group's seeds if one of them has no number for it.

    TensorBoard would average the rest, and a setting that diverges half the time could win.
    A best value goes only if a seed has none, as while its event files are being read.
    """
    for seeds in groups:
        for path, names in seeds.runs.items():
            columns = {tag for at, tag in seeds.lost if at == path}
            columns.update(
                prefix + tag
                for name in names
                for tag in lasts[name]
                for prefix in (best.VALUE, best.STEP)
                if prefix + tag not in cells.get(name, ())
            )
            for name in cells.keys() & names:
                cells[name] = {key: cell for key, cell in cells[name].items() if key not in columns}
