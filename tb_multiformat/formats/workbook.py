"""Excel and OpenDocument workbooks. A sheet is read as the CSV file that it would be saved as."""

from __future__ import annotations

import csv
import datetime
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, starmap, takewhile
from typing import Any, BinaryIO

from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.formats.sheets import NO_VALUE, Rows, sheets
from tb_multiformat.infer.evidence import HEAD_ROWS
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.plans import make_plan
from tb_multiformat.infer.trials import holds_labels
from tb_multiformat.infer.verdict import screen
from tb_multiformat.model.notice import NotALogError, Notice, UnreadableError, notice_of
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

_LARGEST_EXACT_INTEGER = 1 << 53
_ROWS_OF_NAMES, _ROWS_OF_A_SUMMARY = 20, 5
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|Err:\d+")


class Workbook(Format):
    """A table for each sheet that holds a log. Where several do, each is a run."""

    name = "workbook"
    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
    rank = -10
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Table | Notice]:
        context = replace(context, options=replace(context.options, delimiter=","))
        logs: dict[str, Table] = {}
        notices: list[Notice] = []
        refusals: dict[str, Exception] = {}
        for name, cells in (part for sheet in sheets(file) for part in _side_by_side(*sheet)):
            rows = _without_summary(cells)
            try:
                if len(rows) > HEAD_ROWS:
                    _screen(_table(rows[:HEAD_ROWS], context), context.options)
                _screen(table := _table(rows, context), context.options)
                logs[name] = table
                notices += _missing_values(name, rows)
                if len(rows) < len(cells):
                    cause = f"sheet {name!r}: took the last rows, which have no step, for a summary"
                    notices.append(Notice(cause, level="guessed"))
            except NotALogError as refusal:
                refusals[name] = refusal
        if not logs:
            raise next(iter(refusals.values()), NotALogError("it has no rows yet", remedy=""))
        for name, table in logs.items():
            yield replace(table, run=name if len(logs) > 1 else "")
        yield from notices
        for name, error in refusals.items():
            notice = notice_of(error)
            yield replace(notice, cause=f"sheet {name!r}: {notice.cause}", fields={"sheet": name})


def _side_by_side(sheet: str, rows: Rows) -> Iterator[tuple[str, Rows]]:
    """The sheet, or else each of its tables that has its own step after an empty column."""
    top = rows[:_ROWS_OF_NAMES]
    columns = [*zip(*top, strict=True)]
    starts = [
        place
        for place, cells in enumerate(columns)
        if not (place and any(cell != "" for cell in columns[place - 1]))
        if any(starmap(_heads_steps, pairwise(cells)))
    ]
    if len(starts) < 2:
        yield sheet, rows
        return
    for number, (left, right) in enumerate(pairwise([0, *starts[1:], None]), 1):
        yield f"{sheet}/table={number}", [row[left:right] for row in rows]


def _heads_steps(cell: Any, below: Any) -> bool:
    return isinstance(cell, str) and isinstance(below, float) and classify(cell).is_familiar_counter


def _without_summary(rows: Rows) -> Rows:
    """Less the averages or maxima below a table, which would replace its last point.

    They leave the first column empty, which every other row of numbers fills.
    """
    numeric = [n for n, row in enumerate(rows) if any(isinstance(cell, float) for cell in row)]
    if not numeric:
        return rows
    first = next(n for n, cell in enumerate(rows[numeric[0]]) if isinstance(cell, float))
    counted = [*takewhile(lambda n: isinstance(rows[n][first], float), numeric)]
    below = [rows[n] for n in numeric[len(counted) :]]
    if not 0 < len(below) <= min(_ROWS_OF_A_SUMMARY, len(counted) // 2):
        return rows
    is_summary = all(row[first] == "" for row in below) and any(
        isinstance(cell, float) and isinstance(above, float)
        for cell, above in zip(below[0], rows[counted[-1]], strict=True)
    )
    is_counter = all(rows[n][first].is_integer() for n in counted)
    return rows[: counted[-1] + 1] if is_summary and is_counter else rows


def _screen(table: Table, options: ReadOptions) -> None:
    """Raises `NotALogError` as for a CSV file, and for the reports that most workbooks are.

    People name any of them `Results`, number a procedure's steps, and compare things by rows.
    """
    options = replace(options, conventional=False)
    screen(table, options)
    if options.log or options.step is not None or not table.has_header:
        return
    head = table.take(slice(HEAD_ROWS)).without_empty_columns()
    plan, meanings = make_plan(head, options), [*map(classify, head.columns)]
    if plan.trials and not any(each.has("usual_setting") for each in meanings):
        raise NotALogError("it has no step and a row for each item, as a report does")
    is_described = any(holds_labels(head, name) for name in plan.charted(head.columns))
    if is_described and not (plan.long or any(each.is_score for each in meanings)):
        raise NotALogError("it has descriptions, and no column named like a metric")


def _missing_values(sheet: str, rows: Rows) -> Iterator[Notice]:
    """A notice for the cells that hold errors, and one for the formulas without a value."""
    found = Counter(cell for row in rows for cell in row if _is_missing(cell))
    if count := found.pop(NO_VALUE, 0):
        cause = f"sheet {sheet!r}: skipped a formula that has no stored value"
        remedy = "save the file with a spreadsheet program"
        yield Notice(cause, remedy, count=count, kind="no-stored-value", fields={"sheet": sheet})
    if found:
        cause, example = f"sheet {sheet!r}: skipped a cell that holds an error", next(iter(found))
        yield Notice(
            cause, count=found.total(), example=example, kind="error-cell", fields={"sheet": sheet}
        )


def _is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and (cell == NO_VALUE or bool(_ERROR.fullmatch(cell)))


def _table(rows: Rows, context: ReadContext) -> Table:
    saved = io.StringIO()
    csv.writer(saved, lineterminator="\n").writerows(map(_text, row) for row in rows)
    try:
        [table] = Delimited().read(io.BytesIO(saved.getvalue().encode()), context)
    except UnreadableError:  # Its causes are faults of delimiters, which a sheet cannot have.
        raise NotALogError("it has no rows of numbers below a header", remedy="") from None
    return replace(table, lines=None)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        is_whole = cell.is_integer() and abs(cell) < _LARGEST_EXACT_INTEGER
        return repr(int(cell) if is_whole else cell)
    if isinstance(cell, datetime.timedelta):
        return repr(cell.total_seconds())
    return "" if _is_missing(cell) else " ".join(str(cell).split())
