"""Cuts a line into its numbers, each with the words that stand beside it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from tb_multiformat.infer.names import classify, listed

_LETTER = r"(?:[^\W\d]|[\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e])"
_EXPONENT = r"(?:(?:[eE][-+]?|D[-+])[0-9]+)"
_UNSIGNED = rf"(?:[0-9]+(?:\x01[0-9]+)*(?:\.[0-9]+|\.(?=e[-+][0-9]))?|\.[0-9]+){_EXPONENT}?"
NUMBER = rf"-?(?:{_UNSIGNED}|(?i:nan|inf(?:inity)?)\b)"
_WHOLE = r"(?![0-9]|\.[0-9])"
_WORD_PARTS = (
    _LETTER,
    rf"(?<=[A-Za-z_])[0-9]+{_WHOLE}",  # top5
    r"@(?:[0-9]?\.[0-9]+(?::[0-9]?\.[0-9]+(?=[ :=]))?|[0-9]+)",  # mAP@0.5:0.95, R@1
    rf"[./\\'@-](?={_LETTER})",  # train/loss
    rf"(?:-|(?<=_))[0-9]+(?:\.[0-9]+)?{_WHOLE}",  # Top-1, iou_0.5
)
_WORD_ENDS = (
    r" ?\((?:[^()=:]|\([^()=:]{1,8}\)){1,16}\)(?= ?[:=])",  # time (s), D(G(z))
    r" ?\([^()=:0-9]{1,16}\)(?= {1,9}-?[0-9]+\.[0-9])",  # f1 (micro avg) 0.5
    r"(?: {1,9}\(\w{1,8}\))? ?@\[[^\]]{1,60}\]",  # Precision (AP) @[ IoU=0.50 ]
)
_WORD = rf"{_LETTER}(?:{'|'.join(_WORD_PARTS)})*(?:{'|'.join(_WORD_ENDS)})?"
_NO_NUMBERS = (
    r"[0-9]+(?::[0-9]+){2}(?:\.[0-9]+)?",  # 1:02:03
    r"[0-9]+:[0-9]+(?=[<\], ]|$)(?<![0-9]{3})",  # 02:03
    r"[0-9]+(?:\.[0-9]+){2,}|[0-9]+(?:-[0-9]+){2,}",  # Versions and dates.
    r"(?:(?<=[:=])|(?<=[:=] ))(?:None|null|N/A|n/a)\b",  # A value that is not known yet.
    r"[0-9]+[hm] ?[0-9]+(?:\.[0-9]+)?[ms]\b",  # 1m 5s
    r"[\w./\\-]{0,200}[\w]\.(?:pt|pth|ckpt|h5|pkl|bin|png|jpg|json|csv|txt|npy|tar|safetensors)\b",
)
_UNIT = (
    r" ?[%轮步]|[A-Za-zµ]{1,8}(?:/[A-Za-z]{1,9})?\b"
    r"| [A-Za-z秒]{1,9}(?:/[A-Za-z]{1,9})?\b(?! *[-:=0-9\[]| [A-Za-z])"
)
_TOKEN = re.compile(
    r"(?P<wrapper>\b(?:tf\.)?(?:[Tt]ensor|[Aa]rray|np\.float[0-9]+|np\.int[0-9]+)\()"
    r"|(?P<skip>(?:, )?\b(?:device|dtype|grad_fn|shape|requires_grad)="
    r"(?:\([^()]{0,30}\)|[^,() ]{1,40}))"
    rf"|(?P<other>{'|'.join(_NO_NUMBERS)})"
    rf"|(?P<number>(?:(?<![0-9])-)?(?:{_UNSIGNED}|(?i:nan|inf(?:inity)?)\b))"
    rf"(?:(?: {{0,9}}/ {{0,9}}| (?i:of) )(?P<total>{_UNSIGNED}))?(?P<unit>{_UNIT})?"
    rf"|(?P<word>{_WORD})"
    r"|(?P<assign>[:=\uff1a](?![=>])|['\"], (?=[-0-9\[]|array\()"
    r"| \.{3,}(?= )|\s?(?:->|→)(?= ?[0-9]))"
    r"|(?P<open>[\[(])|(?P<gap> {2,}|\t)|(?P<quiet>[ '\"#$+]|\.(?=:))|(?P<mark>==|.)"
)
_NUMBERED_WORD = re.compile(rf"({_LETTER}+?)[_-]?[0-9]+(?=[\s:,/\]\[|)]|$)")
_RANK_ACCURACY = re.compile(r"(?i:rank)-?[0-9]{1,2} {0,9}[:=] {0,9}[0-9]+\.[0-9]")
_QUALIFIER = re.compile(r" ?\((\w{1,12})\)(?! ?[:=])")
_BAR = re.compile(
    r"(?<![0-9])[0-9]{1,9}%\|[^|A-Za-z]{0,400}\||\[[=>.\- ]{3,400}\]|[━█╸]+"
    r"|\[[0-9:]{1,20}<[0-9:?]{1,20}, {1,9}[0-9.?]{1,12} ?[\w/]{1,24}"
)
_BREAK = re.compile(r"[)\]]|~[0-9]")
"""No name reaches across the list `(loss, acc) = (0.5, 0.9)`, or to the estimate `~0.5`."""
_DECIMAL_COMMA = re.compile(
    r"(?<!\w)(?P<name>\w{1,40})(?: ?[:=] {0,9}| {1,9})-?[0-9]+(?P<mark>[,\x01])"
    r"(?=[0-9]+(?![.,\x01]?[0-9]))"
)
_DECIMAL_POINT = re.compile(r"[0-9]\.[0-9]")
_MOST_WORDS, _TERSE_WORDS = 5, 2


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
    qualifier: str = ""
    """The split in `0.5 (val)`."""
    after: list[str] = field(default_factory=list)
    """The words just after it, where they name no other number."""
    beyond: list[str] = field(default_factory=list)
    """If it has no name, the words from which only some marks part it."""


def with_decimal_points(line: str) -> str:
    """A line has decimal commas if a score is such as `0,53`, or a loss such as `1,250`.

    Where other numbers have points, only the scores do.
    """

    def is_telling(found: re.Match[str]) -> bool:
        meaning = classify(found["name"])
        return meaning.is_score and (found["mark"] == "," or "loss" in meaning.words)

    def pointed(found: re.Match[str]) -> str:
        is_decimal = is_telling(found) or (found["mark"] == "," and not has_points)
        return found[0][:-1] + "." if is_decimal else found[0]

    if not any(map(is_telling, _DECIMAL_COMMA.finditer(line))):
        return line
    has_points = _DECIMAL_POINT.search(line)
    return _DECIMAL_COMMA.sub(pointed, line)


def without_bars(line: str) -> str:
    """The line with a progress bar's drawing and times blanked."""
    return _BAR.sub(lambda found: "|" * len(found[0]), line)


class Scanner:
    """Goes through a line once. Then `numbers` are its numbers, and `rest` its last words."""

    def __init__(self, line: str) -> None:
        self.numbers: list[Number] = []
        self.rest: list[str] = []
        self._phrase: list[str] = []
        self._parted: list[str] = []
        self._is_closed = self._is_assigned = self._is_bracketed = self._follows_number = False
        at = 0
        while token := _TOKEN.match(line, at):
            at = self._take(token)
        self._drop_phrase()
        _name_across_marks(self.numbers)

    def _take(self, token: re.Match[str]) -> int:
        kind = "number" if token["number"] else token.lastgroup
        if kind == "number":
            return self._take_number(token)
        if kind == "word":
            return self._take_word(token)
        if kind in ("assign", "open", "wrapper", "gap"):
            self._is_closed = bool(self._phrase)
            self._is_assigned |= kind == "assign"
            self._is_bracketed |= kind == "open"
            self._follows_number &= kind != "assign"
        elif kind in ("mark", "other"):
            if kind == "other":  # The words named a duration, a date, a version or a file.
                self._phrase = self._parted = []
            is_break = _BREAK.match(token.string, token.start())
            self._parted = [] if is_break else self._phrase or self._parted
            self._drop_phrase()
            self._is_assigned = self._is_bracketed = self._follows_number = False
        return token.end()

    def _take_word(self, token: re.Match[str]) -> int:
        """The digits of `Epoch12` and `rank0` are a number. Those of `top5` belong to the name."""
        if self._is_closed:
            self._drop_phrase()
        self._is_assigned = self._is_bracketed = False
        self._parted = []
        numbered = _NUMBERED_WORD.match(token.string, token.start())
        if _RANK_ACCURACY.match(token.string, token.start()):
            numbered = None
        if numbered and ((meaning := classify(numbered[1])).unit or meaning.has("job", "process")):
            self._phrase.append(numbered[1])
            return numbered.end(1) + (token.string[numbered.end(1)] in "_-")
        self._phrase.append(token[0])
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
        known = unit.lower() in listed("time_unit") or unit.lower() in listed("size_unit")
        if not (known or unit in ("", "%") or "/" in unit):
            unit, end = "", token.start("unit")
        number = Number(
            *token.span("number"),
            name=self._phrase[-_MOST_WORDS:],
            earlier=self.rest + self._phrase[:-_MOST_WORDS],
            is_assigned=self._is_assigned,
            is_bracketed=self._is_bracketed,
            total=token.span("total") if token["total"] else None,
            unit=unit,
            beyond=self._parted if "." in token["number"] and unit in ("", "%") else [],
        )
        if (qualifier := _QUALIFIER.match(token.string, end)) and classify(qualifier[1]).is_split:
            number.qualifier, end = qualifier[1], qualifier.end()
        self.numbers.append(number)
        self.rest, self._phrase, self._parted, self._follows_number = [], [], [], True
        self._is_closed = self._is_assigned = self._is_bracketed = False
        return end


def _name_across_marks(numbers: list[Number]) -> None:
    """For `loss => 0.5 acc => 0.9`, whatever the marks, and not for `0.5 loss, 0.9 acc`.

    Names come first if the last number has none behind it, and none is needed before the first.
    """
    places = [at for at, number in enumerate(numbers) if 0 < len(number.beyond) <= _TERSE_WORDS]
    if not any(classify(" ".join(numbers[at].beyond)).is_score for at in places):
        return
    before = numbers[places[0] - 1] if places[0] else None
    if numbers[places[-1]].after or (before and before.after and not before.name):
        return
    for at in places:
        number = numbers[at]
        number.name, number.is_assigned = number.beyond, True
        number.earlier = number.earlier[: -len(number.beyond)]
        if at and numbers[at - 1].after is number.beyond:
            numbers[at - 1].after = []
