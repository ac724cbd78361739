"""Charts the sheets of an Excel workbook, each with its column names in the first row."""

from collections.abc import Iterator
from typing import BinaryIO

from tb_multiformat.plugins import Format, ReadContext, Table


class Xlsx(Format):
    """A table for each sheet. Where there are several, each is a run."""

    name = "xlsx"
    suffixes = (".xlsx",)
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Table]:
        from python_calamine import CalamineWorkbook

        book = CalamineWorkbook.from_filelike(file)
        for sheet in book.sheet_names:
            rows = book.get_sheet_by_name(sheet).to_python()
            columns = {str(name): cells for name, *cells in zip(*rows, strict=True)}
            yield Table.of(columns, run=sheet if len(book.sheet_names) > 1 else "")
