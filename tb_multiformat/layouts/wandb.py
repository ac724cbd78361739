"""The `.wandb` file of a W&B run: protocol buffers in LevelDB's log framing."""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.layouts.base import PARENT, Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.records import series_of_records
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import Run, Status, status_of_exit

_MAGIC = b":W&B\xe1\xbe"
_BLOCK_BYTES = 32 << 10
_FRAGMENT = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_HISTORY, _CONFIG, _RUN, _EXIT = 2, 5, 17, 18
_FIXED_BYTES = {1: 8, 5: 4}


class WandB(Layout):
    name = "wandb"
    rank = -46

    def claim(self, folder: Folder) -> Claim | None:
        logs = [Log(name, PARENT, RunFile()) for name in folder.files if name.endswith(".wandb")]
        return Claim(logs=logs, takes_all=True) if logs else None


class RunFile(Format):
    name = "wandb"
    grows_in_place = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Run | Notice]:
        notices: list[Notice] = []
        run = run_of_records(records(file, notices), context.modified)
        return [run, *notices] if run.id else notices


def run_of_records(payloads: Iterable[bytes], modified: float) -> Run:
    story = _Story(modified)
    try:
        for payload in payloads:
            story.add(_message(payload))
        return story.run()
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise UnreadableError("holds a record of a shape that W&B does not write") from None


@dataclass
class _Story:
    """A run, as its records tell it one after another."""

    modified: float
    id: str = ""
    name: str = ""
    status: Status = "unknown"
    config: dict[str, Any] = field(default_factory=dict)
    steps: list[int] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)

    def add(self, record: dict[int, list[Any]]) -> None:
        if _RUN in record:
            run = _inner(record, _RUN)
            self.id, self.name = _text(run, 1) or self.id, _text(run, 8) or self.name
            self._configure(_inner(run, 4))
        if _CONFIG in record:
            self._configure(_inner(record, _CONFIG))
        if _EXIT in record:
            self.status = status_of_exit(_inner(record, _EXIT).get(1, [0])[-1])
        if _HISTORY in record:
            history = _inner(record, _HISTORY)
            row = {"/".join(keys): value for keys, value in _items(history, 1)}
            self.steps.append(_inner(history, 2).get(1, [row.get("_step", 0)])[-1])
            self.rows.append(row)

    def _configure(self, config: dict[int, list[Any]]) -> None:
        self.config.update({".".join(keys): value for keys, value in _items(config, 1)})
        for keys, _ in _items(config, 2):
            self.config.pop(".".join(keys), None)

    def run(self) -> Run:
        times = [row.get("_timestamp", self.modified) for row in self.rows]
        config = {key: value for key, value in self.config.items() if not key.startswith("_wandb")}
        series = series_of_records(self.rows, self.steps, times)
        return Run(self.name or self.id, series, flatten_hparams(config), self.status, id=self.id)


def records(file: BinaryIO, notices: list[Notice]) -> Iterator[bytes]:
    """Stops quietly at a record that is still being written."""
    block = file.read(_BLOCK_BYTES)
    if not block.startswith(_MAGIC):
        raise UnreadableError("is not a W&B run file")
    if version := int.from_bytes(block[6:7]):
        raise UnreadableError(f"is a W&B run file of an unknown version {version}")
    at = len(_MAGIC) + 1
    pieces: list[bytes] = []
    while block:
        while at + _FRAGMENT.size <= len(block):
            checksum, length, kind = _FRAGMENT.unpack_from(block, at)
            start, at = at + _FRAGMENT.size, at + _FRAGMENT.size + length
            if len(block) < min(at, _BLOCK_BYTES):
                return
            if zlib.crc32(block[start - 1 : at]) != checksum:
                notices.append(Notice("skipped a damaged block"))
                pieces = []
                break
            if kind in (_WHOLE, _FIRST):
                pieces = [block[start:at]]
            elif pieces:
                pieces.append(block[start:at])
            if pieces and kind in (_WHOLE, _LAST):
                yield b"".join(pieces)
                pieces = []
        block, at = file.read(_BLOCK_BYTES), 0


def _message(data: bytes) -> dict[int, list[Any]]:
    """Field numbers to their values: integers, or bytes for anything else."""
    fields: dict[int, list[Any]] = {}
    at = 0
    while at < len(data):
        key, at = _varint(data, at)
        value: int | bytes
        if key & 7 == 0:
            value, at = _varint(data, at)
        else:
            length, at = (_FIXED_BYTES[key & 7], at) if key & 7 != 2 else _varint(data, at)
            value, at = data[at : at + length], at + abs(length)
        fields.setdefault(key >> 3, []).append(value)
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value - (value >> 63 << 64), at + place + 1
    raise UnreadableError("holds a record that is no protocol buffer")


def _inner(message: dict[int, list[Any]], number: int) -> dict[int, list[Any]]:
    return _message(message.get(number, [b""])[-1])


def _text(message: dict[int, list[Any]], number: int) -> str:
    return str(message.get(number, [b""])[-1], "utf-8", "replace")


def _items(message: dict[int, list[Any]], number: int) -> Iterator[tuple[list[str], Any]]:
    for item in map(_message, message.get(number, [])):
        keys = [str(key, "utf-8", "replace") for key in item.get(2) or item.get(1, [])]
        yield keys, json.loads(_text(item, 16) or "null")
