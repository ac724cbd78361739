"""Finds scores that are named in one list and given in another, as in `P/R/F1: 0.9/0.8/0.85`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tb_multiformat.formats.console.tokens import NUMBER
from tb_multiformat.infer.names import classify

_VALUES = re.compile(rf"(?<![\w.]){NUMBER}%?(?:(?: ?[/,] ?| ){NUMBER}%?){{1,7}}(?![\w./])")
_NAME = r"[^\W\d][\w@-]{0,30}(?: [^\W\d][\w@-]{0,30}){0,2}"
_NAMES = re.compile(rf"(?<![\w@])(?P<names>{_NAME}(?:[/,] ?{_NAME}){{1,7}})\)? ?[:=]? ?\(?$")
_SHARED_BEFORE = re.compile(r"([^\W\d]\w{0,30}) ?\($")
_LONGEST_LIST = 260


def listed_names(line: str) -> Iterator[tuple[int, dict[int, str]]]:
    """For each such pair of lists: where it starts, and each value's name by where that starts."""
    for values in _VALUES.finditer(line) if "/" in line or "," in line else ():
        reach = max(values.start() - _LONGEST_LIST, 0), values.start()
        if "." not in values[0] or not (found := _NAMES.search(line, *reach)):
            continue
        places = [values.start() + each.start() for each in re.finditer(NUMBER, values[0])]
        parts = [*re.finditer(r"[^/, ][^/,]*", found["names"])][-len(places) :]
        start = found.start() + parts[0].start()
        names = _completed([each[0].strip() for each in parts], line[:start])
        if len(names) == len(places) and all(map(_is_score, names)):
            yield start, dict(zip(places, names, strict=True))


def _completed(names: list[str], before: str) -> list[str]:
    """`train/val loss` and `loss (train/val)` both name a `train loss` and a `val loss`."""
    firsts, (last, _, shared) = names[:-1], names[-1].partition(" ")
    if not all(classify(name).is_split for name in (*firsts, last)):
        return names
    shared = shared or "".join(_SHARED_BEFORE.findall(before))
    return [f"{split} {shared}" for split in (*firsts, last)]


def _is_score(name: str) -> bool:
    return classify(name).is_score or name in ("P", "R", "F", "F0")
