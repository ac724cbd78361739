"""Parquet."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from tb_multiformat.formats.arrow import flat_columns, pyarrow, to_column
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.model import limits
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.table import INDEX, Table
from tb_multiformat.model.tree import Frame, Tree

_UNNAMED_INDEX = "__index_level_0__"
_LARGEST_CELL_BYTES = 512
"""On average. Larger cells hold documents, sound or embeddings."""
_CHEAP_COLUMN_BYTES = 1 << 20


class Parquet(Format):
    """One frame, less the columns that the footer shows to hold bytes or very large cells."""

    name = "parquet"
    suffixes = (".parquet",)
    rank = -10
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Tree]:
        pyarrow()
        from pyarrow import parquet

        reader = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
        footer = reader.metadata
        limits.COLUMNS.enforce(footer.num_columns)
        sizes, blobs = {}, []
        for place in range(footer.num_columns):
            column, size = footer.schema.column(place), _decoded_bytes(footer, place)
            is_large = size > max(_CHEAP_COLUMN_BYTES, _LARGEST_CELL_BYTES * footer.num_rows)
            if is_large or _is_binary(column):
                blobs.append(column.path)
            else:
                sizes[column.path] = size
        if blobs and not sizes:
            raise NotALogError("all its columns hold bytes or very large cells", "")
        cause = "skipped a column of bytes or of very large cells"
        notices = [Notice(cause, example=path, kind="blob-column") for path in blobs]
        read = partial(_read, reader, sizes)
        yield Tree(Frame(read, footer.num_rows, _only_index(reader)), notices=notices)


def _is_binary(column: Any) -> bool:
    return "BYTE_ARRAY" in column.physical_type and str(column.logical_type.type) == "NONE"


def _decoded_bytes(footer: Any, place: int) -> int:
    """Repeats take no room in the file, but each becomes a value of its own."""
    chunks = [footer.row_group(group).column(place) for group in range(footer.num_row_groups)]
    return sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)


def _read(reader: Any, sizes: dict[str, int], rows: int | None) -> Table:
    """`sizes` has the columns to read."""
    footer = reader.metadata
    wanted = None if len(sizes) == footer.num_columns else list(sizes)
    if rows is not None and rows < footer.num_rows:
        parsed = pyarrow().Table.from_batches(
            [next(reader.iter_batches(rows, columns=wanted, use_threads=False))]
        )
    else:
        limits.CELLS.enforce(footer.num_rows * len(sizes))
        limits.DECOMPRESSED_BYTES.enforce(sum(sizes.values()))
        parsed = reader.read(wanted, use_threads=False)
    # pandas stores a RangeIndex in the file's metadata alone.
    columns = {
        _index_name(each): Column.of(each["start"] + each["step"] * np.arange(parsed.num_rows))
        for each in _indexes(reader)
        if isinstance(each, dict) and each.get("kind") == "range"
    }
    for name, cells in flat_columns(parsed).items():
        columns[INDEX if name == _UNNAMED_INDEX else name] = to_column(cells)
    return Table.of(columns)


def _indexes(reader: Any) -> list[Any]:
    described = json.loads((reader.metadata.metadata or {}).get(b"pandas", "{}"))
    return list(described.get("index_columns", []))


def _index_name(index: Any) -> str:
    name = index["name"] if isinstance(index, dict) else index
    return str(name) if name and name != _UNNAMED_INDEX else INDEX


def _only_index(reader: Any) -> str | None:
    indexes = _indexes(reader)
    return _index_name(indexes[0]) if len(indexes) == 1 else None
