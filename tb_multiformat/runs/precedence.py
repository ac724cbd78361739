"""A console log is the record of last resort: it yields to any other record of its job."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from tb_multiformat.console.format import Console
from tb_multiformat.layouts.base import Log
from tb_multiformat.model.notice import READ_AS_LOG, Notice, set_in_settings
from tb_multiformat.model.run import ancestors
from tb_multiformat.reading.source import Source
from tb_multiformat.scan.scanned_folder import ScannedFolder

KIND = "last-resort"

_PLAIN_STEMS = frozenset("train nohup out output stdout stderr console run main".split())
_FOLDERS_OF_LOGS = ("log", "logs")
"""What lies in one of these is about the folder above it."""


def mark_spare_logs(folders: Mapping[str, ScannedFolder]) -> None:
    """Tells each folder which of its console logs to leave out. Keys are paths in the logdir."""
    printed = {within: found for within, f in folders.items() if (found := _console_logs(f))}
    above_events: set[str] = set()
    above_tables: set[str] = set()
    for within, folder in folders.items() if printed else ():
        if folder.has_own_events:
            above_events.update((within, *ancestors(within)))
        if _runs_with_curves(folder):
            above_tables.update(ancestors(within))
    for within, folder in folders.items():
        spare: Collection[str] = ()
        if logs := printed.get(within):
            is_alone = len(logs) == 1
            job = job_folder(within) if is_alone else within
            # The logdir itself may hold many jobs, so the tables below it are not its own.
            has_tables = (
                job and is_alone and (job in above_tables or _runs_with_curves(folders[job]))
            )
            spare = _spare(logs, folder, is_covered=bool(job in above_events or has_tables))
        if folder.spare_logs != set(spare):  # A new object would have its runs assembled anew.
            folder.spare_logs = frozenset(spare)


def job_folder(path: str) -> str:
    """The folder that a lone console log in this one is about."""
    parent, name = posixpath.split(path)
    return parent if name.lower() in _FOLDERS_OF_LOGS else path


def shown_logs(folder: ScannedFolder) -> list[tuple[Log, Source]]:
    """Less the spare ones. A job's only log is the folder's own run, if its name adds nothing."""
    shown = [each for each in folder.sources if each[1].path not in folder.spare_logs]
    logs = [(log, source) for log, source in shown if source.parsed.runs]
    if len(logs) != 1 or logs[0][1].parsed.reader != Console.name:
        return shown
    only = logs[0][0]
    is_tracked = any(run.id or run.status for claim in folder.claims for run in claim.runs)
    if not (is_tracked or only.run.lower() in _PLAIN_STEMS):
        return shown
    return [(replace(log, run="") if log is only else log, source) for log, source in shown]


def notice_for(path: str) -> Notice:
    cause = "is a console log whose run has its scalars in other files"
    return Notice(
        cause, set_in_settings("log = true"), "skipped", path, kind=KIND, fixes=(READ_AS_LOG,)
    )


def _console_logs(folder: ScannedFolder) -> list[tuple[Log, Source]]:
    return [(log, s) for log, s in folder.sources if s.parsed.reader == Console.name]


def _runs_with_curves(folder: ScannedFolder) -> set[str]:
    """Those of its other logs. A file of final scores has no curve."""
    return {
        log.run
        for log, source in folder.sources
        if source.parsed.reader != Console.name
        and any(each.count > 1 for run in source.parsed.runs for each in run.series.values())
    }


def _spare(
    logs: Sequence[tuple[Log, Source]], folder: ScannedFolder, *, is_covered: bool
) -> list[str]:
    """Where several jobs share a folder, a table speaks only for the log that has its name."""
    recorded = _runs_with_curves(folder)
    is_covered |= "" in recorded or bool(recorded and len(logs) == 1)
    return [s.path for log, s in logs if not s.options.log and (is_covered or log.run in recorded)]
