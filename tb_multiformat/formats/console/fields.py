"""Names each number of a line's template from the words beside it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tb_multiformat.formats.console import endings, name_lists, prefixes, settings, tokens
from tb_multiformat.formats.console.templates import DIGITS, GROUPING_COMMA, Places, Span
from tb_multiformat.formats.console.tokens import Number
from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.names import classify, listed, split_among
from tb_multiformat.model.printout import BRACKET, TOTAL, Field, Kind

_RULE = re.compile(r"[\s|]*[-=_*#~+─━═{}][-=_*#~+─━═{}|┼╪:,\s]*")
_BRACKETED_WORD = re.compile(r"[\W_]{0,200}?\[([^\W\d][\w.=+/-]{0,60})\]")
_BOXED_PAIR = re.compile(
    r"[|│] {0,60}([^\W\d][\w/ .@()%-]{0,60})[|│] {0,2000}[^\s|│][^|│]{0,2000}[|│]\s*$"
)
_NAMED_WORD = re.compile(
    r"""(\w{1,40})['"]?\s?[:=] ?['"]?([^\W\d][\w.+-]{0,60})(?![\w(]|\s?[:=])"""
)
_SPLIT_AFTER_COUNTER = re.compile(r"\b([A-Za-z]{4,5})\((train|val|test)\)(?= {1,9}\[)")
_LIST_OPENING = re.compile(r"\[ {0,4}(?:[\w.]+\()?$")
_NEXT_ITEM = re.compile(r"[^\[\]]{0,40}[, ] ?[\w.(]{0,12}-?[0-9]")
_MOST_FREE_WORDS = 5
_MOST_WORDS_OF_A_RECORD = 16
_LONGEST_NAME = 80
_THOUSANDS = {"k": 1e3, "K": 1e3}


@dataclass(frozen=True)
class Reading:
    """How to read the lines of one template."""

    kind: Kind
    sources: tuple[tuple[str, Span | float | str, float], ...] = ()
    """For each column, where its number lies or what it holds, and a factor."""
    clock: prefixes.Clock | None = None
    spelled: tuple[int, ...] = ()
    """The runs of digits that belong to names, as in `top5`, so that their spelling matters."""


@lru_cache(maxsize=8192)
def learn(template: str, labels: tuple[str, ...] = ()) -> Reading | None:
    """None for a line of no interest. `labels` are further names whose words are wanted."""
    if endings.is_fatal(template):
        return Reading(Kind(mark="fatal"))
    bare = prefixes.blanked(template)
    if _RULE.fullmatch(bare):
        return Reading(Kind(mark="rule"))
    setting = settings.first_name(prefixes.message_of(template))
    if setting == settings.ARGUMENTS:  # Its `epoch=50` and `loss=1.0` are no record.
        return Reading(Kind(setting=setting))
    reading = _Line(template, bare, labels).reading(setting)
    kind = reading.kind
    return reading if kind.fields or kind.setting or kind.split else None


class _Line:
    """Gives the numbers of one template their names, from left to right."""

    def __init__(self, template: str, bare: str, labels: tuple[str, ...]) -> None:
        self._template, self._places = template, Places(template)
        self._line = tokens.without_bars(bare)
        self._is_bar = self._line != bare
        self._line = tokens.with_decimal_points(self._line)
        self._fields: list[Field] = []
        self._sources: list[tuple[str, Span | float | str, float]] = []
        self._spelled: set[int] = set()
        self._context: list[str] = []
        self._subject = self._base = ""
        """The name that awaits its number in `Loss at step 3: 0.5`, and the latest name."""
        self._topic = ""
        """The score that a long sentence opens with."""
        self._free_words = self._items = 0
        self._bar: str | None = "" if self._is_bar else None
        if process := prefixes.process_in(template, bare):
            self._add(process[0], self._places.source(*process[1]))
        self._take_words_that_label(labels)
        self._listed = self._take_listed_names()
        self._line = _SPLIT_AFTER_COUNTER.sub(r"\2 \1 ", self._line)
        if boxed := _BOXED_PAIR.search(self._line):
            self._line = f"{self._line[: boxed.end(1)]}:{self._line[boxed.end(1) + 1 :]}"

    def reading(self, setting: str) -> Reading:
        scanner = tokens.Scanner(self._line)
        numbers, labels = scanner.numbers, len(self._fields)
        for number in (each for each in numbers if each.start in self._listed):
            number.name, number.is_assigned = self._listed[number.start], True
        for place, number in enumerate(numbers):
            self._take(number, numbers[place - 1] if place else None, numbers[place + 1 :][:1])
        rest = [
            word
            for word in scanner.rest
            if not (numbers and word in numbers[-1].after and self._base)
        ]
        free_words = self._free_words + len(rest)
        is_mixed = (
            len({classify(word).split == "train" for word in scanner.rest if classify(word).split})
            > 1
        )
        split = "" if is_mixed or free_words > _MOST_FREE_WORDS else split_among(scanner.rest)
        if free_words > _MOST_WORDS_OF_A_RECORD:
            return Reading(Kind(setting=setting))
        has_numbers = len(self._fields) > labels
        if not (has_numbers or split or setting or any(f.name != BRACKET for f in self._fields)):
            return Reading(Kind())
        is_prose, has_tail = free_words > _MOST_FREE_WORDS, has_numbers and bool(rest)
        kind = Kind(tuple(self._fields), split, setting, self._bar, is_prose, has_tail)
        clock = prefixes.clock_of(self._template, self._places) if has_numbers else None
        return Reading(kind, tuple(self._sources), clock, tuple(sorted(self._spelled)))

    def _take_words_that_label(self, labels: tuple[str, ...]) -> None:
        """Such as `[baseline]` and `model: vit`. They become fields, and leave the line."""
        spans = []
        if found := _BRACKETED_WORD.match(self._line):
            meaning = classify(DIGITS.split(found[1])[0])
            if not (
                meaning.unit or meaning.split or meaning.is_score or meaning.has("job", "process")
            ):
                spans.append((BRACKET, found.span(1), found.span()))
        for found in _NAMED_WORD.finditer(self._line):
            is_wanted = found[1] in labels or classify(found[1]).has("model_column", "run_column")
            if is_wanted and found[2].lower() not in ("nan", "inf"):
                spans.append((found[1], found.span(2), found.span()))
        for name, word, (start, end) in spans:
            self._add(name, self._spell(*word))
            self._line = self._line[:start] + "|" * (end - start) + self._line[end:]

    def _take_listed_names(self) -> dict[int, list[str]]:
        """By where their numbers start. The lists' names and slashes leave the line."""
        names: dict[int, list[str]] = {}
        for start, by_place in [*name_lists.listed_names(self._line)]:
            first, last, line = min(by_place), max(by_place), self._line
            self._spell(start, first)
            names |= {place: name.split() for place, name in by_place.items()}
            values = line[first:last].replace("/", "|")
            self._line = line[:start] + "|" * (first - start) + values + line[last:]
        return names

    def _spell(self, start: int, end: int) -> str:
        self._spelled.update(self._places.runs(start, end))
        return self._template[start:end].replace(GROUPING_COMMA, "")

    def _add(
        self, name: str, source: Span | float | str, factor: float = 1, *, is_assigned: bool = False
    ) -> None:
        self._sources.append((str(len(self._fields)), source, factor))
        context = tuple(DIGITS.sub("", word) for word in self._context[-_MOST_FREE_WORDS:])
        self._fields.append(Field(name, context, is_assigned))
        self._context = []

    def _free(self, words: Sequence[str]) -> None:
        self._free_words += len(words)
        self._context += [word for word in words if word.lower() not in listed("link")]

    def _take(self, number: Number, previous: Number | None, following: list[Number]) -> None:
        own = previous.after if previous and self._base == _trimmed(previous.after) else []
        self._free(number.earlier[len(own) :])
        text = self._line[number.start : number.end]
        is_whole = text.replace(GROUPING_COMMA, "").isdigit()
        between = self._line[number.end : following[0].start] if following else ""
        is_bare_next = bool(following and not following[0].name)
        counts = (
            classify(" ".join(number.name[-2:])).unit or classify("".join(number.name[-1:])).unit
        )
        is_share = number.total and number.name and not counts
        if is_whole and following and _is_stretch(number, following[0]):
            self._take_stretch(number, following[0])
        elif (
            is_share
            and is_whole
            and number.is_bracketed
            and classify(" ".join(number.name)).is_split
        ):
            self._free(number.name)  # `Test: [10/20]` counts the batches of a split.
            self._add_number("", number, is_whole=True)
        elif is_bare_next and is_share and _is_ratio(following[0]):
            following[0].name, following[0].is_assigned = number.name, True  # `95/100 (95%)`
            following[0].is_bracketed = False
        elif (
            is_bare_next
            and (is_whole or (between == ": " and "at" in number.name))
            and number.name
            and between.strip() in ("=", ":")
            and not (
                counts or classify(number.name[-1]).has("job", "process") or number.is_assigned
            )
        ):  # `Head 0 = 0.5`, `mAP at IoU 0.5: 0.7`
            following[0].name = [*number.name, self._spell(number.start, number.end)]
        else:
            name = self._name(
                number, previous, is_counter=bool(counts) and is_whole, is_whole=is_whole
            )
            self._add_number(name, number, is_whole=is_whole)

    def _take_stretch(self, number: Number, value: Number) -> None:
        """`Loss after 20 epochs: 0.5` has a counter, and `over 20 epochs` only a window."""
        words = [*number.name]
        if words[-1].lower() in ("after", "at"):
            self._add_number(_trimmed(value.name), number, is_whole=True)
        while words and _leads_to_stretch(words[-1]):
            words.pop()
        split = split_among(value.name) if not split_among(words) else ""
        value.name, value.is_assigned, self._base = [*filter(None, [split]), *words], True, ""

    def _name(
        self, number: Number, previous: Number | None, *, is_counter: bool, is_whole: bool
    ) -> str:
        base, self._base = self._base, ""
        phrase, items, self._items = _trimmed(number.name), self._items, 0
        if is_counter:
            return self._name_of_counter(number.name)
        if name := self._name_of_sentence(number):
            return name
        if phrase:
            is_linked = number.name[-1] in listed("link") and number.name[-1] != "is"
            is_call = self._line[: number.start].endswith(number.name[-1] + "(")
            is_terse = len(phrase.split()) <= 2 and not (is_linked or is_call)
            is_stated = classify(phrase).is_score and not (is_linked and is_whole)
            if not (number.is_assigned or is_terse or is_stated):
                self._free(number.name)
                return ""
            self._spell_digits(number.name, 0, number.start)
            self._base = phrase
        elif self._subject and (number.is_assigned or number.name):
            self._base, self._subject = self._subject, ""
            self._context = []
        elif number.name:  # `improved from 0.5 to 0.4`
            self._free(number.name)
            return ""
        elif base and previous:
            self._base, self._items = base, items
            if name := self._name_after_number(number, previous):
                return name
            self._base = ""
        if not self._base and len((after := _trimmed(number.after)).split()) in (1, 2):
            self._base = after
            self._spell_digits(number.after, number.end, len(self._line))
        is_first_item = _LIST_OPENING.search(self._line, max(number.start - 16, 0), number.start)
        if self._base and is_first_item and _NEXT_ITEM.match(self._line, number.end):
            self._items = 1
            return f"{self._base}/0"
        return self._base

    def _name_of_sentence(self, number: Number) -> str:
        """`Accuracy of the network on the 500 test images: 54 %` gives `test Accuracy`."""
        words = [*number.earlier, *number.name]
        opens = len(words) > _MOST_FREE_WORDS and words[1] == "of" and classify(words[0]).is_score
        self._topic = words[0] if opens else self._topic
        if not (self._topic and number.is_assigned and (split := split_among(words))):
            return ""
        name, self._topic, self._context = f"{split} {self._topic}", "", []
        return name

    def _name_of_counter(self, words: list[str]) -> str:
        """`Average loss at step` is the counter `step`, and the subject of the number to come."""
        links = [at for at, word in enumerate(words) if word.lower() in listed("link")]
        start = links[-1] + 1 if links else 0
        if classify(" ".join(words[start:])).is_score:
            start = len(words) - 1
        if classify(subject := _trimmed(words[:start])).is_score:
            self._subject = subject
        else:
            self._free(words[:start])
        return " ".join(words[start:])

    def _name_after_number(self, number: Number, previous: Number) -> str:
        """For a number that goes with the one before it: in a list, or in brackets."""
        if number.qualifier:
            return self._base
        between = self._line[previous.end : number.start]
        if self._items and "]" not in between and self._items < LONGEST_VECTOR:
            self._items += 1
            return f"{self._base}/{self._items - 1}"
        is_mean = between.strip(" %s") == "(" and not number.total and number.unit != "%"
        is_mean = is_mean and bool(number.unit or not self._line[number.end :][:1].isalpha())
        return (
            f"{self._base} (avg)"
            if is_mean and "." in self._line[number.start : number.end]
            else ""
        )

    def _spell_digits(self, words: Sequence[str], start: int, end: int) -> None:
        """Of the words that lie before a number, or with `start` behind it."""
        find = self._line.find if start else self._line.rfind
        for word in words:
            if DIGITS.search(word) and (at := find(word, start, end)) >= 0:
                self._spell(at, at + len(word))

    def _add_number(self, name: str, number: Number, *, is_whole: bool) -> None:
        factor = _THOUSANDS.get(number.unit) or (number.unit == "M" and classify(name).unit and 1e6)
        for remark in (number.qualifier, "" if factor or number.unit == "%" else number.unit):
            name = (
                f"{name} ({remark})".lstrip()
                if remark and (name or remark != number.qualifier)
                else name
            )
        if len(name) > _LONGEST_NAME:
            return
        place, source = len(self._fields), self._places.source(number.start, number.end)
        text = slice(number.start, number.end)
        if isinstance(source, Span) and "." in self._line[text] and "." not in self._template[text]:
            source = source._replace(has_decimal_comma=True)
        self._add(name, source, factor or 1, is_assigned=number.is_assigned)
        if not number.total:
            return
        total = self._places.source(*number.total)
        if not is_whole:
            self._add(f"{name} (2)", total, is_assigned=number.is_assigned)
            return
        self._sources.append((f"{place}{TOTAL}", total, 1))
        if self._is_bar and not classify(name).counts_epochs:
            self._bar = self._spell(*number.total)


def _trimmed(words: Sequence[str]) -> str:
    """A phrase less the words at its ends that only link it, or `""` if it tells of a change."""
    words, links = list(words), listed("link")
    while words and words[-1].lower() in links and (len(words) > 1 or words[0].islower()):
        if words.pop().lower() in ("from", "to", "by"):
            return ""
    if len(words) > 2 and classify(words[0]).unit and words[1] == "with":
        words.pop(0)  # `20 steps with reward 0.5`
    while len(words) > 1 and words[0].lower() in links:
        words.pop(0)
    return " ".join(" ".join(words).split())


def _is_stretch(number: Number, following: Number) -> bool:
    """Whether it is the 20 of `reward over 20 episodes: 0.5` or `accuracy on 20 images: 0.5`."""
    if not number.name or number.is_assigned or following.earlier or number.unit:
        return False
    is_stated = following.is_assigned or following.name[-1:] in (["is"], ["was"])
    things, phrase = classify(_trimmed(following.name)), classify(" ".join(number.name))
    is_sample = "on" in number.name[-2:] and phrase.is_score and not things.is_score
    return is_stated and bool(things.unit or is_sample) and _leads_to_stretch(number.name[-1])


def _leads_to_stretch(word: str) -> bool:
    return word.lower() in listed("link") or word.lower() in listed("window")


def _is_ratio(number: Number) -> bool:
    return number.is_assigned or (number.unit == "%" and number.is_bracketed)
