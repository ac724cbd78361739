"""The places that media come from. Requests call them, on any thread."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

from tb_multiformat.files.disk import Disk, Stamp
from tb_multiformat.formats.console.endings import final_error
from tb_multiformat.formats.console.terminal import visible
from tb_multiformat.model import limits
from tb_multiformat.model.histogram import Histogram
from tb_multiformat.model.masking import Masker, known_in_text
from tb_multiformat.model.media import Item, MediaKind, verbatim
from tb_multiformat.model.notice import Notice, UnreadableError, notice_of
from tb_multiformat.model.run import Run
from tb_multiformat.reading.media import content

_TAIL_BYTES = 64 << 10
_LAST_LINES = 20


@dataclass
class MediaContext:
    """What the origins of one logdir share."""

    disk: Disk
    masker: Masker = field(default_factory=Masker)
    """That of the latest snapshot."""
    has_news: bool = False
    """A request has met a trouble that `notices` has not told yet."""
    _troubles: dict[tuple[str, ...], tuple[Stamp | None, Notice]] = field(default_factory=dict)

    def report(self, notice: Notice) -> None:
        """It stands until its file changes."""
        trouble = self.disk.stamp(notice.path), notice
        if self._troubles.get(notice.key) != trouble:
            self._troubles[notice.key], self.has_news = trouble, True

    def forget_mended(self) -> None:
        for key, (stamp, notice) in self._troubles.copy().items():
            if self.disk.stamp(notice.path) != stamp:
                del self._troubles[key]
                self.has_news = True

    def notices(self) -> list[Notice]:
        self.has_news = False
        return [notice for _, notice in self._troubles.copy().values()]


@dataclass(frozen=True)
class FolderOrigin:
    """The files below one folder, and the content that a reader gave as bytes."""

    context: MediaContext
    folder: str
    log: str = ""
    """The path of the file that named the items, if any did."""

    def modified(self, kind: MediaKind, item: Item) -> float | None:
        if not isinstance(item, str):
            return 0.0
        stamp = self._stamp(kind, f"{self.folder}/{item}")
        return stamp.modified if stamp else None

    def read(self, kind: MediaKind, items: Sequence[Item]) -> list[bytes | None]:
        return [self._read(kind, item) for item in items]

    def _stamp(self, kind: MediaKind, path: str) -> Stamp | None:
        stamp = self.context.disk.stamp(path)
        limit = limits.TEXT_BYTES if kind == "text" else limits.MEDIA_BYTES
        if stamp and stamp.size > limit.most:
            cause, remedy = str(limit.error()), "save a smaller copy beside it"
            self.context.report(Notice(cause, remedy, path=path, kind="media-too-large"))
            return None
        return stamp if stamp and stamp.size else None

    def _read(self, kind: MediaKind, item: Item) -> bytes | None:
        try:
            data = self._file(kind, item) if isinstance(item, str) else item
            if not isinstance(data, bytes):
                return None
            if kind == "text":
                text = self.context.masker.text(content.text(data))
                is_plain = isinstance(item, str) and not item.lower().endswith(".md")
                return (verbatim(text) if is_plain else text).encode()
            if kind == "histograms":
                self._tell_of_non_finite(data)
                return data
            return content.image(data) if kind == "images" else content.audio(data)
        except Exception as error:  # noqa: BLE001 - one file costs only itself
            path = f"{self.folder}/{item}" if isinstance(item, str) else self.log or self.folder
            self.context.report(notice_of(error, path))
            return None

    def _tell_of_non_finite(self, histogram: bytes) -> None:
        if Histogram.decode(histogram).non_finite:
            cause = "holds NaNs or infinities, which its histograms leave out"
            path = self.log or self.folder
            self.context.report(Notice(cause, level="skipped", path=path, kind="not-counted"))

    def _file(self, kind: MediaKind, within: str) -> bytes | None:
        if (stamp := self._stamp(kind, f"{self.folder}/{within}")) is None:
            return None
        with self._open(within) as file:
            return file.read(stamp.size)

    def _open(self, within: str) -> BinaryIO:
        disk, path = self.context.disk, f"{self.folder}/{within}"
        if disk.resolve(path) != posixpath.join(disk.resolve(self.folder), within):
            raise UnreadableError("is reached through a link, and is not shown")
        return disk.open(path)


@dataclass(frozen=True)
class ErrorOrigin(FolderOrigin):
    """The error that ends one of a job's console logs, or else the last lines of the first."""

    files: tuple[str, ...] = ()

    def modified(self, kind: MediaKind, item: Item) -> float | None:
        stamp = self.context.disk.stamp(f"{self.folder}/{self.files[0]}")
        return stamp.modified if stamp else None

    def _read(self, kind: MediaKind, item: Item) -> bytes | None:
        if not (tails := [*filter(None, map(self._tail, self.files))]):
            return None
        last_lines = visible(tails[0]).decode("utf-8", "replace").splitlines()[-_LAST_LINES:]
        error = next(filter(None, map(final_error, tails)), "\n".join(last_lines))
        # The error may repeat a secret that the job named when it started, or just before.
        masker, printed = self.context.masker, b"\n".join([*map(self._head, self.files), *tails])
        known = known_in_text(visible(printed).decode("utf-8", "replace"), masker.names)
        return verbatim(masker.knowing(known).text(error)).encode()

    def _head(self, within: str) -> bytes:
        try:
            with self._open(within) as file:
                return file.read(_TAIL_BYTES)
        except (OSError, UnreadableError):  # `_tail` has reported it.
            return b""

    def _tail(self, within: str) -> bytes:
        try:
            with self._open(within) as file:
                start = file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
                tail = file.read(_TAIL_BYTES)
        except (OSError, UnreadableError) as error:
            self.context.report(notice_of(error, f"{self.folder}/{within}"))
            return b""
        # A line that is cut short could hold a secret without its name.
        return tail.partition(b"\n")[2] if start else tail


@dataclass(frozen=True)
class HparamsOrigin:
    """A run's hparams as a table, which is written only for those who look."""

    run: Run

    def modified(self, kind: MediaKind, item: Item) -> float:
        return self.run.first_time() or 0.0

    def read(self, kind: MediaKind, items: Sequence[Item]) -> list[bytes | None]:
        return [content.hparams_table(self.run.hparams).encode() for _ in items]
