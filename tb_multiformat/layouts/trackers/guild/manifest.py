"""Tells the files that Guild copied into a run from those that the run wrote."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from itertools import islice

from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.infer.names import listed
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.guild.records import GuildRun, shell_fields
from tb_multiformat.model.file_names import split_name

_LARGEST_HASHED_BYTES = 16 << 20
_MOST_FILES_BESIDE_A_LOG = 1000
"""A copied folder with more is a data set, and is not searched for the run's own logs."""


def not_produced(run: GuildRun) -> Iterator[str]:
    """Source code and dependencies, except for what the run has since written there."""
    for line in run.meta.text("manifest").splitlines():
        fields = shell_fields(line)
        if len(fields) < 3 or not (path := fields[1].removeprefix("./").strip("/")):
            continue
        kind, _, digest = fields[:3]
        if kind not in ("s", "d") or ".." in path.split("/"):
            yield path
        elif digest == "-":
            yield from _copies_in(run, path)
        elif not _is_rewritten_log(run.folder, path, kind, digest):
            yield path


def _could_be_log(folder: Folder, path: str) -> bool:
    name = path.rpartition("/")[2]
    return folder.is_candidate(path) is not False or split_name(name)[0] in listed("log_stem")


def _is_link(folder: Folder, path: str) -> bool:
    parent, _, name = path.rpartition("/")
    return name in (folder.child(parent) if parent else folder).links


def _is_rewritten_log(folder: Folder, path: str, kind: str, digest: str) -> bool:
    if not _could_be_log(folder, path):
        return False
    if (size := folder.size(path)) is None or _is_link(folder, path):
        return False
    if size > _LARGEST_HASHED_BYTES:  # Guild copies only small files as source code.
        return kind == "s"
    return hashlib.sha1(folder.read(path), usedforsecurity=False).hexdigest() != digest


def _copies_in(run: GuildRun, path: str) -> list[str]:
    """The whole folder, unless the run wrote a log there. The manifest does not list its files."""
    folder = run.folder
    if _is_link(folder, path):  # What is written there is shared by every run that links to it.
        return [path]
    copied = folder.child(path)
    names = list(islice(copied.walk(), _MOST_FILES_BESIDE_A_LOG + 1))
    logs = [name for name in names if "tfevents" in name or _could_be_log(copied, name)]
    if not logs or len(names) > _MOST_FILES_BESIDE_A_LOG:
        return [path]
    created = run.seconds("initialized") or run.seconds("started") or 0.0
    upstream = filter(None, map(run.neighbour, run.upstream_ids().values()))
    origins = [origin for each in upstream for origin in _origins(each, path)]
    origins += run.origins_of(path.rpartition("/")[2])

    def is_copy(name: str) -> bool:
        # Guild's copy keeps a file's time. A later copy of the whole run may not.
        is_older = (copied.modified(name) or 0.0) < created
        return is_older or any(_is_same(copied, origin, name) for origin in origins)

    if all(map(is_copy, logs)):
        return [path]
    copies = [*filter(is_copy, names), *(copied.links & copied.folders)]
    return [f"{path}/{name}" for name in copies]


def _origins(upstream: GuildRun, path: str) -> list[Folder]:
    """Where a folder may have come from: `target-path` puts it below other folders."""
    parts = path.split("/")
    return [upstream.folder.child("/".join(parts[first:])) for first in range(len(parts))]


def _is_same(copied: Folder, origin: Folder, name: str) -> bool:
    if copied.size(name) != origin.size(name):
        return False
    return copied.read(name, HEAD_BYTES) == origin.read(name, HEAD_BYTES)
