"""Parquet."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from tb_multiformat.formats.arrow import flat_columns, pyarrow, to_column
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.curves import with_index_as_step
from tb_multiformat.model import limits
from tb_multiformat.model.table import INDEX, Column, Table

_HEAD_ROWS = 1000


class Parquet(Format):
    name = "parquet"
    suffixes = (".parquet",)
    rank = -10
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        pyarrow()
        from pyarrow import parquet

        reader = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
        about = reader.metadata
        limits.COLUMNS.enforce(about.num_columns)
        if about.num_rows > _HEAD_ROWS:
            head = next(reader.iter_batches(_HEAD_ROWS, use_threads=False))
            context.screen(_table(pyarrow().Table.from_batches([head])))
        limits.CELLS.enforce(about.num_rows * about.num_columns)
        sizes = (about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.DECOMPRESSED_BYTES.enforce(sum(sizes))
        yield _table(reader.read(use_threads=False))


def _table(parsed: Any) -> Table:
    columns = {
        INDEX if name == "__index_level_0__" else name: to_column(cells)
        for name, cells in flat_columns(parsed).items()
    }
    described = json.loads((parsed.schema.metadata or {}).get(b"pandas", "{}"))
    indexes = described.get("index_columns", [])
    ranges = _range_indexes(indexes, parsed.num_rows)
    names = [*ranges, *(index for index in indexes if isinstance(index, str))]
    columns = {**ranges, **columns}
    return Table.of(with_index_as_step(columns, names[0]) if len(names) == 1 else columns)


def _range_indexes(indexes: list[Any], rows: int) -> dict[str, Column]:
    """pandas stores a RangeIndex in the file's metadata alone."""
    return {
        str(index["name"] or INDEX): Column.of(index["start"] + index["step"] * np.arange(rows))
        for index in indexes
        if isinstance(index, dict) and index.get("kind") == "range"
    }
