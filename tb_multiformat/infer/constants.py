"""A column that has one value throughout a run is one of its settings."""

from __future__ import annotations

import math
from collections.abc import Mapping

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.plans import has_role
from tb_multiformat.model.cells import whole
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.run import Hparam
from tb_multiformat.model.series import Series


def constant_columns(
    series: Mapping[str, Series], columns: Mapping[str, str], words: Mapping[str, str]
) -> dict[str, float | str]:
    """`columns` has each tag's column, and `words` the text columns that have just one word.

    A sample holds the least and the greatest point, so this is exact for the whole run.
    """
    values: dict[str, float] = {}
    varying = set()
    for tag, each in series.items():
        column, first = columns[tag], each.values.item(0)
        may_be_constant = first == each.values.item(-1) and each.count > 1 and math.isfinite(first)
        if not (may_be_constant and (each.values == values.setdefault(column, first)).all()):
            varying.add(column)
    found: dict[str, float | str] = {n: v for n, v in values.items() if n not in varying}
    found.update(words)
    # A score that has not moved yet is still a score, and the first epoch is no setting.
    return {
        name: cell
        for name, cell in found.items()
        if not (classify(name).is_score or has_role(name)) or name.lower() == "seed"
    }


def as_hparams(cells: Mapping[str, float | str]) -> dict[str, Hparam]:
    return flatten_hparams({name.replace("/", "."): whole(cell) for name, cell in cells.items()})
