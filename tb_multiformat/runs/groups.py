"""Which runs are repeats of one setting, under `group_over`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import Hparam, Run, ancestors, as_path
from tb_multiformat.runs.repeats import BLANK, Job, blank_seeds, chosen_settings
from tb_multiformat.runs.rows import nearest_row

_MOST_KEYS_IN_A_LABEL = 4

Tags = Mapping[str, Collection[str]]
"""Each run's tags."""


@dataclass(frozen=True)
class Group:
    """The runs that differ only in a seed. A setting that was run once is a group of one."""

    label: str
    """What tells it from the other groups, such as `lr=0.1`."""
    hparams: Mapping[str, Hparam]
    """Without the seed, or what only repeats it or the run's name."""
    members: tuple[str, ...]
    """Rows, or folders with a seed in their name. The runs below one belong to it."""


class _Part(NamedTuple):
    """Jobs with equal settings, and what their names add to those."""

    place: str
    hparams: Mapping[str, Hparam]
    jobs: list[Job]


def is_one_of(key: str, over: Collection[str]) -> bool:
    """`seed` is also `train.seed`, `train/seed` and `SEED`."""
    path = "." + key.lower().replace("/", ".")
    return any(path.endswith("." + name.lower().replace("/", ".")) for name in over)


def find_groups(
    runs: Mapping[str, Run], over: Collection[str], tags: Tags | None = None
) -> list[Group]:
    """Empty if no two runs group. Runs without a seed are in no group.

    `tags` are for runs whose series are not at hand.
    """
    if tags is None:
        tags = {name: run.series for name, run in runs.items()}
    found = _partition(runs, over, tags)
    # A flat curve is a setting after all if, without it, one seed would be in a group twice.
    # So is a note or a device.
    flat = _flat_curves(runs, over, tags)
    flat |= {key for key in _incidental_keys(runs) if not is_one_of(key, over)}
    for tried in [flat, *({key} for key in sorted(flat) if len(flat) > 1)] if flat else ():
        fewer = {name: _without(run, tried, tags.get(name, ())) for name, run in runs.items()}
        merged = _partition(fewer, over, tags)
        if _repeated_seeds(merged) <= _repeated_seeds(found):
            runs, found = fewer, merged
            if tried is flat:
                break
    if all(len(part.jobs) == 1 for part in found):
        return []
    keys = _telling_keys([part.hparams for part in found])
    groups: dict[str, Group] = {}
    for place, hparams, jobs in found:
        members = tuple(job.name for job in jobs)
        told = (f"{key}={hparam_text(hparams[key])}" for key in keys if key in hparams)
        label = ",".join(filter(None, (place, *told))) or "all"
        label = f"{label} ({members[0]})" if label in groups else label
        own = runs[members[0]].hparams if members[0] in runs else hparams
        shown = {
            key: value
            for key, value in hparams.items()
            if key in keys or value == own.get(key) or BLANK not in str(value)
        }
        groups[label] = Group(label, shown, members)
    return list(groups.values())


def _partition(runs: Mapping[str, Run], over: Collection[str], tags: Tags) -> list[_Part]:
    jobs, patterns = seeded_jobs(runs, over)
    jobs = _completed(jobs, [name for name, own in tags.items() if own])
    alike: dict[object, list[int]] = {}
    settings = chosen_settings(jobs)
    for at, job in enumerate(jobs):
        alike.setdefault((frozenset(settings[at].items()), patterns.get(job.name)), []).append(at)
    return [
        _Part(patterns.get(part[0].name, place), settings[places[0]], part)
        for places in alike.values()
        for place, part in _by_place([jobs[at] for at in places]).items()
    ]


def _flat_curves(runs: Mapping[str, Run], over: Collection[str], tags: Tags) -> set[str]:
    """The tags that are an hparam of some runs, where they are constant, and not of the others.

    A success rate that stays at 0 is a result. A constant `lr` beside a decaying one is a choice.
    """
    flat, moving = set[str](), set[str]()
    for name, run in runs.items():
        for tag in tags.get(name, ()) if run.hparams else ():
            (flat if _as_hparam(tag) in run.hparams else moving).add(tag)
    return {
        tag
        for tag in flat & moving
        if not (is_one_of(tag, over) or classify(tag).has("setting", "scheduled", "usual_setting"))
    }


def _incidental_keys(runs: Mapping[str, Run]) -> set[str]:
    """Those that differ. Seeds run on whichever GPU is free, and people annotate single ones."""
    rows = [run.hparams for run in runs.values() if run.hparams]
    keys = filter(_is_incidental, {key for row in rows for key in row})
    return {key for key in keys if len({row.get(key) for row in rows}) > 1}


def _is_incidental(key: str) -> bool:
    return classify(key.rpartition(".")[2]).has("incidental")


def _without(run: Run, flat: set[str], tags: Collection[str]) -> Run:
    keys = {_as_hparam(tag) for tag in flat if tag in tags or _is_incidental(tag)}
    hparams = {key: value for key, value in run.hparams.items() if key not in keys}
    return replace(run, hparams=hparams) if keys else run


def _as_hparam(tag: str) -> str:
    return tag.replace("/", ".")


def _repeated_seeds(parts: Iterable[_Part]) -> int:
    return sum(len(part.jobs) - len({job.seeds for job in part.jobs}) for part in parts)


def seeded_jobs(runs: Mapping[str, Run], over: Collection[str]) -> tuple[list[Job], dict[str, str]]:
    """The jobs that have a seed, without it. Of those that have it in their name, the rest of that.

    Event files seldom have hparams, so `ppo_seed3` has to speak for itself.
    """
    names = "|".join(map(re.escape, over))
    in_name = re.compile(rf"(?i)(?<![a-z])(?:{names})[=_-]?(\d+)[^/]*")
    in_text = re.compile(rf"(?<!\S)(?:\S*\.)?(?:{names})=\S* ?")  # As in Guild's default label.
    rows = {as_path(name): run for name, run in runs.items() if run.is_row}
    seed_keys = {
        key for key in {k for run in rows.values() for k in run.hparams} if is_one_of(key, over)
    }
    jobs: dict[str, Job] = {}
    patterns: dict[str, str] = {}
    for name, run in sorted(runs.items()):
        row = nearest_row(name, rows)
        hparams = {} if row is None else rows[row].hparams
        if keys := sorted(hparams.keys() & seed_keys):
            if run.is_row:
                rest = {
                    key: in_text.sub("", value).strip() if isinstance(value, str) else value
                    for key, value in hparams.items()
                    if key not in seed_keys
                }
                jobs[name] = Job(name, run.id, rest, tuple(hparam_text(hparams[k]) for k in keys))
                # With no config to compare, only the name tells `ppo_seed1` from `sac_seed2`.
                if not rest and (match := in_name.search(name)):
                    patterns[name] = name[: match.start(1)] + BLANK + name[match.end(1) :]
        elif match := in_name.search(name):
            folder = name[: max(match.end(), len(row or ""))]
            if folder not in jobs:
                jobs[folder] = Job(folder, run.id, hparams, (match[1],))
                patterns[folder] = folder[: match.start(1)] + BLANK + folder[match.end(1) :]
    # A launch time in the name would otherwise make each seed a setting of its own.
    named = [jobs[name]._replace(name="", hparams={"": text}) for name, text in patterns.items()]
    patterns = {n: str(each[""]) for n, each in zip(patterns, chosen_settings(named), strict=True)}
    return list(jobs.values()), patterns


def _completed(jobs: list[Job], logged: Collection[str]) -> list[Job]:
    """A seed that died early lacks the hparams that a logger adds, and must still be counted.

    It takes them from the others, if all that agree with it in the rest have the same.
    """
    alive = {path for name in logged for path in (as_path(name), *ancestors(as_path(name)))}
    living = [job for job in jobs if as_path(job.name) in alive]
    completed = {job.name: job for job in jobs}
    dead = [job for job in jobs if as_path(job.name) not in alive]
    for keys in {frozenset(job.hparams) for job in dead if job.hparams}:
        short = [job for job in dead if job.hparams.keys() == keys]
        fuller = [job for job in living if job.hparams.keys() > keys]
        settings = chosen_settings([*short, *fuller]) if fuller else []
        added: dict[object, set[frozenset[tuple[str, Hparam]]]] = {}
        for each in settings[len(short) :]:
            shared = frozenset(item for item in each.items() if item[0] in keys)
            added.setdefault(shared, set()).add(frozenset(each.items()) - shared)
        for job, own in zip(short, settings, strict=False):
            if len(choices := added.get(frozenset(own.items()), ())) == 1:
                more = dict(next(iter(choices)))
                completed[job.name] = job._replace(hparams={**more, **job.hparams})
    return list(completed.values())


def _by_place(jobs: list[Job]) -> dict[str, list[Job]]:
    """Where a seed comes twice, the names may say what the hparams do not: `vit/1`, `cnn/1`."""
    if _has_distinct_seeds(jobs):
        return {"": jobs}
    names = [job.name for job in jobs]
    folders = [name.rpartition("/")[0] for name in names]
    for places in (blank_seeds(names, [job.seeds for job in jobs]), folders):
        parts: dict[str, list[Job]] = {}
        for place, job in zip(places, jobs, strict=True):
            parts.setdefault(place, []).append(job)
        if len(parts) < len(jobs) and all(map(_has_distinct_seeds, parts.values())):
            return parts
    if len({job.seeds for job in jobs}) == 1:
        return {job.name: [job] for job in jobs}
    return {"": jobs}


def _has_distinct_seeds(jobs: Sequence[Job]) -> bool:
    return len({job.seeds for job in jobs}) == len(jobs)


def _telling_keys(settings: Sequence[Mapping[str, Hparam]]) -> list[str]:
    """Few and short hparams that tell the settings apart."""

    def kinds(keys: Iterable[str]) -> int:
        return len({tuple(map(each.get, keys)) for each in settings})

    def width(key: str) -> int:
        return len(key) + max(len(str(each.get(key, ""))) for each in settings)

    varying = [key for key in {key for each in settings for key in each} if kinds([key]) > 1]
    derived = {key for key in varying if any(BLANK in str(each.get(key)) for each in settings)}
    varying.sort(key=lambda key: (key in derived, width(key), key))
    chosen: list[str] = []
    for key in varying:
        if len(chosen) < _MOST_KEYS_IN_A_LABEL and kinds([*chosen, key]) > kinds(chosen):
            chosen.append(key)
    if kinds(chosen) < kinds(varying):  # The short ones are not enough: take those that tell most.
        chosen = []
        while len(chosen) < _MOST_KEYS_IN_A_LABEL and kinds(chosen) < kinds(varying):
            chosen.append(max(varying, key=lambda key: kinds([*chosen, key])))
    return sorted(chosen)


def runs_below(
    groups: Collection[Group], names: Iterable[str], runs: Mapping[str, Run]
) -> dict[str, dict[str, str]]:
    """For each member, those of `names` that are its, by their paths below it. Its own is `""`."""
    members = {as_path(member): member for group in groups for member in group.members}
    found: dict[str, dict[str, str]] = {member: {} for member in members.values()}
    owners = {*members, *(as_path(name) for name, run in runs.items() if run.is_row)}
    for name in names:
        if (path := nearest_row(name, owners)) in members:
            found[members[path]][as_path(name)[len(path) :].lstrip("/")] = name
    for group in groups:
        # A seed's only run may lie in a folder of its own, such as one named for its start time.
        paths = [path for member in group.members for path in found[member]]
        has_splits = any(classify(path.rpartition("/")[2]).is_split for path in paths)
        has_one_each = all(len(found[member]) <= 1 for member in group.members)
        if has_one_each and len(set(paths)) > 1 and not has_splits:
            found |= {m: {"": name} for m in group.members for name in found[m].values()}
    return found
