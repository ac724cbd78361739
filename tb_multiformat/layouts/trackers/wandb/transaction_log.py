"""The records of a `.wandb` file: protocol buffers in LevelDB's log framing."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO

from tb_multiformat.model.notice import UnreadableError

_MAGIC = b":W&B\xe1\xbe"
_BLOCK_BYTES = 32 << 10
_FRAGMENT = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4

# The fields that we read, by number. Text is `bytes`, so that a bad character costs only itself.
_MESSAGES = {
    "Record": {
        2: "History history",
        3: "Summary summary",
        5: "Config config",
        12: "Metric metric",
        17: "Run run",
        18: "Exit exit",
    },
    "Run": {1: "bytes id", 3: "bytes project", 4: "Config config", 8: "bytes name"},
    "Metric": {1: "bytes name", 2: "bytes glob", 4: "bytes axis", 9: "Control control"},
    "Control": {1: "bool overwrite"},
    "Summary": {1: "repeated SummaryItem updates", 2: "repeated SummaryItem removals"},
    "SummaryItem": {
        1: "bytes key",
        2: "repeated bytes nested_key",
        3: "bool from_history",
        16: "bytes json",
    },
    "Config": {1: "repeated Item updates", 2: "repeated Item removals"},
    "History": {1: "repeated Item items", 2: "Step step"},
    "Step": {1: "int64 number"},
    "Exit": {1: "int32 code"},
    "Item": {1: "bytes key", 2: "repeated bytes nested_key", 16: "bytes json"},
}


@dataclass
class Position:
    """How far a file has been read."""

    offset: int = len(_MAGIC) + 1
    """Where the next record starts."""
    damaged_blocks: int = 0


def payloads(file: BinaryIO, position: Position) -> Iterator[bytes]:
    """The records from `position` on, which it advances. Stops at one still being written."""
    _check_header(file)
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


def _check_header(file: BinaryIO) -> None:
    file.seek(0)
    header = file.read(len(_MAGIC) + 1)
    if not _MAGIC.startswith(header[: len(_MAGIC)]):  # A new file has no header yet.
        raise UnreadableError("is not a W&B run file")
    if version := int.from_bytes(header[len(_MAGIC) :], "big"):
        raise UnreadableError(f"is a W&B run file of an unknown version {version}")


def text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def decode(payload: bytes) -> Any:
    """A `Record`, with the fields that `_MESSAGES` names."""
    record_type, decode_error = _protobuf()
    try:
        return record_type.FromString(payload)
    except decode_error:
        raise UnreadableError("holds a record that is no protocol buffer") from None


@cache
def _protobuf() -> tuple[Any, type[Exception]]:
    """Built at run time, because generated code works with only some versions of protobuf."""
    from google.protobuf import descriptor_pb2, message, message_factory

    package, constants = "tb_multiformat.wandb", descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package)
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for number, declaration in fields.items():
            *repeated, kind, field_name = declaration.split()
            label = constants.LABEL_REPEATED if repeated else constants.LABEL_OPTIONAL
            field = described.field.add(name=field_name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = constants.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                field.type = constants.Type.Value(f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file])[f"{package}.Record"], message.DecodeError
