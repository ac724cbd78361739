"""What the files of one scanned folder tell, as the records that `jobs` decides on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tb_multiformat.console.endings import final_error
from tb_multiformat.console.format import Console
from tb_multiformat.files.spliced import read_ends
from tb_multiformat.formats.event_sample import sample_scalars
from tb_multiformat.model.run import Run, SourceInfo
from tb_multiformat.reading.source import Source
from tb_multiformat.runs.jobs import Record, is_stderr, name_logs, stream_name
from tb_multiformat.scan.scanned_folder import ScannedFolder

_ERROR_BYTES = 64 << 10
_SECONDS_AFTER_AN_ERROR = 60.0
"""A job whose standard output went on for longer than this had recovered, or was requeued."""
_MOST_EVENT_FILES = 4


def is_printed(source: Source) -> bool:
    return source.parsed.reader == Console.name


def records_of(folder: ScannedFolder) -> list[Record]:
    records: list[Record] = []
    for log, source in folder.sources:
        parsed = source.parsed
        facts = source.path, parsed.reader, parsed.step, source.modified, parsed.columns
        info = (SourceInfo(*facts, parsed.shapes),)
        if log.file in folder.excerpts and not is_printed(source):
            folder.read_whole([log.file] if source.has_answer else [])
            continue
        records += (
            Record(
                folder.within,
                log.run,
                replace(run, sources=info),
                is_printed(source),
                is_forced=bool(source.options.log),
            )
            for run in parsed.runs
        )
    if any(each.is_printed for each in records):
        records = [*_with_errors(records, folder)]
    is_tracked = any(run.id or run.status for claim in folder.claims for run in claim.runs)
    return name_logs(records, is_tracked=is_tracked)


def _with_errors(records: list[Record], folder: ScannedFolder) -> Iterator[Record]:
    """A job has failed if the error stream of its output ends in a fatal error."""
    errors = {stream_name(log.file): s for log, s in folder.sources if is_stderr(log.file)}
    for each in records:
        is_open = each.is_printed and not (each.run.name or each.run.status)
        stderr = errors.get(stream_name(each.file)) if is_open else None
        if stderr and each.run.sources[0].modified < stderr.modified + _SECONDS_AFTER_AN_ERROR:
            has_failed = final_error(_ends(folder, stderr.path, _ERROR_BYTES))
            yield replace(each, run=replace(each.run, status="failure")) if has_failed else each
        else:
            yield each


def event_record(folder: ScannedFolder, most_bytes: int) -> Record:
    """A sample of its newest event files. When they change, the folder is scanned again."""
    paths = [f"{folder.read_path}/{name}" for name in sorted(folder.event_files)]
    paths = paths[-_MOST_EVENT_FILES:]
    for path in paths:
        folder.dependencies.stamp(path)
    data = b"".join(_ends(folder, path, most_bytes // (2 * len(paths))) for path in paths)
    return Record(folder.within, "", Run(series=sample_scalars(data)), is_sample=True)


def _ends(folder: ScannedFolder, path: str, most: int) -> bytes:
    try:
        return b"".join(read_ends(folder.rules.context.disk, path, most))
    except OSError:
        return b""
