"""Reads line-based logs in blocks: from the start, or from where the last reading stopped.

Loading a large log and following a live one are the same work. The head of the file fixes a
plan, and each further block continues it, so memory follows the sample and not the file. If a
block breaks the plan, the whole file is read as one table.
"""

from __future__ import annotations

import contextlib
import zlib
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np

from tb_multiformat.files.rewrites import RewrittenError
from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.formats.lines import LineFormat, count_lines, end_of_lines
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series, concatenate
from tb_multiformat.model.table import Table, join_tables
from tb_multiformat.reading import sampling
from tb_multiformat.reading.parsed import ParsedFile, ReadRequest
from tb_multiformat.reading.tables import bounded_runs
from tb_multiformat.tables.continuation import BrokenPlanError, continue_reading
from tb_multiformat.tables.interpret import interpret
from tb_multiformat.tables.plan import Plan
from tb_multiformat.tables.rewinds import survivors
from tb_multiformat.tables.screening import screen

FOLLOWED_FROM_BYTES = HEAD_BYTES
"""A smaller file is simply read again: that is cheap, and its dialect may still change."""

_MARK_BYTES = 1024
_MOST_MARKS = 32
_POINTS_HELD = 1_000_000


@dataclass(frozen=True)
class Tail:
    """A line-based log as far as its last finished row."""

    offset: int
    line: int
    dialect: Any
    plan: Plan
    marks: list[list[int]]
    """Position, length and checksum of some bytes that were read, to notice a rewrite."""
    runs: list[Run]
    notices: list[Notice]


def read_lines(
    form: LineFormat[Any], job: ReadRequest, file: BinaryIO, before: ParsedFile | None
) -> ParsedFile:
    if before and before.tail and _is_unchanged(file, before.tail.marks):
        with contextlib.suppress(BrokenPlanError):
            return _follow(form, job, file, before.tail, before.step)
    elif _is_large(file):
        with contextlib.suppress(BrokenPlanError):
            file.seek(0)
            first = _read_as_one(form, job, file, only_head=True)
            if first.tail:
                return _follow(form, job, file, first.tail, first.step)
    file.seek(0)
    return _read_as_one(form, job, file, only_head=False)


def _is_large(file: BinaryIO) -> bool:
    """The size on disk would not tell, for a gzipped file."""
    file.seek(0)
    return len(file.read(FOLLOWED_FROM_BYTES + 1)) > FOLLOWED_FROM_BYTES


def _is_unchanged(file: BinaryIO, marks: list[list[int]]) -> bool:
    for position, length, checksum in marks:
        file.seek(position)
        if zlib.crc32(file.read(length)) != checksum:
            return False
    return True


def _confirmed(job: ReadRequest, file: BinaryIO, marks: list[list[int]]) -> ReadRequest:
    """Once its rows are read, a file may turn out to have been written meanwhile."""
    if not job.has_changed():
        return job
    if not _is_unchanged(file, marks):
        raise RewrittenError
    return replace(job, quiet=False)


def _marked(marks: list[list[int]], block: bytes, end: int) -> list[list[int]]:
    """Marks come from the very bytes that were parsed: the file may have changed since."""
    ending = block[-_MARK_BYTES:]
    if len(marks) > _MOST_MARKS:  # Let go of the one that lies closest to its neighbours.
        at = min(range(1, len(marks) - 2), key=lambda i: marks[i + 1][0] - marks[i - 1][0])
        marks = marks[:at] + marks[at + 1 :]
    return [*marks, [end - len(ending), len(ending), zlib.crc32(ending)]]


def _head(file: BinaryIO, job: ReadRequest) -> bytes:
    head = file.read(HEAD_BYTES)
    if len(head) < HEAD_BYTES:
        return head if job.quiet else head[: end_of_lines(head)]
    for _ in range(2 - min(head.count(b"\n") + head.count(b"\r"), 2)):  # A very wide table.
        head += (rest := file.readline(limits.LINE_BYTES.most + 1))
        limits.LINE_BYTES.enforce(len(rest))
    return head[: end_of_lines(head)] or head


def _read_as_one(
    form: LineFormat[Any], job: ReadRequest, file: BinaryIO, *, only_head: bool
) -> ParsedFile:
    head = _head(file, job)
    dialect, offset = form.sniff(head, job.options)
    line = 1 + count_lines(head[:offset])
    marks = [[0, len(head), zlib.crc32(head)]]
    file.seek(offset)
    blocks, tables = form.blocks(file), []
    cells = 0
    for block in blocks:
        table, dialect, line = form.decode(block, dialect, line)
        tables.append(table)
        offset += len(block)
        marks = _marked(marks, block, offset)
        cells += table.rows * len(table.columns)
        limits.CELLS.enforce(cells)
        if only_head:
            break
    job = _confirmed(job, file, marks)
    rest = b"" if only_head else blocks.rest
    counts = bool(rest.strip()) and form.is_whole(rest, dialect, quiet=job.quiet)
    if counts:
        tables.append(form.decode_carefully(rest, dialect, line)[0])
    table = join_tables(tables or [Table({}, 0)])
    del tables
    if only_head and table.rows < 2:
        raise BrokenPlanError
    if table.notices and not table.rows:  # Garbage has every fault at once; one notice will do.
        return ParsedFile([], [table.notices[0]], form.name, by_lines=True)
    screen(table, job.options)
    reading = interpret(table, job.options, job.stamp.modified)
    runs, notices = bounded_runs(reading.runs, job.capacity), tally(reading.notices)
    tail = None
    if reading.plan and not counts and (only_head or offset >= FOLLOWED_FROM_BYTES):
        tail = Tail(offset, line, dialect, reading.plan, marks, runs, notices)
    left_over = [] if counts else _left_over(rest, line, job)
    is_open = bool(rest.strip())
    return ParsedFile(
        runs, notices + left_over, form.name, reading.step, tail, is_open, by_lines=True
    )


def _left_over(rest: bytes, line: int, job: ReadRequest) -> list[Notice]:
    if not rest.strip() or not job.quiet:
        return []
    example = rest[:100].decode("utf-8", "replace")
    return [Notice("the last line is unfinished, and is not shown", line=line, example=example)]


def _follow(
    form: LineFormat[Any], job: ReadRequest, file: BinaryIO, tail: Tail, step: str
) -> ParsedFile:
    file.seek(tail.offset)
    blocks, growth = form.blocks(file), _Growth(tail, job)
    offset, line, dialect, marks = tail.offset, tail.line, tail.dialect, tail.marks
    for block in blocks:
        table, dialect, line = form.decode(block, dialect, line)
        growth.add(table)
        offset += len(block)
        marks = _marked(marks, block, offset)
    job = _confirmed(job, file, marks)
    tail = Tail(offset, line, dialect, growth.plan, marks, growth.runs(), tally(growth.notices))
    rest = blocks.rest
    if rest.strip() and form.is_whole(rest, dialect, quiet=job.quiet):
        growth.add(form.decode_carefully(rest, dialect, line)[0])  # Shown, but read again later.
        runs, notices = growth.runs(), tally(growth.notices)
    else:
        runs, notices = tail.runs, tail.notices + _left_over(rest, line, job)
    return ParsedFile(runs, notices, form.name, step, tail, bool(rest.strip()), by_lines=True)


class _Growth:
    """New points on their way into the samples. Folding them in is cheaper in bulk."""

    def __init__(self, tail: Tail, job: ReadRequest) -> None:
        self.plan, self.notices = tail.plan, list(tail.notices)
        self._runs, self._job = tail.runs, job
        self._waiting: dict[str, dict[str, list[Series]]] = {}
        self._points = 0

    def add(self, table: Table) -> None:
        job = self._job
        reading = continue_reading(self.plan, table, job.options, job.stamp.modified)
        self.plan = reading.plan or self.plan
        self.notices += reading.notices
        for run in reading.runs:
            for tag, series in run.series.items():
                self._waiting.setdefault(run.name, {}).setdefault(tag, []).append(series)
                self._points += series.count
        if job.capacity is not None and self._points > _POINTS_HELD:
            self.runs()

    def runs(self) -> list[Run]:
        self._runs = [self._grown(run, self._waiting.get(run.name, {})) for run in self._runs]
        self._waiting, self._points = {}, 0
        return self._runs

    def _grown(self, run: Run, waiting: dict[str, list[Series]]) -> Run:
        job = self._job
        series = {
            tag: old
            if isinstance(old.wall_times, np.ndarray)
            else replace(old, wall_times=job.stamp.modified)
            for tag, old in run.series.items()
        }
        merges = job.options.rewinds != "keep"
        for tag, pieces in waiting.items():
            new, old = concatenate(pieces), series.get(tag)
            if merges and any(a.steps[-1] == b.steps[0] for a, b in pairwise(pieces)):
                new = new.take(survivors(new.steps))
            repeats = merges and old is not None and bool(old.steps[-1] == new.steps[0])
            series[tag] = sampling.extended(old, new, job.capacity, replaces_last=repeats)
        return replace(run, series=series)
