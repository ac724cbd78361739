"""The settings that a job printed: they overrule a project's defaults, and show that it ran."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

from tb_multiformat.files.disk import Disk
from tb_multiformat.formats.console.format import Console
from tb_multiformat.formats.console.prefixes import message_of
from tb_multiformat.formats.console.settings import LONGEST_LINE, hparams_of
from tb_multiformat.formats.console.terminal import visible
from tb_multiformat.model.hparams import united, without_unset
from tb_multiformat.model.run import Hparam, Run, ancestors, as_path, join
from tb_multiformat.reading.parsed import Stamps
from tb_multiformat.reading.source import Source
from tb_multiformat.runs.jobs import job_folder
from tb_multiformat.scan.logdir import Logdir, full_name
from tb_multiformat.scan.scanned_folder import is_job_output

Hparams = Mapping[str, Hparam]

_openings: WeakKeyDictionary[Source, tuple[Stamps, Hparams]] = WeakKeyDictionary()


def with_printed_settings(
    runs: dict[str, Run], own: Mapping[str, Run], logdir: Logdir, printed_by: Mapping[str, str]
) -> dict[str, Run]:
    """`own` are the same runs, with only the hparams from their own folders.

    A config in a job's folder is the job's record and stands, unless the folder holds the code.
    """
    found: dict[str, dict[str, Hparam]] = {}
    is_overridden = False
    for path, sources, is_project in _outputs(runs, logdir, printed_by):
        names = [full_name(logdir.entry, each) for each in (path, *ancestors(path))]
        shown = {k: v for n in reversed(names) if n in runs for k, v in runs[n].hparams.items()}
        if any(runs[name].id for name in names if name in runs):  # A tracker knows best.
            continue
        recorded = own[names[0]].hparams if names[0] in own and not is_project else {}
        if shown.keys() <= recorded.keys():
            continue
        printed = united(_printed(source, logdir.disk) for source in sources) or {}
        said = {k: v for k, v in _by_shown_name(printed, shown).items() if k not in recorded}
        is_overridden |= any(value != shown[key] for key, value in said.items())
        if said:
            found[names[0]] = said
    if not is_overridden:
        return runs
    # The jobs that kept the defaults become rows too, beside those that did not.
    jobs = {name: runs.get(name) or Run(name) for name in found}
    return runs | {n: replace(run, hparams={**run.hparams, **found[n]}) for n, run in jobs.items()}


def with_crashed_jobs(runs: dict[str, Run], logdir: Logdir) -> dict[str, Run]:
    """Adds the jobs that printed the same settings as a job with curves, and then no curve.

    Without them, a group of seeds would be judged by those that survived.
    """
    outputs = [
        (named, log, source)
        for named in logdir.folders.values()
        for log, source in named.scanned.sources
        if source.has_answer
        and (source.parsed.reader == Console.name or is_job_output(log, source))
    ]
    usual = {
        frozenset(printed)
        for *_, source in outputs
        if source.parsed.reader == Console.name
        and source.parsed.runs
        and (printed := _printed(source, logdir.disk))
    }
    found = {}
    for named, log, source in outputs if usual else ():
        if source.parsed.runs or frozenset(printed := _printed(source, logdir.disk)) not in usual:
            continue
        folder = as_path(named.name)
        is_alone = named.scanned.has_started and folder and len(named.scanned.sources) == 1
        name = full_name(logdir.entry, job_folder(folder) if is_alone else join(folder, log.run))
        if name not in runs and not _is_described(name, runs, printed):
            found[name] = Run(name, {}, printed, "unknown", folder=named.scanned.read_path)
    return runs | found


def _is_described(name: str, runs: Mapping[str, Run], printed: Hparams) -> bool:
    """Whether the output is that of a tracker's run above it, or a copy of another job's."""
    is_tracked = any(runs[above].id for above in ancestors(name) if above in runs)
    return is_tracked or any(printed.items() <= run.hparams.items() for run in runs.values())


def _outputs(
    runs: Mapping[str, Run], logdir: Logdir, printed_by: Mapping[str, str]
) -> Iterator[tuple[str, list[Source], bool]]:
    """Each job's path, the files that it printed to, and whether its folder is the project's."""
    for named in logdir.folders.values():
        scanned, folder = named.scanned, as_path(named.name)
        jobs: dict[str, list[Source]] = {}
        for log, source in scanned.sources:
            if source.path in printed_by:
                jobs.setdefault(printed_by[source.path], []).append(source)
            elif source.has_answer and not source.parsed.runs and is_job_output(log, source):
                # A log that is no run speaks for its namesake, or else for its folder.
                path = join(folder, log.run)
                if full_name(logdir.entry, path) not in runs:
                    path = job_folder(folder) if len(scanned.sources) == 1 else folder
                jobs.setdefault(path, []).append(source)
        is_project = scanned.has_code and not logdir.settings.hparam_files
        yield from ((path, sources, is_project) for path, sources in jobs.items())


def _printed(source: Source, disk: Disk) -> Hparams:
    """The settings of the last launch or, in output without curves, those at its start."""
    if runs := source.parsed.runs:
        return without_unset(next((run.hparams for run in runs if not run.name), {}))
    if source not in _openings or _openings[source][0] != source.stamps:
        _openings[source] = source.stamps, _opening_settings(disk, source.path)
    return _openings[source][1]


def _opening_settings(disk: Disk, path: str) -> Hparams:
    try:
        with disk.open(path) as file:
            lines = visible(file.read(LONGEST_LINE)).decode("utf-8", "replace").split("\n")[:-1]
    except OSError:
        return {}
    return without_unset(hparams_of(tuple(map(message_of, lines))))


def _by_shown_name(printed: Hparams, shown: Hparams) -> dict[str, Hparam]:
    """The printed values of the shown settings. `lr` is `optim.lr`, if there is just one such."""
    nested: dict[str, list[str]] = {}
    for name in shown.keys() - printed.keys():
        nested.setdefault(name.rpartition(".")[2], []).append(name)
    found = {name: value for name, value in printed.items() if name in shown}
    return found | {nested[n][0]: v for n, v in printed.items() if len(nested.get(n, ())) == 1}
