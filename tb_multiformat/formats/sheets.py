"""The cells of a workbook's sheets, through calamine."""

from __future__ import annotations

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from tb_multiformat.model import limits
from tb_multiformat.model.notice import UnreadableError
from tb_multiformat.model.run import printable

Rows = list[list[Any]]
_Place = tuple[int, int]

NO_VALUE = "#NO STORED VALUE"
"""Stands for a formula that no spreadsheet program has calculated, as openpyxl writes it."""
_AS_TEXT = (
    (b' t="e"', re.compile(rb'(<c [^<>]*)t="e"'), rb'\1t="str"'),
    (
        b"</f>",
        re.compile(rb'<c (r="\w+")(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'),
        rb'<c \1 t="str"><v>%b</v></c>' % NO_VALUE.encode(),
    ),
    (
        b'calcext:value-type="error"',
        re.compile(rb'(?:office:[\w-]+="[^"<]*" ){1,2}calcext:value-type="error"'),
        b'office:value-type="string"',
    ),
)
"""Cells that calamine gives as empty, or as 0: a mark to look for, the XML, and its text form."""


def sheets(file: BinaryIO) -> Iterator[tuple[str, Rows]]:
    """The name and rows of each sheet that is not empty. A formula gives its stored value."""
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook

    limits.WORKBOOK_BYTES.enforce(len(data := file.read(limits.WORKBOOK_BYTES.most + 1)))
    cells = 0
    try:
        data = _with_errors_as_text(data) if data.startswith(b"PK") else data
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            limits.WORKBOOK_CELLS.enforce(cells := cells + sheet.height * sheet.width)
            if sheet.start:
                rows = sheet.to_python()
                _unmerge(rows, sheet.merged_cell_ranges or (), sheet.start)
                yield printable(name), rows
    except BaseException as error:  # A panic in Rust is no `Exception`.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, CalamineError | zipfile.BadZipFile | zlib.error)):
            raise
        cause = f"is not a valid workbook, or is half written: {str(error)[:100]}"
        raise UnreadableError(cause) from None


def _with_errors_as_text(data: bytes) -> bytes:
    """A zipped workbook again, with text in the cells that hold an error or a bare formula."""
    import zipfile

    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(copy := io.BytesIO(), "w") as new,
    ):
        limits.WORKBOOK_BYTES.enforce(sum(each.file_size for each in old.infolist()))
        for name in dict.fromkeys(old.namelist()):
            with old.open(name) as member:
                content = member.read(old.getinfo(name).file_size)
            for mark, cell, as_text in _AS_TEXT:
                content = cell.sub(as_text, content) if mark in content else content
            new.writestr(name, content)
    return copy.getvalue()


def _unmerge(rows: Rows, ranges: Sequence[tuple[_Place, _Place]], start: _Place) -> None:
    """Repeats a label down its merged rows, and puts a group's name before the names below it.

    A row with a single wide cell is a title.
    """
    wide = Counter(first[0] - start[0] for first, last in ranges if first[1] < last[1])
    for first, last in sorted(ranges):
        (top, left), (bottom, right) = ((r - start[0], c - start[1]) for r, c in (first, last))
        if not (0 <= top < len(rows) and 0 <= left < len(rows[0])):
            continue
        label = rows[top][left]
        if left == right:
            for row in rows[top : bottom + 1]:
                row[left] = label
        elif wide[top] > 1 and label != "":
            for row in rows[bottom + 1 : bottom + 2]:
                row[left : right + 1] = [
                    f"{label}/{cell}" if cell and isinstance(cell, str) else cell
                    for cell in row[left : right + 1]
                ]
