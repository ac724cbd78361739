"""Excel and OpenDocument workbooks. A sheet is read as the CSV file that it would be saved as."""

from __future__ import annotations

import csv
import datetime
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.infer.evidence import HEAD_ROWS
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError, Notice, UnreadableError, notice_of
from tb_multiformat.model.run import printable
from tb_multiformat.model.table import Table

_LARGEST_EXACT_INTEGER = 1 << 53


class Workbook(Format):
    """A table for each sheet that holds a log. Where several do, each is a run."""

    name = "workbook"
    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
    rank = -10
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Table | Notice]:
        context = replace(context, options=replace(context.options, delimiter=","))
        logs: dict[str, Table] = {}
        refusals: dict[str, Exception] = {}
        for name, rows in _sheets(file):
            try:
                if len(rows) > HEAD_ROWS:
                    context.screen(_table(rows[:HEAD_ROWS], context))
                context.screen(table := _table(rows, context))
                logs[name] = table
            except NotALogError as refusal:
                refusals[name] = refusal
        if not logs:
            raise next(iter(refusals.values()), NotALogError("it has no rows yet", remedy=""))
        for name, table in logs.items():
            yield replace(table, run=name if len(logs) > 1 else "")
        for name, error in refusals.items():
            notice = notice_of(error)
            yield replace(notice, cause=f"sheet {name!r}: {notice.cause}", fields={"sheet": name})


def _sheets(file: BinaryIO) -> Iterator[tuple[str, list[list[Any]]]]:
    """The name and rows of each sheet that is not empty. A formula gives its stored value."""
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook

    limits.WORKBOOK_BYTES.enforce(len(data := file.read(limits.WORKBOOK_BYTES.most + 1)))
    cells = 0
    try:
        if data.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            limits.WORKBOOK_BYTES.enforce(sum(each.file_size for each in members))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            limits.WORKBOOK_CELLS.enforce(cells := cells + sheet.height * sheet.width)
            if sheet.height:
                yield printable(name), sheet.to_python()
    except BaseException as error:  # A panic in Rust is no `Exception`.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, CalamineError | zipfile.BadZipFile)):
            raise
        cause = f"is not a valid workbook, or is half written: {str(error)[:100]}"
        raise UnreadableError(cause) from None


def _table(rows: Iterable[list[Any]], context: ReadContext) -> Table:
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
    return " ".join(str(cell).split())
