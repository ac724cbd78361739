"""Histograms of the arrays in a log. A worker counts the rows that are asked for, in pieces."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from tb_multiformat.files.disk import Disk, Stamp
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.model.histogram import Tally
from tb_multiformat.model.media import ArrayRow, Item, Media, MediaKind
from tb_multiformat.model.notice import UnreadableError, notice_of
from tb_multiformat.model.run import Run
from tb_multiformat.model.table import flatten_record
from tb_multiformat.model.tree import Array, Tree
from tb_multiformat.reading.cache import Cache
from tb_multiformat.reading.media.origins import FolderOrigin
from tb_multiformat.reading.parsed import ParsedFile
from tb_multiformat.reading.workers.reads import seconds_for
from tb_multiformat.reading.workers.requests import for_request


@dataclass(frozen=True)
class LogOrigin(FolderOrigin):
    """One version of a log, and the files that it names. It is replaced when the log changes."""

    format: Format | None = None
    cache: Cache | None = None
    _counted: dict[ArrayRow, bytes] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    """A dashboard asks for many tags at once, and each would take a worker and its memory."""

    def read(self, kind: MediaKind, items: Sequence[Item]) -> list[bytes | None]:
        rows = [item for item in items if isinstance(item, ArrayRow)]
        if not all(row in self._counted for row in rows):
            try:
                with self._lock:
                    self._count(rows)
            except Exception as error:  # noqa: BLE001 - it costs only these histograms
                self.context.report(notice_of(error, self.log))
        known = [self._counted.get(i, i) if isinstance(i, ArrayRow) else i for i in items]
        return super().read(kind, known)

    def _count(self, rows: list[ArrayRow]) -> None:
        disk, cache = self.context.disk, self.cache
        if (stamp := disk.stamp(self.log)) is None or self.format is None:
            return
        key = f"{self.log} histograms {hashlib.blake2b(repr(rows).encode()).hexdigest()}"
        if cache and (stored := cache.load(key, (stamp,))):
            items = stored.runs[0].media[""].items
            self._counted.update(
                (row, data) for row, (data,) in zip(rows, items, strict=True) if type(data) is bytes
            )
        if not (missing := [row for row in rows if row not in self._counted]):
            return
        may_keep = not disk.may_change_unseen(stamp)
        work = partial(
            _count_rows, disk.portable([self.log]), self.log, stamp, self.format, missing
        )
        self._counted.update(for_request(work, seconds_for(stamp.size)))
        if cache and may_keep and all(row in self._counted for row in rows):
            media = Media("histograms", range(len(rows)), [(self._counted[r],) for r in rows])
            cache.remember(key, (stamp,), ParsedFile([Run(media={"": media})]))


def _count_rows(
    disk: Disk, path: str, stamp: Stamp, form: Format, rows: list[ArrayRow]
) -> dict[ArrayRow, bytes]:
    """Leaves out those that the file no longer has."""
    by_array: dict[str, list[int | None]] = {}
    for name, row in rows:
        by_array.setdefault(name, []).append(row)
    counted: dict[ArrayRow, bytes] = {}
    with disk.open(path) as file:
        for tree in form.read(file, ReadContext(size=stamp.size, modified=stamp.modified)):
            if isinstance(tree, Tree) and isinstance(tree.root, dict):
                leaves = flatten_record(tree.root)
                for name, wanted in by_array.items():
                    if isinstance(array := leaves.get(name), Array) and array.shape:
                        present = [row for row in wanted if (row or 0) < array.shape[0]]
                        counted |= {
                            ArrayRow(name, r): h for r, h in _counts(array, present).items()
                        }
    if not form.grows_in_place and disk.stamp(path) != stamp:
        raise UnreadableError("changed while its histograms were being counted")
    return counted


def _counts(array: Array, rows: list[int | None]) -> dict[int | None, bytes]:
    """In two passes, for the buckets depend on a row's least and greatest number."""
    tallies = {row: Tally() for row in sorted(rows, key=lambda row: row or 0)}
    for row, piece in array.pieces(list(tallies)):
        tallies[row].widen(piece)
    for row, piece in array.pieces(list(tallies)):
        tallies[row].count(piece)
    return {row: tally.histogram().encode() for row, tally in tallies.items()}
