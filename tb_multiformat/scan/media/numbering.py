"""Files whose paths differ only in a number are the steps of one tag."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

# A digest or a fraction is never a step. Nor is a longer number, which a browser could not hold.
_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
_DIGEST = re.compile(r"_[0-9a-f]{8,}\.")
_NUMBER_OR_DIGEST = re.compile(r"((?<=_)[0-9a-f]{8,}(?=\.)|[0-9]+(?:\.[0-9]+)?)")
"""It takes twice as long."""
_LONGEST_STEP = 15
_COUNTERS = (
    r"(?:global)?steps?",
    r"iter(?:ation)?s?|itr?|updates?",
    r"epochs?|ep|e(?=[0-9]|$)",
    r"episodes?|rounds?|gen(?:eration)?|checkpoint|ckpt",
)
"""In order of preference."""
_BEFORE_STEP = [re.compile(rf"(?<![a-z])(?:{words})[-_ =./]?$") for words in _COUNTERS]
_COUNTED = re.compile(rf"(?<![a-z])(?:{'|'.join(_COUNTERS)})[-_ =./]?[0-9]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

Steps = dict[int | None, str]
"""The path at each step. A lone file has the step None."""


def names_a_step(path: str) -> bool:
    """Whether a number in it follows a word such as `epoch`."""
    return bool(_COUNTED.search(_spelled_out(path)))


def tags_of(paths: Sequence[str]) -> dict[str, Steps]:
    """A tag is a path, with `*` for the number that is its step."""
    alike: dict[tuple[str, ...], list[tuple[str, list[str]]]] = {}
    number = _NUMBER_OR_DIGEST if _DIGEST.search(" ".join(paths)) else _NUMBER
    for path in sorted(paths):
        parts = number.split(path)
        alike.setdefault(tuple(parts[::2]), []).append((path, parts[1::2]))
    found: dict[str, Steps] = {}
    for words, members in alike.items():
        found.update(_tags_of_alike(words, *zip(*members, strict=True)))
    return found


def _tags_of_alike(
    words: Sequence[str], paths: Sequence[str], numbers: Sequence[list[str]]
) -> Iterator[tuple[str, Steps]]:
    """`words` is the text around the numbers, and is the same in every path."""
    columns = list(zip(*numbers, strict=True))
    if (at := _place_of_step(words, columns)) is None:
        for path in paths:
            yield path, {None: path}
        return
    steps = [*map(int, columns[at])]
    if len(set(steps)) == len(steps):  # Any other number that changes is a score or a time.
        fixed = [c[0] if n != at and len(set(c)) == 1 else "*" for n, c in enumerate(columns)]
        yield _tag(words, fixed), dict(zip(steps, paths, strict=True))
        return
    tags: dict[str, Steps] = {}
    for path, step, own in zip(paths, steps, numbers, strict=True):
        by_step = tags.setdefault(_tag(words, [*own[:at], "*", *own[at + 1 :]]), {})
        if by_step.setdefault(step, path) is not path:  # `7` and `007`.
            yield path, {None: path}
    yield from tags.items()


def _place_of_step(words: Sequence[str], columns: Sequence[Sequence[str]]) -> int | None:
    """The number after a counter's name, or else the one that takes most values."""
    distinct = {
        place: len(set(column))
        for place, column in enumerate(columns)
        if "".join(column).isdecimal() and max(map(len, column)) <= _LONGEST_STEP
    }
    named = [p for rule in _BEFORE_STEP for p in distinct if rule.search(_spelled_out(words[p]))]
    if named:  # In `epoch_3_iter_200`, the iterations may start again with each epoch.
        return max(named, key=distinct.__getitem__)
    varying = [place for place in distinct if distinct[place] > 1]
    return max(varying, key=distinct.__getitem__, default=None)


def _tag(words: Sequence[str], numbers: Sequence[str]) -> str:
    return "".join(word + number for word, number in zip(words, [*numbers, ""], strict=True))


def _spelled_out(text: str) -> str:
    return _CAMEL_HUMP.sub("_", text).lower()
