"""Reads one file. A function of plain data, so it runs alike in a thread or in another process."""

from __future__ import annotations

import contextlib
import io
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from tb_multiformat.files.remote.file import RemoteFile
from tb_multiformat.files.rewrites import RewrittenError, steady_copy
from tb_multiformat.files.streams import PlainText, marked_encoding
from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.formats.console.format import Console
from tb_multiformat.formats.lines import LineFormat
from tb_multiformat.formats.notebook import Notebook, as_log, of_training
from tb_multiformat.formats.resumable import ResumableFormat
from tb_multiformat.infer.verdict import screen
from tb_multiformat.model import limits
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.notice import (
    NotALogError,
    Notice,
    UnreadableError,
    UnrecognizedError,
    notice_of,
)
from tb_multiformat.reading.checks import checked_items
from tb_multiformat.reading.companions import companion_path
from tb_multiformat.reading.lines import read_lines
from tb_multiformat.reading.parsed import Outcome, ParsedFile, ReadRequest
from tb_multiformat.reading.registry import plugin_notice
from tb_multiformat.reading.resuming import read_resumable
from tb_multiformat.reading.tables import contents_of

_ATTEMPTS = 5
_CUT_SHORT = "is cut short or still being written, so rows may be missing"


def read_file(request: ReadRequest, previous: ParsedFile | None = None) -> ParsedFile:
    """What the file holds now. `previous` is the last good answer for the same path.

    Never raises: a failure is an outcome, with a notice and no runs.
    """
    reader = _FileReader()
    try:
        read = reader.read_local if request.disk.is_local else reader.read_remote
        parsed = read(request, previous)
    except Exception as error:  # noqa: BLE001 - one file costs only itself
        return failure(error, reader.format)
    can_follow = not parsed.by_lines or (
        request.options.encoding in (None, "utf-8") and not request.is_gzipped
    )
    return replace(parsed, stamp=request.stamp, tail=parsed.tail if can_follow else None)


def failure(error: Exception, form: Format | None = None) -> ParsedFile:
    if isinstance(error, MemoryError):
        error = UnreadableError("needs more memory than a reader may take")
    if isinstance(error, NotALogError):
        outcome = Outcome.REFUSED
    elif isinstance(error, OSError) and error.errno is not None:
        outcome = Outcome.INTERRUPTED
    else:
        outcome = Outcome.FAILED
    notice = notice_of(error, reader=form.name if form else "")
    by_lines, example = isinstance(form, LineFormat), getattr(error, "example", None)
    return ParsedFile(notices=[notice], by_lines=by_lines, outcome=outcome, example=example)


class _FileReader:
    """The steps of one `read_file`, which remember the format so that a failure can name it."""

    def __init__(self) -> None:
        self.format: Format | None = None

    def read_remote(self, request: ReadRequest, previous: ParsedFile | None) -> ParsedFile:
        with contextlib.suppress(RewrittenError), request.disk.open(request.path) as file:
            if isinstance(file, RemoteFile) and all(map(_reads_in_order, request.formats)):
                file.read_as_log()
            return self._read_stored(request, file, previous)
        if request.stamp.size > limits.DOCUMENT_BYTES.most:
            raise RewrittenError
        # It was replaced between two requests. A single one cannot be overtaken.
        with request.disk.open(request.path) as file:
            return self._read_copy(request, io.BytesIO(file.read()))

    def read_local(self, request: ReadRequest, previous: ParsedFile | None) -> ParsedFile:
        _check_not_empty(request)  # Such as a marker, which is not worth opening.
        open_file = partial(request.disk.open, request.path)
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(RewrittenError), open_file() as file:
                parsed = self._read_stored(request, file, previous)
                if (self.format and self.format.grows_in_place) or not request.has_changed():
                    return parsed
                # Parsing may take longer than the job pauses. Copying does not.
                return self._read_copy(request, steady_copy(open_file))
            previous = None
        raise RewrittenError

    def _read_copy(self, request: ReadRequest, copy: io.BytesIO) -> ParsedFile:
        stamp = request.stamp._replace(size=len(copy.getvalue()))
        return self._read_stored(replace(request, stamp=stamp), copy, None)

    def _read_stored(
        self, request: ReadRequest, file: BinaryIO, previous: ParsedFile | None
    ) -> ParsedFile:
        _check_not_empty(request)
        gzipped, encoding = request.is_gzipped, request.options.encoding
        is_text = any(form.is_text for form in request.formats)
        if is_text and not (gzipped or encoding):
            encoding = marked_encoding(file.read(2))
            file.seek(0)
        if not (is_text and (gzipped or encoding)):
            return self._read_plain(request, file, previous)
        request = replace(request, options=replace(request.options, encoding=encoding))
        text = PlainText(file, request.stamp.size, gzipped=gzipped, encoding=encoding)
        try:
            parsed = self._read_plain(request, text.buffered(), previous)
        except NotALogError:
            if text.is_cut_short:
                raise UnreadableError(_CUT_SHORT) from None
            raise
        cut = [Notice(_CUT_SHORT, kind="cut-short")] if text.is_cut_short else []
        return replace(parsed, notices=[*parsed.notices, *cut])

    def _read_plain(
        self, request: ReadRequest, file: BinaryIO, previous: ParsedFile | None
    ) -> ParsedFile:
        notices: list[Notice] = []
        form = self.format = request.format or self._recognize(request, file, notices)
        same_reader = previous if previous and previous.reader == form.name else None
        parsed = _read_as(form, request, file, same_reader)
        return replace(parsed, notices=[*parsed.notices, *notices]) if notices else parsed

    def _recognize(self, request: ReadRequest, file: BinaryIO, notices: list[Notice]) -> Format:
        head, suffix = file.read(HEAD_BYTES), split_name(request.path.rpartition("/")[2])[1]
        file.seek(0)
        for form in request.candidates:
            try:
                if form.recognizes(head, suffix, request.options):
                    return form
            except Exception as error:  # noqa: BLE001 - the other formats go on
                notices.append(plugin_notice(form.name, error))
        if request.candidates and not head.endswith(b"\n"):  # Its first line may be unfinished.
            self.format = request.candidates[-1]
        raise UnrecognizedError("it is neither a table nor JSON")


def _check_not_empty(request: ReadRequest) -> None:
    if not request.stamp.size and not any(request.companion_stamps):
        raise UnrecognizedError("it is empty")


def _read_as(
    form: Format, request: ReadRequest, file: BinaryIO, previous: ParsedFile | None
) -> ParsedFile:
    if isinstance(form, Notebook) or (request.options.pattern and request.path.endswith(".ipynb")):
        lines = form if isinstance(form, LineFormat) else Console()
        outputs = Notebook.outputs(file, request.stamp.size)
        if not (request.options.pattern or request.options.log):
            outputs = of_training(outputs, request.options)
        return replace(read_lines(lines, request, as_log(outputs), None), tail=None)
    if isinstance(form, LineFormat):
        return read_lines(form, request, file, previous if _has_grown(request, previous) else None)
    if isinstance(form, ResumableFormat):
        return read_resumable(form, request, file, _context(request), previous)
    return contents_of(checked_items(form, form.read(file, _context(request))), form.name, request)


def _reads_in_order(form: Format) -> bool:
    only_appends = isinstance(form, ResumableFormat) and form.only_appends
    return form.is_text or form.has_any_ending or only_appends


def _has_grown(request: ReadRequest, previous: ParsedFile | None) -> bool:
    return bool(previous and previous.stamp and previous.stamp.may_have_grown_to(request.stamp))


def _context(request: ReadRequest) -> ReadContext:
    disk, path = request.disk, request.path
    return ReadContext(
        options=request.options,
        size=request.stamp.size,
        modified=request.stamp.modified,
        screen=partial(screen, options=request.options),
        open_companion=lambda companion: disk.open(companion_path(disk, path, companion)),
        local_path=path if disk.is_local else None,
    )
