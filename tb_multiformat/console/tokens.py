"""Cuts a line into its numbers, each with the words that stand beside it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from tb_multiformat.console import words

_LETTER = r"(?:[^\W\d]|[\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e])"
_UNSIGNED = r"(?:[0-9]+(?:\x01[0-9]+)*(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
NUMBER = rf"-?(?:{_UNSIGNED}|(?i:nan|inf(?:inity)?)\b)"
_WORD = (
    rf"{_LETTER}(?:{_LETTER}|(?<=[A-Za-z_])[0-9]+(?![0-9]|\.[0-9])|@[0-9.]*[0-9](?::[0-9]?\.[0-9]+)?"
    rf"|[./\\'@-](?={_LETTER})|(?:-|(?<=_))[0-9]+(?:\.[0-9]+)?(?![0-9]|\.[0-9]))*"
    r"(?:\([^()=:]{1,12}\)(?= ?[:=]))?"
)
_TOKEN = re.compile(
    r"(?P<wrapper>\b(?:tf\.)?(?:[Tt]ensor|[Aa]rray|np\.float[0-9]+|np\.int[0-9]+)\()"
    r"|(?P<skip>\b(?:device|dtype|grad_fn|shape|requires_grad)=(?:\([^()]{0,30}\)|[^,() ]{1,40}))"
    r"|(?P<other>[0-9]+(?::[0-9]+){2}(?:\.[0-9]+)?|[0-9]+:[0-9]+(?=[<\], ]|$)(?<![0-9]{3})"
    r"|[0-9]+(?:\.[0-9]+){2,}|[0-9]+(?:-[0-9]+){2,}|[0-9]+[hm] ?[0-9]+(?:\.[0-9]+)?[ms]\b)"
    rf"|(?P<number>(?:(?<![0-9])-)?(?:{_UNSIGNED}|(?i:nan|inf(?:inity)?)\b))"
    rf"(?:(?: {{0,9}}/ {{0,9}}| of )(?P<total>{_UNSIGNED}))?"
    r"(?P<unit> ?[%轮步]|[A-Za-zµ]{1,8}(?:/[A-Za-z]{1,9})?\b| [A-Za-z秒]{1,9}(?:/[A-Za-z]{1,9})?\b"
    r"(?! *[-:=0-9\[]| [A-Za-z]))?"
    r"|(?P<word>(?i:epoch|step|iter|fold|batch)_?(?=[0-9]+(?:[\s:,/\]]|$))|" + _WORD + ")"
    r"|(?P<assign>[:=\uff1a](?![=>]))|(?P<open>[\[(])|(?P<gap> {2,}|\t)"
    r"|(?P<quiet>[ '\"#$+]|\.(?=:))|(?P<mark>.)"
)
_BAR = re.compile(r"(?<![0-9])[0-9]{1,9}%\|[^|]{0,400}\||\[[=>.\- ]{3,400}\]|[━█╸]+")
_BAR_TIMES = re.compile(r"\[[0-9:]{1,20}<[0-9:?]{1,20}, {1,9}[0-9.?]{1,12} ?[\w/]{1,24}")
_MOST_WORDS = 5


@dataclass
class Number:
    """A number in a line, and what surrounds it."""

    start: int
    end: int
    name: list[str]
    """The words just before it."""
    earlier: list[str]
    """The words between the number before it and its name."""
    is_assigned: bool
    """A `:` or a `=` comes before it."""
    is_bracketed: bool
    total: tuple[int, int] | None
    """Where the 50 of `3/50` lies."""
    unit: str
    after: list[str] = field(default_factory=list)
    """The words just after it, where they name no other number."""


def without_bars(line: str) -> str:
    """Blanks a progress bar's drawing and times, and all of one that other output is glued to."""
    if times := [*_BAR_TIMES.finditer(line)]:
        end = line.find("]", times[-1].end()) + 1
        if end and line[end:].strip():
            return "|" * end + line[end:]
        line = _BAR_TIMES.sub(lambda found: "|" * len(found[0]), line)
    return _BAR.sub(lambda found: "|" * len(found[0]), line)


class Scanner:
    """Goes through a line once. Then `numbers` are its numbers, and `rest` its last words."""

    def __init__(self, line: str) -> None:
        self.numbers: list[Number] = []
        self.rest: list[str] = []
        self._phrase: list[str] = []
        self._is_closed = self._is_assigned = self._is_bracketed = self._follows_number = False
        at = 0
        while token := _TOKEN.match(line, at):
            at = self._take(token)
        self._drop_phrase()

    def _take(self, token: re.Match[str]) -> int:
        kind = "number" if token["number"] else token.lastgroup
        if kind == "number":
            return self._take_number(token)
        if kind == "word":
            if self._is_closed:
                self._drop_phrase()
            self._phrase.append(token[0])
            self._is_assigned = self._is_bracketed = False
        elif kind in ("assign", "open", "wrapper", "gap"):
            self._is_closed = bool(self._phrase)
            self._is_assigned |= kind == "assign"
            self._is_bracketed |= kind == "open"
            self._follows_number &= kind != "assign"
        elif kind in ("mark", "other"):
            if kind == "other":  # The words named a duration, a date or a version.
                self._phrase = []
            self._drop_phrase()
            self._is_assigned = self._is_bracketed = self._follows_number = False
        return token.end()

    def _drop_phrase(self) -> None:
        if self._phrase and self._follows_number:
            self.numbers[-1].after = self._phrase
            self._follows_number = False
        self.rest += self._phrase
        self._phrase, self._is_closed = [], False

    def _take_number(self, token: re.Match[str]) -> int:
        unit, end = (token["unit"] or "").strip(), token.end()
        if unit in ("轮", "步"):  # Chinese puts the counter's name last.
            self._phrase, unit = [unit], ""
        if not (unit in ("", "%") or "/" in unit or unit.lower() in words.UNITS):
            unit, end = "", token.start("unit")
        name = self._phrase[-_MOST_WORDS:]
        self.numbers.append(
            Number(
                *token.span("number"),
                name=name,
                earlier=self.rest + self._phrase[:-_MOST_WORDS],
                is_assigned=self._is_assigned,
                is_bracketed=self._is_bracketed,
                total=token.span("total") if token["total"] else None,
                unit=unit,
            )
        )
        self.rest, self._phrase, self._follows_number = [], [], True
        self._is_closed = self._is_assigned = self._is_bracketed = False
        return end
