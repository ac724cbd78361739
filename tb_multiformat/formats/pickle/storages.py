"""The tensors of a `torch.save` file, whose storages are read only on request."""

from __future__ import annotations

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.formats.pickle import arrays
from tb_multiformat.formats.pickle.opcodes import Call, Machine
from tb_multiformat.model import limits
from tb_multiformat.model.notice import UnreadableError
from tb_multiformat.model.tree import Array

_LEGACY_PICKLES = 5
"""A magic number, a version, facts of the system, the value, and the keys of its storages."""
_COUNT_BYTES = 8


class Storages:
    """A file's unpickled `root`, and the storages that it refers to, within one budget."""

    def __init__(self, root: Any, read: Callable[[str, int], bytes]) -> None:
        """`read` gives so many bytes of the storage with a key."""
        self.root, self._read = root, read
        self._loaded: dict[str, NDArray[Any]] = {}
        self._bytes = 0

    def tensor(self, call: Call) -> Array | None:
        """None if it is no tensor, or of a type that holds no curve."""
        if call.name != arrays.TENSOR:
            return None
        reference, offset, shape, strides = call.arguments[:4]
        key, kind, count = _described(reference)
        if kind not in arrays.STORAGE_TYPES:
            return None

        def view() -> NDArray[Any] | None:
            return arrays.tensor_in(self._cells(key, kind, count), offset, shape, strides)

        return _Tensor(arrays.whole_numbers(shape), view)

    def _cells(self, key: str, kind: str, count: int) -> NDArray[Any]:
        if key not in self._loaded:
            size = count * np.dtype(arrays.STORAGE_TYPES[kind]).itemsize
            self._bytes += size
            limits.PICKLE_BYTES.enforce(self._bytes)
            if len(data := self._read(key, size)) < size:
                raise UnreadableError("is cut short or still being written")
            self._loaded[key] = arrays.storage_cells(data, kind)
        return self._loaded[key]


@dataclass
class _Tensor(Array):
    shape: tuple[int, ...]
    view: Callable[[], NDArray[Any] | None]
    is_numeric: bool = True

    def read(self, rows: int | None = None) -> NDArray[Any]:
        if (cells := self.view()) is None:
            raise UnreadableError("holds a tensor that is larger than its storage")
        return cells[:rows] if self.shape else cells


def _described(reference: Call) -> tuple[str, str, int]:
    """A storage's key, the type of its cells, such as `Float`, and how many there are."""
    _, named, key, _device, count = reference.arguments[:5]
    if not isinstance(key, str):
        raise TypeError("a storage has no key")
    [count] = arrays.whole_numbers([count])
    return key, named.name.rpartition(".")[2].removesuffix("Storage"), count


def zipped(archive: zipfile.ZipFile, pickled: zipfile.ZipInfo) -> Storages:
    """The form since PyTorch 1.6: `data.pkl`, and a member `data/<key>` for each storage."""
    folder = pickled.filename.rpartition("/")[0]

    def read(name: str, size: int) -> bytes:
        with archive.open(f"{folder}/{name}") as member:
            return member.read(size)

    if f"{folder}/byteorder" in archive.NameToInfo and read("byteorder", 3) == b"big":
        raise UnreadableError("was saved on a big-endian machine")
    limits.PICKLE_BYTES.enforce(pickled.file_size)
    [root] = Machine().run(archive.read(pickled), 1)
    return Storages(root, lambda key, size: read(f"data/{key}", size))


def legacy(file: BinaryIO) -> Storages:
    """The older form: five pickles, and then each storage after the number of its cells."""
    file.seek(0)
    machine = Machine()
    values = machine.run(file.read(limits.PICKLE_BYTES.most), _LEGACY_PICKLES)
    if len(values) < _LEGACY_PICKLES:
        raise UnreadableError("is cut short or still being written")
    *_, root, keys = values
    tuples = (each for each in machine.references if each.arguments[0] == "storage")
    described = {key: (kind, count) for key, kind, count in map(_described, tuples)}
    offsets, at = {}, machine.end
    for key in keys:
        kind, count = described[key]
        if kind not in arrays.STORAGE_TYPES:
            break  # Its size is unknown, and so is where the later ones lie.
        offsets[key] = at + _COUNT_BYTES
        at += _COUNT_BYTES + count * np.dtype(arrays.STORAGE_TYPES[kind]).itemsize

    def read(key: str, size: int) -> bytes:
        file.seek(offsets[key])
        return file.read(size)

    return Storages(root, read)
