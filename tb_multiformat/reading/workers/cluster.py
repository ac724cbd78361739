"""Reads files on other machines, through any `Executor`."""

from __future__ import annotations

import errno
import threading
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace

from tb_multiformat.files.remote.disk import RemoteDisk
from tb_multiformat.reading.cache import code_version
from tb_multiformat.reading.companions import companion_path
from tb_multiformat.reading.parsed import ParsedFile, ReadRequest
from tb_multiformat.reading.read import failure, read_file
from tb_multiformat.reading.workers.reads import read_in_worker


def submit(cluster: Executor, requests: Sequence[ReadRequest]) -> Future[list[ParsedFile]]:
    """Only names and stamps are sent. The cluster fetches the files, with its own credentials."""
    return cluster.submit(_read_all, [*map(_without_listing, requests)], code_version())


def _without_listing(request: ReadRequest) -> ReadRequest:
    disk, companions = request.disk, request.format.companions if request.format else ()
    paths = [request.path, *(companion_path(disk, request.path, each) for each in companions)]
    sent = disk.only(paths) if isinstance(disk, RemoteDisk) else disk.portable(paths)
    return replace(request, disk=sent)


def _read_all(requests: Sequence[ReadRequest], version: bytes) -> list[ParsedFile]:
    if version != code_version():  # Its answers would be cached as the sender's own.
        cause = "the cluster has another version of tb-multiformat, or another time zone"
        raise OSError(errno.EPROTO, cause)
    return [replace(_read(request), tail=None) for request in requests]


def _read(request: ReadRequest) -> ParsedFile:
    here, sent = request.disk.stamp(request.path), request.stamp
    if here is None or (here.size, here.modified_ns) != (sent.size, sent.modified_ns):
        return failure(OSError(errno.ESTALE, "the cluster sees another file at this path"))
    request = replace(request, stamp=here)  # Each machine may number inodes in its own way.
    if any(form.needs_worker for form in request.formats):
        return read_in_worker([(request, None)], threading.Event())[0]
    return read_file(request)
