"""pandas' `fixed` and `table` HDF5 formats, read without pandas and without running a pickle."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.formats.pickle.values import Unpickler
from tb_multiformat.model.column import Column
from tb_multiformat.model.local_time import from_local
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import join
from tb_multiformat.model.table import INDEX, Table
from tb_multiformat.model.tree import Frame

if TYPE_CHECKING:
    from tb_multiformat.formats.hdf5.tree import Hdf5Tree

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}
_NONE = "N."
"""None, pickled."""


def frame_of(tree: Hdf5Tree, group: str) -> Frame | None:
    """None for a frame that has no cells."""
    about = tree.attributes[group]
    kind = _text(about["pandas_type"])
    if kind.endswith("_table"):
        rows, index = tree.datasets[join(group, "table")].shape[0], _index_name(tree, group)
        return Frame(lambda rows: _table(dict(_table_columns(tree, group, rows))), rows, index)
    if kind not in ("frame", "series"):
        raise UnreadableError(f"holds a pandas {kind!r}, which is not a frame or a series")
    axis = "axis1" if "nblocks" in about else "index"
    has_levels = f"{axis}_nlevels" in about
    labels = tree.datasets[join(group, f"{axis}_label0" if has_levels else axis)]
    # HDF5 is given one dummy cell for an empty array, whose true shape is an attribute.
    if about.get("nblocks") == 0 or "shape" in labels.attributes():
        return None
    return Frame(
        lambda rows: _table(dict(_fixed_columns(tree, group, rows))),
        labels.shape[0],
        None if has_levels else next(_index(tree, group, axis, 1))[0],
    )


def _table(cells: Mapping[str, Column | None]) -> Table:
    """None stands for a column that pandas pickled."""
    table = Table.of({name: column for name, column in cells.items() if column is not None})
    cause, remedy = "skipped a column that pandas pickled", 'save the frame with format="table"'
    pickled = [name for name, column in cells.items() if column is None]
    notices = [Notice(cause, remedy, example=name, kind="pickled-column") for name in pickled]
    return replace(table, notices=notices)


def _text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def _name(label: Any) -> str:
    """The parts of a MultiIndex's label join with a slash, as nested keys do."""
    if isinstance(label, list | tuple):
        return "/".join(filter(None, map(_name, label)))
    return f"{label:g}" if isinstance(label, float) else _text(label)


def _unpickled(attribute: Any) -> Any:
    return Unpickler().load(bytes(attribute))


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


def _levels(
    tree: Hdf5Tree, group: str, axis: str, rows: int | None
) -> Iterator[tuple[dict[str, Any], NDArray[Any], NDArray[np.bool_]]]:
    """For each level of an index: its attributes, its cells, and which of them are filled."""
    count = int(tree.attributes[group].get(f"{axis}_nlevels", 0))
    if not count:
        dataset = tree.datasets[join(group, axis)]
        yield dataset.attributes(), (cells := dataset.read(rows)), np.ones(len(cells), bool)
    for level in range(count):
        dataset = tree.datasets[join(group, f"{axis}_level{level}")]
        codes = tree.datasets[join(group, f"{axis}_label{level}")].read(rows).astype(np.int64)
        about = dataset.attributes()
        if _text(about.get("name", _NONE)) == _NONE:
            about["name"] = f"level_{level}"  # As pandas calls it in a table.
        yield about, dataset.read()[codes], codes >= 0


def _index(tree: Hdf5Tree, group: str, axis: str, rows: int | None) -> Iterator[tuple[str, Column]]:
    for about, cells, is_filled in _levels(tree, group, axis, rows):
        name, kind = _text(about.get("name", _NONE)), _text(about.get("kind", ""))
        column = _column(cells, kind, has_zone="tz" in about)
        yield (
            INDEX if name == _NONE else name,
            column if is_filled.all() else column.keep(is_filled),
        )


def _fixed_columns(
    tree: Hdf5Tree, group: str, rows: int | None
) -> Iterator[tuple[str, Column | None]]:
    about = tree.attributes[group]
    if "nblocks" not in about:
        yield from _index(tree, group, "index", rows)
        name = _text(about.get("name", _NONE))
        cells = tree.datasets[join(group, "values")].read(rows)
        yield "value" if name == _NONE else name, _column(cells, "")
        return
    yield from _index(tree, group, "axis1", rows)
    for block in range(int(about["nblocks"])):
        levels = [
            cells.tolist() for _, cells, _ in _levels(tree, group, f"block{block}_items", None)
        ]
        names = [*map(_name, zip(*levels, strict=True))]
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
    info = _info(tree, group)
    for stored in dataset.fields:
        has_zone = "tz" in info.get(stored, ())
        if stored == "index":
            kind = _text(about["index_kind"])
            yield _index_name(tree, group), _column(records[stored], kind, has_zone=has_zone)
            continue
        names = [*map(_name, _unpickled(about[f"{stored}_kind"]))]
        kind = _text(about.get(f"{stored}_dtype", ""))
        cells = records[stored].reshape(len(records), len(names))
        if categories := tree.datasets.get(join(group, "meta", stored, "meta/table")):
            cells = np.array([*categories.read()["values"].tolist(), None], object)[cells]
        for name, column in zip(names, cells.T, strict=True):
            yield name, _column(column, kind, has_zone=has_zone)


def _info(tree: Hdf5Tree, group: str) -> dict[str, Any]:
    """By field of a table, what pandas noted about it."""
    return _unpickled(tree.attributes[group].get("info", _NONE.encode())) or {}


def _index_name(tree: Hdf5Tree, group: str) -> str:
    name = _info(tree, group).get("index", {}).get("index_name")
    return INDEX if name is None else _name(name)
