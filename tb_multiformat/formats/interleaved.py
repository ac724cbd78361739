"""Line formats whose lines belong to several tables, as those of a console log do."""

from __future__ import annotations

import abc
from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO

from tb_multiformat.formats.lines import Dialect, LineFormat
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import LineShape, Run
from tb_multiformat.model.table import Table, join_tables


@dataclass(frozen=True)
class Account:
    """What one table, or a whole file, turned out to hold."""

    runs: list[Run]
    notices: list[Notice]
    step: str
    shapes: tuple[LineShape, ...] = ()


class InterleavedFormat(LineFormat[Dialect]):
    """Each table goes through the reading rules on its own. The format then names the results."""

    def look(self, file: BinaryIO, options: ReadOptions) -> None:
        """Raises `NotALogError` from a bounded look, which may go further than the head."""

    def table_options(self, options: ReadOptions) -> ReadOptions:
        return options

    @abc.abstractmethod
    def decode_tables(self, block: bytes, dialect: Dialect) -> tuple[list[Table], Dialect]:
        """The next rows of each table that has some. `Table.run` says which table it is."""

    @abc.abstractmethod
    def conclude(
        self, tables: Mapping[str, Account], dialect: Dialect, options: ReadOptions, modified: float
    ) -> Account:
        """The file's runs, from those of its tables. It may raise `NotALogError`."""

    def decode(self, block: bytes, dialect: Dialect, line: int) -> tuple[Table, Dialect]:
        tables, dialect = self.decode_tables(block, dialect)
        return join_tables(tables or [Table({}, 0)]), dialect
