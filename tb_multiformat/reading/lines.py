"""Reads line-based logs in blocks: from the start, or from where the last reading stopped.

Loading a large log and following a live one are the same work, and neither holds more than a
block of it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from tb_multiformat.files.rewrites import RewrittenError
from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.formats.console.format import LOOK_BYTES, Console
from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.formats.lines import Blocks, LineFormat, count_lines, end_of_lines
from tb_multiformat.formats.torn import is_torn
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.table import Table
from tb_multiformat.reading.cache import load_tail
from tb_multiformat.reading.checksums import Checksums
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.reading.parsed import ParsedFile, ReadRequest
from tb_multiformat.reading.printout_reader import PrintoutReader
from tb_multiformat.reading.table_reader import TableReader

FOLLOWED_FROM_BYTES = HEAD_BYTES
"""A smaller file is simply read again: that is cheap, and its dialect may still change."""
FIRST_BLOCK_BYTES = HEAD_BYTES
"""Small, because a data set is refused after it."""
BLOCK_BYTES = 3 << 20
_DENSE_BLOCK_BYTES = 2 << 20
"""CSV is nearly all numbers, which take many times their text in memory while they are parsed."""
ROWS_A_BLOCK = 1000
"""Each block costs something for each column, so a wide table needs larger ones."""
_LARGEST_BLOCK_BYTES = 48 << 20
_LARGEST_PRINTOUT_BYTES = 2 << 20
"""Finding the numbers in free text takes many times a block's size in memory."""
_BYTES_ABOVE = 32 << 10
_IN_A_NUMBER = b"0123456789.,eE+-"


@dataclass(frozen=True)
class _Position:
    """A place between two lines of a file."""

    offset: int
    line: int
    dialect: Any


@dataclass(frozen=True)
class Tail:
    """A line-based log as far as its last finished row."""

    first_row: _Position
    end: _Position
    checksums: Checksums
    block_bytes: int
    reader: TableReader | PrintoutReader


def read_lines(
    form: LineFormat[Any], request: ReadRequest, file: BinaryIO, previous: ParsedFile | None
) -> ParsedFile:
    tail = (previous.tail if previous else None) or _cached_tail(form, request, file)
    tail, rest = _read_finished_rows(form, request, file, tail)
    reader, end = tail.reader, tail.end
    if request.has_changed():
        request = replace(request, quiet=False)
    is_open = bool(rest.strip())
    last_rows: list[Table] = []
    shown = end
    is_whole = is_open and form.is_whole(rest, end.dialect, quiet=request.quiet)
    if is_whole and not (rest[-1:] in _IN_A_NUMBER and is_torn(rest, _lines_above(file, tail))):
        last_row, shown = _decode(form, rest + b"\n", end)
        last_rows.append(last_row)
        reader = reader.copy()  # The line is shown, but read again when it has its newline.
        reader.add(last_row)
    can_follow = end.offset >= FOLLOWED_FROM_BYTES and not (last_rows and reader.needs_another_pass)
    while reader.needs_another_pass:
        reader = reader.restarted()
        for table in itertools.chain(_tables_again(form, file, tail), last_rows):
            reader.add(table)
    if request.has_changed() and not tail.checksums.hold(file):
        raise RewrittenError
    parsed = _parsed(form, request, reader, shown.dialect)
    if is_open and request.quiet and parsed.runs and shown is end:
        cause, example = (
            "the last line is unfinished, and is not shown",
            rest[:100].decode("utf-8", "replace"),
        )
        parsed.notices.append(Notice(cause, line=end.line, example=example, kind="unfinished-line"))
    if can_follow:
        parsed = replace(parsed, tail=tail if last_rows else replace(tail, reader=reader))
    return replace(parsed, has_open_line=True) if is_open else parsed


def _cached_tail(form: LineFormat[Any], request: ReadRequest, file: BinaryIO) -> Tail | None:
    """Nobody saw what befell the file since, so all of it is checked."""
    tail = load_tail(request.cached_tail, form.name) if request.cached_tail else None
    return tail if isinstance(tail, Tail) and tail.checksums.hold_throughout(file) else None


def _read_finished_rows(
    form: LineFormat[Any], request: ReadRequest, file: BinaryIO, tail: Tail | None
) -> tuple[Tail, bytes]:
    """From `tail` on if that still holds. Also returns what follows the rows."""
    if tail and tail.checksums.hold(file):
        tail = replace(tail, reader=tail.reader.copy())
    else:
        tail = _start(form, request, file)
    tail, rest = _read_on(form, request, file, tail)
    if (dialect := form.revised(tail.first_row.dialect, tail.end.dialect)) is None:
        return tail, rest
    return _read_on(form, request, file, _start(form, request, file, dialect))


def _lines_above(file: BinaryIO, tail: Tail) -> list[bytes]:
    """The last few finished rows."""
    file.seek(start := max(tail.end.offset - _BYTES_ABOVE, tail.first_row.offset))
    return file.read(tail.end.offset - start).splitlines()[start > tail.first_row.offset :]


def _start(
    form: LineFormat[Any], request: ReadRequest, file: BinaryIO, revised: Any = None
) -> Tail:
    file.seek(0)
    head = _head(file, quiet=request.quiet)
    dialect, offset = form.sniff(head, request.options)
    first_row = _Position(offset, 1 + count_lines(head[:offset]), revised or dialect)
    is_dense = isinstance(form, Delimited)
    block_bytes = min(BLOCK_BYTES, _DENSE_BLOCK_BYTES) if is_dense else BLOCK_BYTES
    if request.stamp.size > FIRST_BLOCK_BYTES:
        row_bytes = (len(head) - offset) // max(count_lines(head[offset:]), 1)
        block_bytes = max(block_bytes, min(ROWS_A_BLOCK * row_bytes, _LARGEST_BLOCK_BYTES))
    reader: TableReader | PrintoutReader = TableReader(request.options, request.capacity)
    if isinstance(form, Console):
        file.seek(0)
        form.look(file, request.options)
        block_bytes = min(block_bytes, _LARGEST_PRINTOUT_BYTES)
        reader = PrintoutReader(request.options, request.capacity)
    return Tail(first_row, first_row, Checksums.of_head(head, offset), block_bytes, reader)


def _head(file: BinaryIO, *, quiet: bool) -> bytes:
    head = file.read(HEAD_BYTES)
    if len(head) < HEAD_BYTES:
        return head if quiet else head[: end_of_lines(head)]
    for _ in range(2 - min(count_lines(head), 2)):  # A very wide table.
        head += (rest := file.readline(limits.LINE_BYTES.most + 1))
        limits.LINE_BYTES.enforce(len(rest))
    return head[: end_of_lines(head)] or head


def _read_on(
    form: LineFormat[Any], request: ReadRequest, file: BinaryIO, tail: Tail
) -> tuple[Tail, bytes]:
    """Gives the tail's reader the finished rows after its end. Also returns what follows them."""
    end, checksums, is_first = tail.end, tail.checksums, tail.end is tail.first_row
    reader = tail.reader
    is_printout = isinstance(reader, PrintoutReader)
    first_bytes = min(LOOK_BYTES, tail.block_bytes) if is_printout else FIRST_BLOCK_BYTES
    sizes = itertools.chain([first_bytes] * is_first, itertools.repeat(tail.block_bytes))
    file.seek(end.offset)
    seeks_cheaply = request.disk.is_local and not (request.is_gzipped or request.options.encoding)
    is_large = request.stamp.size - end.offset > tail.block_bytes
    blocks = Blocks(form, file, _to_line_ends(file, sizes) if seeks_cheaply and is_large else sizes)
    for block in blocks:
        table, end = _decode(form, block, end)
        reader.add(table)
        checksums = checksums.with_block(block, end.offset)
        if is_first and table.rows > 1:
            is_first = False
            if len(block) + len(blocks.rest) >= (LOOK_BYTES if is_printout else FIRST_BLOCK_BYTES):
                reader.screen(is_final=False)
    return replace(tail, end=end, checksums=checksums), blocks.rest


def _to_line_ends(file: BinaryIO, sizes: Iterable[int]) -> Iterator[int]:
    """A block that ends in mid-line has to be copied twice, which costs more than a look ahead."""
    for size in sizes:
        start = file.tell()
        file.seek(start + size)
        rest_of_line = file.readline(size)
        file.seek(start)
        yield size + len(rest_of_line)


def _tables_again(form: LineFormat[Any], file: BinaryIO, tail: Tail) -> Iterator[Table]:
    """The rows that have been read, and none that were appended since."""
    position = tail.first_row
    file.seek(position.offset)
    full, spare = divmod(tail.end.offset - position.offset, tail.block_bytes)
    blocks = Blocks(form, file, [tail.block_bytes] * full + [spare])
    for block in blocks:
        table, position = _decode(form, block, position)
        yield table
    if blocks.rest:
        yield _decode(form, blocks.rest, position)[0]


def _decode(form: LineFormat[Any], block: bytes, start: _Position) -> tuple[Table, _Position]:
    table, dialect = form.decode(block, start.dialect, start.line)
    return table, _Position(start.offset + len(block), start.line + count_lines(block), dialect)


def _parsed(
    form: LineFormat[Any], request: ReadRequest, reader: TableReader | PrintoutReader, dialect: Any
) -> ParsedFile:
    found, remarks = reader.finish(request.stamp.modified), form.remarks(dialect)
    notices = [*found.notices, *remarks.notices]
    if notices and not reader.evidence.rows:  # Garbage has every fault; one notice will do.
        first = min(notices, key=lambda notice: (notice.line or 0, notice.kind != "not-utf8"))
        return ParsedFile([], [first], form.name, by_lines=True)
    reader.screen(is_final=True)
    runs = merge_by_name(found.runs, notices)
    if remarks.has_failed:
        runs = [run if "pass=" in run.name else replace(run, status="failure") for run in runs]
    tags = {tag.rpartition("/")[2] for run in runs for tag in run.series} if remarks.shapes else ()
    shapes = [
        each._replace(tags=tuple(t for t in each.tags if t in tags)) for each in remarks.shapes
    ]
    return ParsedFile(
        runs,
        notices,
        form.name,
        found.step,
        by_lines=True,
        columns=found.columns,
        shapes=(*found.shapes, *shapes),
        example=found.example,
    )
