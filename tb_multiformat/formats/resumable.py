"""Formats that give finished runs, and can read on from a bookmark when their file has grown."""

from __future__ import annotations

import abc
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series, concatenate, last_of_each_step

Bookmark = TypeVar("Bookmark")

WRONG_SHAPE = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)
"""What code raises that takes a record apart, when the record is not as its tool writes it."""

_BLOCK_BYTES = 1 << 20


class Curves(Protocol):
    """The points of a file so far, those of earlier readings included."""

    def add(self, run: str, tag: str, points: Series) -> None:
        """Further points, with steps in any order. `run` is any key that the format likes."""

    def of(self, run: str) -> dict[str, Series]:
        """By tag, in order of step."""


def series_of(points: Sequence[Sequence[Any]]) -> Series:
    """For `Curves.add`, from rows that end in step, value and time. A value of None is NaN."""
    steps, values, times = ([point[place] for point in points] for place in (-3, -2, -1))
    return Series(np.array(steps, np.int64), np.array(values, float), np.array(times, float))


@dataclass
class LinesSoFar:
    """How far a file has been read whose writer ends each line as it writes it."""

    offset: int = 0
    lines: int = 0
    bad_lines: list[Notice] = field(default_factory=list)

    def read_on(self, file: BinaryIO, take: Callable[[bytes], None], shape: str) -> Iterator[None]:
        """Hands each further line to `take`, which raises if it is not `shape`.

        Yields after each block, so that the caller can pass on what it has gathered.
        """
        file.seek(self.offset)
        for lines in _finished_lines(file):
            for number, line in enumerate(lines, self.lines + 1):
                try:
                    if not line.isspace():
                        take(line)
                except WRONG_SHAPE:
                    cause = f"skipped a line that is not {shape}"
                    self.bad_lines.append(Notice(cause, line=number, kind="bad-line"))
            self.offset += sum(map(len, lines))
            self.lines += len(lines)
            self.bad_lines = tally(self.bad_lines)
            yield

    def notices(self, size: int) -> list[Notice]:
        """For a file of `size` bytes."""
        if self.offset >= size:
            return self.bad_lines
        cause = "the last line is unfinished, and is not shown"
        return [*self.bad_lines, Notice(cause, line=self.lines + 1, kind="unfinished-line")]


def _finished_lines(file: BinaryIO) -> Iterator[list[bytes]]:
    while block := file.read(_BLOCK_BYTES):
        rest = b"" if block.endswith(b"\n") else file.readline(limits.LINE_BYTES.most + 1)
        limits.LINE_BYTES.enforce(len(rest))
        lines = io.BytesIO(block + rest).readlines()
        if not lines[-1].endswith(b"\n"):
            yield lines[:-1]
            return
        yield lines


class ResumableFormat(Format, Generic[Bookmark]):
    """A bookmark is how far a file was read, and all else but points that was learnt on the way.

    It must pickle, and should be small.
    """

    grows_in_place = True
    only_appends: ClassVar[bool] = True
    """Old bytes never change, so the caller can tell when a bookmark no longer holds."""
    latest_time_wins: ClassVar[bool] = False
    """Of points that share a step. Otherwise the last one to be added does."""

    @abc.abstractmethod
    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: Bookmark | None, curves: Curves
    ) -> tuple[list[Run | Notice], Bookmark | None]:
        """Adds what follows the bookmark to `curves`, and answers for the whole file.

        The bookmark may be changed and given back; None has the next reading start over.
        Raise `RewrittenError` if what came before the bookmark has changed.
        """

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Run | Notice]:
        return self.read_on(file, context, None, _EveryPoint(self))[0]

    def in_order(self, pieces: list[Series]) -> Series:
        """Points in the order of their logging become one point a step."""
        points = concatenate(pieces)
        if self.latest_time_wins:
            points = points.take(points.times.argsort(kind="stable"))
        return points.take(last_of_each_step(points.steps))


class _EveryPoint:
    """Curves for a single reading, with nothing sampled."""

    def __init__(self, form: ResumableFormat[Bookmark]) -> None:
        self._in_order = form.in_order
        self._pieces: dict[str, dict[str, list[Series]]] = {}

    def add(self, run: str, tag: str, points: Series) -> None:
        self._pieces.setdefault(run, {}).setdefault(tag, []).append(points)

    def of(self, run: str) -> dict[str, Series]:
        return {tag: self._in_order(pieces) for tag, pieces in self._pieces.get(run, {}).items()}
