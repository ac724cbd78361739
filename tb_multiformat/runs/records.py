"""What the files of one scanned folder tell, as the records that `jobs` decides on."""

from __future__ import annotations

from dataclasses import replace
from weakref import WeakKeyDictionary

from tb_multiformat.files.spliced import read_ends
from tb_multiformat.formats.console.endings import final_error
from tb_multiformat.formats.console.format import Console
from tb_multiformat.formats.event_sample import sample_scalars
from tb_multiformat.layouts.base import Log
from tb_multiformat.model.run import Run, SourceInfo
from tb_multiformat.reading.parsed import ParsedFile
from tb_multiformat.reading.source import Source
from tb_multiformat.runs.checkpoints import without_earlier_saves
from tb_multiformat.runs.jobs import Record, is_stderr, name_logs, stream_name
from tb_multiformat.runs.step_scale import with_scaled_steps
from tb_multiformat.scan.scanned_folder import ScannedFolder

_ERROR_BYTES = 64 << 10
_SECONDS_AFTER_AN_ERROR = 60.0
"""A job whose standard output went on for longer than this had recovered, or was requeued."""
_MOST_EVENT_FILES = 4

_printed: WeakKeyDictionary[Source, tuple[ParsedFile, object, list[Record]]] = WeakKeyDictionary()


def is_printed(source: Source) -> bool:
    return source.parsed.reader == Console.name


def records_of(folder: ScannedFolder) -> list[Record]:
    errors = {stream_name(log.file): s for log, s in folder.sources if is_stderr(log.file)}
    records: list[Record] = []
    for log, source in folder.sources:
        if is_printed(source):
            stderr = errors.get(stream_name(log.file)) if errors else None
            records += _printed_records(folder, log, source, stderr)
        elif log.file not in folder.excerpts:
            records += _file_records(folder, log, source)
        elif source.has_answer:
            folder.read_whole([log.file])
    is_tracked = any(run.id or run.status for claim in folder.claims for run in claim.runs)
    return name_logs(without_earlier_saves(records), is_tracked=is_tracked)


def _file_records(folder: ScannedFolder, log: Log, source: Source) -> list[Record]:
    parsed, is_forced = source.parsed, bool(source.options.log)
    facts = source.path, parsed.reader, parsed.step, source.modified, parsed.columns
    info = (SourceInfo(*facts, parsed.shapes),)
    runs = [replace(run, sources=info) for run in parsed.runs]
    scale, step = source.options.step_scale, source.options.step
    if scale and not (step and step == parsed.step and not is_printed(source)):
        runs = [with_scaled_steps(run, scale) for run in runs]  # Else its column was scaled.
    return [
        Record(folder.within, log.run, r, is_printed(source), is_forced=is_forced) for r in runs
    ]


def _printed_records(
    folder: ScannedFolder, log: Log, source: Source, stderr: Source | None
) -> list[Record]:
    """The same objects until the log or its error stream changes, so they are compared once."""
    state = folder.within, log.run, source.stamps, stderr and stderr.stamps
    known = _printed.get(source)
    if known is None or known[0] is not source.parsed or known[1] != state:
        records = _file_records(folder, log, source)
        is_last_word = stderr and source.modified < stderr.modified + _SECONDS_AFTER_AN_ERROR
        if stderr and is_last_word and final_error(_ends(folder, stderr.path, _ERROR_BYTES)):
            records = [
                each if each.run.name else replace(each, run=replace(each.run, status="failure"))
                for each in records
            ]
        known = _printed[source] = source.parsed, state, records
    return known[2]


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
