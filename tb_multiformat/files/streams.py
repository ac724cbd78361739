"""Text files as plain UTF-8, whether gzipped or in a declared or marked encoding."""

from __future__ import annotations

import codecs
import gzip
import io
import itertools
from collections.abc import Iterator
from typing import Any, BinaryIO

import webencodings

from tb_multiformat.model import limits
from tb_multiformat.model.notice import Fix, UnreadableError, set_in_settings

_PIECE_BYTES = 256 << 10
_GREATEST_DEFLATE_RATIO = 1032


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark names, unless that is UTF-8, which needs no recoding."""
    name: str = webencodings.decode(head[:2], webencodings.UTF8)[1].name
    return None if name == webencodings.UTF8.name else name


class PlainText(io.RawIOBase):
    """A stored file, decompressed and recoded as it is read. Seeking back starts it over."""

    def __init__(self, file: BinaryIO, size: int, *, gzipped: bool, encoding: str | None) -> None:
        self._file, self._gzipped, self._encoding = file, gzipped, encoding
        self.is_cut_short = False
        """The gzip stream has no end: its writer is still at work, or was killed."""
        if gzipped and size * _GREATEST_DEFLATE_RATIO > limits.DECOMPRESSED_BYTES.most:
            total = 0
            for piece in self._stored_pieces():  # Counting is far cheaper than parsing.
                limits.DECOMPRESSED_BYTES.enforce(total := total + len(piece))
        self._rewind()

    def buffered(self) -> BinaryIO:
        return io.BufferedReader(self, _PIECE_BYTES)

    def _rewind(self) -> None:
        self._pieces = self._recoded(filter(None, self._stored_pieces()))
        self._ready, self._at = b"", 0

    def _stored_pieces(self) -> Iterator[bytes]:
        """A line that a cut runs through is withheld: it could pass for a shorter number."""
        self._file.seek(0)
        source: Any = gzip.GzipFile(fileobj=self._file, mode="rb") if self._gzipped else self._file
        unfinished = b""
        try:
            while piece := source.read1(_PIECE_BYTES):
                data = unfinished + piece
                end = data.rfind(b"\n") + 1 or (len(data) if len(data) > _PIECE_BYTES else 0)
                unfinished = data[end:]
                yield data[:end]
            yield unfinished
        except EOFError:
            self.is_cut_short = True

    def _recoded(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """Half a character at the end is withheld, since its writer may be at work."""
        first = next(pieces, b"")
        pieces, marked = itertools.chain([first], pieces), marked_encoding(first)
        if not (encoding := marked or self._encoding):
            yield from pieces
            return
        decoder = codecs.getincrementaldecoder(encoding)("replace" if marked else "strict")
        try:
            yield from (decoder.decode(piece).encode() for piece in pieces)
        except UnicodeError:
            cause = f"is not {self._encoding} text"
            fix = Fix("encoding", "latin-1", "Read it as Latin-1, in which every byte is valid")
            raise UnreadableError(cause, set_in_settings("encoding"), (fix,)) from None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (self._at if whence == io.SEEK_CUR else 0)
        if target < self._at:
            self._rewind()
        while self._at < target and self.read(min(target - self._at, _PIECE_BYTES)):
            pass
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or next(filter(None, self._pieces), b"")
        data, self._ready = self._ready[: len(buffer)], self._ready[len(buffer) :]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
