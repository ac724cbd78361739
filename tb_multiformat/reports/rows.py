"""The runs that a selection leaves, in their groups: a table's rows, and a chart's lines."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.model.hparams import hparam_text, spelled_value
from tb_multiformat.model.run import Hparam, Run, ancestors, as_path, join
from tb_multiformat.reports.conditions import Condition, is_match
from tb_multiformat.reports.groups import groups_by_entry
from tb_multiformat.reports.queries import Selection
from tb_multiformat.reports.summary import HPARAMS, UnclearNameError, matching, owners_of, unknown
from tb_multiformat.runs.advice import why_ungrouped
from tb_multiformat.runs.groups import Group, is_one_of, runs_below, seeded_jobs
from tb_multiformat.runs.means import Band
from tb_multiformat.runs.repeats import Job, apart_from_names
from tb_multiformat.runs.rows import nearest_row
from tb_multiformat.runs.seeds import Seeds, Standings
from tb_multiformat.store.snapshot import Snapshot

Settings = Mapping[str, Hparam]


class Row(NamedTuple):
    """One group's runs at one path below its seeds. A run in no group is a group of one."""

    label: str
    seeds: Seeds
    path: str
    names: list[str]
    split: str
    """Such as `val`, if the runs are folders of that name."""

    @property
    def hparams(self) -> Settings:
        return self.seeds.group.hparams

    def has_mean_curve(self, tag: str) -> bool:
        """Whether every seed has the tag, in one unit."""
        is_whole = len(self.names) == len(self.seeds.group.members)
        return is_whole and (self.path, tag) in self.seeds.curves

    def band(self, tag: str, runs: Mapping[str, Run]) -> Band | None:
        if not self.has_mean_curve(tag):
            return None
        return self.seeds.band((self.path, tag), [runs[name].series[tag] for name in self.names])


class RowFinder:
    """Filters and groups a study's runs. It remembers its latest answers."""

    def __init__(self, runs: Mapping[str, Run], snapshot: Snapshot) -> None:
        self._runs, self._snapshot = runs, snapshot
        self._logged = [name for name, run in runs.items() if run.series]
        self._owners = dict(zip(runs, owners_of(runs, runs), strict=True))
        self.keys = {key for run in runs.values() for key in run.hparams}
        self.rows = lru_cache(8)(self._rows)
        self._seed_groups = lru_cache(4)(lambda over: groups_by_entry(snapshot, runs, over))
        self._lone_rows = cache(self._alone)
        self._seeds: dict[object, Seeds] = {}

    @cached_property
    def seed_keys(self) -> tuple[str, ...]:
        """The settings' `group_over`, or else the usual names of a seed that some run has."""
        if stated := [key for logdir in self._snapshot.logdirs for key in logdir.group_over]:
            return tuple(dict.fromkeys(stated))
        usual = [n for n in listed("seed_setting") if any(is_one_of(k, [n]) for k in self.keys)]
        over = tuple(usual) or ("seed",)
        return over if self._seed_groups(over) else ()

    def key_named(self, typed: str) -> str:
        """`lr` also names `optimizer.lr`, if no other hparam ends so."""
        name = typed if typed in self.keys else typed.removeprefix(HPARAMS)
        if name in self.keys or name in ("run", "status", "logdir"):
            return name
        ending = sorted(key for key in self.keys if is_one_of(key, [name]))
        if len(ending) > 1:
            raise UnclearNameError(f"{typed!r} could be {ending[0]!r} or {ending[1]!r}")
        if not ending:
            raise unknown("no run has the hparam", typed, self.keys)
        return ending[0]

    def value(self, name: str, key: str) -> Hparam | None:
        """A run's hparam, or its `run` name, `status` or `logdir`."""
        owner = self._owners.get(name) or self._owners[self._jobs[name][0]]
        if key in self.keys:
            return owner.hparams.get(key)
        return {"run": name, "status": owner.status, "logdir": self._entry(name) or None}[key]

    def names(self, selection: Selection) -> list[str]:
        """The runs that pass the filters, sorted."""
        names = sorted(matching(self._runs, selection.runs, "no run is called"))
        for condition in selection.where:
            key = self.key_named(condition.key)
            _check(condition, {self.value(name, key) for name in self._runs})
            values = [self.value(name, key) for name in names]
            holds = {each: condition.holds(each) for each in set(values)}
            names = [name for name, each in zip(names, values, strict=True) if holds[each]]
        return names

    def why_ungrouped(self, selection: Selection) -> list[str]:
        """Notes on a `group_over` that groups nothing. Raises if no run has that hparam."""
        if not selection.group_over or self._seed_groups(selection.group_over):
            return []
        notices = why_ungrouped(self._runs, selection.group_over, has_events=False)
        for notice in notices:
            if notice.kind == "no-such-seed":
                raise UnclearNameError("; ".join(filter(None, (notice.cause, notice.remedy))))
        return [] if selection.group_by else [notice.cause for notice in notices]

    def mixed_keys(self, rows: Iterable[Row], selection: Selection) -> list[str]:
        """The hparams other than seeds that differ within a group of `group_by`."""
        over = selection.group_over or self.seed_keys
        groups = self._seed_groups(over) if over else ()
        own = {member: group.hparams for _, group in groups for member in group.members}
        mixed: set[str] = set()
        for members in {row.seeds.group.members for row in rows}:
            mixed.update(differing({m: own.get(m, self._hparams(m)) for m in members}))
        return sorted(key for key in mixed if not is_one_of(key, over))

    def _rows(self, selection: Selection, apart: tuple[str, ...] = ()) -> list[Row]:
        """Sorted by label. No group has two values of a key in `apart`."""
        names = set(self.names(selection))
        if selection.group_by:
            groups = self._pooled(tuple(map(self.key_named, selection.group_by)), names)
        else:
            groups = self._seed_groups(selection.group_over) if selection.group_over else []
        groups = [(entry, part) for entry, group in groups for part in self._split(group, apart)]
        below = runs_below([group for _, group in groups], self._logged, self._runs)
        rows = []
        for entry, group in groups:
            if members := _chosen_members(group, below, names):
                seeds = self._standing(replace(group, members=members), below)
                chosen = {p: [n for n in each if n in names] for p, each in seeds.runs.items()}
                # Where no seed has logged anything, the group still has a row.
                for path, each in ({p: e for p, e in chosen.items() if e} or {"": []}).items():
                    rows.append(
                        Row(join(entry, group.label, path), seeds, path, each, split_of(path))
                    )
        names -= {name for seed, runs in below.items() for name in (seed, *runs.values())}
        more = tuple(key for key in apart if key not in self.keys)  # A row has its own hparams.
        rows += (self._lone_rows(name, more) for name in names)
        return sorted(rows, key=lambda row: row.label)

    def _alone(self, name: str, apart: Sequence[str]) -> Row:
        owner = self._owners[name]
        asked = {key: value for key in apart if (value := self.value(name, key)) is not None}
        group = Group(name, {**owner.hparams, **asked}, (owner.name,))
        seeds = self._standing(group, {owner.name: {"": name}})
        # It is no mean, and so keeps each last value that it has.
        lasts = frozenset(("", tag) for tag in self._runs[name].series)
        return Row(name, replace(seeds, lasts=lasts), "", [name], split_of(name))

    def _standing(self, group: Group, below: Mapping[str, Mapping[str, str]]) -> Seeds:
        key = tuple((member, *below[member].items()) for member in group.members)
        if key not in self._seeds:
            self._seeds[key] = self._standings.of(group, below)
        return replace(self._seeds[key], group=group)

    @cached_property
    def _standings(self) -> Standings:
        return Standings(self._runs, self._snapshot.runs)

    @cached_property
    def _jobs(self) -> dict[str, list[str]]:
        """Each job's runs. A job is a row of hparams, or a folder with a seed in its name."""
        seeded = seeded_jobs(self._runs, self.seed_keys or ("seed",))[0]
        rows = (name for name, run in self._runs.items() if run.is_row)
        by_path = {as_path(name): name for name in (*rows, *(job.name for job in seeded))}
        jobs: dict[str, list[str]] = {}
        for name in self._runs:
            if (path := nearest_row(name, by_path)) is not None:
                jobs.setdefault(by_path[path], []).append(name)
        parents = {above for path in by_path for above in ancestors(path)}
        return {
            job: names
            for job, names in jobs.items()
            if as_path(job) not in parents or any(self._runs[name].series for name in names)
        }

    def _pooled(self, keys: Sequence[str], names: Collection[str]) -> list[tuple[str, Group]]:
        """The jobs that agree in `keys`. A job that has none of them is in no group."""
        alike: dict[tuple[str, str], list[str]] = {}
        for job, own in self._jobs.items():
            if label := _label({key: self.value(own[0], key) for key in keys}):
                alike.setdefault((self._entry(job), label), []).append(job)
        groups = []
        for (entry, label), members in alike.items():
            left = [job for job in members if any(name in names for name in self._jobs[job])]
            first, *rest = map(self._hparams, left or members)
            shared = {k: v for k, v in first.items() if all(each.get(k) == v for each in rest)}
            asked = {key: self.value(self._jobs[members[0]][0], key) for key in keys}
            shared |= {key: value for key, value in asked.items() if value is not None}
            groups.append((entry, Group(label, shared, tuple(members))))
        return groups

    def _split(self, group: Group, apart: Sequence[str]) -> Iterator[Group]:
        if not (keys := [key for key in apart if key not in group.hparams]):
            yield group
            return
        parts: dict[tuple[Hparam | None, ...], list[str]] = {}
        for member in group.members:
            parts.setdefault(tuple(self.value(member, key) for key in keys), []).append(member)
        for values, members in parts.items():
            own = {k: v for k, v in zip(keys, values, strict=True) if v is not None}
            label = ",".join(filter(None, (group.label, _label(own) * (len(parts) > 1))))
            yield Group(label, {**group.hparams, **own}, tuple(members))

    def _hparams(self, job: str) -> Settings:
        return self._owners[self._jobs[job][0]].hparams if job in self._jobs else {}

    def _entry(self, name: str) -> str:
        logdir = self._snapshot.logdir_of(name)
        return (logdir.entry or "") if logdir else ""


def differing(settings: Mapping[str, Settings]) -> list[str]:
    """The hparams that differ between named settings, less those that only repeat the name."""
    every = list(settings.values())
    if all(each is every[0] for each in every):
        return []
    keys = [k for k in {k for each in every for k in each} if len({e.get(k) for e in every}) > 1]
    jobs = [Job(n, "", {k: each[k] for k in keys if k in each}) for n, each in settings.items()]
    chosen = apart_from_names(jobs)
    return sorted(key for key in keys if len({each.get(key) for each in chosen}) > 1)


def value_names(rows: Iterable[Row], keys: Sequence[str], *, with_keys: bool) -> dict[str, str]:
    """For each row's label its values of `keys`, in their order. `with_keys` explains numbers."""

    def text(row: Row, key: str) -> str:
        value = row.hparams.get(key)
        shown = "(none)" if value is None else hparam_text(value)
        return f"{key}={shown}" if with_keys and not isinstance(value, str) else shown

    ordered = sorted(rows, key=lambda row: [in_natural_order(row.hparams.get(k)) for k in keys])
    return {row.label: ", ".join(text(row, key) for key in keys) for row in ordered}


def first_of(labels: Sequence[str]) -> str:
    """Such as `'a' and 3 more`, for a note."""
    others = len(set(labels)) - 1
    return repr(labels[0]) + f" and {others} more" * bool(others)


def in_natural_order(value: Hparam | None) -> tuple[int, float, list[str | int]]:
    """A sort key: numbers by size, then text with `res50` before `res101`, then no value."""
    if value is None:
        return 2, 0, []
    if isinstance(value, float) and math.isfinite(value):
        return 0, value, []
    text = hparam_text(value)
    if not isinstance(number := spelled_value(text), str):
        return 0, number, []
    parts = re.split(r"([0-9]{1,18})", text.lower())
    return 1, 0, [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _check(condition: Condition, values: Collection[Hparam | None]) -> None:
    """Raises for a value that no run has, which is a slip more often than it is meant."""
    known = {hparam_text(each) for each in values if each is not None}
    if condition.is_ordering and all(isinstance(spelled_value(t), str | bool) for t in known):
        raise UnclearNameError(f"{condition.key!r} is no number, so it takes only = and !=")
    for wanted in () if condition.is_ordering else condition.values:
        if wanted and not any(is_match(each, wanted) for each in values):
            raise unknown(f"no run's {condition.key} is", wanted, known)


def _label(values: Mapping[str, Hparam | None]) -> str:
    return ",".join(f"{k}={hparam_text(v)}" for k, v in values.items() if v is not None)


def split_of(path: str) -> str:
    """A run's last folder, if that is a split such as `val`."""
    leaf = path.rpartition("/")[2]
    return leaf if classify(leaf).is_split else ""


def _chosen_members(
    group: Group, below: Mapping[str, Mapping[str, str]], names: Collection[str]
) -> tuple[str, ...]:
    """The seeds that a filter leaves. `*/val` also leaves those that never validated."""
    paths = {path for m in group.members for path, name in below[m].items() if name in names}
    picks_parts = bool(paths) and not any(member in names for member in group.members)
    return tuple(
        member
        for member in group.members
        if any(name in names for name in (member, *below[member].values()))
        or (picks_parts and paths.isdisjoint(below[member]))
    )
