"""Tables amid text: a line of column names gives them to the rows of bare numbers below it."""

from __future__ import annotations

import re
from functools import lru_cache

from tb_multiformat.console import prefixes, tokens, words
from tb_multiformat.console.places import Places, Source
from tb_multiformat.console.shapes import Meaning, Shape, Topic, distinct
from tb_multiformat.console.skeletons import Span

_CELL = re.compile(r"[^\s|│┃,]+")
_NUMBER_CELL = re.compile(rf"({tokens.NUMBER})(?:/[0-9]+)?(?:%|[A-Za-z]{{1,3}})?:?")
_NAME_CELL = re.compile(r"[^\W\d][^:=]{0,40}")
_COLUMN_GAPS = (r"[|│┃]", r"\t| {2}", r"[\s|│┃,]")
_BAR = re.compile(r":? {0,9}(?<![0-9])[0-9]{1,9}%\s?[|━─╸]")
_PROSE = re.compile(r"[a-z] (?:the|of|and|is|to|in|a) [a-z]")
_MOST_COLUMNS = 100
_LONGEST_HEADER = 1500


def _table_part(line: str) -> str:
    """Less the prefix, and the progress bar that may follow."""
    line = prefixes.blanked(line)
    return line[: bar.start()] if (bar := _BAR.search(line)) else line


@lru_cache(maxsize=2048)
def headers_in(line: str) -> tuple[tuple[str, ...], ...]:
    """Each way in which the line is a header, as names may hold spaces."""
    found = []
    is_possible = len(line) < _LONGEST_HEADER and not _PROSE.search(line)
    if is_possible and (words.HINT.search(line.lower()) or "mAP" in line):
        line = _table_part(line)
        for gap in _COLUMN_GAPS:
            names = tuple(filter(None, (name.strip(" \t|") for name in re.split(gap, line))))
            telling = sum(bool(words.counter_named(n) or words.is_score(n)) for n in names)
            if (
                telling > 1
                and len(names) <= _MOST_COLUMNS
                and all(map(_NAME_CELL.fullmatch, names))
            ):
                found.append(names)
    return tuple(found)


@lru_cache(maxsize=8192)
def width_of_row(skeleton: str) -> int:
    """How many cells a line of mostly bare numbers has, or 0 for any other line."""
    cells = _CELL.findall(_table_part(skeleton))
    others = [cell for cell in cells if not _NUMBER_CELL.fullmatch(cell)]
    is_named = any(cell.endswith((":", "=")) or words.is_score(cell) for cell in others)
    return len(cells) if 2 * len(others) < len(cells) and not is_named else 0


@lru_cache(maxsize=1024)
def row_shape(skeleton: str, header: tuple[str, ...]) -> Shape:
    places, lead = Places(skeleton), ""
    values: dict[str, Source] = {}
    counters: dict[str, Span] = {}
    for name, cell in zip(header, _CELL.finditer(_table_part(skeleton)), strict=True):
        if not (number := _NUMBER_CELL.fullmatch(cell[0])):
            lead = lead if values else lead or cell[0].replace("0", "")
            continue
        source = places.source(cell.start(), cell.start() + number.end(1))
        role = words.counter_named(name, may_be_plural=not (values or counters))
        if role and number[1].isdigit() and isinstance(source, Span):
            counters.setdefault("epoch" if role == "epoch" else "step", source)
        else:
            values[distinct(name, values)] = source
    scores = [name for name in values if words.is_score(name)]
    name, step = next(iter(scores or values), ""), "step" if "step" in counters else ""
    topic = Topic(name, lead, "epoch" in counters, step)
    meaning = Meaning(topic, split=words.split_in(lead), has_score=bool(scores), is_assigned=True)
    epoch = counters.get("epoch")
    return Shape(meaning, tuple(values.items()), epoch, counters.get("step"), clock=places.clock())
