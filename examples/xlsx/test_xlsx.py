from openpyxl import Workbook
from tb_multiformat_xlsx import Xlsx

from tb_multiformat.testing import FormatConformance


class TestXlsx(FormatConformance):
    format = Xlsx()

    def write(self, path, columns):
        book = Workbook()
        book.active.append(list(columns))
        for row in zip(*columns.values(), strict=True):
            book.active.append([str(value) for value in row])  # As numbers, they would be rounded.
        book.save(path)
