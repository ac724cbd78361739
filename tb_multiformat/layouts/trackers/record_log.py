"""Protocol buffers in LevelDB's log framing, as W&B and SwanLab keep a run."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

from tb_multiformat.model.notice import UnreadableError

_HEADER_BYTES = 7
_PACKAGE = "tb_multiformat.records"
_BLOCK_BYTES = 32 << 10
_FRAGMENT = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4


@dataclass
class Position:
    """How far a file has been read."""

    offset: int = _HEADER_BYTES
    """Where the next record starts."""
    damaged_blocks: int = 0


def text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


@dataclass
class RecordLog:
    """One tool's kind of run file."""

    tool: str
    magic: bytes
    version: int
    messages: Mapping[str, Mapping[int, str]]
    """The fields that are read, by number, starting from the message `Record`."""

    def payloads(self, file: BinaryIO, position: Position) -> Iterator[bytes]:
        """The records from `position` on, which it advances. Stops at one still being written."""
        self._check_header(file)
        pieces: list[bytes] = []
        start = file.seek(position.offset)
        while block := file.read(room := _BLOCK_BYTES - start % _BLOCK_BYTES):
            at = 0
            while at + _FRAGMENT.size <= len(block):
                checksum, length, kind = _FRAGMENT.unpack_from(block, at)
                body, at = at + _FRAGMENT.size, at + _FRAGMENT.size + length
                if len(block) < min(at, room):
                    return
                if zlib.crc32(block[body - 1 : at]) != checksum:
                    position.offset, pieces = start + room, []
                    position.damaged_blocks += 1
                    break
                if kind in (_WHOLE, _FIRST):
                    pieces = [block[body:at]]
                elif pieces:
                    pieces.append(block[body:at])
                if pieces and kind in (_WHOLE, _LAST):
                    position.offset = start + at
                    yield b"".join(pieces)
                    pieces = []
            if len(block) < room:
                return
            start += room

    def _check_header(self, file: BinaryIO) -> None:
        file.seek(0)
        header = file.read(_HEADER_BYTES)
        if not self.magic.startswith(header[: len(self.magic)]):  # A new file has no header yet.
            raise UnreadableError(f"is not a {self.tool} run file")
        if len(header) == _HEADER_BYTES and header[-1] != self.version:
            raise UnreadableError(f"is a {self.tool} run file of an unknown version {header[-1]}")

    def decode(self, payload: bytes) -> Any:
        """A `Record`, with the fields that `messages` names."""
        types, decode_error = self._protobuf
        try:
            return types[f"{_PACKAGE}.Record"].FromString(payload)
        except decode_error:
            raise UnreadableError("holds a record that is no protocol buffer") from None

    @cached_property
    def _protobuf(self) -> tuple[dict[str, Any], type[Exception]]:
        """Built at run time, because generated code works with only some versions of protobuf.

        Every message's class is kept: protobuf 4.23 crashes on a field whose class was collected.
        """
        from google.protobuf import descriptor_pb2, message, message_factory

        package, constants = _PACKAGE, descriptor_pb2.FieldDescriptorProto
        file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package)
        for name, fields in self.messages.items():
            described = file.message_type.add(name=name)
            for number, declaration in fields.items():
                *repeated, kind, field_name = declaration.split()
                label = constants.LABEL_REPEATED if repeated else constants.LABEL_OPTIONAL
                field = described.field.add(name=field_name, number=number, label=label)
                if kind in self.messages:
                    field.type, field.type_name = constants.TYPE_MESSAGE, f".{package}.{kind}"
                else:
                    field.type = constants.Type.Value(f"TYPE_{kind.upper()}")
        return message_factory.GetMessages([file]), message.DecodeError
