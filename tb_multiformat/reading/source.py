"""One log file, kept up to date."""

from __future__ import annotations

import contextlib
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

from tb_multiformat.files.disk import Disk, Stamp
from tb_multiformat.files.rewrites import RewrittenError, steady_copy
from tb_multiformat.files.streams import PlainText
from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.formats.lines import LineFormat
from tb_multiformat.model.notice import NotALogError, Notice, UnreadableError, notice_of
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.reading import lines as tailing
from tb_multiformat.reading.cache import Cache
from tb_multiformat.reading.parsed import ParsedFile, ReadRequest
from tb_multiformat.reading.registry import Registry, plugin_notice
from tb_multiformat.reading.tables import contents_of
from tb_multiformat.tables.screening import screen
from tb_multiformat.tables.vocabulary import split_name

QUIET_SECONDS = 1.0
"""How long a file must stand still before a last line without a newline is believed."""
_ATTEMPTS = 5
_CUT_SHORT = "is cut short or still being written, so rows may be missing"


@dataclass(frozen=True)
class ReaderContext:
    """What all the sources of one logdir share."""

    disk: Disk
    registry: Registry
    capacity: int | None
    cache: Cache | None


class Source:
    def __init__(
        self, path: str, form: Format | None, options: ReadOptions, shop: ReaderContext
    ) -> None:
        self.path, self.options = path, options
        self.contents = ParsedFile()
        self.stamps: tuple[Stamp | None, ...] = ()
        """Of the file and its companions, when it was last read."""
        self.is_unsettled = False
        """Reading it again could give another answer although its stamp is the same."""
        self.awaits_quiet = False
        self.form, self._shop = form, shop
        self._paths = [path + suffix for suffix in ("", *(form.companions if form else ()))]
        self._used: Format | None = None
        self._still_since = 0.0

    @property
    def modified(self) -> float:
        return max((stamp.modified for stamp in self.stamps if stamp), default=0.0)

    @property
    def is_cached(self) -> bool:
        """Whether the cache has an entry for it, however old."""
        return self._shop.cache is not None and self._shop.cache.holds(self._key())

    def pending_stamps(self) -> tuple[Stamp | None, ...] | None:
        """The stamps to pass to `read`, or None if there is nothing new."""
        stamps = tuple(map(self._shop.disk.stamp, self._paths))
        return stamps if stamps != self.stamps or self.is_unsettled else None

    def read(self, stamps: tuple[Stamp | None, ...]) -> None:
        """Never raises: a failure becomes this file's notice."""
        earlier, self.stamps = self.stamps, stamps
        self.is_unsettled = self.awaits_quiet = False
        if stamps != earlier:
            self._still_since = time.monotonic()
        cache, stamp = self._shop.cache, stamps[0]
        if stamp is None:
            self.contents = ParsedFile()
        elif not earlier and cache and (cached := cache.load(self._key(), stamps, self._forms())):
            self.contents = cached
        else:
            self._parse(stamp, earlier[0] if earlier else None)

    def _parse(self, stamp: Stamp, earlier: Stamp | None) -> None:
        disk, before = self._shop.disk, self.contents
        quiet = not disk.is_local or (
            max(time.time() - stamp.modified, time.monotonic() - self._still_since) >= QUIET_SECONDS
        )
        self.is_unsettled = any(each and disk.may_change_unseen(each) for each in self.stamps)
        recoded = self.options.encoding not in (None, "utf-8")
        can_follow = disk.is_local and not recoded and not self._is_gzipped
        job = ReadRequest(
            stamp, self.options, self._shop.capacity, quiet, lambda: disk.stamp(self.path) != stamp
        )
        appended = stamp == earlier or (
            earlier is not None and earlier.identity == stamp.identity and earlier.size < stamp.size
        )
        by_lines = not before.runs or (before.by_lines and not self._is_gzipped)
        try:
            contents = self._decode_one_version(job, before if appended else None)
        except Exception as error:  # noqa: BLE001 - one file costs only itself
            may_pass = isinstance(error, OSError) and error.errno is not None
            self.is_unsettled |= may_pass
            self.awaits_quiet = not quiet and isinstance(self._used, LineFormat)
            notices = [notice_of(error, reader=self._used.name if self._used else "")]
            # A document that is being rewritten is unreadable for a moment; a log of lines is not.
            is_refusal = isinstance(error, NotALogError) and stamp.size
            stays = may_pass or not (by_lines or is_refusal)
            self.contents = (
                replace(before, notices=notices) if stays else ParsedFile(notices=notices)
            )
            self.is_unsettled |= self.awaits_quiet
            return
        self.contents = (
            contents if can_follow or not contents.tail else replace(contents, tail=None)
        )
        self.awaits_quiet = contents.has_open_line and not quiet
        self.is_unsettled |= self.awaits_quiet
        if self._shop.cache and not self.is_unsettled:
            self._shop.cache.remember(self._key(), self.stamps, self.contents)

    @property
    def _is_gzipped(self) -> bool:
        return self.path.lower().endswith(".gz")

    def _decode_one_version(self, job: ReadRequest, before: ParsedFile | None) -> ParsedFile:
        disk = self._shop.disk
        open_file = partial(disk.open, self.path)
        # A replaced object differs from its listing until the next pass lists it again.
        for _ in range(_ATTEMPTS if disk.is_local else 1):
            with contextlib.suppress(RewrittenError), open_file() as file:
                contents = self._decode(file, job, before)
                if (self._used and self._used.grows_in_place) or not job.has_changed():
                    return contents
                # Parsing may take longer than the job pauses. Copying does not.
                copy = steady_copy(open_file)
                stamp = job.stamp._replace(size=len(copy.getvalue()))
                return self._decode(copy, replace(job, stamp=stamp), None)
            before = None
        raise RewrittenError

    def _decode(self, file: BinaryIO, job: ReadRequest, before: ParsedFile | None) -> ParsedFile:
        if not job.stamp.size and not any(self.stamps[1:]):
            raise NotALogError("it is empty")
        forms, gzipped, encoding = self._forms(), self._is_gzipped, self.options.encoding
        if not ((gzipped or encoding) and any(form.is_text for form in forms)):
            return self._decode_plain(file, forms, job, before)
        text = PlainText(file, job.stamp.size, gzipped=gzipped, encoding=encoding)
        try:
            contents = self._decode_plain(text.buffered(), forms, job, before)
        except NotALogError:
            if text.is_cut_short:
                raise UnreadableError(_CUT_SHORT) from None
            raise
        cut = [Notice(_CUT_SHORT)] if text.is_cut_short else []
        return replace(contents, notices=[*contents.notices, *cut])

    def _decode_plain(
        self, file: BinaryIO, forms: list[Format], job: ReadRequest, before: ParsedFile | None
    ) -> ParsedFile:
        notices: list[Notice] = []
        form = self._used = self.form or self._recognize(file, forms, notices)
        if isinstance(form, LineFormat):
            same_reader = before if before and before.reader == form.name else None
            contents = tailing.read_lines(form, job, file, same_reader)
        else:
            disk = self._shop.disk
            context = ReadContext(
                options=self.options,
                size=job.stamp.size,
                modified=job.stamp.modified,
                screen=partial(screen, options=self.options),
                open_companion=lambda suffix: disk.open(self.path + suffix),
                local_path=self.path if disk.is_local else None,
            )
            contents = contents_of(form.read(file, context), form.name, job)
        return replace(contents, notices=[*contents.notices, *notices]) if notices else contents

    def _forms(self) -> list[Format]:
        """Those that list the file's suffix; failing that, the text formats try its content."""
        if self.form:
            return [self.form]
        formats, suffix = self._shop.registry.formats, split_name(self.path.rpartition("/")[2])[1]
        listed = [form for form in formats if suffix in form.suffixes]
        return listed or [form for form in formats if form.is_text]

    def _recognize(self, file: BinaryIO, forms: list[Format], notices: list[Notice]) -> Format:
        head, suffix = file.read(HEAD_BYTES), split_name(self.path.rpartition("/")[2])[1]
        file.seek(0)
        self._used = forms[-1] if forms else None
        for form in forms:
            try:
                if form.recognizes(head, suffix, self.options):
                    return form
            except Exception as error:  # noqa: BLE001 - the other formats go on
                notices.append(plugin_notice(form.name, error))
        self._used = None if head.endswith(b"\n") else self._used
        raise NotALogError("it is neither a table nor JSON")

    def _key(self) -> str:
        readers = [(form.name, form.version, form.rank) for form in self._forms()]
        return repr((self.path, readers, self.options, self._shop.capacity))
