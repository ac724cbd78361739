"""A comparison as text: for a terminal, or as a table in Markdown or LaTeX."""

from __future__ import annotations

import math
import re
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from rich.cells import cell_len

from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import escape_controls
from tb_multiformat.reports.comparison import Column

Record = Mapping[str, Any]
"""A row. None is no value, and a NaN or an infinity that was logged is text."""

_GAP = "  "
_NARROWEST_CELL = 20
_SIGNIFICANT_DIGITS, _FEWEST_DIGITS, _DEVIATION_DIGITS = 4, 3, 2
_MOST_DECIMALS = 7
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_BOLD_CODE = re.compile("\x1b\\[[01]m")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_SPECIAL = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        **{char: f"{{{char}}}" for char in "[*"},  # After `\\` they would be its argument.
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = (zip(row, widths, strict=True) for row in rows)
    return "\n".join(
        _GAP.join(c + " " * (w - _width(c)) for c, w in line).rstrip() for line in lines
    )


def _width(cell: str) -> int:
    return cell_len(_BOLD_CODE.sub("", cell))


def plain_cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else escape_controls(str(value))


def as_text(records: Sequence[Record], columns: list[Column], width: int | None) -> str:
    """Within `width`, the columns that tell most, and the one that the rows are sorted by."""
    cells = {c: [escape_controls(c.title), *(cell_text(r, c) for r in records)] for c in columns}
    if width is None:
        return aligned(list(zip(*cells.values(), strict=True)))
    if sum(max(map(cell_len, each)) + len(_GAP) for each in cells.values()) > width + len(_GAP):
        most = max(_NARROWEST_CELL, width // 3)
        cells = {c: [shortened(cell, most) for cell in each] for c, each in cells.items()}
    room, fitted = width + len(_GAP), set[Column]()
    for column in _by_importance(columns):
        needed = max(map(cell_len, cells[column])) + len(_GAP)
        if needed <= room or not fitted:
            room -= needed
            fitted.add(column)
    text = aligned(list(zip(*(cells[c] for c in columns if c in fitted), strict=True)))
    if left_out := len(columns) - len(fitted):
        text += f"\n({left_out} more: see --tag, --all or --csv)"
    return text


def _by_importance(columns: list[Column]) -> list[Column]:
    scores, progress, hparams = (
        [c for c in columns if c.role == role] for role in ("score", "progress", "hparam")
    )
    first = [c for c in columns if c.role == "name" or c.sorts]
    in_turn = (c for pair in zip_longest(hparams, scores[2:]) for c in pair if c)
    return list(dict.fromkeys([*first, *scores[:2], *progress, *in_turn, *columns]))


def shortened(text: str, most: int) -> str:
    """In the middle, for names differ at either end."""
    kept = most
    short = text
    while cell_len(short) > most:
        kept -= 1
        short = f"{text[: kept // 2]}…{text[len(text) - (kept + 1) // 2 :]}"
    return short


def cell_text(record: Record, column: Column) -> str:
    value = record[column.key]
    if value is None:
        return ""
    if column.key == "finished":
        return f"{value} of {record['runs']}"
    if column.key == "duration":
        return _span(value, units=2)
    if column.key == "updated":
        age = time.time() - value
        return f"{_span(age, units=1)} ago" if age >= 60 else "just now"
    if column.decimals is not None and _is_metric(column) and isinstance(value, float):
        return " ± ".join(_rounded(record, column))
    if (deviation := _deviation(record, column)) is not None:
        mean = f"{value:.4g}" if abs(value) < 1e4 else f"{value:.0f}"
        spread = f"{deviation:.2g}" if deviation < 10 else f"{deviation:.0f}"
        return f"{mean} ± {spread}"
    return plain_cell(value)


def _deviation(record: Record, column: Column) -> float | None:
    deviation = record.get(column.spread or "")
    return deviation if isinstance(deviation, float) else None


def _rounded(record: Record, column: Column) -> list[str]:
    """The value and any spread, with the decimals that were asked for."""
    numbers = (record[column.key], _deviation(record, column))
    return [f"{number:.{column.decimals}f}" for number in numbers if number is not None]


def _span(seconds: float, units: int) -> str:
    parts: list[str] = []
    rest = round(seconds)
    for unit, size in _UNITS:
        count, rest = divmod(rest, size)
        if count or parts or size == 1:
            parts.append(f"{count}{unit}")
    return " ".join(parts[:units])


class _Style(NamedTuple):
    """How a report's markup writes users' text, a number with its deviation, and the best one."""

    escape: Callable[[str], str]
    number: Callable[[Sequence[str]], str]
    bold: Callable[[str], str]


_TERMINAL = _Style(str, " ± ".join, "\x1b[1m{}\x1b[0m".format)
_MARKDOWN = _Style(
    lambda text: _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text), " ± ".join, "**{}**".format
)
_LATEX = _Style(
    lambda text: text.translate(_LATEX_SPECIAL),
    lambda parts: r" $\pm$ ".join(re.sub("^-", "$-$", part) for part in parts),
    r"\textbf{{{}}}".format,
)


def as_grid(records: Sequence[Record], columns: list[Column], *, transposed: bool = False) -> str:
    """A report for a terminal, with its codes for bold."""
    return aligned(_report(records, columns, _TERMINAL, transposed)[0])


def as_markdown(
    records: Sequence[Record], columns: list[Column], *, transposed: bool = False
) -> str:
    (head, *body), are_numbers = _report(records, columns, _MARKDOWN, transposed)
    rule = ["---:" if is_number else "---" for is_number in are_numbers]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))


def as_latex(records: Sequence[Record], columns: list[Column], *, transposed: bool = False) -> str:
    rows, are_numbers = _report(records, columns, _LATEX, transposed)
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    alignment = "".join("r" if is_number else "l" for is_number in are_numbers)
    opening = [r"% \usepackage{booktabs}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    return "\n".join([*opening, head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _is_metric(column: Column) -> bool:
    return column.role in ("score", "other")


def _report(
    records: Sequence[Record], columns: list[Column], style: _Style, transposed: bool
) -> tuple[list[Sequence[str]], list[bool]]:
    """The cells, under their titles, and for each column whether it holds numbers."""

    def plain(record: Record, column: Column) -> str:
        value = record[column.key]
        is_setting = column.role == "hparam" and value is not None
        return style.escape(
            escape_controls(hparam_text(value)) if is_setting else cell_text(record, column)
        )

    cells = [
        _metric_cells(records, c, style) if _is_metric(c) else [plain(r, c) for r in records]
        for c in columns
    ]
    head = [style.escape(escape_controls(column.short_title)) for column in columns]
    if not transposed:
        return [head, *zip(*cells, strict=True)], list(map(_is_metric, columns))
    rows = [[title, *each] for title, each in zip(head, cells, strict=True)]
    names = sum(not _is_metric(column) for column in columns)
    titles = [", ".join(each) for each in zip(*rows[:names], strict=True)]
    return [["", *titles[1:]], *rows[names:]], [False] + [True] * len(records)


def _metric_cells(records: Sequence[Record], column: Column, style: _Style) -> list[str]:
    """All have as many decimals as give the middle value four digits, and a small one has more."""
    values = [record[column.key] for record in records]
    numbers = [value for value in values if isinstance(value, float)]
    usual = statistics.median_low([abs(number) for number in numbers if number] or [1.0])
    choose = {"min": min, "max": max}.get(column.direction or "")
    best = choose(numbers) if choose and numbers and len(records) > 1 else None
    cells = []
    for record, value in zip(records, values, strict=True):
        if isinstance(value, float):
            deviation = _deviation(record, column)
            decimals = max(_decimals(usual, _SIGNIFICANT_DIGITS), _decimals(value, _FEWEST_DIGITS))
            if column.decimals is not None:
                parts = _rounded(record, column)
            elif deviation is None:
                parts = [_written(value, decimals)]
            else:
                needed = _decimals(deviation, _DEVIATION_DIGITS)
                decimals = max(decimals, needed) if needed <= _MOST_DECIMALS else decimals
                parts = [_written(value, decimals), _written(deviation, max(decimals, needed))]
            text = style.number(parts)
            cells.append(style.bold(text) if value == best else text)
        else:
            cells.append(plain_cell(value))
    return cells


def _decimals(number: float, digits: int) -> int:
    """How many decimals show that many significant digits."""
    return max(digits - 1 - math.floor(math.log10(abs(number))), 0) if number else 0


def _written(number: float, decimals: int) -> str:
    is_plain = decimals <= _MOST_DECIMALS and abs(number) < 1e9
    return f"{number:.{decimals}f}" if is_plain else f"{number:.3e}"
