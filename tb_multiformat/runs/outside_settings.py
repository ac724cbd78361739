"""Settings that lie outside a run's folder: in the names on its path, and in `configs/X.json`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from tb_multiformat.infer.names import listed
from tb_multiformat.infer.sibling_paths import JobPath, has_seed, variations
from tb_multiformat.infer.spelled_settings import is_familiar_setting, spelled_name
from tb_multiformat.layouts.loose_text import stem_of
from tb_multiformat.model.hparams import without_unset
from tb_multiformat.model.run import Hparam, Run, ancestors, as_path, join
from tb_multiformat.model.tags import with_tags_renamed
from tb_multiformat.runs.folders import FolderRuns
from tb_multiformat.scan.logdir import Logdir, full_name
from tb_multiformat.scan.scanned_folder import ScannedFolder

Settings = dict[str, Mapping[str, Hparam]]
"""By a run's name, or by the path below the logdir of a folder or of a log less its ending."""


Tags = dict[str, dict[str, str]]
"""For a run's name, the new name of each tag that only repeated its file's."""


class OutsideSettings:
    """Adds them to one logdir's runs. They are found anew only when more than curves change."""

    def __init__(self, logdir: Logdir, folders: FolderRuns) -> None:
        self._logdir, self._folders = logdir, folders
        self._known: tuple[object, Settings, Tags] = None, {}, {}

    def add_to(self, runs: dict[str, Run], started: Collection[str]) -> dict[str, Run]:
        """`started` are the folders of the jobs that have logged nothing."""
        folders = [named.scanned for named in self._logdir.folders.values()]
        state = folders, started, [(n, run.hparams, bool(run.series)) for n, run in runs.items()]
        if state != self._known[0]:
            self._known = state, *_found_outside(runs, self._logdir, self._folders)
        _, described, tags = self._known
        runs = runs | {name: with_tags_renamed(runs[name], each) for name, each in tags.items()}
        return runs | {
            name: replace(runs.get(name) or Run(name), hparams=each)
            for name, each in described.items()
        }


def _found_outside(
    runs: Mapping[str, Run], logdir: Logdir, folders: FolderRuns
) -> tuple[Settings, Tags]:
    """All the hparams of each run that gains some. What a file beside a log says always wins."""
    logs: dict[str, list[Run]] = {}
    for path, run in _job_paths(runs, logdir, folders):
        logs.setdefault(path, []).extend(filter(None, [run]))
    described: Settings = {}

    def hparams_of(path: str) -> Mapping[str, Hparam]:
        name = full_name(logdir.entry, path)
        return described.get(name) or (runs[name].hparams if name in runs else {})

    def add(found: Settings) -> None:
        for path, hparams in found.items():
            described[full_name(logdir.entry, path)] = {
                **without_unset(hparams),
                **hparams_of(path),
            }

    def told(path: str) -> dict[str, Hparam]:
        """What the files on its path say, less a project's defaults at the top."""
        places = filter(None, (path, *ancestors(path)))
        return {name: value for each in places for name, value in hparams_of(each).items()}

    add(_from_config_folders({*logs}, logdir))
    jobs = _with_spelled([_job(path, logs[path], told(path)) for path in sorted(logs) if path])
    add({_spelled_place(job): job.spelled for job in jobs if job.spelled})
    varied = variations(jobs)
    if logdir.settings.guesses_from_paths:
        add({each.place: each.hparams for each in varied.values() if each.hparams})
    tags = {
        run.name: {tag: each.tag + tag[len(stem) :] for tag in run.series}
        for path, each in varied.items()
        for run in logs[path]
        if each.tag != (stem := path.rpartition("/")[2]) and _is_bare(run, stem)
    }
    for name, old in tags.items():  # A flat curve is also an hparam, under its old name.
        if not old.keys().isdisjoint(hparams := described.get(name, runs[name].hparams)):
            described[name] = {key: value for key, value in hparams.items() if key not in old}
    return described, tags


def _job(path: str, runs: Sequence[Run], told: Mapping[str, Hparam]) -> JobPath:
    """`runs` are those of the log. What they all have is said of the whole file."""
    stem = path.rpartition("/")[2]
    tags = frozenset(tag for run in runs if not _is_bare(run, stem) for tag in run.series)
    logged = told.keys() & chain.from_iterable(run.series for run in runs)
    flat = {tag for tag in logged if not is_familiar_setting(tag)}
    told = {key: value for key, value in told.items() if key not in flat}  # Those are results.
    if len(runs) < 2:
        return JobPath(path, told, tags=tags)
    shared = {k: v for k, v in runs[0].hparams.items() if all(r.hparams.get(k) == v for r in runs)}
    tagged = {tag for run in runs for tag in run.series}
    shared = {k: v for k, v in shared.items() if k not in tagged or is_familiar_setting(k)}
    holds_seeds = any(has_seed(run.hparams) for run in runs)
    return JobPath(path, {**told, **shared}, tags=tags, holds_seeds=holds_seeds)


def _is_bare(run: Run, stem: str) -> bool:
    """Whether its numbers have no name but their file's."""
    return all(tag.partition("/")[0] == stem for tag in run.series)


def _spelled_place(job: JobPath) -> str:
    return "/".join(job.path.split("/")[: job.spelled_depth])


def _job_paths(
    runs: Mapping[str, Run], logdir: Logdir, folders: FolderRuns
) -> Iterator[tuple[str, Run | None]]:
    """A tracker knows its jobs' settings, and a column's value is no file's name."""
    tracked = {as_path(name) for name, run in runs.items() if run.id}
    for within, named in logdir.folders.items():
        scanned = named.scanned
        if not scanned.sources or named.name != within:
            continue
        own = as_path(full_name(logdir.entry, within))
        if tracked and not tracked.isdisjoint((own, *ancestors(own))):
            continue
        if scanned.has_started:
            yield within, None
        for run in folders.assembled[within].relative:
            shown = runs.get(full_name(logdir.entry, join(within, run.name)))
            if run.series and shown and not run.id:
                first = run.name.partition("/")[0]
                stems = (stem_of(source.path.rpartition("/")[2]) for source in run.sources)
                yield join(within, first) if first and first in stems else within, shown


def _from_config_folders(paths: set[str], logdir: Logdir) -> Settings:
    """`configs/X.json` describes `X.csv`, `logs/X.csv` and `logs/X/metrics.csv`."""
    folders: dict[str, list[ScannedFolder]] = {}
    for within, named in logdir.folders.items():
        parent, _, name = within.rpartition("/")
        if name.lower() in listed("settings_file"):
            folders.setdefault(parent, []).append(named.scanned)
    found: Settings = {}
    for place in {p for path in paths for p in (path, *ancestors(path))} if folders else ():
        near = (each for above in [*ancestors(place)][:2] for each in folders.get(above, ()))
        name = place.rpartition("/")[2]
        if hparams := next(filter(None, (each.settings_named(name) for each in near)), None):
            found[place] = hparams
    return found


def _with_spelled(jobs: list[JobPath]) -> list[JobPath]:
    """A setting counts if another name as deep in the tree spells it too."""
    places = {place for job in jobs for place in (job.path, *ancestors(job.path))}
    shared = Counter(
        (place.count("/"), key)
        for place in places
        for key in spelled_name(place.rpartition("/")[2]).settings
    )
    rows: list[tuple[int, dict[str, Hparam], JobPath]] = []
    for job in jobs:
        names, hparams, deepest = job.path.split("/"), {}, 0
        for depth, name in enumerate(names):
            for key, value in spelled_name(name).settings.items():
                if shared[depth, key] > 1:
                    hparams[key], deepest = value, depth + 1
        rows.append((deepest, hparams, job))
    for key in {key for _, hparams, _ in rows for key in hparams}:
        _leave_to_files(key, [(h, job.told) for _, h, job in rows if key in h and job.told])
    return [
        replace(job, spelled=hparams, spelled_depth=depth) if depth else job
        for depth, hparams, job in rows
    ]


def _leave_to_files(key: str, rows: list[tuple[dict[str, Hparam], Mapping[str, Hparam]]]) -> None:
    """Takes `lr` out where files set it, or where their `learning_rate` always has its value."""
    same = set(rows[0][1]) if rows else set()
    for hparams, told in rows:
        same = {name for name in same if told.get(name) == hparams[key]}
    is_repeated = bool(same) and len({hparams[key] for hparams, _ in rows}) > 1
    for hparams, told in rows:
        if is_repeated or key in told or any(name.endswith(f".{key}") for name in told):
            del hparams[key]
