"""Merges all that belongs to one folder's jobs into that folder's runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tb_multiformat.infer.spelled_settings import namesakes
from tb_multiformat.model.hparams import without_unset
from tb_multiformat.model.notice import READ_AS_LOG, Notice, set_in_settings
from tb_multiformat.model.run import Run
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.runs import final_scores, jobs
from tb_multiformat.runs.jobs import Placement, Record
from tb_multiformat.runs.refusals import abridged, hedged
from tb_multiformat.scan.scanned_folder import ScannedFolder
from tb_multiformat.scan.side_files import Findings

_MOST_TAGS_NAMED = 3


def assemble(
    folder: ScannedFolder, records: Sequence[Record], placed: Sequence[Placement]
) -> tuple[list[Run], list[Notice]]:
    """Its runs, named relative to its own, and the notices of its files.

    `placed` are the console logs, of this folder or another, whose jobs have their runs here.
    """
    claimed = [run for claim in folder.claims for run in claim.runs]
    logged, scores = _saved_runs(folder, records)
    is_tracked = any(run.id for run in (*claimed, *logged))
    printed = [run for each in placed for run in _printed_runs(folder, each, is_tracked=is_tracked)]
    names = [*dict.fromkeys(run.name for run in (*logged, *printed) if run.series)]
    found = _look_beside(folder, names, is_described=any(r.hparams for r in claimed if not r.name))
    clashes: list[Notice] = []
    runs = merge_by_name([*claimed, *logged, *found.settings, *printed], clashes)
    runs = jobs.with_shared_settings(runs)
    scores = [replace(each, name=jobs.main_run(names)) for each in scores] + found.scores
    runs = final_scores.with_scores(runs, scores, has_events=folder.has_own_events)
    notices = [*_notices(folder, found), *_yielded(folder, placed)]
    notices += (n.at(folder.read_path) for n in (*clashes, *final_scores.chart_notices(runs)))
    return [*map(_without_unset, runs)], notices


def _saved_runs(folder: ScannedFolder, records: Sequence[Record]) -> tuple[list[Run], list[Run]]:
    """The runs of all but the console logs, and apart from those, files of final scores alone."""
    logged, scores = [], []
    is_latest = {source.path for _, source in folder.sources if source.options.fills_only}
    for each in records:
        if each.is_printed:
            continue
        run = replace(each.run, name=each.name) if each.log else each.run
        if final_scores.is_one_record(run) and not (run.id or run.sources[0].path in is_latest):
            run = final_scores.without_settings(run)
            is_alone = sum(other.run.sources == run.sources for other in records) == 1
            if len(folder.sources) > 1 and not run.name and is_alone:
                scores.append(run)
                run = replace(run, series={}, sources=())
        logged.append(run)
    return logged, scores


def _printed_runs(folder: ScannedFolder, each: Placement, *, is_tracked: bool) -> Iterator[Run]:
    run = each.printed.run
    has_yielded = len(each.series) < len(run.series)
    if each.home[0] == folder.within and (each.series or each.home == each.row):
        yield replace(run, name=each.home[1], series=each.series, hparams={}, status=None)
    if each.row[0] == folder.within:  # A tracker that has the curves knows the settings best.
        yield Run(each.row[1], {}, {} if is_tracked and has_yielded else run.hparams, run.status)


def _yielded(folder: ScannedFolder, placed: Sequence[Placement]) -> Iterator[Notice]:
    for each in placed:
        run = each.printed.run
        lost = [repr(tag) for tag in run.series if tag not in each.series]
        if lost and each.home[0] == folder.within:
            tags = ", ".join(lost[:_MOST_TAGS_NAMED]) + " and more" * (len(lost) > _MOST_TAGS_NAMED)
            yield Notice(
                f"is a console log whose job has {tags if each.series else 'its scalars'}"
                " in other files",
                set_in_settings("log = true"),
                "skipped",
                run.sources[0].path,
                kind="last-resort",
                fixes=(READ_AS_LOG,),
            )


def _look_beside(folder: ScannedFolder, logged: list[str], *, is_described: bool) -> Findings:
    """Settings alone show that a job ran here too: its log may lie in a subfolder."""
    if not (folder.side_file_names and (logged or folder.has_own_events or is_described)):
        return Findings()
    logs = {log.file for log, s in folder.sources if s.parsed.runs or not s.has_answer}
    names = folder.side_file_names - logs
    owners = namesakes(names, logged) if names else {}
    return folder.side_files.find(
        names, owners, jobs.main_run(logged), wants_settings=not is_described
    )


def _notices(folder: ScannedFolder, found: Findings) -> list[Notice]:
    notices: list[Notice] = []
    refusals: list[Notice] = []
    samples = {name for each in folder.file_sets for name in each.samples}
    for log, source in folder.sources:
        said = [notice.at(notice.path or source.path) for notice in source.parsed.notices]
        if not source.options.log and all(form.is_seldom_a_log for form in source.formats):
            said = [notice for notice in said if notice.level != "skipped"]
        if not said or source.path in found.used or log.file in folder.excerpts:
            continue
        if log.file in samples and all(notice.level == "skipped" for notice in said):
            continue  # One notice speaks for a whole set.
        if source.parsed.runs or not folder.is_tried_by_content(log, source):
            notices += said
        elif any(stamp and stamp.size for stamp in source.stamps):
            refusals += hedged(log.file, said)
    return notices + abridged(refusals) + found.notices


def _without_unset(run: Run) -> Run:
    if not run.hparams:
        return run
    hparams = without_unset(run.hparams)
    return run if hparams == run.hparams else replace(run, hparams=hparams)
