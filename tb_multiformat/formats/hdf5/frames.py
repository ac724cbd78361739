"""pandas' `fixed` and `table` HDF5 formats, read without pandas and without unpickling."""

from __future__ import annotations

import pickletools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.model.column import Column
from tb_multiformat.model.local_time import from_local
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import join
from tb_multiformat.model.table import INDEX, Table
from tb_multiformat.model.tree import Frame

if TYPE_CHECKING:
    from tb_multiformat.formats.hdf5.tree import Hdf5Tree

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}


def frame_of(tree: Hdf5Tree, group: str) -> Frame:
    kind = _text(tree.attributes[group]["pandas_type"])
    if kind.endswith("_table"):
        stored, index = "table", _index_name(tree, group)
    elif kind in ("frame", "series"):
        axis = "axis1" if "nblocks" in tree.attributes[group] else "index"
        stored = f"{axis}_label0" if f"{axis}_nlevels" in tree.attributes[group] else axis
        index = next(_index(tree, group, axis, 1))[0]
    else:
        raise UnreadableError(f"holds a pandas {kind!r}, which is not a frame or a series")
    read_columns = _table_columns if stored == "table" else _fixed_columns
    rows = tree.datasets[join(group, stored)].shape[0]
    return Frame(lambda rows: _table(dict(read_columns(tree, group, rows))), rows, index)


def _table(cells: Mapping[str, Column | None]) -> Table:
    """None stands for a column that pandas pickled."""
    table = Table.of({name: column for name, column in cells.items() if column is not None})
    cause, remedy = "skipped a column that pandas pickled", 'save the frame with format="table"'
    pickled = [name for name, column in cells.items() if column is None]
    notices = [Notice(cause, remedy, example=name, kind="pickled-column") for name in pickled]
    return replace(table, notices=notices)


def _text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def _pickled_names(value: Any) -> list[str]:
    """The strings and integers that a pickle spells out. Its opcodes are listed, not run."""
    literals = ("UNICODE", "STRING", "INT", "BINUNICODE", "SHORT_BINUNICODE")
    return [str(arg) for op, arg, _ in pickletools.genops(bytes(value)) if op.name in literals]


def _column(cells: NDArray[Any], kind: str, *, has_zone: bool = False) -> Column:
    if kind.startswith(("datetime64", "timedelta64")):
        unit = kind.partition("[")[2].partition(",")[0].rstrip("]")
        seconds = cells / _PER_SECOND.get(unit, 1e9)
        is_local = kind.startswith("datetime64") and "," not in kind and not has_zone
        is_filled = cells > np.iinfo(np.int64).min
        return Column.of_numbers(from_local(seconds) if is_local else seconds, is_filled)
    if kind.startswith("bool"):
        return Column.of(cells.astype(bool))
    column = Column.of(cells)
    is_text = False if column.codes is None else column.codes >= 0
    return column.keep(~np.isnan(column.values) | is_text)  # NaN is pandas' empty cell.


def _index(tree: Hdf5Tree, group: str, axis: str, rows: int | None) -> Iterator[Any]:
    levels = int(tree.attributes[group].get(f"{axis}_nlevels", 0))
    for stored in [f"{axis}_level{level}" for level in range(levels)] or [axis]:
        dataset = tree.datasets[join(group, stored)]
        about = dataset.attributes()
        cells = dataset.read(None if levels else rows)
        if levels:
            codes = tree.datasets[join(group, stored.replace("_level", "_label"))]
            cells = cells[codes.read(rows).astype(np.int64)]
        name, kind = _text(about.get("name", "N.")), _text(about.get("kind", ""))
        yield INDEX if name == "N." else name, _column(cells, kind, has_zone="tz" in about)


def _fixed_columns(
    tree: Hdf5Tree, group: str, rows: int | None
) -> Iterator[tuple[str, Column | None]]:
    about = tree.attributes[group]
    if "nblocks" not in about:
        yield from _index(tree, group, "index", rows)
        name = _text(about.get("name", "N."))
        cells = tree.datasets[join(group, "values")].read(rows)
        yield "value" if name == "N." else name, _column(cells, "")
        return
    yield from _index(tree, group, "axis1", rows)
    for block in range(int(about["nblocks"])):
        items = tree.datasets[join(group, f"block{block}_items")].read().tolist()
        names = [f"{item:g}" if isinstance(item, float) else _text(item) for item in items]
        values = tree.datasets[join(group, f"block{block}_values")]
        described = values.attributes()
        if "PSEUDOATOM" in described:
            yield from ((name, None) for name in names)
            continue
        kind = _text(described.get("value_type", "" if values.is_numeric else "bool"))
        by_column = values.read(rows).reshape(-1, len(names)).T
        for name, cells in zip(names, by_column, strict=True):
            yield name, _column(cells, kind, has_zone="tz" in described)


def _table_columns(tree: Hdf5Tree, group: str, rows: int | None) -> Iterator[tuple[str, Column]]:
    dataset = tree.datasets[join(group, "table")]
    about, records = dataset.attributes(), dataset.read(rows)
    column_of = partial(_column, has_zone="tz" in _info(tree, group))
    for stored in dataset.fields:
        if stored == "index":
            yield _index_name(tree, group), column_of(records[stored], _text(about["index_kind"]))
            continue
        names = _pickled_names(about[f"{stored}_kind"])
        kind = _text(about.get(f"{stored}_dtype", ""))
        cells = records[stored].reshape(len(records), len(names))
        if categories := tree.datasets.get(join(group, "meta", stored, "meta/table")):
            cells = np.array([*categories.read()["values"].tolist(), None], object)[cells]
        yield from ((n, column_of(column, kind)) for n, column in zip(names, cells.T, strict=True))


def _info(tree: Hdf5Tree, group: str) -> list[str]:
    return _pickled_names(tree.attributes[group].get("info", b"N."))


def _index_name(tree: Hdf5Tree, group: str) -> str:
    words = _info(tree, group)
    return words[words.index("index_name") + 1] if "index_name" in words[:-1] else INDEX
