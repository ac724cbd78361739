"""An HDF5 file's own groups and datasets, through h5py's low-level calls, which are far quicker.

Only hard links are followed, and only data stored in the file is read.
"""

from __future__ import annotations

import importlib
import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5l, h5o, h5s, h5t, h5z
from numpy.typing import NDArray

from tb_multiformat.formats.hdf5 import heaps as hdf5_heaps
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.tree import PIECE_VALUES, Array

_IN_MEMORY_BYTES = 1 << 20
_LONGEST_ATTRIBUTE = 1024
_FIRST_PLUGIN_FILTER = 256
_NUMBER_TYPES = (h5t.TypeFloatID, h5t.TypeIntegerID)
_STANDARD_TYPES = (h5t.IEEE_F64LE, h5t.IEEE_F32LE, h5t.STD_I64LE, h5t.STD_I32LE)


class Dataset(Array):
    """A dataset of a file that is still open."""

    def __init__(self, handle: Any, storage: Any, budget: _Budget) -> None:
        self._handle, self._storage = handle, storage
        self._budget = budget
        self.shape = handle.shape or ()
        self.is_numeric = isinstance(handle.get_type(), _NUMBER_TYPES)

    @property
    def fields(self) -> tuple[str, ...]:
        return () if self.is_numeric else self._handle.dtype.names or ()

    @property
    def can_grow(self) -> bool:
        return bool(self._handle.get_space().get_simple_extent_dims(True) != self.shape)

    @property
    def unwritten_value(self) -> float | None:
        """A fill value other than 0 is a mark, and so is an end that has no storage yet."""
        if not self.is_numeric or len(self.shape) != 1:
            return None
        storage, fill = self._storage, np.zeros(1)
        if storage.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED:
            storage.get_fill_value(fill)
        if storage.get_layout() == h5d.CHUNKED:
            [rows] = storage.get_chunk()
            last = self._handle.get_chunk_info_by_coord(((self.shape[0] - 1) // rows * rows,))
            is_stored = last.byte_offset is not None
        else:
            is_stored = self._handle.get_storage_size() > 0
        return fill.item() if fill.item() or not is_stored else None

    def plain_storage(self) -> tuple[int, np.dtype[Any]] | None:
        """Its offset in the file and its type, if it is one row of numbers as NumPy stores them."""
        handle = self._handle
        if not self.is_numeric or len(self.shape) != 1 or self.can_grow:
            return None
        if self._storage.get_layout() != h5d.CONTIGUOUS or not handle.get_storage_size():
            return None
        is_standard = any(handle.get_type() == each for each in _STANDARD_TYPES)
        return (handle.get_offset(), handle.dtype) if is_standard else None

    def attributes(self) -> dict[str, Any]:
        return _attributes(self._handle, h5py.Dataset)

    def read(self, rows: int | None = None) -> NDArray[Any]:
        """A whole array of numbers comes as float64."""
        self._load_filters()
        if rows is not None and (not self.shape or rows >= self.shape[0]):
            rows = None
        shape = self.shape if rows is None else (rows, *self.shape[1:])
        size = math.prod(shape)
        if rows is None:
            limits.DATASET_VALUES.enforce(size)
        if self.is_numeric and shape and rows is None:
            self._budget.spend(size)
            numbers = np.empty(shape, np.float64)
            self._handle.read(h5s.ALL, h5s.ALL, numbers, h5t.NATIVE_DOUBLE)
            return numbers
        dataset = h5py.Dataset(self._handle)
        self._budget.spend(size * dataset.dtype.itemsize // 8)
        if shape and _has_bit_fields(self._handle):
            cells, part = np.empty(shape, dataset.dtype), self._handle.get_space()
            part.select_hyperslab((0,) * len(shape), shape)
            self._handle.read(h5s.create_simple(shape), part, cells, self._handle.get_type())
            return cells
        return np.asarray(dataset[() if rows is None else slice(rows)])

    def _load_filters(self) -> None:
        """Blosc, bzip2, Zstandard and the like come from a library that is slow to import."""
        for index in range(self._storage.get_nfilters()):
            number, _, _, name = self._storage.get_filter(index)
            if number >= _FIRST_PLUGIN_FILTER:
                importlib.import_module("hdf5plugin")
            if not h5z.filter_avail(number):
                cause = f"is compressed with {name.decode('ascii', 'replace') or number}"
                raise UnreadableError(
                    f"{cause}, which cannot be read", "save it with zlib or blosc"
                )

    def pieces(self, rows: Sequence[int | None]) -> Iterator[tuple[int | None, NDArray[Any]]]:
        self._load_filters()
        dataset = h5py.Dataset(self._handle)
        for row in rows:
            start, shape = ((), self.shape) if row is None else ((row,), self.shape[1:])
            yield from ((row, dataset[(*start, *part)]) for part in _parts(shape))


def _has_bit_fields(handle: Any) -> bool:
    """PyTables stores booleans so. h5py cannot convert its 1-bit ones, but can copy their bytes."""
    return bool(handle.get_type().detect_class(h5t.BITFIELD) and not handle.dtype.hasobject)


def _parts(shape: tuple[int, ...]) -> Iterator[tuple[int | slice, ...]]:
    """Indices that together cover an array, each for at most `PIECE_VALUES`."""
    if math.prod(shape) <= PIECE_VALUES:
        yield ()
    elif at_once := PIECE_VALUES // math.prod(shape[1:]):
        yield from ((slice(start, start + at_once),) for start in range(0, shape[0], at_once))
    else:
        yield from ((index, *part) for index in range(shape[0]) for part in _parts(shape[1:]))


@dataclass
class _Budget:
    """Counts the values read from one file, since small datasets may be many."""

    values: int = 0

    def spend(self, values: int) -> None:
        self.values += values
        limits.CELLS.enforce(self.values)


@dataclass
class Hdf5Tree:
    """A file's groups, as their attributes, and its datasets, by path. The root's is `""`."""

    attributes: dict[str, dict[str, Any]] = field(default_factory=dict)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)


@contextmanager
def open_tree(file: BinaryIO, size: int) -> Iterator[Hdf5Tree]:
    """Given a file object, HDF5 takes no lock and accepts files that a writer holds open."""
    may_have_heaps = True
    if size <= _IN_MEMORY_BYTES:
        data = file.read()
        file, may_have_heaps = io.BytesIO(data), hdf5_heaps.SIGNATURE in data
    try:
        with h5py.File(hdf5_heaps.HeapGuard(file) if may_have_heaps else file, "r") as opened:
            yield _walk(h5g.open(opened.id, b"/"))
    except (KeyError, OSError) as error:
        if not re.search(r"bad (\w+ )?version number", str(error)):
            raise
        cause = f"is damaged, or in a newer format than HDF5 {h5py.version.hdf5_version} reads"
        raise UnreadableError(cause, "upgrade h5py") from None


def _walk(root: Any) -> Hdf5Tree:
    tree, budget = Hdf5Tree(), _Budget()
    tree.attributes[""] = _attributes(root, h5py.Group)
    links: list[tuple[bytes, int]] = []
    root.links.visit(lambda name, link: links.append((name, link.type)), info=True)
    limits.COLUMNS.enforce(len(links) // 10)
    for raw_name, kind in links:
        name = raw_name.decode("utf-8", "backslashreplace")
        if kind == h5l.TYPE_SOFT:  # Its target is read under its own name.
            continue
        handle = h5o.open(root, raw_name) if kind == h5l.TYPE_HARD else None
        storage = handle.get_create_plist() if isinstance(handle, h5d.DatasetID) else None
        if isinstance(handle, h5g.GroupID):
            tree.attributes[name] = _attributes(handle, h5py.Group)
        elif storage is not None and _is_stored_here(storage):
            tree.datasets[name] = Dataset(handle, storage, budget)
        elif not isinstance(handle, h5t.TypeID):
            cause = "skipped data that lies in another file"
            tree.notices.append(Notice(cause, example=name, kind="external-data"))
    return tree


def _is_stored_here(storage: Any) -> bool:
    return bool(storage.get_layout() != h5d.VIRTUAL and not storage.get_external_count())


def _attributes(handle: Any, wrapper: Any) -> dict[str, Any]:
    if not h5a.get_num_attrs(handle):
        return {}
    stored = wrapper(handle).attrs
    found = {}
    for name in stored:
        attribute = stored.get_id(name)
        readable = attribute.get_type().get_class() not in (h5t.REFERENCE, h5t.OPAQUE, h5t.TIME)
        shape = attribute.shape
        if readable and shape is not None and math.prod(shape) <= _LONGEST_ATTRIBUTE:
            found[name] = _bits(attribute) if _has_bit_fields(attribute) else stored[name]
    return found


def _bits(attribute: Any) -> Any:
    cells = np.empty(attribute.shape, attribute.dtype)
    attribute.read(cells, attribute.get_type())
    return cells[()]
