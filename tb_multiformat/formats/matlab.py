"""MATLAB's MAT-files. Version 7.3 is HDF5, and the older ones are SciPy's to read."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError, UnreadableError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.tree import Array, LoadedArray, Tree

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"IM": "<", b"MI": ">"}
_HDF5_VERSION = b"\x00\x02IM"
_COMPRESSED = 15
_LONGEST_TEXT = 1024
_LARGEST_SEARCHED_STRUCT, _MOST_SEARCHED_STRUCTS = 8 << 20, 8


class Matlab(Format):
    """A workspace's variables. A struct is a group, and a row or a column is a plain list."""

    name = "matlab"
    suffixes = (".mat",)
    rank = -10
    needs_worker = True

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        """Unity's materials have this ending too. Version 4 starts with a small number."""
        return head[126:_HEADER_BYTES] in _BYTE_ORDERS or b"\0" in head[:4]

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Tree]:
        header = file.read(_HEADER_BYTES)
        file.seek(0)
        if header.endswith(_HDF5_VERSION):
            return _hdf5_trees(file, context.size)
        return _scipy_trees(file, context.size, _BYTE_ORDERS.get(header[126:]))


def _scipy_trees(file: BinaryIO, size: int, byte_order: str | None) -> Iterator[Tree]:
    try:
        from scipy import io
    except ImportError:
        remedy = "pip install 'tb-multiformat[matlab]', or save it with -v7.3"
        raise UnreadableError("needs SciPy, as MAT-files before version 7.3 do", remedy) from None
    sizes = [*_variable_sizes(file, byte_order)] if byte_order else []
    size = max(size, sum(sizes))
    file.seek(0)
    if size > HEAD_BYTES:
        listed = io.whosmat(file)
        # A struct's fields, such as those of `trainNetwork`'s info, are known only by loading it.
        structs = [
            name
            for (name, _, kind), own in zip(listed, sizes, strict=False)
            if kind == "struct" and own <= _LARGEST_SEARCHED_STRUCT
        ][:_MOST_SEARCHED_STRUCTS]
        loaded = io.loadmat(file, variable_names=structs) if structs else {}
        fields = [field for name in structs for field in loaded[name].dtype.names or ()]
        names = [*(name for name, *_ in listed), *fields]
        yield Tree(names, is_head=True, is_usually_data=True)
    limits.MATLAB_BYTES.enforce(size)
    loaded = io.loadmat(file, simplify_cells=True)
    variables = {name: value for name, value in loaded.items() if not name.startswith("__")}
    yield _tree(_plain(variables, 0))


def _tree(variables: dict[str, Any]) -> Tree:
    if not variables:
        raise NotALogError("it holds no arrays", remedy="")
    return Tree(variables, is_usually_data=True)


def _variable_sizes(file: BinaryIO, byte_order: str) -> Iterator[int]:
    """How many bytes each variable unpacks to, by its tag."""
    tag, at = struct.Struct(f"{byte_order}II"), _HEADER_BYTES
    for _ in range(limits.COLUMNS.most):
        file.seek(at)
        if len(start := file.read(1024)) < tag.size:
            return
        kind, size = tag.unpack_from(start)
        at += tag.size + size
        if kind == _COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(start[tag.size :], tag.size))
        yield size
    raise limits.COLUMNS.error()


def _plain(value: Any, depth: int, *, in_list: bool = False) -> Any:
    """What SciPy loaded, as a tree. Objects, sparse matrices and complex numbers become None."""
    limits.NESTING.enforce(depth)
    if isinstance(value, dict):
        return {name: _plain(each, depth + 1, in_list=in_list) for name, each in value.items()}
    if type(value) is np.ndarray and value.dtype.kind in "biuf" and not in_list:
        return LoadedArray(value)
    if type(value) is np.ndarray and value.ndim == 1:
        value = value.tolist() or None
    if isinstance(value, list):
        return [_plain(each, depth + 1, in_list=True) for each in value]
    return value if isinstance(value, str | int | float) else None


def _hdf5_trees(file: BinaryIO, size: int) -> Iterator[Tree]:
    from tb_multiformat.formats.hdf5.tree import open_tree

    variables: dict[str, Any] = {}
    with open_tree(file, size) as stored:
        for name, dataset in stored.datasets.items():
            if name.startswith("#") or "MATLAB_empty" in (about := dataset.attributes()):
                continue  # `#refs#` holds the insides of cells and objects.
            matrix = _Matrix(dataset)
            if about.get("MATLAB_class") != b"char":
                variables[name] = None if "MATLAB_object_decode" in about else matrix
            elif len(matrix.shape) < 2 and sum(matrix.shape) <= _LONGEST_TEXT:
                variables[name] = (
                    matrix.read().astype("<u2").tobytes().decode("utf-16le", "replace")
                )
        yield _tree({name: each for name, each in variables.items() if each is not None})


class _Matrix(Array):
    """A dataset as MATLAB shows it, less its axes of length 1. It is stored transposed."""

    def __init__(self, stored: Array) -> None:
        self._stored, self.is_numeric = stored, stored.is_numeric
        self.shape = tuple(length for length in reversed(stored.shape) if length != 1)

    def read(self, rows: int | None = None) -> NDArray[Any]:
        cells = self._stored.read().T.reshape(self.shape)
        return cells[:rows] if self.shape else cells
