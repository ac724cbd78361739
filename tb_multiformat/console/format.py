"""The format that guesses: which files it takes, and how its parts fit together."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from tb_multiformat.console import headers, naming, prefixes, shapes, words
from tb_multiformat.console.blocks import STEP, ConsoleDialect, decode_block
from tb_multiformat.console.places import DIGITS
from tb_multiformat.console.progress import Progress
from tb_multiformat.console.terminal import visible
from tb_multiformat.formats import text
from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.formats.interleaved import Account, InterleavedFormat
from tb_multiformat.model.notice import NotALogError, UnrecognizedError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

LOOK_BYTES = 1 << 20
"""A log must show a score or a counter this early. Its opening remarks can be long."""

_LINES_LOOKED_AT = 3000
_LINES_OF_EVIDENCE = 20
_LONGEST_LINE = 8000
_LETTERS_ALIKE = 40
_REPEATS_LOOKED_AT = (2, 3, 10, 30, 100, 300, 1000)
_NOT_WORDING = re.compile(r"\d[eE]|\b(?:nan|inf)\b|[\W\d_]+?")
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
        lines = head if b"\n" in head else head.replace(b"\r", b"\n")
        if not (any(_telling_lines(lines)) or (is_named_so and len(head) == HEAD_BYTES)):
            return False
        if _names_its_numbers(head):  # A search of every line for a header takes far longer.
            return True
        return not Delimited().recognizes(head, suffix, replace(options, log=None))

    def look(self, file: BinaryIO, options: ReadOptions) -> None:
        start = file.read(HEAD_BYTES)
        if start.startswith(_UTF16):
            raise text.not_utf8()
        if b"\n" not in start and b"\r" in start and len(start) < HEAD_BYTES:
            cause = "it is one line, redrawn with carriage returns"
            raise NotALogError(cause, "if those are its line ends, save it with newlines")
        if not (
            options.log or _recurs(start) or _recurs(start + file.read(LOOK_BYTES - len(start)))
        ):
            raise UnrecognizedError(
                "no line recurs with a score or a counter", naming.PATTERN_REMEDY
            )

    def sniff(self, head: bytes, options: ReadOptions) -> tuple[ConsoleDialect, int]:
        if options.date_format:
            day_first = options.date_format.startswith("%d")
            return ConsoleDialect(Progress(), {}, options.step, day_first), 0
        return ConsoleDialect(Progress(), {}, options.step, dates=frozenset()), 0

    def revised(self, first: ConsoleDialect, last: ConsoleDialect) -> ConsoleDialect | None:
        day_first = prefixes.has_day_first(last.dates) if last.dates else first.day_first
        return None if day_first == first.day_first else replace(first, day_first=day_first)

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
    """The lines that have a telling word beside a number, or are a header."""
    for line in visible(start).decode("utf-8", "replace").split("\n"):
        has_digits = len(line) < _LONGEST_LINE and DIGITS.search(line)
        if words.HINT.search(line.lower()) if has_digits else headers.headers_in(line):
            yield line


def _recurs(start: bytes) -> bool:
    """Whether a score or a counted value comes again in the same words, or heads a column."""
    wordings: Counter[str] = Counter()
    for line in islice(_telling_lines(start), _LINES_LOOKED_AT):
        wording = _NOT_WORDING.sub("", line)[:_LETTERS_ALIKE]
        wordings[wording] += 1
        is_repeat = wordings[wording] in _REPEATS_LOOKED_AT  # Not each line of a book is learnt.
        if is_repeat and _is_record(shapes.learn(line).meaning):
            return True
        if headers.headers_in(line):
            return True
    return False


def _is_record(meaning: shapes.Meaning) -> bool:
    topic = meaning.topic
    is_stated = meaning.is_assigned or words.is_plain_score(topic.name)
    if topic.is_counted:
        return meaning.has_score or meaning.has_fraction
    return meaning.has_score and is_stated


def _names_its_numbers(head: bytes) -> bool:
    """`epoch: 1, loss: 0.5` has commas too, but the rows of a table do not repeat the names."""
    first = head.partition(b"\n")[0][:_LONGEST_LINE].decode("utf-8", "replace")
    has_header = "," in first and not shapes.learn(first).values
    named = 0
    for line in islice(_telling_lines(head), _LINES_OF_EVIDENCE):
        meaning = shapes.learn(line).meaning
        if has_header:  # Then `3,loss,0.5` is a row.
            named += meaning.has_score and meaning.is_assigned
        elif meaning.topic.name:
            named += meaning.has_score or meaning.topic.has_epoch or bool(meaning.split)
    return named > 1
