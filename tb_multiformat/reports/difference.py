"""What differs between two runs."""

from __future__ import annotations

import math
from collections.abc import Mapping

from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import Run, as_path, escape_controls, join
from tb_multiformat.reports.describe import json_number, scores_first
from tb_multiformat.reports.printing import aligned, plain_cell
from tb_multiformat.reports.summary import owners_of
from tb_multiformat.runs.rows import nearest_row

_ABSENT = "-"


def difference(found: Mapping[str, Run], left: str, right: str) -> str:
    """The status and hparams that differ, and then the last values, with scores first."""
    owners = owners_of(found, (left, right))
    rows = []
    if owners[0].status != owners[1].status:
        rows.append(["status", *(owner.status or _ABSENT for owner in owners), ""])
    for key in sorted({*owners[0].hparams, *owners[1].hparams}):
        texts = [hparam_text(each.hparams.get(key, _ABSENT)) for each in owners]
        if texts[0] != texts[1]:
            rows.append([f"hparams.{key}", *texts, ""])
    before, after = _lasts(found, left), _lasts(found, right)
    for tag in sorted({*before, *after}, key=scores_first):
        old, new = before.get(tag), after.get(tag)
        if repr(old) != repr(new):  # Two NaNs are alike.
            change = math.nan if old is None or new is None else new - old
            changed = f"{change:+.6g}" if math.isfinite(change) else ""
            rows.append([f"{tag}.last", _shown(old), _shown(new), changed])
    if not rows:
        return "no hparam or last value differs"
    return aligned(
        [list(map(escape_controls, row)) for row in [["", left, right, "change"], *rows]]
    )


def _lasts(found: Mapping[str, Run], name: str) -> dict[str, float]:
    """With those of the runs below it, such as `val`, that are no rows of their own."""
    path = as_path(name)
    owners = {path, *(as_path(other) for other, run in found.items() if run.is_row)}
    takes_below = name not in found or found[name].is_row
    return {
        join(as_path(other)[len(path) :].lstrip("/"), tag): series.values.item(-1)
        for other, run in found.items()
        if other == name or (takes_below and nearest_row(other, owners) == path)
        for tag, series in run.series.items()
    }


def _shown(value: float | None) -> str:
    return _ABSENT if value is None else plain_cell(json_number(value))
