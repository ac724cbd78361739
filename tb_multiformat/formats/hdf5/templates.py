"""Reads a small HDF5 file without the library, if it differs from an earlier one only in numbers.

The jobs of a sweep write such files by thousands, and the library takes longer to open one than
all the rest of its reading does. Where every byte outside the arrays is the same, so are the
names, types and places of the arrays.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.formats.hdf5.tree import Dataset
from tb_multiformat.model.tree import Array, Tree

LARGEST_BYTES = 256 << 10
_MOST_KEPT = 64
"""With more sizes than this, files are too varied to repay making their templates."""

_by_size: dict[int, _Template | None] = {}
"""From the first file of each size. None if that file holds more than plain arrays."""


class _Place(NamedTuple):
    """Where a one-dimensional array lies in its file, and what the library says of it."""

    start: int
    dtype: np.dtype[Any]
    rows: int
    unwritten_value: float | None

    @property
    def end(self) -> int:
        return self.start + self.rows * self.dtype.itemsize


class _Numbers(Array):
    """An array that answers as its `Dataset` would."""

    is_numeric = True

    def __init__(self, data: bytes, place: _Place) -> None:
        self._data, self._place, self.shape = data, place, (place.rows,)

    @property
    def unwritten_value(self) -> float | None:
        return self._place.unwritten_value

    def read(self, rows: int | None = None) -> NDArray[Any]:
        place = self._place
        cells = np.frombuffer(self._data, place.dtype, place.rows, place.start)
        is_whole = rows is None or rows >= place.rows
        return cells.astype(np.float64) if is_whole else cells[:rows].copy()


@dataclass(frozen=True)
class _Template:
    """One file without its numbers."""

    tree: Tree
    """Without its arrays."""
    places: Mapping[str, _Place]
    between: list[tuple[int, bytes]]
    """Each stretch outside the arrays, with its offset."""


def tree_of(data: bytes) -> Tree | None:
    """None unless the file fits a template."""
    template = _by_size.get(len(data))
    if not (template and all(data.startswith(same, at) for at, same in template.between)):
        return None
    return replace(template.tree, root={n: _Numbers(data, at) for n, at in template.places.items()})


def learn(data: bytes, tree: Tree) -> None:
    """`tree` is what the library made of `data`, and is still open."""
    if len(data) not in _by_size and len(_by_size) < _MOST_KEPT:
        _by_size[len(data)] = _template(data, tree)


def _template(data: bytes, tree: Tree) -> _Template | None:
    places = {}
    for name, leaf in tree.root.items():
        if not (isinstance(leaf, Dataset) and (stored := leaf.plain_storage())):
            return None
        places[name] = _Place(*stored, leaf.shape[0], leaf.unwritten_value)
    between, done = [], 0
    for start, end in sorted((place.start, place.end) for place in places.values()):
        if start < done or end > len(data):
            return None
        between.append((done, data[done:start]))
        done = end
    return _Template(replace(tree, root={}), places, [*between, (done, data[done:])])
