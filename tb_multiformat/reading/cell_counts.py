"""Whether a column is a curve or text is decided by most of its cells, so at the table's end."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import is_whole
from tb_multiformat.model import limits
from tb_multiformat.model.notice import DECIMAL_COMMA, Fix, Notice, set_in_settings, tally
from tb_multiformat.model.table import INDEX, Table, is_unnamed

_SEPARATED_DIGITS = re.compile(r"[+-]?\d+(?:,\d+)+")
_THOUSANDS_COMMA = Fix("decimal", ".", "Read 1,500 as fifteen hundred")
_NUMBER_WITH_UNIT = re.compile(r"[$€£]?\s?[+-]?\d[\d.,]*\s?(?:[^\d\s:]{0,3}|/\d+)")


@dataclass(frozen=True)
class CellCounts:
    """What the columns have held so far, and what to say of their text either way."""

    numbers: Mapping[str, int] = field(default_factory=dict)
    words: Mapping[str, int] = field(default_factory=dict)
    if_curve: Sequence[Notice] = ()
    if_text: Sequence[Notice] = ()
    unnamed_curves: frozenset[str] = frozenset()
    """Columns without a name that hold fractions, and so are no index."""
    only_words: Mapping[str, str | None] = field(default_factory=dict)
    """The word of each column that has held text, or None once it has held another."""

    def with_block(self, block: Table, names: Sequence[str]) -> CellCounts:
        numbers, words = Counter(self.numbers), Counter(self.words)
        if_curve: list[Notice] = []
        if_text: list[Notice] = []
        unnamed, only_words = set(self.unnamed_curves), dict(self.only_words)
        for name in names:
            column = block.columns[name]
            numbers[name] += (count := (len(column.values) + column.balance) // 2)
            if column.codes is not None:
                words[name] += len(column.values) - count
                word = column.words[0] if len(column.words) == 1 else None
                only_words[name] = word if only_words.get(name, word) == word else None
            if is_unnamed(name):
                unnamed.update([] if name == INDEX or is_whole(column) else [name])
            elif column.codes is not None:
                _describe_words(block, name, if_curve, if_text)
        limits.COLUMNS.enforce(len(numbers))
        return CellCounts(
            numbers,
            words,
            tally([*self.if_curve, *if_curve]) if if_curve else self.if_curve,
            tally([*self.if_text, *if_text]) if if_text else self.if_text,
            frozenset(unnamed),
            only_words,
        )

    @property
    def constant_words(self) -> dict[str, str]:
        return {
            name: word
            for name, word in self.only_words.items()
            if word and self.words[name] > 1 and not self.numbers[name]
        }

    @property
    def text_columns(self) -> set[str]:
        return {name for name, count in self.words.items() if count > self.numbers[name]}

    def notices(self) -> Iterator[Notice]:
        text = self.text_columns
        yield from (notice for notice in self.if_curve if notice.fields["column"] not in text)
        yield from (notice for notice in self.if_text if notice.fields["column"] in text)
        for name in text:
            if (count := self.numbers[name]) and _should_hold_numbers(name):
                cause = f"skipped a number in {name!r}, which holds mostly text"
                yield Notice(cause, count=count, kind="number-in-text", fields={"column": name})
        if count := sum(self.numbers[name] for name in self.unnamed_curves - text):
            cause = "skipped a number in a column that has no name"
            yield Notice(cause, count=count, kind="unnamed-column")


def _should_hold_numbers(name: str) -> bool:
    return classify(name).is_score or classify(name).is_familiar_counter


def _describe_words(block: Table, name: str, if_curve: list[Notice], if_text: list[Notice]) -> None:
    """In a curve any text is a loss. In a text column, only what looks meant as a number is."""
    words = block.columns[name].words
    has_comma = [bool(_SEPARATED_DIGITS.fullmatch(word)) for word in words]
    comma = _notice(block, name, has_comma, about_comma=True)
    if_curve += [*comma, *_notice(block, name, [not each for each in has_comma])]
    if_text += comma
    if _should_hold_numbers(name):
        pairs = zip(words, has_comma, strict=True)
        if_text += _notice(
            block, name, [not c and bool(_NUMBER_WITH_UNIT.fullmatch(w)) for w, c in pairs]
        )


def _notice(
    block: Table, name: str, is_meant: list[bool], *, about_comma: bool = False
) -> list[Notice]:
    """One notice for the cells whose words are meant, or none."""
    column = block.columns[name]
    rows = column.filled_rows[np.array([*is_meant, False])[column.codes]]
    if not len(rows):
        return []
    kind, fault, remedy = "bad-cell", "that is not a number", ""
    if about_comma:
        kind, fault = "ambiguous-comma", "whose comma may mark decimals or thousands"
        remedy = set_in_settings("decimal")
    return [
        Notice(
            f"skipped a cell of {name!r} {fault}",
            remedy,
            line=block.line_of(rows[0]),
            count=len(rows),
            example=str(column.cell(rows[0])),
            kind=kind,
            fields={"column": name},
            fixes=(DECIMAL_COMMA, _THOUSANDS_COMMA) if about_comma else (),
        )
    ]
