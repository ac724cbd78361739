"""Files whose paths differ only in a number are the steps of one tag."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from tb_multiformat.infer.names import classify

# A digest or a fraction is never a step. Nor is a longer number, which a browser could not hold.
_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
_DIGEST = re.compile(r"_[0-9a-f]{8,}\.")
_NUMBER_OR_DIGEST = re.compile(r"((?<=_)[0-9a-f]{8,}(?=\.)|[0-9]+(?:\.[0-9]+)?)")
"""It takes twice as long."""
_LONGEST_STEP = 15
_NAMES_JUDGED = 50
_COUNTERS = (
    r"(?:global)?steps?",
    r"iter(?:ation)?s?|itr?|updates?",
    r"epochs?|ep|e(?=[0-9]|$)",
    r"episodes?|rounds?|gen(?:eration)?|checkpoint|ckpt",
)
"""In order of preference."""
_BEFORE_STEP = [re.compile(rf"(?<![a-z])(?:{words})[-_ =./]?$") for words in _COUNTERS]
_COUNTED = re.compile(rf"(?<![a-z])(?:{'|'.join(_COUNTERS)})[-_ =./]?[0-9]")
_LAST_WORD = re.compile(r"[A-Za-z]+(?=[-_ =]?$)")
_LEAST_OFFSET_INTERVAL = 10
"""From here on, a loop that saves at 99, 199 and 299 is told from chance."""
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

Steps = dict[int | None, str]
"""The path at each step. A lone file has the step None."""


def names_a_step(path: str) -> bool:
    """Whether a number in it follows a word such as `epoch`."""
    return bool(_COUNTED.search(_spelled_out(path)))


def reach_of(last_step: int) -> int:
    """The power of two above a run's last step. It seldom changes, so tags are seldom remade."""
    return 1 << max(last_step, 0).bit_length()


def are_steps(names: Collection[str], reach: int) -> bool:
    """Whether most of the files are numbered as a training loop would, and not just counted."""
    names = heapq.nlargest(_NAMES_JUDGED, names, key=lambda name: (len(name), name))
    series = (steps for steps in tags_of([*names], reach).values() if None not in steps)
    numbers = ([step or 0 for step in steps] for steps in series)
    kept = (each for each in numbers if _has_interval(each) or _ends_with_run(each, reach))
    return 2 * sum(map(len, kept)) > len(names)


def tags_of(paths: Sequence[str], reach: int) -> dict[str, Steps]:
    """A tag is a path, with `*` for the number that is its step. `reach` is `reach_of` the run."""
    alike: dict[tuple[str, ...], list[tuple[str, list[str]]]] = {}
    number = _NUMBER_OR_DIGEST if _DIGEST.search(" ".join(paths)) else _NUMBER
    for path in sorted(paths):
        parts = number.split(path)
        alike.setdefault(tuple(parts[::2]), []).append((path, parts[1::2]))
    found: dict[str, Steps] = {}
    for words, members in alike.items():
        found.update(_tags_of_alike(reach, words, *zip(*members, strict=True)))
    return found


def _tags_of_alike(
    reach: int, words: Sequence[str], paths: Sequence[str], numbers: Sequence[list[str]]
) -> Iterator[tuple[str, Steps]]:
    """`words` is the text around the numbers, and is the same in every path."""
    columns = list(zip(*numbers, strict=True))
    if (at := _place_of_step(words, columns, reach)) is None:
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


def _place_of_step(
    words: Sequence[str], columns: Sequence[Sequence[str]], reach: int
) -> int | None:
    """Which number of the paths is the step: the one after a counter's name, or the likeliest."""
    values = {
        place: {*map(int, column)}
        for place, column in enumerate(columns)
        if "".join(column).isdecimal() and max(map(len, column)) <= _LONGEST_STEP
    }
    named = [p for rule in _BEFORE_STEP for p in values if rule.search(_spelled_out(words[p]))]
    if named:  # In `epoch_3_iter_200`, the iterations may start again with each epoch.
        return max(named, key=lambda place: len(values[place]))
    varying = [place for place in values if len(values[place]) > 1]
    if len(varying) == 1 and _is_count(values[varying[0]]):
        # The first batch of `sample_600_7`: the step has had no time to vary.
        ends_with_run = _ends_with_run(values[varying[0]], reach)
        for place in reversed([p for p in values if p < varying[0] and not ends_with_run]):
            if 0 < max(values[place]) < reach and _stands_alone(words[place]):
                return place
    if own := [place for place in varying if len(values[place]) == len(columns[place])]:
        return own[0]

    def likelihood(place: int) -> tuple[bool, ...]:
        """With several files at each step, another number is their index, and counts from 0."""
        numbers = values[place]
        return (
            not _names_a_setting(words[place]),
            _has_interval(numbers),
            _ends_with_run(numbers, reach),
            _stands_alone(words[place]),
            _is_count(numbers),
            min(numbers) > 0,
        )

    return max(varying, key=likelihood, default=None)


def _is_count(numbers: Collection[int]) -> bool:
    """Whether they are 0 or 1 and those that follow, with no gap."""
    return min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)


def _has_interval(numbers: Collection[int]) -> bool:
    """Whether most are multiples of one interval, as when a loop saves every 100 steps."""
    gaps = Counter(later - earlier for earlier, later in pairwise(sorted(numbers)))
    interval, count = gaps.most_common(1)[0] if gaps else (1, 0)
    offsets = (0, 1, interval - 1) if interval >= _LEAST_OFFSET_INTERVAL else (0,)
    on_time = sum(number % interval in offsets for number in numbers)
    return interval > 1 and 2 * count >= gaps.total() and 2 * on_time > len(numbers)


def _ends_with_run(numbers: Collection[int], reach: int) -> bool:
    return reach // 4 < max(numbers) <= reach


def _stands_alone(before: str) -> bool:
    """Whether the number after this text is no part of a name, as in `conv2` and `seed_2`."""
    return not before[-1:].isalpha() and not _names_a_setting(before)


def _names_a_setting(before: str) -> bool:
    word = _LAST_WORD.search(before)
    return word is not None and classify(word[0]).has("setting", "usual_setting", "trial")


def _tag(words: Sequence[str], numbers: Sequence[str]) -> str:
    return "".join(word + number for word, number in zip(words, [*numbers, ""], strict=True))


def _spelled_out(text: str) -> str:
    return _CAMEL_HUMP.sub("_", text).lower()
