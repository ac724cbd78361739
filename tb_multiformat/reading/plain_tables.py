"""The short cut for a whole table of numbers beside a rising step, as a sweep has by thousands.

Each column is a series as it stands. A cursor and tracks would come to the same run, and take
longer than parsing the numbers does.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_multiformat.infer import constants
from tb_multiformat.infer.exports import is_chart_export
from tb_multiformat.infer.plans import Plan, evident_plan
from tb_multiformat.infer.roles import roles_of
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import ColumnRole, Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table
from tb_multiformat.reading import sampling

_ALL = slice(None)


@dataclass(frozen=True)
class PlainTable:
    """A table whose plan names its step, and has nothing else to say."""

    table: Table
    plan: Plan

    @classmethod
    def of(cls, table: Table, options: ReadOptions) -> PlainTable | None:
        plan = None if table.arrays or is_chart_export(table) else evident_plan(table, options)
        return cls(table, plan) if plan else None

    def read(
        self, options: ReadOptions, capacity: int | None, modified: float, rows: slice = _ALL
    ) -> tuple[Run, tuple[ColumnRole, ...]]:
        """`rows` are one file's, where the table holds those of several."""
        table, axis, columns = self.table, self.plan.axis, self._columns_by_tag
        steps = table.columns[axis.name].values[rows].astype(np.int64)
        unit, fills_only = axis.unit, options.fills_only
        series = {
            tag: Series(steps, table.columns[name].values[rows], modified, fills_only, unit=unit)
            for tag, name in columns.items()
        }
        if capacity and len(steps) > capacity:
            series = {tag: sampling.bounded(each, capacity) for tag, each in series.items()}
        if options.stem and (settings := constants.constant_columns(series, columns, {})):
            run = Run(table.run, series, constants.as_hparams(settings))
            return run, roles_of(self.plan, table.columns, (), settings)
        return Run(table.run, series), self._usual_roles

    @cached_property
    def _columns_by_tag(self) -> dict[str, str]:
        table, step = self.table, self.plan.axis.name
        return {join(table.prefix, name): name for name in table.columns if name != step}

    @cached_property
    def _usual_roles(self) -> tuple[ColumnRole, ...]:
        return roles_of(self.plan, self.table.columns, (), ())
