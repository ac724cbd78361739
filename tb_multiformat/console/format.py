"""The format that guesses: which files it takes, and how its parts fit together."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from tb_multiformat.console import headers, naming, shapes, words
from tb_multiformat.console.blocks import STEP, ConsoleDialect, decode_block
from tb_multiformat.console.progress import Progress
from tb_multiformat.console.terminal import visible
from tb_multiformat.formats import text
from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.formats.interleaved import Account, InterleavedFormat
from tb_multiformat.model.notice import UnrecognizedError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

LOOK_BYTES = 1 << 20
"""A log must show a score or a counter this early. Its opening remarks can be long."""

_LINES_LOOKED_AT = 3000
_LINES_OF_EVIDENCE = 20
_LONGEST_LINE = 4000
_JSON = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:\{\s*\"|\[\s*[\[{]\s*[\"\[{0-9.,\s-]*[\"\]]|[{\[]\s*\n)"
)
_LONG_SUFFIXES = (".log", ".out", ".err", ".stdout", ".stderr")
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Console(InterleavedFormat[ConsoleDialect]):
    """What a job printed. It is asked before the tables' formats, and leaves them their files."""

    name = "console"
    suffixes = (".json",)
    """Some loggers put a prefix before each object. Other endings are tried by content."""
    rank = -5

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        if options.delimiter or _is_json(head, suffix):
            return False
        if head.startswith(_UTF16):
            return _recurs(head.replace(b"\0", b""))
        if head.count(b"\0") > head.count(b"\n") and b"\0" in head[:512]:
            return False
        is_named_so = options.trusted or suffix in _LONG_SUFFIXES or "log" in options.stem.lower()
        if not (any(_telling_lines(head)) or (is_named_so and len(head) == HEAD_BYTES)):
            return False
        is_table = Delimited().recognizes(head, suffix, replace(options, log=None))
        return not is_table or _names_its_numbers(head)

    def look(self, file: BinaryIO, options: ReadOptions) -> None:
        start = file.read(HEAD_BYTES)
        if start.startswith(_UTF16):
            raise text.not_utf8()
        if not (
            options.log or _recurs(start) or _recurs(start + file.read(LOOK_BYTES - len(start)))
        ):
            raise UnrecognizedError(
                "no line recurs with a score or a counter", naming.PATTERN_REMEDY
            )

    def sniff(self, head: bytes, options: ReadOptions) -> tuple[ConsoleDialect, int]:
        day_first = (options.date_format or "").startswith("%d")
        return ConsoleDialect(Progress(), {}, options.step, day_first), 0

    def end_of_rows(self, data: bytes) -> int:
        """A `\\r` ends no line: what follows is drawn over it."""
        return data.rfind(b"\n") + 1

    def table_options(self, options: ReadOptions) -> ReadOptions:
        time = "" if options.time == "" else None
        return ReadOptions(step=STEP, time=time, labels=(), log=True, rewinds=options.rewinds)

    def decode_tables(
        self, block: bytes, dialect: ConsoleDialect
    ) -> tuple[list[Table], ConsoleDialect]:
        return decode_block(block if block.endswith(b"\n") else block + b"\n", dialect)

    def conclude(
        self,
        tables: Mapping[str, Account],
        dialect: ConsoleDialect,
        options: ReadOptions,
        modified: float,
    ) -> Account:
        return naming.conclude(tables, dialect.progress, options, modified)


def _is_json(head: bytes, suffix: str) -> bool:
    if suffix == ".json":
        return head.lstrip(codecs.BOM_UTF8 + b" \t\r\n")[:1] in (b"{", b"[", b'"')
    return bool(_JSON.match(head)) or 2 * head.count(b'\n{"') >= max(head.count(b"\n"), 1)


def _telling_lines(start: bytes) -> Iterator[str]:
    """The skeletons of the lines that have a telling word, and a number or other such words."""
    seen = visible(start).decode("utf-8", "replace")
    has_numbers = (line for line in seen.split("\n") if len(line) < _LONGEST_LINE)
    for line in has_numbers:
        if words.HINT.search(line.lower()) and (
            shapes.DIGITS.search(line) or headers.headers_in(line)
        ):
            yield shapes.DIGITS.sub("0", line)


def _recurs(start: bytes) -> bool:
    """Whether two lines report the same score or counted value, or a table has such columns."""
    topics: Counter[shapes.Topic] = Counter()
    for skeleton in islice(_telling_lines(start), _LINES_LOOKED_AT):
        meaning = shapes.learn(skeleton).meaning
        topic = meaning.topic
        if meaning.has_score or (topic.name and (topic.has_epoch or topic.step)):
            topics[topic] += 1
        if topics[topic] > 1 or headers.headers_in(skeleton):
            return True
    return False


def _names_its_numbers(head: bytes) -> bool:
    """`epoch: 1, loss: 0.5` has commas too, but the rows of a table do not repeat the names."""
    lines = [*islice(_telling_lines(head), _LINES_OF_EVIDENCE)]
    meanings = [shapes.learn(line).meaning for line in lines]
    first = head.partition(b"\n")[0].decode("utf-8", "replace")
    has_header = not shapes.learn(shapes.DIGITS.sub("0", first)).values and "," in first
    return sum(m.has_score and m.is_assigned for m in meanings) > 1 or (
        not has_header
        and sum(
            bool(m.topic.name) and (m.has_score or m.topic.has_epoch or bool(m.split))
            for m in meanings
        )
        > 1
    )
