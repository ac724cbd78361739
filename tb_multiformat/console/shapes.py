"""Learns from one skeleton what each of its numbers is: a counter, a label or a named value."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from tb_multiformat.console import endings, prefixes, settings, tokens, words
from tb_multiformat.console.places import DIGITS, Places, Source
from tb_multiformat.console.skeletons import GROUPING_COMMA, Span
from tb_multiformat.console.tokens import Number
from tb_multiformat.tables.vocabulary import is_held_out

_LABEL = re.compile(r"[\W_]{0,200}?\[([^\W\d][\w.=+/-]{0,60})\]")
_BOXED_PAIR = re.compile(r"\|[ \t]*([^\W\d][\w/ .@-]{0,60})\|[ \t]*[^\s|]{1,30}[ \t]*\|$")
_MOST_HEADING_WORDS = 5
_MOST_LEAD_WORDS = 6
_LONGEST_NAME = 80
"""A longer one is a path."""


class Topic(NamedTuple):
    """What a line reports. Lines of one topic make one table, whatever else they differ in."""

    name: str = ""
    """Of its training loss, its first score or else its first value. Empty without values."""
    lead: str = ""
    """The words before the values that name nothing, such as `Generator` or `EMA`."""
    has_epoch: bool = False
    step: str = ""
    """`step`, `batch`, `bare` for one that no word names, or empty."""
    total: str = ""
    """Of a bare step. It tells the training loop's bar from the validation loop's."""

    @property
    def is_counted(self) -> bool:
        return self.has_epoch or bool(self.step)


class Meaning(NamedTuple):
    """All that matters of a line for following the job."""

    topic: Topic = Topic()
    label: str = ""
    split: str = ""
    has_score: bool = False
    has_fraction: bool = False
    """Its first value is no whole number."""
    free_words: int = 0
    """How many of its words name no number."""
    is_assigned: bool = False
    """Its first value follows a `:` or a `=`."""
    setting: str = ""
    """The name that it would set, if it is a setting."""
    is_fatal: bool = False
    is_indented: bool = False

    @property
    def is_prose(self) -> bool:
        return self.free_words > _MOST_HEADING_WORDS


@dataclass(frozen=True)
class Shape:
    """How to read the lines of one skeleton."""

    meaning: Meaning
    values: tuple[tuple[str, Source], ...] = ()
    epoch: Span | None = None
    step: Span | None = None
    step_scale: int = 1
    clock: prefixes.Clock | None = None
    spelled: tuple[int, ...] = ()
    """The runs of digits that belong to names, as in `top5`, so that their spelling matters."""


@lru_cache(maxsize=8192)
def learn(skeleton: str, step_name: str | None = None) -> Shape:
    """`step_name` is the name that the settings give to the step."""
    return _Learner(skeleton, step_name).shape()


def distinct(name: str, taken: Iterable[str]) -> str:
    names = set(taken)
    numbered = (f"{name} ({number})" for number in range(2, len(names) + 3))
    return next(each for each in numbered if each not in names) if name in names else name


class _Learner:
    """Gives the numbers of one line their roles, from left to right."""

    def __init__(self, skeleton: str, step_name: str | None) -> None:
        self._places, self._step_name = Places(skeleton), step_name
        self._line = tokens.without_bars(prefixes.blanked(skeleton))
        if boxed := _BOXED_PAIR.search(self._line[-120:].rstrip()):
            at = self._line.rindex(boxed[0]) + boxed.end(1) - boxed.start()
            self._line = f"{self._line[:at]}:{self._line[at + 1 :]}"
        self._values: dict[str, Source] = {}
        self._first: Number | None = None
        self._counters: dict[str, Number] = {}
        """By role: `epoch`, and one of the kinds of step."""
        self._lead: list[str] = []
        self._free_words = 0
        self._labels: list[str] = []
        self._spelled: set[int] = set()
        self._split = self._section = self._last_name = ""
        """`_section` is the split of a name such as `Val Loss`, which the next scores share."""
        self._last_split = ""
        """Of a name such as `val_loss`, which passes it on only to a name that comes again."""
        self._repeats: dict[str, int] = {}

    def shape(self) -> Shape:
        if labelled := _LABEL.match(self._line):
            self._take_label(labelled)
        first_name = settings.first_name(message := prefixes.message_of(self._places.skeleton))
        if first_name == settings.ARGUMENTS:  # Its `epoch=50` and `loss=1.0` are no record.
            return Shape(Meaning(setting=first_name))
        scanner = tokens.Scanner(self._line)
        for place, number in enumerate(scanner.numbers):
            self._take(number, scanner.numbers[place + 1 : place + 2])
        self._take_words(scanner.rest)
        self._note_digits_of_names(scanner.numbers)
        if not self._values:  # `(56, 224)` is no counter.
            self._counters = {
                r: n for r, n in self._counters.items() if n.name or n.after or n.total
            }
        epoch = self._counters.pop("epoch", None)
        kind, step = next(iter(self._counters.items()), ("", None))
        total = self._spell(*step.total) if step and step.total and kind == "bare" else ""
        scores = [name for name in self._values if words.is_score(name)]
        losses = [name for name in scores if "loss" in name.lower() and not is_held_out(name)]
        name = next(iter(losses or scores or self._values), "")
        first = self._first
        meaning = Meaning(
            Topic(name, " ".join(self._lead[-_MOST_LEAD_WORDS:]), bool(epoch), kind, total),
            label="/".join(self._labels),
            split=self._split or words.split_in(name),
            has_score=bool(scores),
            has_fraction=bool(first and "." in self._line[first.start : first.end]),
            free_words=self._free_words,
            is_assigned=bool(first and first.is_assigned),
            setting=first_name,
            is_fatal=endings.is_fatal(self._places.skeleton),
            is_indented=message[:1].isspace() or not message,
        )
        scale = {"k": 1000, "m": 1_000_000}.get(step.unit.lower(), 1) if step else 1
        clock = self._places.clock() if name else None
        values, spelled = tuple(self._values.items()), tuple(sorted(self._spelled))
        return Shape(meaning, values, self._span(epoch), self._span(step), scale, clock, spelled)

    def _span(self, number: Number | None) -> Span | None:
        source = self._places.source(number.start, number.end) if number else None
        return source if isinstance(source, Span) else None

    def _spell(self, start: int, end: int) -> str:
        self._spelled.update(self._places.runs(start, end))
        return self._line[start:end].replace(GROUPING_COMMA, "")

    def _note_digits_of_names(self, numbers: list[Number]) -> None:
        start = 0
        for number in numbers if self._values else ():
            for word in number.name:
                if DIGITS.search(word) and (at := self._line.rfind(word, start, number.start)) >= 0:
                    self._spell(at, at + len(word))
            start = number.end

    def _take_label(self, found: re.Match[str]) -> None:
        word = found[1]
        is_counter = words.counter_named(DIGITS.split(word)[0])
        if not (is_counter or word.lower() in words.SPLIT_WORDS or words.is_score(word)):
            self._labels.append(self._spell(*found.span(1)))
            self._line = "|" * found.end() + self._line[found.end() :]

    def _take_words(self, free: list[str]) -> None:
        """Words that name no number."""
        self._free_words += len(free)
        for word in free:
            if word.lower() in words.SPLIT_WORDS:
                self._section = words.split_in(word)
                self._split = self._split if self._values else self._section  # `evaluate: test`
            if not self._values:
                self._lead.append(DIGITS.sub("", word))

    def _take(self, number: Number, following: list[Number]) -> None:
        self._take_words(number.earlier)
        text, name = self._line[number.start : number.end], number.name
        is_whole = text.replace(GROUPING_COMMA, "").isdigit() and number.unit in ("", "k", "K", "M")
        if name and is_whole and name[-1].lower() in words.LABELS:
            self._take_words(name[:-1])
            self._labels.append(f"{name[-1].lower()}={self._spell(number.start, number.end)}")
        elif role := self._role(number, is_whole=is_whole, is_last=not following):
            self._take_words(name[:-1])
            self._split = self._split or words.split_in(" ".join(name))
            self._section = self._section or self._split
            self._last_name = "" if self._values else self._name_in(name[:-1])
            self._add_counter(role, number)
        elif not (number.total and following and _is_ratio(following[0])):
            self._add_value(number)
        else:  # `95/100 (95%)` or `95/100=0.95`
            following[0].name, following[0].is_assigned = name, number.is_assigned

    def _role(self, number: Number, *, is_whole: bool, is_last: bool) -> str | None:
        name = " ".join(number.name)
        if self._step_name and is_whole and self._step_name in (name, *number.name[-1:]):
            self._counters = {r: n for r, n in self._counters.items() if r == "epoch"}
            return "step"
        leads = not (self._values or self._counters)
        role = words.counter_named(name, may_be_plural=leads and not is_last)
        if not role and is_whole and not self._values:
            after = [word for word in number.after if word not in words.LINKS]
            role = words.counter_named(after[0]) if after else None
        if role == "epoch" and not number.unit and self._line[number.end - 1].isdigit():
            return role if role not in self._counters else "batch" if is_whole else None
        if not is_whole or role:
            return role if is_whole else None
        if not name and self._follows("step", ", ", number):  # `step: [3, 20]`
            return "bare"
        if not name and self._follows("batch", "-", number):  # `Batch [0-20]`
            del self._counters["batch"]
            return "batch"
        if self._values or (name and not (number.total and _could_lead_a_bar(number))):
            return None
        is_first = not (self._counters or self._lead or is_last)
        is_paired = number.is_bracketed or self._line[: number.start].rstrip().endswith((",", "|"))
        return "bare" if number.total or is_first or (self._counters and is_paired) else None

    def _follows(self, kind: str, mark: str, number: Number) -> bool:
        """Whether only `mark` lies between it and a counter of that kind in brackets."""
        step = self._counters.get(kind)
        return bool(step and step.is_bracketed and self._line[step.end : number.start] == mark)

    def _add_counter(self, role: str, number: Number) -> None:
        """Of two steps, a running one is preferred, and else the first is the epoch."""
        kind = next((kind for kind in self._counters if kind != "epoch"), None)
        if role == "epoch" or kind is None:
            self._counters[role] = number
        elif role == "step" and (kind != "step" or "global" in " ".join(number.name).lower()):
            self._counters.pop(kind)
            self._counters[role] = number
        elif "epoch" not in self._counters and (role != "step" or number.total):
            self._counters = {"epoch": self._counters[kind], role: number}

    def _name_in(self, phrase: list[str]) -> str:
        phrase = list(phrase)
        while phrase and phrase[-1].lower() in words.LINKS:
            if phrase.pop().lower() in ("from", "to", "by"):  # `improved from 0.5 to 0.4`
                return ""
        while phrase and phrase[0].lower() in words.LINKS and len(phrase) > 1:
            phrase.pop(0)
        return " ".join(phrase)

    def _add_value(self, number: Number) -> None:
        if not (name := self._name_of(number)) or name == "ETA" or len(name) > _LONGEST_NAME:
            return
        if split := words.split_in(name):
            is_heading = not words.SPLIT_WORDS.isdisjoint(name.lower().split())
            self._section, self._last_split = split if is_heading else "", split
        elif self._section and (words.is_score(name) or self._section == self._split):
            name = f"{self._section}/{name}"
        elif self._last_split and name in self._values:
            name = f"{self._last_split}/{name}"
        if number.unit not in ("", "%"):
            name = f"{name} ({number.unit})"
        self._repeats[name] = repeat = self._repeats.get(name, 0) + 1
        name = name if repeat == 1 else f"{name} ({repeat})"
        self._values[name] = self._places.source(number.start, number.end)
        self._first = self._first or number
        if number.total and "." in self._line[slice(*number.total)]:
            self._values[f"{name} (2)"] = self._places.source(*number.total)

    def _name_of(self, number: Number) -> str:
        previous, self._last_name = self._last_name, ""
        if number.name:
            name = self._name_in(number.name)
            if not (number.is_assigned or words.is_score(name) or len(name.split()) <= 2):
                self._take_words(number.name)
                return ""
            if number.name[-1] in words.LINKS and not words.is_score(name):
                return ""
            self._last_name = name
            return name
        if previous and not self._values and number.is_assigned:  # `Loss at step 3: 0.5`
            self._lead = self._lead[: -len(previous.split())]
            return previous
        if (
            previous
            and self._values
            and number.is_bracketed
            and not number.total
            and "." in self._line[number.start : number.end]
        ):
            return "" if number.unit == "%" else f"{previous} (avg)"
        return self._name_in(number.after) if 0 < len(number.after) <= 2 else ""


def _is_ratio(number: Number) -> bool:
    return not number.name and (number.is_assigned or (number.unit == "%" and number.is_bracketed))


def _could_lead_a_bar(number: Number) -> bool:
    """`Test: [10/79]` counts, and `Correct: 10/79` does not."""
    return number.is_bracketed or number.name[-1].lower() in words.SPLIT_WORDS
