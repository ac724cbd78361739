"""A row of statistics for each group of seeds, made from the rows of its runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Floats, Mask
from tb_multiformat.reports.queries import Spread
from tb_multiformat.reports.rows import Row
from tb_multiformat.reports.spreads import spread_factor
from tb_multiformat.reports.summary import BestStep, hparam_columns
from tb_multiformat.runs.best import best_point

_STATISTICS = ("first", "last", "min", "max", "mean", "at_best", "at_step", "best")


class GroupTable:
    """The groups of the runs in `by_run`, which is a `RunTable`'s."""

    def __init__(self, rows: Sequence[Row], by_run: pd.DataFrame, spread: Spread) -> None:
        self._rows, self._by_run, self._spread = rows, by_run, spread
        place = {name: at for at, name in enumerate(by_run["run"])}
        self._places = np.array([place[name] for row in rows for name in row.names], np.intp)
        self._owners = np.repeat(np.arange(len(rows)), [len(row.names) for row in rows])
        self._sizes = np.array([len(row.seeds.group.members) for row in rows], np.int64)

    def names(self) -> dict[str, Any]:
        return {
            "group": [row.label for row in self._rows],
            "runs": self._sizes,
            "finished": [row.seeds.finished for row in self._rows],
            **hparam_columns([row.hparams for row in self._rows]),
        }

    def statistics(self, tag: str) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        has_tag = self._numbers(f"{tag}.count") > 0
        for key in _STATISTICS:
            if (column := f"{tag}.{key}") in self._by_run:
                has_mean = [key != "last" or (r.path, tag) in r.seeds.lasts for r in self._rows]
                columns |= self._averaged(column, has_tag, has_mean)
        return columns

    def best_of_mean(
        self, tag: str, found: Mapping[str, Run], direction: Callable[[str, str], str | None]
    ) -> dict[str, Any]:
        """The best point of each mean curve, with the seeds' spread there."""
        means, deviations, steps = np.full((3, len(self._rows)), np.nan)
        for at, row in enumerate(self._rows):
            band = row.band(tag, found)
            way = band and direction(row.names[0], tag)
            if band and way and (point := best_point(band.mean, way)):
                steps[at], means[at] = point
                deviations[at] = band.deviation[band.mean.steps.searchsorted(point[0])]
        counts = self._sum(self._numbers(f"{tag}.count") > 0).astype(np.int64)
        columns = self._columns(f"{tag}.best_of_mean", means, deviations, counts)
        return columns | {f"{tag}.best_of_mean.step": pd.array(steps, dtype="Int64")}

    def best_step(self, best_steps: Mapping[str, BestStep]) -> dict[str, Any]:
        units = [{best_steps[n].unit for n in row.names if n in best_steps} for row in self._rows]
        everyone = np.ones(len(self._places), np.bool_)
        return self._averaged("best_step", everyone, [len(each) < 2 for each in units])

    def progress(self) -> dict[str, Any]:
        columns = {}
        for column, combine in (("last_step", "max"), ("duration", "mean"), ("updated", "max")):
            by_group = self._by_run[column].iloc[self._places].groupby(self._owners)
            columns[column] = by_group.agg(combine).reindex(range(len(self._rows))).array
        return columns

    def _numbers(self, column: str) -> Floats:
        numbers: Floats = self._by_run[column].to_numpy(np.float64, na_value=np.nan)[self._places]
        return numbers

    def _sum(self, values: Floats | Mask) -> Floats:
        return np.bincount(self._owners, values, len(self._rows)).astype(np.float64)

    def _averaged(self, column: str, counted: Mask, has_mean: Sequence[bool]) -> dict[str, Any]:
        """A mean needs a finite value of every seed."""
        values = self._numbers(column)
        is_whole = (self._sum(np.isfinite(values)) == self._sizes) & np.array(has_mean, np.bool_)
        with np.errstate(all="ignore"):
            means = np.where(is_whole, self._sum(values) / self._sizes, np.nan)
            squares = self._sum((values - means[self._owners]) ** 2)
            deviations = np.where(is_whole, np.sqrt(squares / (self._sizes - 1)), np.nan)
        return self._columns(column, means, deviations, self._sum(counted).astype(np.int64))

    def _columns(self, name: str, means: Floats, deviations: Floats, counts: Any) -> dict[str, Any]:
        deviations = np.where(self._sizes > 1, deviations, np.nan)
        factors = [spread_factor(self._spread, size) for size in self._sizes.tolist()]
        return {
            f"{name}.mean": means,
            f"{name}.std": deviations,
            f"{name}.{self._spread}": deviations * factors,
            f"{name}.count": counts,
        }
