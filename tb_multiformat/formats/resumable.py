"""Formats that give finished runs, and can read on from a bookmark when their file has grown."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series, concatenate, last_of_each_step

Bookmark = TypeVar("Bookmark")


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
