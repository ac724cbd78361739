"""The points of one tag."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Unit = Literal["step", "epoch", "episode", "row"]


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    """At least one point, in order of step.

    A sample of a longer series still holds its first, last, least and greatest points,
    so those and `count` are exact either way.
    """

    steps: Ints
    values: Floats
    wall_times: Floats | float
    """Seconds since 1970, or one time for every point where the log records none."""
    fills_only: bool = False
    """The points have no step of their own, so any other source of the tag wins."""
    omitted: int = 0
    """How many points the sample leaves out."""
    positions: Ints | None = None
    """Where each point of a sample stands in the whole series."""
    stride: int = 1
    """A sample holds every position that is a multiple of this."""
    unit: Unit = "step"
    """What its steps count. Curves in different units do not share a chart."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A slotted dataclass's own pickling takes a tenth of a worker's time on small logs."""
        sample = self.omitted, self.positions, self.stride, self.unit
        return Series, (self.steps, self.values, self.wall_times, self.fills_only, *sample)

    @classmethod
    def of(cls, steps: ArrayLike, values: ArrayLike, wall_times: ArrayLike) -> Series:
        """Points in any order. Of those that share a step, the last is kept."""
        whole = np.asarray(steps, np.int64)
        times = np.asarray(wall_times, np.float64)
        given = cls(whole, np.asarray(values, np.float64), times if times.ndim else float(times))
        return given.take(last_of_each_step(whole))

    @property
    def count(self) -> int:
        return len(self.steps) + self.omitted

    @property
    def is_lone_score(self) -> bool:
        """One value with no step of its own, such as a final score."""
        return self.fills_only and len(self.steps) == 1 and not self.omitted

    @property
    def times(self) -> Floats:
        return np.broadcast_to(self.wall_times, self.steps.shape)

    @property
    def places(self) -> Ints:
        """Where each point stands in the whole series; evenly spread, where a merge lost that."""
        if self.positions is None:
            return np.linspace(0, self.count - 1, len(self.steps)).round().astype(np.int64)
        places: Ints = self.positions - self.positions[0]
        return places

    def at_time(self, wall_time: float) -> Series:
        """The same sample, with one time for every point."""
        sample = self.omitted, self.positions, self.stride, self.unit
        return Series(self.steps, self.values, wall_time, self.fills_only, *sample)

    def point(self, at: int) -> tuple[int, float, float]:
        """Step, wall time and value."""
        times = self.wall_times
        time = times.item(at) if isinstance(times, np.ndarray) else times
        return self.steps.item(at), time, self.values.item(at)

    def points(self) -> Iterator[tuple[int, float, float]]:
        return zip(self.steps.tolist(), self.times.tolist(), self.values.tolist(), strict=True)

    def take(self, chosen: Ints | Mask | slice) -> Series:
        """The chosen points, as a whole series of their own."""
        times = self.wall_times
        times = times[chosen] if isinstance(times, np.ndarray) else times
        steps, values = self.steps[chosen], self.values[chosen]
        return Series(steps, values, times, self.fills_only, unit=self.unit)


def last_of_each_step(steps: Ints) -> Ints:
    """The places of the points that remain when sorted by step, the last of equals winning."""
    order = np.argsort(steps, kind="stable")
    ordered = steps[order]
    is_last: Mask = np.append(ordered[:-1] != ordered[1:], True)
    return order[is_last]


def concatenate(parts: Sequence[Series]) -> Series:
    """One series after another. Where none has times of its own, the last one's stands for all."""
    if len(parts) == 1:
        return parts[0]
    times = parts[-1].wall_times
    if any(isinstance(part.wall_times, np.ndarray) for part in parts):
        times = np.concatenate([part.times for part in parts])
    steps = np.concatenate([part.steps for part in parts])
    values = np.concatenate([part.values for part in parts])
    return Series(steps, values, times, parts[0].fills_only, unit=parts[0].unit)
