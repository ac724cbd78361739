"""Whether two curves are one metric, by their names or by their values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import chain

import numpy as np

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.model.series import Floats, Series

_SAME_AS_SAVED = 1e-4
_FEWEST_VALUES = 3
_LEAST_SHARE = 0.8
_MOST_COMPARED = 40
_MOST_PROBES, _MOST_CANDIDATES, _MOST_INDEXED = 20, 8, 200_000
_SHORTEST_ABBREVIATION = 3
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*|[^\W_]+")


def has_same_name(tag: str, other: str) -> bool:
    """`acc` is `Accuracy/train`, and `val_loss` is `eval/loss`."""
    (split, words), (other_split, other_words) = _meaning(tag), _meaning(other)
    pairs = zip(words, other_words, strict=False)
    is_alike = len(words) == len(other_words) and all(_abbreviates(*sorted(p)) for p in pairs)
    return split == other_split and is_alike


@lru_cache(maxsize=4096)
def _meaning(tag: str) -> tuple[str, list[str]]:
    words = [word.lower() for word in _WORD.findall(tag)]
    named = sorted(w for w in words if not (classify(w).is_split or w in listed("tag_filler")))
    return classify(tag).split or "train", named


def _abbreviates(short: str, long: str) -> bool:
    is_cut = len(short) >= _SHORTEST_ABBREVIATION and long.startswith(short) and long.isalpha()
    return short == long or is_cut


def has_same_points(series: Series, other: Series) -> bool:
    """Where both have points: while a job runs, one file is often a row ahead."""
    if series.steps[0] != other.steps[0]:
        return False
    _, here, there = np.intersect1d(series.steps, other.steps, return_indices=True)
    return np.allclose(series.values[here], other.values[there], _SAME_AS_SAVED, 0, equal_nan=True)


def rounds(printed: Series, exact: Series, *, throughout: bool) -> bool:
    """Whether the printed values are the exact ones, to the digits that were printed.

    `throughout` also asks that few printed points lack an exact one: a table of the best
    accuracies so far agrees with the accuracy, and cannot stand in for it.
    """
    for values, others in _alignments(printed, exact):
        if throughout and len(values) < _LEAST_SHARE * printed.count:
            continue
        is_finite = np.isfinite(values)
        values, others = values[is_finite][:_MOST_COMPARED], others[is_finite][:_MOST_COMPARED]
        if not values.any():
            continue
        # Any smooth curve rounds to one or two values.
        slack = _rounding(printed, values) if has_several_values(values) else 0
        if np.isclose(values, others, 1e-6, slack).mean() >= _LEAST_SHARE:
            return not throughout or len(values) > 1
    return False


def has_several_values(values: Floats) -> bool:
    """Whether a curve has enough distinct values that its agreeing with another is no chance."""
    return len(np.unique(values[:_MOST_COMPARED])) >= _FEWEST_VALUES


def _alignments(printed: Series, exact: Series) -> Iterator[tuple[Floats, Floats]]:
    """The values of both at the same steps, counted from 0 or from 1, and then in order."""
    fewest = min(_FEWEST_VALUES, printed.count)
    for shift in (0, 1, -1):
        _, here, there = np.intersect1d(printed.steps + shift, exact.steps, return_indices=True)
        if len(here) >= fewest:
            yield printed.values[here], exact.values[there]
    if (both := min(len(printed.steps), len(exact.steps))) >= fewest:
        yield printed.values[:both], exact.values[:both]


def _rounding(printed: Series, values: Floats) -> Floats:
    """Half a unit of each value's last digit, be the decimals fixed or the significant digits."""
    place, digits = _precision(printed)
    with np.errstate(divide="ignore"):
        magnitudes = np.floor(np.log10(abs(values)))
    halves: Floats = 0.5 * 10 ** np.maximum(place, magnitudes - digits + 1)
    return halves


@lru_cache(maxsize=64)
def _precision(printed: Series) -> tuple[int, int]:
    """The power of ten of the finest digit that was printed, and the most digits in a value."""
    values = printed.values[np.isfinite(printed.values)][:_MOST_COMPARED].tolist()
    numbers = [Decimal(repr(value)).normalize().as_tuple() for value in values]
    return min(0, *(int(each.exponent) for each in numbers)), max(len(n.digits) for n in numbers)


class ValueIndex:
    """Finds, among many curves, the few that a printed one could be a rounding of."""

    def __init__(self, curves: Sequence[Series]) -> None:
        most = max(_MOST_INDEXED // max(len(curves), 1), _MOST_PROBES)
        heads = [curve.values[:most] for curve in curves]
        values = np.concatenate([np.empty(0), *heads])
        order = np.argsort(values)
        self._values = values[order]
        self._owners = np.repeat(np.arange(len(heads)), [len(head) for head in heads])[order]

    def near(self, printed: Series) -> list[int]:
        """Their places in `curves`, by how many of the first printed values they hold."""
        probes = printed.values[np.isfinite(printed.values)][:_MOST_PROBES]
        if not len(probes):
            return []
        slack = _rounding(printed, probes) + 1e-6 * np.abs(probes)
        firsts = np.searchsorted(self._values, probes - slack)
        ends = np.searchsorted(self._values, probes + slack, "right")
        holders = [set(self._owners[a:b].tolist()) for a, b in zip(firsts, ends, strict=True)]
        votes = Counter(chain(*holders)).most_common(_MOST_CANDIDATES)
        return [place for place, count in votes if 2 * count >= votes[0][1]]
