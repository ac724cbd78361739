"""Arrow arrays to columns, without the conversions that would import pandas."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from tb_multiformat.model.column import Column, join_columns
from tb_multiformat.model.local_time import from_local
from tb_multiformat.model.notice import UnreadableError
from tb_multiformat.model.series import Mask

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


@cache
def pyarrow() -> Any:
    try:
        import pyarrow.csv
        import pyarrow.json
    except ImportError as error:
        remedy = 'with NumPy 1, run: pip install "pyarrow<26"'
        raise UnreadableError(f"needs pyarrow, which failed to import: {error}", remedy) from None
    return pyarrow


@cache
def _numeric_types() -> dict[int, str]:
    names = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
    return {getattr(pyarrow(), name)().id: name for name in names.split()}


def flat_columns(table: Any) -> dict[str, Any]:
    """The chunked arrays of an Arrow table, the fields of structs joined with `/`."""
    pending = list(zip(table.column_names, table.columns, strict=True))[::-1]
    flat = {}
    while pending:
        name, chunked = pending.pop()
        if isinstance(chunked.type, pyarrow().StructType):
            fields = [f"{name.strip()}/{field.name.strip()}" for field in chunked.type]
            pending += list(zip(fields, chunked.flatten(), strict=True))[::-1]
        else:
            flat[name] = chunked
    return flat


def to_column(chunked: Any, from_cells: Callable[[list[Any]], Column] = Column.of) -> Column:
    chunks = [_convert(chunk, from_cells) for chunk in chunked.chunks if len(chunk)]
    return join_columns(chunks) if chunks else Column.empty(0)


def _convert(array: Any, from_cells: Callable[[list[Any]], Column]) -> Column:
    kind = array.type
    if dtype := _numeric_types().get(kind.id):
        return _numbers(array, dtype)
    types = pyarrow().types
    if types.is_timestamp(kind) or types.is_duration(kind):
        ticks = _numbers(array, "int64")
        seconds = ticks.values / _PER_SECOND[kind.unit]
        is_local = types.is_timestamp(kind) and kind.tz is None
        return replace(ticks, values=from_local(seconds) if is_local else seconds)
    if types.is_dictionary(kind):
        places = _convert(array.indices, from_cells)
        words = from_cells(array.dictionary.to_pylist()).take(places.values.astype(np.int64))
        return words.spread(places.filled_rows, places.length)
    return from_cells(array.to_pylist())


def _numbers(array: Any, dtype: str) -> Column:
    validity, data = array.buffers()
    start, length = array.offset, len(array)
    numbers = np.frombuffer(data, dtype, start + length)[start:].astype(np.float64)
    if not array.null_count:
        return Column.of_numbers(numbers)
    bits = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
    valid: Mask = bits[start : start + length].view(bool)
    return Column.of_numbers(numbers, valid)
