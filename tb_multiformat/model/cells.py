"""What the text of one cell means: nothing, a number, a list of numbers, or just text."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

EMPTY = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "-"})

_PRINTED = re.compile(
    r"(?:tensor|tf\.Tensor|array|Array|Decimal|(?:np|numpy)\.(?:float|u?int)\d*)"
    r"\(\s*['\"]?(\[[^\[\]]*\]|[^,()'\"\[]+)['\"]?\s*(?:,.*)?\)"
)
_SPACE_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:[ '\u2019\u00a0\u202f]\d{3})+(?:[.,]\d+)?")
_COMMA_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_DOT_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FRACTION = re.compile(r"[+-]?(?:[1-9][\d., ]*|\d*)([.,])\d+(?:[eE][+-]?\d+)?")
_NAN_WITH_PAYLOAD = re.compile(r"[+-]?nan\(\w*\)", re.IGNORECASE)  # As C prints it: `-nan(ind)`.
_FORTRAN_EXPONENT = re.compile(r"(?<=\d)D(?=[+-]\d\d+$)")
_LIST = re.compile(r"\"?[\[(]([^\[\]]*)[\])]\"?")
_LIST_ITEM = re.compile(r"[\w.]+\([^()]*\)|[^\s,;]+")


def read_cell(text: str, decimal: str = ".") -> float | str | None:
    """`decimal` is the file's decimal mark, or `""` where nothing in it tells which."""
    text = text.strip()
    if text in EMPTY:
        return None
    number = _number(text, decimal)
    if number is None and (printed := _PRINTED.fullmatch(text)):
        inner = printed[1]
        number = _number(inner.strip("[] "), ".")
        return inner if number is None and inner.startswith("[") else _or(number, text)
    return _or(number, text)


def _or(number: float | None, text: str) -> float | str:
    return text if number is None else number


def _number(text: str, decimal: str) -> float | None:
    if "_" in text:  # Python reads 20240105_0930 as one number.
        return None
    if decimal != "," or "." not in text:
        try:
            return float(text)
        except ValueError:
            pass
    if _NAN_WITH_PAYLOAD.fullmatch(text):
        return math.nan
    text = _FORTRAN_EXPONENT.sub("e", text.replace("\u2212", "-"))
    if _SPACE_GROUPED.fullmatch(text):
        text = re.sub(r"[^\d.,+-]", "", text)
    if decimal == ",":
        text = (text.replace(".", "") if _DOT_GROUPED.fullmatch(text) else text).replace(",", ".")
    elif _COMMA_GROUPED.fullmatch(text) and (decimal or not _EITHER_WAY.fullmatch(text)):
        text = text.replace(",", "")
    try:
        return float(text)
    except ValueError:
        return None


def decimal_mark(cells: Iterable[str], likely: str) -> str:
    """The mark that most cells prove. `1,234` proves nothing, and then `likely` decides."""
    proven = {".": 0, ",": 0}
    unproven = set()
    for cell in map(str.strip, cells):
        if fraction := _FRACTION.fullmatch(cell):
            if _EITHER_WAY.fullmatch(cell):
                unproven.add(fraction[1])
            elif cell.count(fraction[1]) == 1:
                proven[fraction[1]] += 1
    if any(proven.values()):
        return "," if proven[","] > proven["."] else "."
    return likely if "," in unproven else "."


def read_list(text: str) -> list[float | None] | None:
    """The numbers of `[0.2, 0.3]`, `(0.2, 0.3)` or NumPy's `[0.2 0.3]`."""
    if not (listed := _LIST.fullmatch(text)):
        return None
    numbers = []
    for item in _LIST_ITEM.findall(listed[1]):
        cell = read_cell(item.strip('"'))
        if isinstance(cell, str):
            return None
        numbers.append(cell)
    return numbers


def spell(number: float) -> str:
    """A number as it appears in a run's name: `3`, not `3.0`."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e18 else repr(number)


def whole(cell: float | str | None) -> int | float | str | None:
    """A whole number as an int. Columns hold floats, but a batch size is 32, not 32.0."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if cell is not None and is_whole else cell
