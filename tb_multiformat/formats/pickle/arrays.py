"""NumPy's arrays and scalars, and PyTorch's tensors, from the bytes that their pickles hold."""

from __future__ import annotations

import io
import math
import pickletools
import re
import sys
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.formats.pickle.opcodes import Call

_NUMPY = re.compile(r"numpy\._?core\.(?:multiarray|numeric)\.(scalar|_reconstruct|_frombuffer)")
_TYPE_CODE = re.compile(r"[<>|=](?:[biuf][1248]|[SU][1-9][0-9]{0,3}|O[48]?)")
_STORAGE = re.compile(rb"ctorch\n(\w+)Storage\n")
STORAGE_TYPES = {
    "Half": "<f2",
    "Float": "<f4",
    "Double": "<f8",
    "BFloat16": "<u2",
    "Bool": "?",
    "Byte": "u1",
    "Char": "i1",
    "Short": "<i2",
    "Int": "<i4",
    "Long": "<i8",
}
TENSOR = "torch._utils._rebuild_tensor_v2"
_PICKLES_BEFORE_STORAGE = 5


def array_of(call: Call) -> NDArray[Any] | None:
    """None if it is no array, or of a type that holds no curve. Objects stay as parsed.

    Raises `ValueError`, `TypeError`, `LookupError` or `AttributeError` if it is malformed.
    """
    if call.name == TENSOR:
        return _tensor(*call.arguments[:4])
    if not (function := _NUMPY.fullmatch(call.name)):
        return None
    if function[1] == "scalar":
        (described, data), shape, is_fortran = call.arguments, [], False
    elif function[1] == "_frombuffer":
        data, described, shape, order = call.arguments[:4]
        is_fortran = order == "F"
    else:
        shape, described, is_fortran, data = call.state[-4:]
    code, byte_order = described.arguments[0], described.state[1]
    if not (isinstance(code, str) and isinstance(byte_order, str)):
        raise TypeError
    if (dtype := _dtype(byte_order[:1] + code[:8])) is None:
        return None
    if dtype.hasobject:  # These are listed row by row, whatever the order in memory was.
        return np.fromiter(data, object, len(data)).reshape(whole_numbers(shape))
    cells = np.frombuffer(_bytes(data), dtype)
    if dtype.kind == "U" and (cells.view(f"{dtype.byteorder}u4") > sys.maxunicode).any():
        raise ValueError
    return cells.reshape(whole_numbers(shape), order="F" if is_fortran is True else "C")


@lru_cache(maxsize=64)
def _dtype(code: str) -> np.dtype[Any] | None:
    if not _TYPE_CODE.fullmatch(code):
        return None
    return np.dtype(object if code[1] == "O" else code)


def whole_numbers(values: Any) -> tuple[int, ...]:
    if len(values) > 32 or not all(type(value) is int and value >= 0 for value in values):
        raise TypeError
    return tuple(values)


def _bytes(data: Any) -> bytes | bytearray:
    """Before protocol 3, bytes were stored as Latin-1 text."""
    if isinstance(data, Call):
        data = data.arguments[0] if data.arguments else b""
    if isinstance(data, str):
        return data.encode("latin-1")
    if not isinstance(data, bytes | bytearray):
        raise TypeError
    return data


def _tensor(storage: Call, offset: int, shape: Any, strides: Any) -> NDArray[Any] | None:
    """Its storage is a file as `torch.save` once wrote it: five pickles, a length, the cells."""
    data = _bytes(storage.arguments[0])
    named = _STORAGE.search(data, 0, 1024)
    if not named or (kind := named[1].decode()) not in STORAGE_TYPES:
        return None
    stream = io.BytesIO(data[:1024])
    for _ in range(_PICKLES_BEFORE_STORAGE):
        list(pickletools.genops(stream))
    return tensor_in(storage_cells(data[stream.tell() + 8 :], kind), offset, shape, strides)


def storage_cells(data: bytes | bytearray, kind: str) -> NDArray[Any]:
    """The numbers of a PyTorch storage. A bfloat16 is the upper half of a float32."""
    cells = np.frombuffer(data, STORAGE_TYPES[kind])
    return (cells.astype(np.uint32) << 16).view(np.float32) if kind == "BFloat16" else cells


def tensor_in(cells: NDArray[Any], offset: int, shape: Any, strides: Any) -> NDArray[Any] | None:
    """A tensor's view of its storage. None if it repeats cells, as `expand` makes it."""
    shape, (offset, *strides) = whole_numbers(shape), whole_numbers([offset, *strides])
    if math.prod(shape) > len(cells):
        return None
    # This constructor checks that the strides stay within the cells.
    size = cells.itemsize
    return np.ndarray(shape, cells.dtype, cells, offset * size, [each * size for each in strides])
