"""Which runs are rows of the HParams table, and what they inherit. One job is one row."""

from __future__ import annotations

import re
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import replace

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.infer.spelled_settings import is_familiar_setting
from tb_multiformat.model.run import Run, ancestors, as_path
from tb_multiformat.runs.final_scores import uncharted
from tb_multiformat.runs.jobs import jobs_among, settings_of_parts

_LOGGER_FOLDER = re.compile(r"(^|/)version_\d+$")
_DIGITS = re.compile(r"\d+")


def nearest_row(name: str, rows: Container[str]) -> str | None:
    """The path of the row that a run belongs to: its own, or the nearest above it."""
    path = as_path(name)
    return next((above for above in (path, *ancestors(path)) if above in rows), None)


def row_above(path: str, rows: Container[str]) -> str | None:
    return next((above for above in ancestors(path) if above in rows), None)


def by_row_above(names: Iterable[str], rows: Container[str]) -> dict[str, list[str]]:
    """For each row's path, those of these runs that lie nearest below it."""
    inner: dict[str, list[str]] = {}
    for name in sorted(names):
        if (above := row_above(as_path(name), rows)) is not None:
            inner.setdefault(above, []).append(name)
    return inner


def with_defaults_handed_down(runs: dict[str, Run], projects: Collection[str]) -> dict[str, Run]:
    """A config beside the code, with no log there, is no run: it describes each job below it."""
    by_path = {as_path(name): run for name, run in runs.items()} if projects else {}
    rows = {path for path, run in by_path.items() if run.is_row}
    below: dict[str | None, set[str]] = {}
    for path, run in by_path.items():
        if run.series and not run.id:
            below.setdefault(nearest_row(path, rows), set()).add(path)
    runs = dict(runs)
    for project in below.keys() & set(projects):
        config = by_path[project or ""]
        if not (config.id or config.status or config.series):
            for job in jobs_among(below[project]) - {project}:
                runs[job] = replace(by_path.get(job) or Run(job), hparams=config.hparams)
    return runs


def settle_rows(
    runs: dict[str, Run], with_events: Collection[str] = (), started: Collection[str] = ()
) -> dict[str, Run]:
    """Rows inherit from the row above. Settings that describe no job are no run.

    `with_events` are the paths of the runs that have event files, and `started` those of the
    folders in which a log was begun that has no rows.
    """
    by_path = {as_path(name): run for name, run in runs.items()}
    rows = {path: run for path, run in by_path.items() if run.is_row}
    logged = {
        path for path, run in by_path.items() if _has_data(run) and (run.is_row or not run.id)
    }
    described = {nearest_row(path, rows) for path in logged} | _with_own_events(rows, with_events)
    parents = {row_above(path, rows) for path in rows}
    jobs = {
        path
        for path, run in rows.items()
        if path in described or run.id or run.status or (run.sources and path not in parents)
    }
    jobs |= _died_early(rows, jobs, started)
    parts = _fold(rows, jobs)
    jobs = (jobs | set(parts.values())) - parts.keys()
    # A job that only launched the rows below it has nothing to show beside them.
    jobs -= {row_above(p, rows) for p in jobs if not rows[p].id} - described - {*parts.values()}
    _inherit(rows)
    settled = {}
    for name, run in runs.items():
        if (path := as_path(name)) in jobs:
            settled[name] = rows[path]
        elif _has_data(run) or (run.id and not run.is_row):
            settled[name] = replace(run, hparams={}) if path in parts else run
            if uncharted(run.series) and nearest_row(path, jobs) is None:
                settled[name] = replace(run, status="unknown")  # Only a row shows all its scores.
    return settled


def _has_data(run: Run) -> bool:
    return bool(run.series or run.media)


def _with_own_events(rows: Container[str], with_events: Collection[str]) -> set[str | None]:
    """A project's defaults are not the row of all the experiments in its `runs` folder."""
    below: dict[str | None, set[str]] = {}
    for path in with_events:
        parent, _, name = path.rpartition("/")
        if path and parent in with_events and path not in rows:
            continue  # A part of the run above it.
        is_split = classify(name).is_split and path not in rows
        below.setdefault(nearest_row(path, rows), set()).add(parent if is_split else path)
    return {row for row, paths in below.items() if row in paths or len(paths) == 1}


def _died_early(rows: Mapping[str, Run], jobs: set[str], started: Container[str]) -> set[str]:
    """Settings without curves, beside an empty log or in a folder like those of other jobs."""
    idle = rows.keys() - jobs
    idle -= {above for path in jobs for above in ancestors(path)} if idle else set()
    # A job that died has no logger's folder yet, so it is like the folders around the others'.
    around = {row_above(path, rows) for path in jobs if _LOGGER_FOLDER.search(path)} if idle else ()
    like = [*sorted(filter(None, around)), *sorted(jobs)] if idle else []
    models = {place: rows[path] for path in like for place in _places(path)}
    return {
        path
        for path in idle
        if (path in started and any(map(is_familiar_setting, rows[path].hparams)))
        or any(_is_like(rows[path], models[place]) for place in _places(path) if place in models)
    }


def _places(path: str) -> tuple[str, str]:
    """What siblings share, and what cousins such as `a/version_0` and `b/version_0` do."""
    parent, _, name = path.rpartition("/")
    return f"{parent}/*", f"{parent.rpartition('/')[0]}/*/{name}"


def _is_like(run: Run, job: Run) -> bool:
    """Equal settings are a saved copy, unless the names too differ only in a number or a time."""
    if run.name.rpartition("/")[2].lower() in listed("settings_file"):
        return False
    shared = run.hparams.keys() & job.hparams.keys()
    is_relaunch = _DIGITS.sub("0", run.name) == _DIGITS.sub("0", job.name)
    return 2 * len(shared) > len(run.hparams) and (is_relaunch or run.hparams != job.hparams)


def _fold(rows: dict[str, Run], jobs: set[str]) -> dict[str, str]:
    """Gives a job the settings of its parts, such as a logger's folder, and says whose they are.

    Rows that differ in a setting are jobs of their own.
    """
    inner = by_row_above((p for p in jobs if not (rows[p].id or rows[p].status)), rows)
    parts: dict[str, str] = {}
    for above, paths in inner.items():
        job = rows[above]
        are_inside = (rows[p].folder == job.folder or _LOGGER_FOLDER.search(p) for p in paths)
        has_own = job.id or (above in jobs and all(are_inside))
        if (
            has_own
            and (hparams := settings_of_parts(job, (rows[p].hparams for p in paths))) is not None
        ):
            rows[above] = replace(job, hparams={**hparams, **job.hparams})
            parts |= dict.fromkeys(paths, above)
    return parts


def _inherit(rows: dict[str, Run]) -> None:
    for path in sorted(rows, key=len):
        above, run = row_above(path, rows), rows[path]
        # A project's default settings say nothing of the runs that a tracker recorded below it.
        if above is not None and (rows[above].id or not run.id):
            parent = rows[above]
            hparams = {**parent.hparams, **run.hparams}
            rows[path] = replace(run, hparams=hparams, status=run.status or parent.status)
