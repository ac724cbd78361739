"""CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable
from typing import Any

from tb_multiformat.model.run import escape_controls
from tb_multiformat.reports.describe import json_number

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_csv(rows: Iterable[Iterable[Any]]) -> str:
    """Text that starts like a formula gets an apostrophe, because a spreadsheet would run it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or cell == json_number(-math.inf):
        return cell
    return "'" * cell.lstrip().startswith(_FORMULA_STARTS) + escape_controls(cell)
