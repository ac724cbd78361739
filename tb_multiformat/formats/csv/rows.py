"""One line of a delimited file as cells."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence

from tb_multiformat.model.cells import read_cell, read_list

SPACES = " "
"""As a delimiter: any run of white space."""
MIXED = ",\t"
"""As a delimiter: a comma with any padding, or else tabs."""
LOOSE = ", ()"
"""As a delimiter: commas, spaces and colons, in a line that may be a printed list or tuple."""
DELIMITERS = (",", "\t", ";", "|", MIXED, SPACES)

_PRINTED_TENSOR = re.compile(r"\btensor\(([^,()\[]{1,40}), [^()]{1,200}\)")
_MIXED = re.compile(r"\s*,\s*|\t+")
_LOOSE = re.compile(r"\s*,\s*|:?\s+")
_DIGIT_OR_NAN = re.compile(r"\d|nan|inf", re.IGNORECASE)
_PLAIN = re.compile(r"|NA|[ \t]*[+-]?(?:[0-9.]+(?:e[+-]?[0-9]+)?|nan|inf)[ \t]*", re.IGNORECASE)
_PLAIN_WITH_COMMA = re.compile(_PLAIN.pattern.replace("0-9.", "0-9,"), re.IGNORECASE)


def split(line: str, delimiter: str) -> list[str]:
    if "(" in line and '"' not in line:  # Printed without quotes, it may hold the delimiter.
        line = _PRINTED_TENSOR.sub(r"\1", line)
    if delimiter == MIXED:
        return _MIXED.split(line.strip())
    if delimiter == LOOSE:
        return _LOOSE.split(line.strip().strip("[]() "))
    if '"' not in line:
        return line.split() if delimiter == SPACES else line.rstrip("\r\n").split(delimiter)
    try:
        bare = line.strip() if delimiter == SPACES else line
        return next(csv.reader([bare], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def fits(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row has the header's fields, give or take empty ones at the end."""
    if len(cells) == len(header):
        return True
    return not any(map(str.strip, [*cells[len(header) :], *header[len(cells) :]]))


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names, with unnamed and repeated columns called as pandas calls them."""
    seen: dict[str, int] = {}
    names = []
    for place, written in enumerate(header):
        name = written or f"Unnamed: {place}"
        repeats = seen[name] = seen.get(name, -1) + 1
        names.append(f"{name}.{repeats}" if repeats else name)
    return names


def holds_number(cell: str) -> bool:
    if not _DIGIT_OR_NAN.search(cell):
        return False
    bare = cell.strip().removesuffix("%")
    meaning = read_cell(bare)
    if isinstance(meaning, str):
        return isinstance(read_cell(bare, ","), float) or bool(read_list(meaning))
    return meaning is not None


def irregular_columns(rows: Sequence[Sequence[str]], decimal: str) -> list[int]:
    """Columns in which most cells are more than Arrow's number parser takes."""
    plain = _PLAIN_WITH_COMMA if decimal == "," else _PLAIN
    return [
        place
        for place, cells in enumerate(zip(*rows, strict=False))
        if 2 * sum(not plain.fullmatch(cell) for cell in cells) > len(cells) - cells.count("")
    ]
