"""From places in the text of a skeleton to the runs of digits that lie there."""

from __future__ import annotations

import re
from bisect import bisect_left

from tb_multiformat.console import prefixes
from tb_multiformat.console.skeletons import Span

DIGITS = re.compile("[0-9]+")

Source = Span | float
"""Where a value lies, or the NaN or infinity that the skeleton spells out."""


class Places:
    """The runs of digits of one skeleton."""

    def __init__(self, skeleton: str) -> None:
        self.skeleton = skeleton
        self._starts = [found.start() for found in DIGITS.finditer(skeleton)]

    def runs(self, start: int, end: int) -> range:
        return range(bisect_left(self._starts, start), bisect_left(self._starts, end))

    def source(self, start: int, end: int) -> Source:
        if not (runs := self.runs(start, end)):
            return float(self.skeleton[start:end])
        return Span(runs[0], runs[-1], self._starts[runs[0]] - start)

    def clock(self) -> prefixes.Clock | None:
        if not (stamp := prefixes.find_stamp(self.skeleton)):
            return None
        parts = {name: text for name, text in stamp.groupdict().items() if text}
        runs = [(n, self.runs(*stamp.span(n))[0]) for n, text in parts.items() if text.isdigit()]
        return prefixes.Clock(tuple(runs), tuple(p for p in parts.items() if not p[1].isdigit()))


def with_digits(skeleton: str, digits: dict[int, str]) -> str:
    runs = iter(range(len(skeleton)))
    return DIGITS.sub(lambda _: digits.get(next(runs), "0"), skeleton)
