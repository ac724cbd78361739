"""The format of console logs: which files it takes, and how their lines become tables."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.formats.console import fields, headers, prefixes
from tb_multiformat.formats.console.blocks import ConsoleDialect, decode_block
from tb_multiformat.formats.console.templates import DIGITS
from tb_multiformat.formats.console.terminal import visible
from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.formats.lines import LineFormat
from tb_multiformat.infer.names import classify, mentions_training
from tb_multiformat.model.notice import NotALogError, UnrecognizedError, set_in_settings
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import Field
from tb_multiformat.model.table import Table

LOOK_BYTES = 1 << 20
"""A log must show its training this early. Its opening remarks can be long."""
_LINES_OF_EVIDENCE = 20
_LONGEST_LINE = 8000
_RULES_OF_TWO_BOXES = 4
_JSON = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:\{\s*\"|\[\s*[\[{]\s*[\"\[{0-9.,\s-]*[\"\]]|[{\[]\s*\n)"
)
_PYTHON_DICTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*\{'[^\n]*\}\r?\n){2}")
_PRINTED_PAIRS = re.compile(rb"(?:[^\n,\"]{0,60}[a-z] ?[:=] ?\[?[0-9][^\n]{0,999}\n){2}")
_RULE = re.compile(rb"\n(?:(?<=[-=]{20}\n)|(?<=[-=]{20}\r\n))")
"""It starts from the newline, which is found far more quickly."""
_FRACTION = re.compile(r"[0-9]\.[0-9]")
_NO_WORD = re.compile(r"[\W\d]+")
_LETTERS_COMPARED = 40
_LONG_SUFFIXES = (".log", ".out", ".err", ".stdout", ".stderr")


class Console(LineFormat[ConsoleDialect]):
    """What a job printed. It is asked before the tables' formats, and leaves them their files."""

    name = "console"
    suffixes = (".json", ".csv")
    """Some jobs print to files of these endings. Other endings are tried by content."""
    rank = -5

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        if suffix == ".csv" and not _PRINTED_PAIRS.match(head):
            return False
        if options.delimiter or _is_json(head, suffix):
            return False
        if head.count(b"\0") > head.count(b"\n") and b"\0" in head[:512]:
            return False
        is_named_so = options.trusted or suffix in _LONG_SUFFIXES or "log" in options.stem.lower()
        lines = _lines_of_interest(head if b"\n" in head else head.replace(b"\r", b"\n"), options)
        if not (lines or (is_named_so and len(head) == HEAD_BYTES)):
            return False
        first = head.partition(b"\n")[0][:_LONGEST_LINE].decode("utf-8", "replace")
        has_header = "," in first and not _named_fields(first)
        if _names_its_numbers(lines, has_header=has_header) or _is_amid_text(head):
            return True  # A search of every line for a header takes far longer.
        return not Delimited().recognizes(head, suffix, replace(options, log=None))

    def look(self, file: BinaryIO, options: ReadOptions) -> None:
        """Refuses a text that shows no training, before any line is parsed.

        Each kind of line is costly to learn, and a vocabulary has as many kinds as lines.
        """
        head = file.read(HEAD_BYTES)
        if b"\n" not in head and b"\r" in head and len(head) < HEAD_BYTES and b"%|" not in head:
            cause = "it is one line, redrawn with carriage returns"
            raise NotALogError(cause, "if those are its line ends, save it with newlines")
        if options.log or options.step or _shows_training(head, is_whole=len(head) < HEAD_BYTES):
            return
        if len(head) < HEAD_BYTES or not _shows_training(head + file.read(LOOK_BYTES - len(head))):
            raise UnrecognizedError("no line recurs with a score", set_in_settings("pattern"))

    def sniff(self, head: bytes, options: ReadOptions) -> tuple[ConsoleDialect, int]:
        labels = options.labels or ()
        if options.date_format:
            return ConsoleDialect(labels, day_first=options.date_format.startswith("%d")), 0
        return ConsoleDialect(labels, dates=frozenset()), 0

    def revised(self, first: ConsoleDialect, last: ConsoleDialect) -> ConsoleDialect | None:
        day_first = prefixes.has_day_first(last.dates) if last.dates else first.day_first
        return None if day_first == first.day_first else replace(first, day_first=day_first)

    def end_of_rows(self, data: bytes) -> int:
        """A `\\r` ends no line: what follows is drawn over it."""
        return data.rfind(b"\n") + 1

    def decode(
        self, block: bytes, dialect: ConsoleDialect, line: int
    ) -> tuple[Table, ConsoleDialect]:
        return decode_block(block if block.endswith(b"\n") else block + b"\n", dialect)


def _shows_training(data: bytes, *, is_whole: bool = False) -> bool:
    """Whether it has a word of training and, unless it is short, a line of numbers that recurs."""
    text, seen = data.decode("utf-8", "replace"), set()
    if not mentions_training(text):
        return False
    for line in () if is_whole else filter(DIGITS.search, text.splitlines()):
        if _FRACTION.search(line) or mentions_training(line):
            if (words := _NO_WORD.sub("", line[:_LONGEST_LINE])[:_LETTERS_COMPARED]) in seen:
                return True
            seen.add(words)
    return is_whole


def _is_json(head: bytes, suffix: str) -> bool:
    if _PYTHON_DICTS.match(head):
        return False
    if suffix == ".json":
        return head.lstrip(codecs.BOM_UTF8 + b" \t\r\n")[:1] in (b"{", b"[", b'"')
    opening = fields.learn(head[:_LONGEST_LINE].partition(b"\n")[0].decode("utf-8", "replace"))
    if opening and opening.kind.setting and not head.lstrip(codecs.BOM_UTF8).startswith(b"{"):
        return False  # A job that prints its settings, and then an object for each step.
    return bool(_JSON.match(head)) or 2 * head.count(b'\n{"') >= max(head.count(b"\n"), 1)


def _lines_of_interest(head: bytes, options: ReadOptions) -> list[str]:
    """The first few lines with a number, and a word of training unless the file is vouched for."""
    lines = visible(head).decode("utf-8", "replace").split("\n")
    if not (options.log or options.step or any(map(mentions_training, lines))):
        return []

    def numbered() -> Iterator[str]:
        return (line for line in lines if len(line) < _LONGEST_LINE and DIGITS.search(line))

    telling = [*islice(filter(mentions_training, numbered()), _LINES_OF_EVIDENCE)]
    return telling or [*islice(numbered(), 9)]


def _is_amid_text(head: bytes) -> bool:
    """Whether any table in it was printed: in colour, in boxes, by a logger or below other text."""
    if b"\x1b[" in head or len(_RULE.findall(head)) > _RULES_OF_TWO_BOXES:
        return True
    lines = [line for line in head.decode("utf-8", "replace").splitlines()[:200] if line.strip()]
    first = next((at for at, line in enumerate(lines) if headers.headers_in(line)), None)
    if first is None or "," in (header := prefixes.message_of(lines[first])):
        return False
    is_below_text = first > 2 and not any(line.startswith("#") for line in lines[:first])
    return is_below_text or header != lines[first]


def _named_fields(line: str) -> list[Field]:
    reading = fields.learn(line)
    return [each for each in reading.kind.fields if each.name] if reading else []


def _names_its_numbers(lines: list[str], *, has_header: bool = False) -> bool:
    """Whether lines name their numbers, as `epoch: 1, loss: 0.5` does and a table's rows do not.

    Under a header, `3,loss,0.5` is a row.
    """

    def is_telling(field: Field) -> bool:
        meaning = classify(field.name)
        if has_header:
            return meaning.is_score and field.is_assigned
        return meaning.is_score or meaning.is_split or bool(meaning.unit)

    found = (each for each in map(_named_fields, lines) if any(map(is_telling, each)))
    records = (each for each in found if len(each) > 1 or not classify(each[0].name).unit)
    return any(islice(records, 1, None))
