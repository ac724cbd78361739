"""NumPy's `.npy` and `.npz`. Only headers are read until an array is asked for."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.formats.pickle.format import pickled_trees
from tb_multiformat.model import limits
from tb_multiformat.model.local_time import as_seconds
from tb_multiformat.model.notice import NotALogError, UnreadableError
from tb_multiformat.model.tree import PIECE_VALUES, Array, Tree

_UNNAMED = re.compile(r"arr_[0-9]+")


class Npy(Format):
    """One array, or the pickle that `numpy.save` makes of a dictionary."""

    name = "npy"
    suffixes = (".npy",)
    rank = -10
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Tree]:
        array = _StoredArray(lambda: nullcontext(file), context.size)
        if array.dtype.hasobject:
            yield from pickled_trees(file, array.stored_bytes)
        else:
            yield Tree(array, is_usually_data=True)


class Npz(Format):
    """Named arrays in a zip archive."""

    name = "numpy-zip"
    suffixes = (".npz",)
    rank = -10
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Tree]:
        import zipfile

        from tb_multiformat.formats.pickle.values import Unpickler

        with zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
            limits.COLUMNS.enforce(len(members))
            arrays = {
                each.filename[:-4]: _StoredArray(partial(archive.open, each), each.file_size)
                for each in members
            }
            pickled = {name: array for name, array in arrays.items() if array.dtype.hasobject}
            pickled_bytes = sum(array.stored_bytes for array in pickled.values())
            unpickler, stored_bytes = Unpickler(), sum(each.file_size for each in members)
            if pickled_bytes > HEAD_BYTES or stored_bytes > limits.DECOMPRESSED_BYTES.most:
                share = HEAD_BYTES // max(len(pickled), 1)
                heads = [Unpickler().load_head(each.data(share)) for each in pickled.values()]
                names = [name for name in arrays if not _UNNAMED.fullmatch(name)]
                yield Tree([*names, *heads], is_head=True, is_usually_data=True)
            limits.PICKLE_BYTES.enforce(pickled_bytes)
            limits.DECOMPRESSED_BYTES.enforce(stored_bytes)
            loaded = {name: unpickler.load(a.data(a.stored_bytes)) for name, a in pickled.items()}
            yield Tree(_root({**arrays, **loaded}), notices=unpickler.notices, is_usually_data=True)


def _root(members: dict[str, Any]) -> Any:
    """`numpy.savez` numbers the arrays that it is given without names."""
    if not members:
        raise NotALogError("it holds no arrays", remedy="")
    if not all(map(_UNNAMED.fullmatch, members)):
        return members
    first, *others = members.values()
    return [first, *others] if others else first


class _StoredArray(Array):
    """An array in `.npy` format, of `size` bytes with its header."""

    def __init__(self, open_: Callable[[], AbstractContextManager[IO[bytes]]], size: int) -> None:
        self._open = open_
        with open_() as file:
            is_first_version = npy.read_magic(file) == (1, 0)
            read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            self.shape, self._is_fortran, self.dtype = read(file)
            self._start = file.tell()
        self.is_numeric = self.dtype.kind in "biuf"
        self.stored_bytes = size - self._start
        declared = 0 if self.dtype.hasobject else math.prod(self.shape) * self.dtype.itemsize
        if declared > self.stored_bytes or min(self.shape, default=0) < 0:
            raise UnreadableError("is cut short or still being written")

    @property
    def fields(self) -> tuple[str, ...]:
        return self.dtype.names or ()

    def data(self, length: int) -> bytes:
        with self._open() as file:
            file.seek(self._start)
            return file.read(length)

    def pieces(self, rows: Sequence[int | None]) -> Iterator[tuple[int | None, NDArray[Any]]]:
        if self._is_fortran:  # A row's numbers lie all over the file.
            yield from super().pieces(rows)
            return
        with self._open() as file:  # Once, because a compressed member can only be read forwards.
            for row in rows:
                size = math.prod(self.shape if row is None else self.shape[1:])
                file.seek(self._start + (row or 0) * size * self.dtype.itemsize)
                for done in range(0, size, PIECE_VALUES):
                    data = file.read(min(size - done, PIECE_VALUES) * self.dtype.itemsize)
                    yield row, np.frombuffer(data, self.dtype)

    def read(self, rows: int | None = None) -> NDArray[Any]:
        shape = self.shape
        if rows is not None and shape and not self._is_fortran:
            shape = (min(rows, shape[0]), *shape[1:])
        limits.DATASET_VALUES.enforce(math.prod(shape) * max(self.dtype.itemsize // 8, 1))
        cells = np.frombuffer(self.data(math.prod(shape) * self.dtype.itemsize), self.dtype)
        cells = cells.reshape(shape, order="F" if self._is_fortran else "C")
        if self.dtype.kind in "mM":
            cells = as_seconds(cells)
        return cells[:rows] if shape else cells
