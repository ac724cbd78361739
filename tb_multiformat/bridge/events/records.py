"""TFRecords: a length, its checksum, a payload and its checksum."""

from __future__ import annotations

import logging
import struct
from collections.abc import Iterator
from typing import Any

import google_crc32c
import numpy as np
from tensorboard.backend.event_processing import event_file_loader
from tensorboard.compat import tf

from tb_multiformat.model.run import escape_controls

logger = logging.getLogger("tb_multiformat")

_HEADER_BYTES = 12
_CHECKSUM_BYTES = 4
_BLOCK_BYTES = 256 << 10


def framed(payload: bytes) -> bytes:
    """TensorBoard's own writer spends minutes on its checksums in Python."""
    return _header(len(payload)) + payload + _checksum(payload)


def open_records(path: str, detect_file_replacement: bool | None = None) -> Any:
    """An object whose `Load()` gives the payloads that the file has gained since the last call.

    With TensorFlow installed, TensorBoard reads records natively, which cannot be bettered.
    """
    if tf.__version__ == "stub":
        return RecordFile(path)
    return event_file_loader.RawEventFileLoader(path, detect_file_replacement)


class RecordFile:
    """The records of a growing file. A torn one is awaited, and a corrupt one ends the file."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file = tf.io.gfile.GFile(path, "rb")  # It reads every URL that TensorBoard can.
        self._torn = b""
        """The start of a record whose end has not been read."""
        self._ready: Iterator[bytes] = iter(())
        """Checked payloads. They wait here, for a caller may take just the first."""
        self._is_corrupt = False

    def Load(self) -> Iterator[bytes]:
        yield from self._ready
        # A large record doubles the block, so that it is not copied once for each of many.
        while not self._is_corrupt and (
            block := self._file.read(max(_BLOCK_BYTES, len(self._torn)))
        ):
            payloads, self._torn, self._is_corrupt = _split(self._torn + block)
            if self._is_corrupt:
                message = f"{self._path}: a record is corrupt, so the events after it are left out"
                logger.warning("%s", escape_controls(message))
            self._ready = iter(payloads)
            yield from self._ready


def _split(data: bytes) -> tuple[list[bytes], bytes, bool]:
    """The sound payloads, the torn rest, and whether a corrupt record came instead."""
    payloads, checksums = [], []
    lengths: dict[bytes, int] = {}  # Of the headers that were checked. A file has few.
    start, size, is_corrupt = 0, len(data), False
    while (body := start + _HEADER_BYTES) <= size:
        header = data[start:body]
        if (length := lengths.get(header)) is None:
            length = lengths[header] = int.from_bytes(header[:8], "little")
            if is_corrupt := header != _header(length):
                break
        end = body + length
        if end + _CHECKSUM_BYTES > size:
            break
        start = end + _CHECKSUM_BYTES
        payloads.append(data[body:end])
        checksums.append(data[end:start])
    computed = np.fromiter(map(google_crc32c.value, payloads), np.int64, len(payloads))
    wrong = np.flatnonzero(_masked(computed) != np.frombuffer(b"".join(checksums), "<u4"))
    if len(wrong):
        return payloads[: wrong[0]], b"", True
    return payloads, b"" if is_corrupt else data[start:], is_corrupt


def _header(length: int) -> bytes:
    packed = struct.pack("<Q", length)
    return packed + _checksum(packed)


def _checksum(data: bytes) -> bytes:
    return struct.pack("<I", _masked(google_crc32c.value(data)))


def _masked(crc: Any) -> Any:
    """Of one checksum, or of an array of them."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
