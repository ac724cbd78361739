"""Reads a `ResumableFormat`: from its bookmark where that still holds, or else from the start."""

from __future__ import annotations

import contextlib
import copy
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO

from tb_multiformat.files.disk import Stamp
from tb_multiformat.files.rewrites import RewrittenError
from tb_multiformat.formats.base import HEAD_BYTES, ReadContext
from tb_multiformat.formats.resumable import ResumableFormat
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.reading.parsed import ParsedFile, ReadRequest, Stamps
from tb_multiformat.reading.tracks import Rewind, Track

_PASSES = 5
_POINTS_HELD = 1_000_000
_PROBES, _PROBE_BYTES = 8, 1024

Kept = dict[str, dict[str, Series | Track]]
"""By run and tag. A series that omits nothing needs no track, and is smaller without."""
Rewinds = dict[tuple[str, str], tuple[Rewind, ...]]


@dataclass(frozen=True)
class Progress:
    """All that is needed to read on."""

    bookmark: Any
    kept: Kept
    """Also of runs that are hidden for now, such as deleted ones, which may be restored."""
    overwritten: frozenset[tuple[str, str]]
    """The runs and tags in which a value has lost its step to another."""
    stamp: Stamp
    companion_stamps: Stamps
    fingerprint: int
    """Of the bytes that `stamp` counts, in a file that only grows."""


def read_resumable(
    form: ResumableFormat[Any],
    request: ReadRequest,
    file: BinaryIO,
    context: ReadContext,
    previous: ParsedFile | None,
) -> ParsedFile:
    # A remote database is replaced whole, and a small log is quickly read again.
    stamps = (request.stamp, *request.companion_stamps)
    is_small = form.only_appends and sum(each.size for each in stamps if each) < HEAD_BYTES
    follows = (request.disk.is_local or form.only_appends) and not is_small
    probed = request.stamp.size if follows and form.only_appends else 0
    fingerprint = _fingerprint(file, probed)
    earlier = previous.tail if previous and follows else None
    if earlier and not _still_holds(earlier, form, request, file):
        earlier = None
    found, bookmark, curves = _read_in_passes(form, request.capacity, file, context, earlier)
    if _fingerprint(file, probed) != fingerprint:
        raise RewrittenError
    notices = [item for item in found if isinstance(item, Notice)]
    notices += curves.shared_steps(item for item in found if isinstance(item, Run))
    runs = merge_by_name([item for item in found if isinstance(item, Run)], notices)
    limits.RUNS_PER_FILE.enforce(len(runs))
    tail = None
    if follows and bookmark is not None:
        kept, overwritten = curves.to_keep(), frozenset(curves.overwritten)
        companions = request.companion_stamps
        tail = Progress(bookmark, kept, overwritten, request.stamp, companions, fingerprint)
    return ParsedFile(runs, tally(notices), form.name, tail=tail)


def _still_holds(
    earlier: Progress, form: ResumableFormat[Any], request: ReadRequest, file: BinaryIO
) -> bool:
    then, now = earlier.stamp, request.stamp
    if not form.only_appends:
        return then.identity == now.identity
    if earlier.companion_stamps != request.companion_stamps:
        return False
    return then.may_have_grown_to(now) and _fingerprint(file, then.size) == earlier.fingerprint


def _fingerprint(file: BinaryIO, size: int) -> int:
    """Of the start, the end and some places between, among a file's first `size` bytes."""
    checksum, length = 0, min(size, _PROBE_BYTES)
    for probe in range(_PROBES):
        file.seek((size - length) * probe // (_PROBES - 1))
        checksum = zlib.crc32(file.read(length), checksum)
    return checksum


def _read_in_passes(
    form: ResumableFormat[Any],
    capacity: int | None,
    file: BinaryIO,
    context: ReadContext,
    earlier: Progress | None,
) -> tuple[list[Run | Notice], Any, _SampledCurves]:
    """One pass does, unless the file was changed or a step reaches back into a sample."""
    # The earlier progress must survive a reading that fails.
    bookmark = copy.deepcopy(earlier.bookmark) if earlier else None
    rewinds: Rewinds = {}
    for _ in range(_PASSES):
        curves = _SampledCurves(earlier, capacity, rewinds, form.latest_time_wins)
        with contextlib.suppress(RewrittenError):
            found, bookmark = form.read_on(file, context, bookmark, curves)
            if not any(track.needs_another_pass for track in curves.tracks.values()):
                return found, bookmark, curves
            rewinds = rewinds | {key: track.known_rewinds for key, track in curves.tracks.items()}
        bookmark = earlier = None
    raise RewrittenError


class _SampledCurves:
    """`Curves` that keep a bounded sample of each series, and work only on those that grow."""

    def __init__(
        self,
        earlier: Progress | None,
        capacity: int | None,
        rewinds: Rewinds,
        latest_time_wins: bool,
    ) -> None:
        self.tracks: dict[tuple[str, str], Track] = {}
        """By run and tag, for the series that have had points added."""
        self.overwritten = set(earlier.overwritten if earlier else ())
        self._kept = {run: dict(tags) for run, tags in earlier.kept.items()} if earlier else {}
        self._given: list[Series] = []
        """The overwritten series that `of` has given out."""
        self._capacity, self._rewinds, self._latest_time_wins = capacity, rewinds, latest_time_wins
        self._held = 0

    def add(self, run: str, tag: str, points: Series) -> None:
        if (run, tag) not in self.tracks:
            self.tracks[run, tag] = self._kept.setdefault(run, {})[tag] = self._track(run, tag)
        self.tracks[run, tag].add(points)
        if self.tracks[run, tag].overwrites:
            self.overwritten.add((run, tag))
        self._held += len(points.steps)
        if self._capacity is not None and self._held > _POINTS_HELD:
            self._held = 0
            for track in self.tracks.values():
                if track.held > self._capacity:
                    track.compact(more_follows=True)

    def _track(self, run: str, tag: str) -> Track:
        earlier = self._kept.get(run, {}).get(tag)
        if isinstance(earlier, Track):
            return copy.copy(earlier)
        foreseen = self._rewinds.get((run, tag), ())
        track = Track(self._capacity, "sort", foreseen, latest_time_wins=self._latest_time_wins)
        if earlier:
            track.add(earlier)
        return track

    def of(self, run: str) -> dict[str, Series]:
        found, tags = {}, self._kept.get(run, {})
        for tag, each in tags.items():
            if isinstance(each, Series):
                found[tag] = each
            elif not each.needs_another_pass:
                found[tag] = each.series()
                if not found[tag].omitted:
                    tags[tag] = found[tag]
                    self.tracks.pop((run, tag), None)
        self._given += [each for tag, each in found.items() if (run, tag) in self.overwritten]
        return found

    def shared_steps(self, runs: Iterable[Run]) -> list[Notice]:
        """Only for what is shown: a format may keep a series in two ways, and choose later."""
        overwritten = {id(series.values) for series in self._given}
        return [
            Notice(
                f"{tag!r} has several values at one step, and the last is shown",
                "log each value with a step of its own",
                kind="shared-step",
                fields={"tag": tag},
            )
            for run in (runs if overwritten else ())
            for tag, series in run.series.items()
            if id(series.values) in overwritten
        ]

    def to_keep(self) -> Kept:
        for track in self.tracks.values():
            track.compact(more_follows=False)
        return self._kept
