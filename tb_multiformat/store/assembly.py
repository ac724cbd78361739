"""From what the files of one folder hold to that folder's runs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from tb_multiformat.layouts.base import Log
from tb_multiformat.model.hparams import without_unset
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, SourceInfo
from tb_multiformat.model.secrets import SecretNames, mask_secrets, mask_text
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.reading.source import Source
from tb_multiformat.store.final_scores import is_one_record, placed_at_end
from tb_multiformat.store.refusals import abridged, hedged
from tb_multiformat.store.side_files import Findings, SideFiles
from tb_multiformat.store.twins import joined_twins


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
    """The files that were read to judge a crowd of like files by."""
    has_events: bool = False
    secrets: SecretNames = field(default_factory=SecretNames)


def assemble(folder: FolderContents) -> tuple[list[Run], list[Notice]]:
    """Its runs, named relative to its own, and the notices of its files."""
    files, records = _runs_by_file(folder.sources)
    logged = joined_twins(files)
    curves = [run for run in logged if run.series]
    found = _look_beside(folder, [*dict.fromkeys(run.name for run in curves)])
    clashes: list[Notice] = []
    runs = _describe_only_run(merge_by_name([*folder.claimed, *logged, *found.settings], clashes))
    if records := [*records, *found.scores]:
        curves = [run for run in runs if run.series]
        runs = merge_by_name([*runs, *(placed_at_end(records, curves) if curves else records)], [])
    notices = _notices(folder, found) + [notice.at(folder.path) for notice in clashes]
    return [_as_shown(run, folder.secrets) for run in runs], [
        replace(each, example=mask_text(each.example, folder.secrets)) if each.example else each
        for each in notices
    ]


def _runs_by_file(
    sources: Sequence[tuple[Log, Source]],
) -> tuple[list[tuple[str, list[Run]]], list[Run]]:
    """The logs with their runs, and apart from those, any file that is just final scores."""
    files, records = [], []
    for log, source in sources:
        parsed = source.parsed
        info = (
            SourceInfo(
                source.path,
                parsed.reader,
                parsed.step,
                source.modified,
                parsed.columns,
                parsed.shapes,
            ),
        )
        runs = [replace(run, sources=info) for run in parsed.runs]
        is_record = len(sources) > 1 and len(runs) == 1 and is_one_record(runs[0])
        if is_record and not (log.run or runs[0].name or source.options.fills_only):
            records += runs
            files.append(("", [replace(runs[0], series={}, sources=())]))
        else:
            files.append((log.run, runs))
    return files, records


def _look_beside(folder: FolderContents, logged: list[str]) -> Findings:
    if not (folder.spare and (logged or folder.has_events)):
        return Findings()
    logs = {log.file for log, s in folder.sources if s.parsed.runs or not s.has_answer}
    is_described = any(run.hparams for run in folder.claimed if not run.name)
    spare = [name for name in folder.spare if name not in logs]
    return folder.side_files.find(spare, logged, is_described=is_described)


def _notices(folder: FolderContents, found: Findings) -> list[Notice]:
    notices: list[Notice] = []
    refusals: list[Notice] = []
    for log, source in folder.sources:
        said = [notice.at(notice.path or source.path) for notice in source.parsed.notices]
        is_skipped = all(notice.level == "skipped" for notice in said)
        if source.path in found.used or (is_skipped and log.file in folder.samples):
            continue  # One notice speaks for a whole crowd.
        if source.parsed.runs or log.file not in folder.by_content:
            notices += said
        else:
            refusals += hedged(log.file, said)
    return notices + abridged(refusals) + found.notices


def _as_shown(run: Run, secrets: SecretNames) -> Run:
    if not run.hparams:
        return run
    return replace(run, hparams=mask_secrets(without_unset(run.hparams), secrets))


def _describe_only_run(runs: list[Run]) -> list[Run]:
    """Settings beside a single log describe that log's run, whatever the log is called."""
    logged = [run for run in runs if run.sources]
    own = next((run for run in runs if not run.name), None)
    if own is None or own.id or own.sources or len(logged) != 1 or logged[0].id:
        return runs
    only = logged[0]
    return [replace(r, hparams={**own.hparams, **r.hparams}) if r is only else r for r in runs]
