"""A `pattern` setting made from a file's first lines."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tb_multiformat.formats.console.patterns import Patterned
from tb_multiformat.model.notice import NotALogError, UnreadableError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.secrets import MASK
from tb_multiformat.reading.table_reader import read_table

_LONGEST_LINE = 400
_CLOCK = r"\d+[-/]\d+[-/]\d+|\d+:\d\d:\d\d(?:[.,]\d+)?"
_NUMBER = r"(?:(?<![\d.-])[-+])?(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][-+]?\d+)?"
_FIELD = re.compile(f"({_CLOCK}|{_NUMBER})")
_ANY_NUMBER = r"[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|(?i:nan|inf))"
_WORD = re.compile(r"[A-Za-z][A-Za-z_]*")


def pattern_for(lines: Sequence[str]) -> str | None:
    """For the commonest kind of line that, read by its pattern, gives a curve that moves."""
    kinds: dict[tuple[str, ...], list[list[str]]] = {}
    for line in lines:
        if len(line) <= _LONGEST_LINE and MASK not in line:
            pieces = _FIELD.split(" ".join(line.split()))
            kinds.setdefault(tuple(each.strip() for each in pieces[::2]), []).append(pieces)
    recurring = (rows for rows in kinds.values() if len(rows) > 1 and len(rows[0]) > 1)
    patterns = ("".join(_parts(rows)) for rows in sorted(recurring, key=len, reverse=True))
    return next((each for each in patterns if _gives_a_curve(each, lines)), None)


def _parts(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Each number that changes is a group. A row alternates text and numbers."""
    texts, names = rows[0][::2], list[str]()
    # Some lines put the word after its number: `12 steps, 0.5 loss`.
    words_follow = not _WORD.search(texts[0]) and all(
        re.match(" ?[A-Za-z]", text) for text in texts[1:]
    )
    for place, text in enumerate(texts[:-1]):
        cells = [row[2 * place + 1] for row in rows]
        yield _literal(text, is_first=not place)
        if text[-1:].isalpha() and all(cell.startswith("-") for cell in cells):
            yield "-"  # A hyphen, as in `epoch-3`.
        if re.fullmatch(_CLOCK, cells[0]):
            yield r"[-/:.,\d]+"
        elif len(set(cells)) == 1 and ("." not in cells[0] or not _WORD.search(text)):
            yield _ANY_NUMBER
        else:
            words = _WORD.findall(texts[place + 1])[:1] if words_follow else _WORD.findall(text)
            name = words[-1] if words else "step" if not names and _rises(cells) else "value"
            names.append(name)
            suffix = f"_{names.count(name)}" if names.count(name) > 1 else ""
            yield f"(?P<{name}{suffix}>{_ANY_NUMBER})"
    yield _literal(texts[-1], is_first=False).removesuffix(r"\s*")


def _rises(cells: Sequence[str]) -> bool:
    return all(map(str.isdigit, cells)) and [*cells] == sorted(cells, key=int)


def _literal(text: str, *, is_first: bool) -> str:
    """Numbers may be padded, so space is allowed around the text between them."""
    words = r"\s+".join(map(re.escape, text.split()))
    if not words:
        return r"^\s*" if is_first else r"\s+" if text else ""
    return ("" if is_first else r"\s*") + words + r"\s*"


def _gives_a_curve(pattern: str, lines: Sequence[str]) -> bool:
    form, options = Patterned(), ReadOptions(pattern=(pattern,), log=True)
    block = "".join(f"{line}\n" for line in lines).encode(errors="replace")
    try:
        table, _ = form.decode(block, form.sniff(block, options)[0], 1)
        runs = read_table([table], options, None, 0.0).runs
    except (NotALogError, UnreadableError):
        return False
    return any(len(set(each.values)) > 1 for run in runs for each in run.series.values())
