"""From what the files of one folder hold to that folder's runs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tb_multiformat.infer.spelled_settings import job_of
from tb_multiformat.layouts.base import Log
from tb_multiformat.model.hparams import without_unset
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, SourceInfo
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.reading.source import Source
from tb_multiformat.runs.duplicates import without_duplicates
from tb_multiformat.runs.final_scores import FINAL, is_one_record, placed_at_end
from tb_multiformat.runs.refusals import abridged, hedged
from tb_multiformat.runs.rows import united
from tb_multiformat.scan.side_files import Findings, SideFiles


@dataclass(frozen=True)
class FolderContents:
    """All that is known of a folder before its runs are put together."""

    path: str
    claimed: Sequence[Run]
    """What layouts and the settings say, the weightiest first."""
    sources: Sequence[tuple[Log, Source]]
    side_files: SideFiles
    spare: Collection[str] = ()
    """The files that may be settings or final scores, unless they prove to be logs."""
    by_content: Collection[str] = ()
    """The files that are tried although nothing says that they are logs."""
    samples: Collection[str] = ()
    """The files that were read to judge a set of like files by."""
    has_events: bool = False


def assemble(folder: FolderContents) -> tuple[list[Run], list[Notice]]:
    """Its runs, named relative to its own, and the notices of its files."""
    files, records = _runs_by_file(folder)
    logged = without_duplicates(files)
    curves = [run for run in logged if run.series]
    names = [*dict.fromkeys(run.name for run in curves)]
    found = _look_beside(folder, names)
    if len(names) == 1:
        records = [replace(record, name=names[0]) for record in records]
    clashes: list[Notice] = []
    runs = merge_by_name([*folder.claimed, *logged, *found.settings], clashes)
    runs = _describe_only_run(_splits_as_one_job(runs))
    if records := [*records, *found.scores]:
        curves = [run for run in runs if run.series]
        runs = merge_by_name([*runs, *(placed_at_end(records, curves) if curves else records)], [])
    notices = _notices(folder, found) + [notice.at(folder.path) for notice in clashes]
    return [*map(_without_unset, runs)], notices


def _runs_by_file(folder: FolderContents) -> tuple[list[tuple[str, list[Run]]], list[Run]]:
    """The logs with their runs, and apart from those, any file that is just final scores."""
    files, records = [], []
    for log, source in folder.sources:
        parsed = source.parsed
        facts = source.path, parsed.reader, parsed.step, source.modified, parsed.columns
        info = (SourceInfo(*facts, parsed.shapes),)
        runs = [replace(run, sources=info) for run in parsed.runs]
        is_record = len(folder.sources) > 1 and len(runs) == 1 and is_one_record(runs[0])
        if is_record and not (log.run or runs[0].name or source.options.fills_only):
            records += runs
            files.append(("", [replace(runs[0], series={}, sources=())]))
        else:
            files.append((log.run, runs))
    return files, records


def _look_beside(folder: FolderContents, logged: list[str]) -> Findings:
    """Settings alone show that a job ran here too: its log may lie in a subfolder."""
    is_described = any(run.hparams for run in folder.claimed if not run.name)
    has_curves = bool(logged) or folder.has_events
    if not (folder.spare and (has_curves or is_described)):
        return Findings()
    logs = {log.file for log, s in folder.sources if s.parsed.runs or not s.has_answer}
    spare = [name for name in folder.spare if name not in logs]
    if not spare:
        return Findings()
    found = folder.side_files.find(spare, logged, wants_settings=not is_described)
    if folder.has_events and not logged:  # Any of their tags may be the event files' too.
        found.scores = [
            replace(run, series={FINAL + tag: each for tag, each in run.series.items()})
            for run in found.scores
        ]
    return found


def _notices(folder: FolderContents, found: Findings) -> list[Notice]:
    notices: list[Notice] = []
    refusals: list[Notice] = []
    for log, source in folder.sources:
        said = [notice.at(notice.path or source.path) for notice in source.parsed.notices]
        is_skipped = all(notice.level == "skipped" for notice in said)
        if source.path in found.used or (is_skipped and log.file in folder.samples):
            continue  # One notice speaks for a whole set.
        if source.parsed.runs or log.file not in folder.by_content:
            notices += said
        elif any(stamp and stamp.size for stamp in source.stamps):
            refusals += hedged(log.file, said)
    return notices + abridged(refusals) + found.notices


def _without_unset(run: Run) -> Run:
    if not run.hparams:
        return run
    hparams = without_unset(run.hparams)
    return run if hparams == run.hparams else replace(run, hparams=hparams)


def _splits_as_one_job(runs: list[Run]) -> list[Run]:
    """`train.csv` and `val.csv` are one row, although each has settings in constant columns."""
    splits = [run for run in runs if run.sources and not (run.id or job_of(run.name))]
    if len(splits) < 2 or not any(run.name and run.hparams for run in splits):
        return runs
    if (hparams := united(run.hparams for run in splits)) is None:
        return runs
    bare = [replace(run, hparams={}) if run.name and run in splits else run for run in runs]
    return merge_by_name([*bare, Run(hparams=hparams)], [])


def _describe_only_run(runs: list[Run]) -> list[Run]:
    """Settings beside a single log describe that log's run, whatever the log is called."""
    logged = [run for run in runs if run.sources]
    own = next((run for run in runs if not run.name), None)
    if own is None or own.id or own.sources or len(logged) != 1 or logged[0].id:
        return runs
    only = logged[0]
    return [replace(r, hparams={**own.hparams, **r.hparams}) if r is only else r for r in runs]
