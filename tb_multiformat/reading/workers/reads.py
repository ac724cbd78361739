"""Reads files in a worker, and turns the worker's death into the guilty file's notice."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, wait
from dataclasses import replace
from functools import partial

from tb_multiformat.model.notice import Notice
from tb_multiformat.reading.batches import Read, read_files
from tb_multiformat.reading.companions import companion_path
from tb_multiformat.reading.parsed import Outcome, ParsedFile, ReadRequest
from tb_multiformat.reading.read import failure
from tb_multiformat.reading.workers.pool import WorkerDiedError, shared_pool

BASE_SECONDS = 30.0
_SLOWEST_BYTES_PER_SECOND = 500_000
_CHECK_SECONDS = 0.1


def read_in_worker(
    reads: Sequence[Read], stop: threading.Event, *, is_retry: bool = False
) -> list[ParsedFile]:
    """One answer for each read. Raises `CancelledError` once `stop` is set."""
    try:
        return try_in_worker(reads, stop)
    except WorkerDiedError as error:
        # The system also kills a worker for others' want of memory. Alone in a second worker,
        # each file shows whether it is to blame.
        if not is_retry:
            return [read_in_worker([read], stop, is_retry=True)[0] for read in reads]
        return [_death(reads[0][0], error)]
    except CancelledError:
        raise
    except Exception as error:  # noqa: BLE001 - no worker starts, or a plugin does not pickle
        if len(reads) > 1 and not isinstance(error, OSError):
            return [read_in_worker([read], stop)[0] for read in reads]
        return [failure(error) for _ in reads]


def try_in_worker(reads: Sequence[Read], stop: threading.Event) -> list[ParsedFile]:
    """As `read_in_worker`, but raises whatever goes wrong around the reading."""
    portable = [_portable(*read) for read in reads]
    size = sum(s.size for r, _ in reads for s in (r.stamp, *r.companion_stamps) if s)
    future = shared_pool().submit_within(seconds_for(size), partial(read_files, portable))
    while not wait([future], _CHECK_SECONDS).done:
        if stop.is_set() and future.cancel():
            break
    return future.result()


def seconds_for(size: int) -> float:
    """How long a worker may take over so many bytes."""
    return BASE_SECONDS + size / _SLOWEST_BYTES_PER_SECOND


def _portable(request: ReadRequest, previous: ParsedFile | None) -> Read:
    companions = request.format.companions if request.format else ()
    paths = [companion_path(request.disk, request.path, each) for each in companions]
    disk = request.disk.portable([request.path, *paths])
    return replace(request, disk=disk), previous if previous and previous.tail else None


def _death(request: ReadRequest, error: WorkerDiedError) -> ParsedFile:
    names = " or ".join(form.name for form in request.formats)
    remedy = "it is probably damaged; it will be read again when it changes"
    notice = Notice(f"the {names} reader {error}", remedy, kind="reader-died")
    return ParsedFile(notices=[notice], outcome=Outcome.FAILED)
