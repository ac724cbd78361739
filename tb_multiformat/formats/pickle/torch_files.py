"""What `torch.save` writes: a pickle, with its tensors' storages beside it. PyTorch is not used."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, BinaryIO

from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.formats.pickle.checkpoints import history_of, names_history
from tb_multiformat.model.notice import NotALogError, UnreadableError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.tree import Tree

if TYPE_CHECKING:
    from tb_multiformat.formats.pickle.storages import Storages

MAGIC_BYTES = 512
_ZIP = re.compile(rb"PK\x03\x04.{26}[^/]{1,255}/data\.pkl", re.DOTALL)
_LEGACY = re.compile(
    rb"\x80.(?:\x95.{8})?\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", re.DOTALL
)
_MEMO = rb"(?:q.|r....|\x94)"
_WEIGHTS = re.compile(rb"(?:\.weight|\.bias|\x00weight|state_dict|_parameters)" + _MEMO, re.DOTALL)
_CONTAINER = re.compile(_MEMO + rb"[\]}]", re.DOTALL)
_LAST_WORDS = re.compile(rb"[A-Za-z][\w /-]*\Z")
_LONGEST_KEY = 40
_SEARCHED_BYTES = 1 << 20
_HOLDS_WEIGHTS = "it holds model weights"


def is_torch_file(head: bytes) -> bool:
    return bool(_ZIP.match(head) or _LEGACY.match(head))


class Torch(Format):
    """Lists, dictionaries and tensors. Of a checkpoint, only the history is read.

    It needs no worker, which would cost every project with a checkpoint a process.
    """

    name = "torch"
    suffixes = (".pt", ".pth", ".ckpt", ".tar", ".pkl", ".pickle", ".npy")
    rank = -3
    has_any_ending = True
    is_seldom_a_log = True

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        return is_torch_file(head)

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Tree]:
        from tb_multiformat.formats.pickle import storages

        head = file.read(HEAD_BYTES)
        if _LEGACY.match(head):
            head += file.read(_SEARCHED_BYTES)
            yield from _trees(head, context.size, lambda: storages.legacy(file))
            return
        import zipfile

        try:
            archive = zipfile.ZipFile(file)
        except zipfile.BadZipFile:
            _is_checkpoint(head)
            raise UnreadableError("is cut short or still being written") from None
        with archive:
            member = archive.infolist()[0]
            with archive.open(member) as pickled:
                head = pickled.read(_SEARCHED_BYTES)
            size = max(context.size, member.file_size)
            yield from _trees(head, size, lambda: storages.zipped(archive, member))


def _trees(head: bytes, size: int, load: Callable[[], Storages]) -> Iterator[Tree]:
    """`head` is the start of the pickle, and `size` counts its storages too."""
    from tb_multiformat.formats.pickle.values import Unpickler

    is_checkpoint = _is_checkpoint(head)
    if size > HEAD_BYTES and not is_checkpoint:
        yield Tree(Unpickler().load_head(head[:HEAD_BYTES]), is_head=True, is_usually_data=True)
    stored = load()
    unpickler = Unpickler(stored.tensor)
    root = unpickler.root(history_of(stored.root) if is_checkpoint else stored.root)
    if is_checkpoint and not root:
        raise NotALogError(_HOLDS_WEIGHTS, remedy="")
    yield Tree(root, notices=() if is_checkpoint else unpickler.notices, is_usually_data=True)


def _is_checkpoint(pickled: bytes) -> bool:
    """Whether it names weights. Raises unless it then names a history too, to spare parsing it."""
    if not _WEIGHTS.search(pickled):
        return False
    ends = (found.start() for found in _CONTAINER.finditer(pickled))
    keys = {pickled[max(end - _LONGEST_KEY, 0) : end].rpartition(b"\0")[2] for end in ends}
    if not any(names_history(key[0].decode()) for key in map(_LAST_WORDS.search, keys) if key):
        raise NotALogError(_HOLDS_WEIGHTS, remedy="")
    return True
