"""Tables amid text: a line of column names gives them to the rows of bare numbers below it."""

from __future__ import annotations

import re
from functools import lru_cache

from tb_multiformat.formats.console import prefixes, tokens
from tb_multiformat.formats.console.fields import Reading
from tb_multiformat.formats.console.templates import Places, Span
from tb_multiformat.infer.names import classify
from tb_multiformat.model.printout import TOTAL, Field, Kind

_CELL = re.compile(r"[^\s|│┃║,]+")
_NUMBER_CELL = re.compile(rf"({tokens.NUMBER})(?:/([0-9]+))?(?:%|[A-Za-z]{{1,3}})?:?\*?")
_TIME_CELL = re.compile(r"[0-9][0-9:.hms]*")
_MEAN = re.compile(rf"\({tokens.NUMBER}%?\)")
_NAME_CELL = re.compile(r"[^\W\d][^:=]{0,40}|#")
_COLUMN_GAPS = (r"[|│┃║]", r"\t| {2}", ",", r"[\s|│┃║,]")
_BAR = re.compile(r":? {0,9}(?<![0-9])[0-9]{1,9}%(?:\|[^|0-9A-Za-z]| ?[━─╸]|\|[0-9#])")
_PROSE = re.compile(r"[a-z] (?:the|of|and|is|to|in|a) [a-z]")
_MOST_COLUMNS = 100
_LONGEST_HEADER = 1500


def _table_part(line: str) -> str:
    """The line less its prefix, and less the progress bar that may follow."""
    line = prefixes.message_of(line).rjust(len(line))
    return line[: bar.start()] if (bar := _BAR.search(line)) else line


@lru_cache(maxsize=2048)
def headers_in(line: str) -> tuple[tuple[str, ...], ...]:
    """Each way in which the line is a header, as names may hold spaces."""
    if len(line) > _LONGEST_HEADER or _PROSE.search(line):
        return ()
    line = _table_part(line)
    found: list[tuple[str, ...]] = []
    for gap in _COLUMN_GAPS:
        names = tuple(filter(None, (name.strip(" \t|") for name in re.split(gap, line))))
        if 1 < len(names) <= _MOST_COLUMNS and all(map(_NAME_CELL.fullmatch, names)):
            telling = sum(bool(each.unit or each.is_score) for each in map(classify, names))
            if telling > (gap == _COLUMN_GAPS[-1]) and len(names) not in map(len, found):
                found.append(names)
    return tuple(found)


def _cells(template: str) -> list[re.Match[str]]:
    """Those of a row, less running means in brackets, and remarks such as `<- best`."""
    cells = [cell for cell in _CELL.finditer(_table_part(template)) if not _MEAN.fullmatch(cell[0])]
    while (
        cells
        and not _NUMBER_CELL.fullmatch(cells[-1][0])
        and not _TIME_CELL.fullmatch(cells[-1][0])
    ):
        cells.pop()
    return cells


@lru_cache(maxsize=8192)
def width_of_row(template: str) -> int:
    """How many cells a line of mostly bare numbers has, or 0 for any other line."""
    cells = [cell[0] for cell in _cells(template)]
    others = [
        cell for cell in cells if not (_NUMBER_CELL.fullmatch(cell) or _TIME_CELL.fullmatch(cell))
    ]
    is_named = any(cell.endswith((":", "=")) or classify(cell).is_score for cell in others)
    return len(cells) if 2 * len(others) < len(cells) and not is_named else 0


@lru_cache(maxsize=1024)
def row_reading(template: str, header: tuple[str, ...]) -> Reading:
    places, context = Places(template), []
    fields: list[Field] = []
    sources: list[tuple[str, Span | float | str, float]] = []
    if process := prefixes.process_in(template, prefixes.blanked(template)):
        fields, sources = [Field(process[0])], [("0", places.source(*process[1]), 1)]
    for name, cell in zip(header, _cells(template), strict=True):
        if not (number := _NUMBER_CELL.fullmatch(template, *cell.span())):
            context += [cell[0].replace("0", "")] if cell[0][0].isalpha() else []
            continue
        sources.append((str(len(fields)), places.source(*number.span(1)), 1))
        if number[2]:
            sources.append((f"{len(fields)}{TOTAL}", places.source(*number.span(2)), 1))
        fields.append(Field(_balanced(name), tuple(context), is_assigned=True))
        context = []
    return Reading(Kind(tuple(fields)), tuple(sources), prefixes.clock_of(template, places))


def _balanced(name: str) -> str:
    """`Box(P  R  mAP)` brackets three columns."""
    return name if name.count("(") == name.count(")") else name.replace("(", " ").strip(" )")
