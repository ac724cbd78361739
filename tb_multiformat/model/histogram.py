"""The distribution of one step's numbers, in the buckets that TensorBoard's own writer makes."""

from __future__ import annotations

import base64
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tb_multiformat.model.series import Floats

BUCKETS = 30
_CELL_START = "[histogram "


@dataclass(frozen=True, slots=True, eq=False)
class Histogram:
    """Counts of finite numbers. A bucket holds its left edge, and the last also its right one."""

    edges: Floats
    counts: Floats
    total: float
    total_of_squares: float
    non_finite: int = 0
    """How many NaNs and infinities were left out."""

    @classmethod
    def of(cls, values: ArrayLike) -> Histogram:
        tally = Tally()
        tally.widen(values)
        tally.count(values)
        return tally.histogram()

    @classmethod
    def of_buckets(cls, edges: ArrayLike, counts: ArrayLike) -> Histogram:
        """For numbers that someone else has counted. The totals go by the buckets' middles."""
        ends, heights = np.asarray(edges, np.float64), np.asarray(counts, np.float64)
        if heights.ndim != 1 or not len(heights) or ends.shape != (len(heights) + 1,):
            raise ValueError("a histogram needs one more edge than it has counts")
        if not (np.isfinite(ends).all() and np.isfinite(heights).all()):
            raise ValueError("a histogram's edges and counts must be finite")
        middles = ends[:-1] / 2 + ends[1:] / 2
        with np.errstate(all="ignore"):
            return cls(ends, heights, float(heights @ middles), float(heights @ middles**2))

    def encode(self) -> bytes:
        totals = [self.total, self.total_of_squares, self.non_finite]
        return np.concatenate([totals, self.edges, self.counts], dtype="<f8").tobytes()

    @classmethod
    def decode(cls, data: bytes) -> Histogram:
        numbers = np.frombuffer(data, "<f8")
        edges, counts = np.array_split(numbers[3:], 2)
        return cls(edges, counts, numbers.item(0), numbers.item(1), int(numbers[2]))

    def as_cell(self) -> str:
        """Stands in a table for a list that is too long to keep."""
        return f"{_CELL_START}{base64.b64encode(self.encode()).decode()}]"

    @classmethod
    def of_cell(cls, text: str) -> Histogram | None:
        if not text.startswith(_CELL_START):
            return None
        try:
            found = cls.decode(base64.b64decode(text[len(_CELL_START) : -1]))
        except (ValueError, IndexError, OverflowError):  # Somebody's own text.
            return None
        return found if len(found.edges) == len(found.counts) + 1 else None


class Tally:
    """Counts numbers that come in pieces: `widen` with every piece, then `count` every piece."""

    def __init__(self) -> None:
        self._non_finite = 0
        self._low, self._high = np.inf, -np.inf
        self._counts = np.zeros(BUCKETS)
        self._total = self._total_of_squares = 0.0

    def widen(self, piece: ArrayLike) -> None:
        if len(values := _finite(piece)):
            self._low = min(self._low, float(values.min()))
            self._high = max(self._high, float(values.max()))

    def count(self, piece: ArrayLike) -> None:
        values = _finite(piece)
        self._non_finite += np.size(piece) - len(values)
        # In halves, because the range of a diverged run can exceed the largest double.
        half_width = (self._high / 2 - self._low / 2) / BUCKETS
        with np.errstate(all="ignore"):
            self._total += float(values.sum())
            self._total_of_squares += float(values @ values)
        if half_width > 0:
            places = np.clip((values / 2 - self._low / 2) / half_width, 0, BUCKETS - 1)
            self._counts += np.bincount(places.astype(np.intp), minlength=BUCKETS)
        else:
            self._counts[-1] += len(values)

    def histogram(self) -> Histogram:
        low, high = (self._low, self._high) if self._low <= self._high else (0.0, 0.0)
        edges = 2 * np.linspace(low / 2, high / 2, BUCKETS + 1)
        return Histogram(edges, self._counts, self._total, self._total_of_squares, self._non_finite)


def _finite(piece: ArrayLike) -> Floats:
    values = np.asarray(piece, np.float64).ravel()
    is_finite = np.isfinite(values)
    return values if is_finite.all() else values[is_finite]
