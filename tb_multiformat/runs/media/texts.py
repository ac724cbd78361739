"""The texts that no file holds as they are shown: a run's hparams, and the error that ended it."""

from __future__ import annotations

import posixpath

from tb_multiformat.model.media import ERROR_TAG, HPARAMS_TAG, Media
from tb_multiformat.model.run import Run
from tb_multiformat.reading.media.origins import ErrorOrigin, HparamsOrigin, MediaContext
from tb_multiformat.runs.media.owners import last_step
from tb_multiformat.scan.scanned_folder import ScannedFolder

_CONSOLE_READERS = ("console", "pattern")
_CONSOLE_SUFFIXES = (".log", ".out", ".err")
_MOST_CONSOLE_LOGS = 4
_WRITTEN_ON_REQUEST = ((b"",),)


def texts_of(run: Run, folder: ScannedFolder | None, context: MediaContext) -> dict[str, Media]:
    texts = {}
    if run.hparams:
        texts[HPARAMS_TAG] = Media("text", (0,), _WRITTEN_ON_REQUEST, None, HparamsOrigin(run))
    if folder and run.status == "failure" and (logs := _console_logs(run, folder)):
        origin = ErrorOrigin(context, folder.read_path, files=logs)
        texts[ERROR_TAG] = Media("text", (last_step(run),), _WRITTEN_ON_REQUEST, None, origin)
    return texts


def _console_logs(run: Run, folder: ScannedFolder) -> tuple[str, ...]:
    """A run that was read from one shares its folder with other jobs, but for `job.err`."""
    own = {
        posixpath.splitext(each.path)[0] for each in run.sources if each.reader in _CONSOLE_READERS
    }
    printed = [
        log.file
        for log, source in sorted(folder.sources, key=lambda each: -each[1].modified)
        if (source.parsed.reader in _CONSOLE_READERS or log.file.endswith(_CONSOLE_SUFFIXES))
        and (not own or posixpath.splitext(source.path)[0] in own)
    ]
    disk = folder.rules.context.disk
    kept = [claim.console for claim in folder.claims if claim.console]
    stamps = {name: disk.stamp(f"{folder.read_path}/{name}") for name in [*kept, *printed]}
    return tuple(name for name, stamp in stamps.items() if stamp and stamp.size)[
        :_MOST_CONSOLE_LOGS
    ]
