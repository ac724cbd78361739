"""The steps that `define_metric` gives to metrics, in place of W&B's count of `log` calls."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tb_multiformat.formats.resumable import Curves
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.series import Floats, Series
from tb_multiformat.model.table import Table

_LARGEST_STEP = 2.0**62


def _plain(name: str) -> str:
    """W&B joins nested keys with a dot, and we with a slash."""
    return name.replace(".", "/")


@dataclass
class Axes:
    """W&B can chart a metric against any number, but a step is whole and holds one value.

    Only all of a metric's values tell whether its axis will do, so they are kept both ways.
    """

    run: str
    """The run's key in `Curves`."""
    defined: dict[str, str] = field(default_factory=dict)
    """From a metric's name, or a prefix and `*`, to its axis. Empty for none."""
    latest: dict[str, float] = field(default_factory=dict)
    """The value of each axis, for the rows that leave it out."""
    placed: Counter[tuple[str, str]] = field(default_factory=Counter)
    """For each tag and axis, how many values have had a whole number on it."""

    def define(self, pattern: str, axis: str, *, overwrite: bool) -> None:
        earlier = "" if overwrite else self.defined.get(_plain(pattern), "")
        self.defined[_plain(pattern)] = _plain(axis) or earlier

    def _axis_of(self, tag: str) -> str:
        """The metric's own definition wins, then the longest prefix."""
        name = _plain(tag)
        globs = (each for each in self.defined if each.endswith("*") and name.startswith(each[:-1]))
        pattern = name if name in self.defined else max(globs, key=len, default=None)
        axis = "" if pattern is None else self.defined[pattern]
        return "" if axis == name or axis == "_step" else axis

    def add(self, table: Table, times: Floats, curves: Curves) -> None:
        columns = {_plain(name): column for name, column in table.columns.items()}
        along = {
            axis: self._filled(axis, columns.get(axis) or Column.empty(table.rows))
            for axis in set(self.defined.values()) - {""}
        }
        for tag, column in table.columns.items() if along else ():
            if axis := self._axis_of(tag):
                steps = along[axis]
                rows = column.number_mask & (abs(steps) < _LARGEST_STEP) & (steps == steps.round())
                if rows.any():
                    points = Series(steps[rows].astype(np.int64), column.numbers[rows], times[rows])
                    curves.add(f"{self.run}\0{axis}", tag, points)
                    self.placed[tag, axis] += points.count

    def _filled(self, axis: str, column: Column) -> Floats:
        """A row without a value takes the latest, and at first 0, as in W&B."""
        logged = column.number_mask
        values: Floats = np.append(self.latest.get(axis, 0.0), column.numbers[logged])
        self.latest[axis] = float(values[-1])
        return values.take(logged.cumsum())

    def move(self, series: dict[str, Series], curves: Curves) -> Iterator[Notice]:
        """Puts each of `series` on its axis, where that will do."""
        axes = set(self.defined.values()) - {""}
        along = {axis: curves.of(f"{self.run}\0{axis}") for axis in axes}
        for tag, counted in series.items():
            if not (axis := self._axis_of(tag)):
                continue
            moved = along[axis].get(tag)
            is_complete = self.placed[tag, axis] >= counted.count
            if moved and is_complete and 2 * moved.count >= counted.count:
                series[tag] = moved
            else:
                cause = f"{axis!r} does not give each value a whole step, so W&B's own is used"
                fields = {"axis": axis}
                yield Notice(cause, level="guessed", example=tag, kind="unfit-axis", fields=fields)
