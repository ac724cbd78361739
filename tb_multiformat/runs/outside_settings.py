"""Settings that lie outside a run's folder: in the names on its path, and in `configs/X.json`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from tb_multiformat.infer.names import listed
from tb_multiformat.infer.spelled_settings import spelled_name
from tb_multiformat.layouts.loose_text import stem_of
from tb_multiformat.model.hparams import without_unset
from tb_multiformat.model.run import Hparam, Run, ancestors, as_path, join
from tb_multiformat.runs.folders import FolderRuns
from tb_multiformat.scan.logdir import Logdir, full_name
from tb_multiformat.scan.scanned_folder import ScannedFolder

VARIANT = "variant"
"""The hparam for the words that tell `vit_seed1` from `mlp_seed1`."""

Settings = dict[str, Mapping[str, Hparam]]
"""By a run's name, or by the path below the logdir of a folder or of a log less its ending."""


@dataclass(frozen=True)
class _Job:
    """A log, or the folder of a job that has logged nothing."""

    path: str
    told: Mapping[str, Hparam]
    """What the files on its path say, less a project's defaults at the top."""


class OutsideSettings:
    """Adds them to one logdir's runs. They are found anew only when more than curves change."""

    def __init__(self, logdir: Logdir, folders: FolderRuns) -> None:
        self._logdir, self._folders = logdir, folders
        self._known: tuple[object, Settings] = None, {}

    def add_to(self, runs: dict[str, Run], started: Collection[str]) -> dict[str, Run]:
        """`started` are the folders of the jobs that have logged nothing."""
        folders = [named.scanned for named in self._logdir.folders.values()]
        state = folders, started, [(n, run.hparams, bool(run.series)) for n, run in runs.items()]
        if state != self._known[0]:
            self._known = state, _hparams_by_run(runs, self._logdir, self._folders)
        described = self._known[1].items()
        return runs | {n: replace(runs.get(n) or Run(n), hparams=each) for n, each in described}


def _hparams_by_run(runs: Mapping[str, Run], logdir: Logdir, folders: FolderRuns) -> Settings:
    """All the hparams of each run that gains some. What a file beside a log says always wins."""
    paths = set(_job_paths(runs, logdir, folders))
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
        places = filter(None, (path, *ancestors(path)))
        return {name: value for each in places for name, value in hparams_of(each).items()}

    add(_from_config_folders(paths, logdir))
    spelled = [path for path in paths if any(spelled_name(n).settings for n in path.split("/"))]
    add(_from_names([_Job(path, told(path)) for path in sorted(spelled)]))
    return described


def _job_paths(runs: Mapping[str, Run], logdir: Logdir, folders: FolderRuns) -> Iterator[str]:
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
            yield within
        for run in folders.assembled[within].relative:
            is_shown = full_name(logdir.entry, join(within, run.name)) in runs
            if run.series and is_shown and not run.id:
                first = run.name.partition("/")[0]
                stems = (stem_of(source.path.rpartition("/")[2]) for source in run.sources)
                yield join(within, first) if first and first in stems else within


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


def _from_names(jobs: list[_Job]) -> Settings:
    """A setting counts if another name as deep in the tree spells it too."""
    places = {place for job in jobs for place in (job.path, *ancestors(job.path))}
    shared = Counter(
        (place.count("/"), key)
        for place in places
        for key in spelled_name(place.rpartition("/")[2]).settings
    )
    rows: list[tuple[str, dict[str, Hparam], _Job]] = []
    for job in jobs:
        names, hparams, deepest = job.path.split("/"), {}, 0
        for depth, name in enumerate(names):
            for key, value in spelled_name(name).settings.items():
                if shared[depth, key] > 1:
                    hparams[key], deepest = value, depth + 1
        if hparams:
            rows.append(("/".join(names[:deepest]), hparams, job))
    for key in {key for _, hparams, _ in rows for key in hparams}:
        _leave_to_files(key, [(h, job.told) for _, h, job in rows if key in h and job.told])
    variants = _variants([place for place, _, job in rows if not job.told])
    return {place: hparams | variants.get(place, {}) for place, hparams, _ in rows if hparams}


def _leave_to_files(key: str, rows: list[tuple[dict[str, Hparam], Mapping[str, Hparam]]]) -> None:
    """Takes `lr` out where files set it, or where their `learning_rate` always has its value."""
    same = set(rows[0][1]) if rows else set()
    for hparams, told in rows:
        same = {name for name in same if told.get(name) == hparams[key]}
    is_repeated = bool(same) and len({hparams[key] for hparams, _ in rows}) > 1
    for hparams, told in rows:
        if is_repeated or key in told or any(name.endswith(f".{key}") for name in told):
            del hparams[key]


def _variants(places: list[str]) -> dict[str, dict[str, Hparam]]:
    """Without this, the jobs of two models would pass for repeats of one."""
    words = {p: [w for name in p.split("/") for w in spelled_name(name).words] for p in places}
    common = set.intersection(*map(set, words.values())) if words else set()
    texts = {p: "_".join(w for w in each if w not in common) for p, each in words.items()}
    return {place: {VARIANT: text} for place, text in texts.items() if text}
