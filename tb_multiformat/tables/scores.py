"""Tells what a job measured from what somebody typed, where both bear a metric's name."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import Any

import numpy as np

from tb_multiformat.model.column import Column
from tb_multiformat.model.series import Floats
from tb_multiformat.tables.vocabulary import (
    HIGHER_IS_BETTER,
    LOWER_IS_BETTER,
    METRICS,
    SPLITS,
    direction_of,
    words_of,
)

_SCORES = METRICS | LOWER_IS_BETTER | HIGHER_IS_BETTER | {"score", "fitness", "cost"}
_EVERYDAY_WORDS = frozenset({"score", "cost", "error", "err", "return", "map", "dice"})
_SETTING = re.compile(
    r"(?i)(?<![a-z])(weight|scale|coeff?|factor|lambda|threshold|clip|type|fn|matrix|mask)s?$"
)
_MEAN_PRECISION = re.compile(r"mAP|(?i:map[_@]?\d)")
_MOST_TYPED_DIGITS = 3
_FEWEST_FOR_A_TREND, _FEWEST_FOR_A_SHAPE = 5, 8
_LEAST_CORRELATION = 0.3


def _score_words(name: str) -> frozenset[str]:
    """`val_map` and `bbox_mAP` are scores, but `label_map` is not."""
    words = words_of(name)
    beside = {word for word in words_of(name.rpartition("/")[2]) if not word.startswith("map")}
    is_mapping = beside and beside.isdisjoint(SPLITS) and not _MEAN_PRECISION.search(name)
    return words & _SCORES - ({"map"} if is_mapping else set())


@lru_cache(maxsize=4096)
def names_a_score(name: str) -> bool:
    return bool(_score_words(name)) and not _SETTING.search(name)


def surely_names_a_score(name: str) -> bool:
    """Games have scores and maps too, and businesses have costs and returns."""
    return names_a_score(name) and not _score_words(name) <= _EVERYDAY_WORDS


def only_resembles_a_score(name: str) -> bool:
    """Such as `loss_weights` and `label_map`."""
    return not _SCORES.isdisjoint(words_of(name)) and not names_a_score(name)


def looks_measured(numbers: Floats) -> bool:
    """Whether some value has more digits than people type."""
    head = numbers[np.isfinite(numbers)][:100].tolist()
    return any(float(f"{each:.{_MOST_TYPED_DIGITS}g}") != each for each in head if each % 1)


def has_trend(numbers: Floats) -> bool:
    """Neighbours in a curve are alike. Neighbouring labels or predictions are not."""
    finite = numbers[np.isfinite(numbers)]
    distinct, ranks = np.unique(finite, return_inverse=True)
    if len(distinct) < max(_FEWEST_FOR_A_TREND, len(finite) ** 0.5):  # Sorted labels repeat.
        return False
    centred = ranks - ranks.mean()
    return bool(centred[1:] @ centred[:-1] > _LEAST_CORRELATION * (centred @ centred))


def levels_off(numbers: Floats) -> bool:
    """Whether fractions move one way, quickly at first and slowly later, as in learning."""
    finite = numbers[np.isfinite(numbers)]
    if len(finite) < _FEWEST_FOR_A_SHAPE or not (finite % 1).any():
        return False
    quarters = np.array_split(finite, 4)
    gains = np.diff([quarter.mean() for quarter in quarters])
    gains *= np.sign(gains[0])
    is_steady = gains.sum() > 3 * quarters[-1].std()
    return bool(is_steady and gains[0] > 2 * abs(gains[2]) and gains[0] > gains[1] > 0)


def improves(name: str, numbers: Floats) -> bool:
    """Whether a score gets better and levels off."""
    if (direction := direction_of(name)) is None or not levels_off(numbers):
        return False
    finite = numbers[np.isfinite(numbers)]
    return bool(finite[-1] < finite[0]) == (direction == "min")


def is_summary(name: str, value: Any, list_name: str, items: list[Any]) -> bool:
    """Whether a value, such as `best_acc`, is the last, least or greatest of a list like it."""
    if _score_words(name).isdisjoint(_score_words(list_name)):
        return False
    numbers = [number for number in Column.of(items).numbers.tolist() if math.isfinite(number)]
    return len(set(numbers)) > 1 and value in (numbers[-1], min(numbers), max(numbers))
