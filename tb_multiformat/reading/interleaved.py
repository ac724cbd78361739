"""Reads the tables of an `InterleavedFormat` side by side."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

from tb_multiformat.formats.interleaved import Account, InterleavedFormat
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.reading.parsed import ParsedFile, ReadRequest
from tb_multiformat.reading.table_reader import TableReader


class InterleavedReader:
    """A `TableReader` for each table of a file."""

    def __init__(
        self, form: InterleavedFormat[Any], options: ReadOptions, capacity: int | None
    ) -> None:
        self._form, self._options, self._capacity = form, options, capacity
        self._readers: dict[str, TableReader] = {}

    @property
    def needs_another_pass(self) -> bool:
        return any(reader.needs_another_pass for reader in self._readers.values())

    def restarted(self) -> InterleavedReader:
        other = copy.copy(self)
        other._readers = {name: reader.restarted() for name, reader in self._readers.items()}
        return other

    def copy(self) -> InterleavedReader:
        other = copy.copy(self)
        other._readers = {name: reader.copy() for name, reader in self._readers.items()}
        return other

    def add(self, block: Table) -> None:
        if block.run not in self._readers:
            self._readers[block.run] = TableReader(self._options, self._capacity)
        self._readers[block.run].add(replace(block, run=""))

    def parsed(self, dialect: Any, request: ReadRequest) -> ParsedFile:
        form, modified = self._form, request.stamp.modified
        read = {name: reader.finish(modified) for name, reader in self._readers.items()}
        tables = {name: Account(each.runs, each.notices, each.step) for name, each in read.items()}
        found = form.conclude(tables, dialect, request.options, modified)
        runs = merge_by_name(found.runs, found.notices)
        return ParsedFile(
            runs, found.notices, form.name, found.step, by_lines=True, shapes=found.shapes
        )
