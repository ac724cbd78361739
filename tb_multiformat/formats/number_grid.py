"""Blocks whose lines are all alike and hold nothing but numbers, as most logs' are.

Their cells go straight to Arrow's number parser, as one array of strings. That spares its CSV
and JSON readers' tokenizing, and their set-up, which costs more than a hundred rows do.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tb_multiformat.formats.arrow import pyarrow
from tb_multiformat.model.column import Column
from tb_multiformat.model.series import Floats, Ints, Mask

_NUMBER_BYTES = b"0123456789.eE+-"
_LOOK_BYTES = 1024
_JSON_VALUE = re.compile(rb"(?<=: )[\w.+-]+|(?<=:)[\w.+-]+")
_JSON_KEYS = re.compile(rb'\{(?:"[^"\\:\x00-\x1f\x80-\xff]+": ?(?:, ?(?=")|\}\r?\n$))+')


def delimited_columns(block: bytes, delimiter: bytes, width: int) -> list[Column] | None:
    """None unless every line has `width` cells, each empty or a number to Arrow's parser."""
    block = block.replace(b"\r\n", b"\n") if b"\r" in block else block
    # Arrow would parse every cell before it refused one, so the first few are looked at here.
    if block[:_LOOK_BYTES].translate(None, _NUMBER_BYTES + delimiter + b"\n"):
        return None
    if (offsets := _cell_offsets(block, delimiter, width)) is None:
        return None
    is_number = np.zeros(len(offsets) - 1, bool)
    filled = np.greater(offsets[1::2], offsets[:-1:2], out=is_number[::2])
    if (numbers := _numbers(_strings(block, offsets, is_number))) is None:
        return None
    columns = numbers[::2].reshape(-1, width).T.copy()
    if np.count_nonzero(is_number) == len(filled):
        return [Column(len(values), values) for values in columns]
    return [*map(Column.of_numbers, columns, filled.reshape(-1, width).T.copy())]


def _cell_offsets(block: bytes, delimiter: bytes, width: int) -> Ints | None:
    """Where cells and their end marks start, by turns. With marks as nulls, nothing is copied."""
    characters = np.frombuffer(block, np.uint8)
    if delimiter < b"-" and b"+" not in block:  # All else in a number sorts from `-` on.
        is_end = characters < ord("-")
    else:
        is_end = characters == ord(delimiter)
        is_end |= characters == ord("\n")
    [ends] = is_end.nonzero()
    marks = (delimiter * (width - 1) + b"\n") * (len(ends) // width)
    if characters.take(ends).tobytes() != marks or not block.endswith(b"\n"):
        return None
    offsets = np.zeros(2 * len(ends) + 1, np.int32)
    offsets[1::2] = ends
    np.add(offsets[1::2], 1, out=offsets[2::2])
    return offsets


class _Template(NamedTuple):
    """A JSON line without its numbers."""

    text: bytes
    names: list[str]
    reach: Ints
    """For each key, where the text between two numbers starts and ends, counted from its colon."""
    ending: int


@lru_cache(maxsize=64)
def _template(*between: bytes) -> _Template | None:
    text = b"".join(between)
    if not _JSON_KEYS.fullmatch(text) or text.count(b":") != len(between) - 1:
        return None
    keys = [between[-1] + between[0], *between[1:-1]]
    names = [key.split(b'"')[1].decode() for key in keys]
    reach = np.array([(0, len(key)) for key in keys]) - [[key.index(b":")] for key in keys]
    return _Template(text, names, reach, len(between[-1]))


def json_columns(block: bytes) -> dict[str, Column] | None:
    """None unless every line is the first one again, with other numbers after its keys."""
    line = _template(*_JSON_VALUE.split(block[: block.find(b"\n") + 1]))
    if line is None:
        return None
    colons = np.flatnonzero(np.frombuffer(block, np.uint8) == ord(":"))
    rows, spare = divmod(len(colons), width := len(line.names))
    if spare:
        return None
    # Where keys and values must lie by turns, if every line is like the first.
    offsets = np.empty(2 * len(colons) + 2, np.int32)
    for side in (0, 1):
        offsets[side:-2:2] = (colons.reshape(rows, width) + line.reach[:, side]).ravel()
    offsets[0], offsets[-2:] = 0, (len(block) - line.ending, len(block))
    if not (offsets[1:] > offsets[:-1]).all():
        return None
    is_value = np.zeros(len(offsets) - 1, bool)
    is_value[1::2] = True
    if _joined(_strings(block, offsets, ~is_value)) != line.text * rows:
        return None
    if (numbers := _numbers(_strings(block, offsets, is_value))) is None:
        return None
    columns = numbers[1::2].reshape(rows, width).T.copy()
    return dict(zip(line.names, map(Column.of_numbers, columns), strict=True))


def numbers_between(text: bytes, bounds: Ints) -> Floats:
    """`bounds` rise, and are each number's start and end by turns. Raises `ValueError`."""
    is_number = np.zeros(len(bounds) - 1, bool)
    is_number[::2] = True
    if (numbers := _numbers(_strings(text, bounds, is_number))) is None:
        raise ValueError("not all are numbers")
    return numbers[::2]


def _joined(cells: Any) -> bytes:
    from pyarrow import compute

    kept = compute.drop_null(cells, memory_pool=pyarrow().system_memory_pool())
    return bytes(kept.buffers()[2])


def _strings(text: bytes, offsets: Ints, present: Mask) -> Any:
    arrow = pyarrow()
    buffers = map(arrow.py_buffer, (offsets, text, np.packbits(present, bitorder="little")))
    return arrow.StringArray.from_buffers(len(present), *buffers)


def _numbers(cells: Any) -> Floats | None:
    arrow = pyarrow()
    try:
        parsed = cells.cast(arrow.float64(), memory_pool=arrow.system_memory_pool())
    except (arrow.ArrowInvalid, UnicodeDecodeError):
        return None
    return np.frombuffer(parsed.buffers()[1], np.float64, len(cells))
