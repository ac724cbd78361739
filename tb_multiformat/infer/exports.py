"""W&B's chart export, whose columns are named `<run> - <tag>`."""

from __future__ import annotations

from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table

_SEPARATOR = " - "
_BANDS = ("__MIN", "__MAX")


def is_chart_export(table: Table) -> bool:
    return any(_SEPARATOR in name and name.endswith(_BANDS) for name in table.columns)


def runs_of_chart(run: Run) -> list[Run]:
    found: dict[str, dict[str, Series]] = {}
    for column, series in run.series.items():
        name, _, tag = column.rpartition(_SEPARATOR)
        if not column.endswith(_BANDS) and tag != "_step":
            found.setdefault(f"run={name}" if name else "", {})[tag] = series
    return [Run(join(run.name, name), series) for name, series in found.items()]
