"""A JSON file that is one document."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, BinaryIO, ClassVar

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.formats.json import python_literal
from tb_multiformat.model import limits
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.tree import Tree

_DOCUMENT = re.compile(rb"(\xef\xbb\xbf)?\s*(\{\s*\"|\[\s*[\[{])")
_TOKEN = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{},]', re.DOTALL)
_CLOSERS = {b"[": b"]", b"{": b"}"}
_LARGE_BYTES = 1 << 20
_PRINTED_SUFFIXES = (".log", ".out", ".err")


class JsonDocument(Format):
    """Parses the file whole. The head of a large one is offered first."""

    name = "json"
    suffixes: ClassVar[tuple[str, ...]] = (".json", ".jsonl", ".ndjson")
    rank = -20
    is_text = True

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        return suffix in self.suffixes or bool(_DOCUMENT.match(head))

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Tree]:
        head = file.read(HEAD_BYTES)
        if context.size > _LARGE_BYTES:
            yield Tree(_parse(_closed(head)), is_head=True)
        limits.DOCUMENT_BYTES.enforce(context.size)
        data = head + file.read(limits.DOCUMENT_BYTES.most)
        limits.DOCUMENT_BYTES.enforce(len(data))
        yield Tree(_parse(data))


class PythonDocument(JsonDocument):
    """One dictionary or list, as `str()` writes it. It is asked before the console's format."""

    name = "python"
    suffixes = ()
    rank = -4

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        """A console log may open with its settings, but then it goes on."""
        start = head.decode("utf-8", "replace")
        if not python_literal.START.match(start):
            return False
        rest = python_literal.after_first_value(start)
        return suffix not in _PRINTED_SUFFIXES if rest is None else not rest.strip()


def _parse(data: bytes) -> Any:
    values = documents.parse_json_values(data)
    value = values[0] if len(values) == 1 else values
    if isinstance(value, str) and value.startswith(("{", "[")):  # As `json.dump(str(history))`.
        return _parse(value.encode(errors="replace"))
    return value


def _closed(head: bytes) -> bytes:
    """The start of a document as far as its last whole value, with its brackets closed."""
    if python_literal.START.match(start := head.decode("utf-8", "replace")):
        head = python_literal.as_json(start).encode()
    end, closers = 0, b""
    for token in _TOKEN.finditer(head):
        if token[0] in _CLOSERS:
            end, closers = token.end(), _CLOSERS[token[0]] + closers
            limits.NESTING.enforce(len(closers))
        elif token[0] in (b"]", b"}"):
            end, closers = token.end(), closers[1:]
        elif token[0] == b",":
            end = token.start()
    return head[:end] + closers or b"null"
