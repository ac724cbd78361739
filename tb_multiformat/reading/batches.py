"""Reads many small logs at once, as a sweep has them: one parse and one plan for each header.

The first file of a kind is read in full. If it is a plain table, the rows of its siblings are
parsed as one block, which is then cut into answers like the first. Any file that might be read
otherwise is read in full too.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tb_multiformat.formats.lines import TwoSpeedFormat, count_lines
from tb_multiformat.infer.profiles import is_whole, rises
from tb_multiformat.infer.verdict import has_telling_step
from tb_multiformat.model.column import Column
from tb_multiformat.model.file_names import split_name
from tb_multiformat.reading import lines
from tb_multiformat.reading.parsed import Outcome, ParsedFile, ReadRequest
from tb_multiformat.reading.plain_tables import PlainTable
from tb_multiformat.reading.read import read_file

Read = tuple[ReadRequest, ParsedFile | None]
"""The arguments of `read_file`."""

_FEWEST_FILES = 4
_BLOCK_BYTES = 1 << 20
"""A larger block is parsed no faster, and takes several times its size in memory."""


class _Rows(NamedTuple):
    """The finished rows of one file, unparsed."""

    request: ReadRequest
    form: TwoSpeedFormat[Any]
    dialect: Any
    data: bytes
    lines: int


def read_files(reads: Sequence[Read]) -> list[ParsedFile]:
    """What `read_file` gives for each."""
    kinds: dict[object, list[ReadRequest]] = {}
    for request, previous in reads if len(reads) >= _FEWEST_FILES else ():
        # The files of a block share its memory, so one that is read again is read alone.
        if not (previous and previous.runs) and _is_small_text(request):
            kind = *map(id, request.formats), request.options, request.capacity
            kinds.setdefault(kind, []).append(request)
    answers: dict[int, ParsedFile] = {}
    for requests in (each for each in kinds.values() if len(each) >= _FEWEST_FILES):
        with contextlib.suppress(Exception):  # Read alone, the file at fault will say why.
            answers.update((id(request), answer) for request, answer in _read_kind(requests))
    return [answers.get(id(read[0])) or read_file(*read) for read in reads]


def _is_small_text(request: ReadRequest) -> bool:
    options = request.options
    is_changed_on_the_way = options.encoding or options.drop or options.media_key
    return (
        request.disk.is_local
        and 0 < request.stamp.size < lines.FOLLOWED_FROM_BYTES
        and not (request.is_gzipped or is_changed_on_the_way)
    )


def _read_kind(requests: list[ReadRequest]) -> Iterator[tuple[ReadRequest, ParsedFile]]:
    first, *others = requests
    yield first, (answer := read_file(first))
    if not (cohort := _Cohort.led_by(first, answer)):
        return
    block, size = list[_Rows](), 0
    for rows in filter(None, map(_rows_of, others)):
        if cohort.admits(rows):
            block.append(rows)
            if (size := size + len(rows.data)) >= _BLOCK_BYTES:
                yield from cohort.read(block)
                block, size = [], 0
    yield from cohort.read(block) if block else ()


def _rows_of(request: ReadRequest) -> _Rows | None:
    """None unless its format has a fast parser, and it ends with a finished row."""
    with contextlib.suppress(Exception):  # `read_file` will meet the same trouble.
        with request.disk.open(request.path) as file:
            data = file.read(request.stamp.size)
        options, suffix = request.options, split_name(request.path.rpartition("/")[2])[1]
        fitting = (each for each in request.candidates if each.recognizes(data, suffix, options))
        form = request.format or next(fitting, None)
        if isinstance(form, TwoSpeedFormat) and not request.has_changed():
            dialect, start = form.sniff(data, options)
            data = data[start:]
            if data.endswith(b"\n") and form.end_of_rows(data) == len(data):
                return _Rows(request, form, dialect, data, count_lines(data))
    return None


@dataclass(frozen=True)
class _Cohort:
    """A file that has proved to be a plain table, and so the model for those with its header."""

    model: _Rows
    answer: ParsedFile
    plain: PlainTable

    @classmethod
    def led_by(cls, request: ReadRequest, answer: ParsedFile) -> _Cohort | None:
        is_simple = answer.outcome is Outcome.READ and len(answer.runs) == 1
        if not is_simple or answer.notices or answer.shapes or answer.runs[0].status:
            return None
        if not (answer.by_lines and (rows := _rows_of(request))):
            return None
        plain = PlainTable.of(rows.form.decode(rows.data, rows.dialect, 1)[0], request.options)
        is_model = plain and has_telling_step(plain.table.columns)
        return cls(rows, answer, plain) if plain and is_model else None

    def admits(self, rows: _Rows) -> bool:
        """Equal dialects may still list their columns in another order, which `repr` shows."""
        own = self.model.dialect
        is_alike = rows.dialect is own or repr(rows.dialect) == repr(own)
        return is_alike and rows.form is self.model.form and rows.lines > 1

    def read(self, files: list[_Rows]) -> Iterator[tuple[ReadRequest, ParsedFile]]:
        """Leaves out the files that are no plain tables, which it finds by halving the block."""
        if not (plain := self._parse(files)):
            if len(files) >= 2 * _FEWEST_FILES:
                yield from self.read(files[: len(files) // 2])
                yield from self.read(files[len(files) // 2 :])
            return
        steps, end = plain.table.columns[plain.plan.axis.name].values, 0
        are_whole = is_whole(Column(len(steps), steps))
        for each in files:
            rows = slice(end, end := end + each.lines)
            if rises(steps[rows]) and (are_whole or is_whole(Column(each.lines, steps[rows]))):
                yield each.request, self._answer(each, plain, rows)

    def _parse(self, files: list[_Rows]) -> PlainTable | None:
        """One table of all their rows, if each line is a full row of numbers."""
        form, dialect = self.model.form, self.model.dialect
        block, count = b"".join(each.data for each in files), sum(each.lines for each in files)
        if not form.suits_fast_parser(block, dialect):
            return None
        table = form.decode_regular(block, dialect, count)
        if not table or table.rows != count or [*table.columns] != [*self.plain.table.columns]:
            return None
        is_full = all(column.is_all_numbers for column in table.columns.values())
        return PlainTable(table, self.plain.plan) if is_full else None

    def _answer(self, file: _Rows, plain: PlainTable, rows: slice) -> ParsedFile:
        request, model = file.request, self.answer
        run, roles = plain.read(request.options, request.capacity, request.stamp.modified, rows)
        return ParsedFile(
            [run],
            reader=model.reader,
            step=model.step,
            by_lines=True,
            stamp=request.stamp,
            columns=roles,
            example=model.example and model.example._replace(rows=file.lines),
        )
