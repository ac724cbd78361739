"""A file that `pickle.dump` wrote."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.tree import Tree

_FIRST_OPCODES = b"\x80(]}c"


class Pickle(Format):
    """Lists, dictionaries, numbers and arrays. The head of a large file is offered first."""

    name = "pickle"
    suffixes = (".pkl", ".pickle")
    rank = -10
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Tree]:
        return pickled_trees(file, context.size)


def pickled_trees(file: BinaryIO, size: int) -> Iterator[Tree]:
    """Of the `size` bytes from where the file stands."""
    from tb_multiformat.formats.pickle.values import Unpickler

    head = file.read(HEAD_BYTES)
    if head[:1] not in _FIRST_OPCODES:
        raise NotALogError("it is no plain pickle: joblib writes others", remedy="")
    if size > HEAD_BYTES:
        yield Tree(Unpickler().load_head(head), is_head=True, is_usually_data=True)
    limits.PICKLE_BYTES.enforce(size)
    unpickler = Unpickler()
    root = unpickler.load(head + file.read(limits.PICKLE_BYTES.most))
    yield Tree(root, notices=unpickler.notices, is_usually_data=True)
