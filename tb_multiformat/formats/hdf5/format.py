"""HDF5: its datasets, pandas' frames, and the attributes of its groups."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.hdf5.frames import frame_of
from tb_multiformat.model.run import ancestors
from tb_multiformat.model.tree import Array, Frame, Tree

if TYPE_CHECKING:
    from tb_multiformat.formats.hdf5.tree import Hdf5Tree

_PYTABLES = frozenset({"CLASS", "VERSION", "TITLE", "FLAVOR", "FILTERS", "PYTABLES_FORMAT_VERSION"})


class Hdf5(Format):
    """Lists what a file holds, less PyTables' own records. Data is read only on request."""

    name = "hdf5"
    suffixes = (".h5", ".hdf5", ".hdf")
    rank = -10
    needs_worker = True
    grows_in_place = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Tree]:
        from tb_multiformat.formats.hdf5 import templates
        from tb_multiformat.formats.hdf5.tree import open_tree

        data = file.read() if context.size <= templates.LARGEST_BYTES else b""
        if tree := templates.tree_of(data):
            yield tree
            return
        with open_tree(io.BytesIO(data) if data else file, context.size) as stored:
            tree = _tree(stored)
            if data:
                templates.learn(data, tree)
            yield tree


def _tree(stored: Hdf5Tree) -> Tree:
    frames = {group for group, about in stored.attributes.items() if "pandas_type" in about}

    def is_in_frame(path: str) -> bool:
        return bool(frames) and not frames.isdisjoint(ancestors(path))

    leaves: dict[str, Array | Frame] = {
        group: frame
        for group in sorted(frames)
        if not is_in_frame(group) and (frame := frame_of(stored, group))
    }
    for name, dataset in stored.datasets.items():
        is_pytables_index = "/_i_" in f"/{name}"
        if not (is_in_frame(name) or is_pytables_index):
            leaves[name] = dataset
    attributes = {
        group: {name: value for name, value in about.items() if name not in _PYTABLES}
        for group, about in stored.attributes.items()
        if about and group not in frames and not is_in_frame(group)
    }
    return Tree(leaves, attributes, stored.notices)
