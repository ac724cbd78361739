"""JSON lines: an object a line."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from tb_multiformat.formats import number_grid, text
from tb_multiformat.formats.arrow import flat_columns, pyarrow, to_column
from tb_multiformat.formats.lines import TwoSpeedFormat
from tb_multiformat.model import limits
from tb_multiformat.model.cells import read_cell
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

_DECODER = json.JSONDecoder(parse_int=float)
_GAP = re.compile(r"[\s,\ufeff]*")
_SAMPLE_BYTES = 8192
_MOST_COLUMNS_A_KEY = 16
"""Arrow fills every column of every row, so it is the slower parser for sparser lines."""
_STRING_OR_WORD = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\w.+-]+(?:\(\w*\))?')

# Arrow refuses the bare NaN and Infinity that `json.dumps` writes when a loss diverges. They
# cross its parser as numbers that no one logs; a block that does hold one is read carefully.
_STAND_INS = {"NaN": "1.2345678987654e-305", "Infinity": "1.2345678987654e-304"}


@dataclass(frozen=True)
class JsonDialect:
    """What the fast parser may expect. It affects only speed."""

    fields: dict[str, Any]
    """The keys seen so far, each with a kind from `_kind` or the fields of a nested object.

    Arrow is held to these, which keeps it from guessing dates and bounds its recursion.
    """


class JsonLines(TwoSpeedFormat[JsonDialect]):
    """An object a line, each with whatever keys it likes."""

    name = "jsonl"
    suffixes = (".jsonl", ".ndjson", ".json")
    rank = -10

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        if suffix in (".jsonl", ".ndjson") and head.startswith(b'{"'):
            return True
        if head.startswith(b"{\n"):  # An indented document.
            return False
        lines = [line for line in head.decode("utf-8-sig", "replace").splitlines() if line.strip()]
        first = lines[0].strip() if lines else ""
        closed = first.startswith("{") and _is_json(first)
        if suffix in (".jsonl", ".ndjson"):
            return not (first == "{" or first.startswith("["))
        if first.startswith(("{", "[")) and not closed:
            return False
        objects = sum(line.startswith("{") for line in lines)
        return len(lines) > 1 and 2 * objects >= len(lines)

    def sniff(self, head: bytes, options: ReadOptions) -> tuple[JsonDialect, int]:
        first = head.partition(b"\n")[0]
        if b"\0" in first[:4]:
            raise text.not_utf8()
        try:
            records = _objects(first.decode("utf-8", "replace"))
        except (ValueError, RecursionError):
            records = []
        return JsonDialect(_with_fields({}, records)), 0

    def is_whole(self, last_line: bytes, dialect: JsonDialect, *, quiet: bool) -> bool:
        return _is_json(last_line.decode("utf-8", "replace"))

    def suits_fast_parser(self, block: bytes, dialect: JsonDialect) -> bool:
        sample, width = block[:_SAMPLE_BYTES], json.dumps(dialect.fields).count('": ')
        return sample.count(b"\n") * width <= _MOST_COLUMNS_A_KEY * sample.count(b":")

    def decode_regular(self, block: bytes, dialect: JsonDialect, lines: int) -> Table | None:
        if grid := number_grid.json_columns(block):
            return Table.of(grid)
        options = _arrow_options(json.dumps(dialect.fields))
        if options is None or not block.startswith(b"{") or b"\xef\xbb\xbf" in block:
            return None
        diverged = [w for w in _STAND_INS if w[0].encode() in block and w.encode() in block]
        for word in diverged:
            if _STAND_INS[word].encode() in block:
                return None
            block = block.replace(word.encode(), _STAND_INS[word].encode())
        arrow = pyarrow()
        whole = arrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        convert = _restored if diverged else to_column
        try:
            parsed = arrow.json.read_json(
                arrow.BufferReader(block), whole, options, arrow.system_memory_pool()
            )
            columns = {name: convert(cells) for name, cells in flat_columns(parsed).items()}
        except (arrow.ArrowException, UnicodeDecodeError):
            return None
        return replace(Table.of(columns), rows=parsed.num_rows)

    def decode_carefully(
        self, block: bytes, dialect: JsonDialect, line: int
    ) -> tuple[Table, JsonDialect]:
        content, notices = text.decode_lines(block, line)
        records, numbers = [], []
        for number, written in enumerate(re.split(r"\r\n?|\n", content), line):
            lost, _, row = written.rpartition("\0")
            if lost:
                cause = "skipped NUL bytes, as a crash leaves them"
                notices.append(Notice(cause, line=number, kind="nul-bytes"))
            if row.lstrip().startswith(("#", "//")):
                continue
            try:
                found = _objects(row)
            except RecursionError:
                raise limits.NESTING.error() from None
            except ValueError:
                cause = "skipped a line that is not a JSON object"
                notices.append(Notice(cause, line=number, example=row[:100], kind="bad-line"))
            else:
                records += found
                numbers += [number] * len(found)
        table = replace(Table.of_records(records), lines=np.array(numbers, int), notices=notices)
        return table, JsonDialect(_with_fields(dialect.fields, records))


def _objects(line: str) -> list[dict[str, Any]]:
    """Usually one; two writers can share a line."""
    try:
        return list(_strict_objects(line))
    except ValueError:
        return list(_strict_objects(_STRING_OR_WORD.sub(_as_json_number, line)))


def _as_json_number(token: re.Match[str]) -> str:
    """A line that was printed, not dumped, says `nan`, `inf` or `.5`. Arrow takes those too."""
    number = None if token[0].startswith('"') else read_cell(token[0])
    return json.dumps(number) if isinstance(number, float) else token[0]


def _strict_objects(line: str) -> Iterator[dict[str, Any]]:
    at = 0
    while (at := _skip_gap(line, at)) < len(line):
        value, at = _DECODER.raw_decode(line, at)
        if not isinstance(value, dict):
            raise ValueError(line)
        yield value


def _skip_gap(line: str, at: int) -> int:
    gap = _GAP.match(line, at)
    return gap.end() if gap else at


def _is_json(line: str) -> bool:
    try:
        return bool(_objects(line))
    except (ValueError, RecursionError):
        return False


def _kind(value: Any) -> str:
    return "numbers" if isinstance(value, list) else type(value).__name__


def _with_fields(known: dict[str, Any], records: list[Any], depth: int = 0) -> dict[str, Any]:
    limits.NESTING.enforce(depth)
    fields = dict(known)
    nested: dict[str, list[Any]] = {}
    for record in records:
        for key, value in record.items():
            if isinstance(value, dict):
                nested.setdefault(key, []).append(value)
                fields.setdefault(key, {})
            elif fields.get(key, "NoneType") == "NoneType" or type(value) is float:
                fields[key] = _kind(value)
    for key, objects in nested.items():
        inner = fields[key] if isinstance(fields[key], dict) else {}
        fields[key] = _with_fields(inner, objects, depth + 1)
    return fields


@lru_cache(maxsize=64)
def _arrow_options(fields: str) -> Any:
    """None if Arrow cannot hold these names."""
    arrow = pyarrow()
    types = {
        "str": arrow.string(),
        "bool": arrow.bool_(),
        "numbers": arrow.list_(arrow.float64()),
    }

    def typed(kinds: dict[str, Any]) -> list[tuple[str, Any]]:
        return [
            (key, arrow.struct(typed(k)) if isinstance(k, dict) else types.get(k, arrow.float64()))
            for key, k in kinds.items()
        ]

    try:
        schema = arrow.schema(typed(json.loads(fields)))
    except UnicodeEncodeError:
        return None
    return arrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")


def _restored(chunked: Any) -> Column:
    def restore(cell: Any) -> Any:
        if isinstance(cell, list):
            return [restore(item) for item in cell]
        for word, stand_in in _STAND_INS.items():
            if isinstance(cell, str):
                cell = cell.replace(stand_in, word)
            elif isinstance(cell, float) and abs(cell) == float(stand_in):
                return math.copysign(float(word), cell)
        return cell

    column = to_column(chunked, lambda cells: Column.of([restore(cell) for cell in cells]))
    for word, stand_in in _STAND_INS.items():
        stood_in = np.abs(column.values) == float(stand_in)
        column.values[stood_in] *= float(word)
    return column
