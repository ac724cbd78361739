"""Text files as plain UTF-8, whether gzipped or in a declared encoding."""

from __future__ import annotations

import codecs
import gzip
import io
from typing import Any, BinaryIO

from tb_multiformat.model import limits
from tb_multiformat.model.notice import UnreadableError, set_in_settings

_PIECE_BYTES = 256 << 10


def plain_text(file: BinaryIO, *, gzipped: bool, encoding: str | None) -> BinaryIO:
    return io.BufferedReader(_PlainText(file, gzipped=gzipped, encoding=encoding), _PIECE_BYTES)


class _PlainText(io.RawIOBase):
    def __init__(self, file: BinaryIO, *, gzipped: bool, encoding: str | None) -> None:
        self._file, self._gzipped, self._encoding = file, gzipped, encoding
        self._rewind()

    def _rewind(self) -> None:
        self._file.seek(0)
        self._source: Any = (
            gzip.GzipFile(fileobj=self._file, mode="rb") if self._gzipped else self._file
        )
        self._decoder = codecs.getincrementaldecoder(self._encoding)() if self._encoding else None
        self._ready, self._at = b"", 0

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
        while not self._ready and (piece := self._next_piece()):
            self._ready = self._recoded(piece)
        data, self._ready = self._ready[: len(buffer)], self._ready[len(buffer) :]
        buffer[: len(data)] = data
        self._at += len(data)
        limits.DECOMPRESSED_BYTES.enforce(self._at)
        return len(data)

    def _next_piece(self) -> bytes:
        try:
            return bytes(self._source.read1(_PIECE_BYTES))
        except EOFError:  # Its writer has not closed it yet.
            return b""

    def _recoded(self, piece: bytes) -> bytes:
        try:
            return self._decoder.decode(piece).encode() if self._decoder else piece
        except UnicodeError:
            raise UnreadableError(
                f"is not {self._encoding} text", set_in_settings("encoding")
            ) from None
