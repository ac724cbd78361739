"""What a column's values are like: whole, rising, cycling, constant or shaped like learning."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tb_multiformat.model.column import Column
from tb_multiformat.model.series import Floats, Ints, Mask

LARGEST_STEP = 2.0**53
_NEARLY_ALWAYS = 0.9
_MOST_TYPED_DIGITS = 3
_FEWEST_FOR_A_TREND, _FEWEST_FOR_A_SHAPE = 5, 8
_LEAST_CORRELATION = 0.3


@dataclass(frozen=True, slots=True)
class Profile:
    """How numbers run from one row to the next."""

    rises: int
    falls: int
    repeats: int
    is_even: bool
    """Most changes are the same rise."""
    starts_early: bool
    """The first is within a stride of zero, as a loop's count is and a year is not."""

    @classmethod
    def of(cls, numbers: Floats) -> Profile:
        numbers = numbers[np.isfinite(numbers)]
        changes = np.diff(numbers)
        strides = np.sort(changes[changes != 0])
        rises = int(np.count_nonzero(strides > 0))
        usual = strides[len(strides) // 2] if len(strides) > 1 else 0
        return cls(
            rises,
            len(strides) - rises,
            len(changes) - len(strides),
            bool(usual > 0 and 2 * np.count_nonzero(strides == usual) > len(strides)),
            bool(len(strides) and 0 <= numbers[0] <= np.abs(strides).max()),
        )

    @property
    def varies(self) -> bool:
        return bool(self.rises or self.falls)

    @property
    def always_rises(self) -> bool:
        return bool(self.rises) and not (self.falls or self.repeats)

    @property
    def keeps_rising(self) -> bool:
        """Repeats are allowed, and so are the falls of a few resumes, or of even restarts."""
        mostly = self.rises >= _NEARLY_ALWAYS * (self.rises + self.falls)
        return bool(self.rises) and (mostly or self.is_even)


def fractions(numbers: Floats) -> Mask:
    """The numbers that cannot be steps. NaN stands for no number, and so is none of them."""
    found: Mask = (numbers != np.rint(numbers)) | (np.abs(numbers) > LARGEST_STEP)
    return found & ~np.isnan(numbers)


def is_whole(column: Column) -> bool:
    return not np.count_nonzero(fractions(column.values))


def can_count(column: Column) -> bool:
    return column.balance > 0 and is_whole(column)


def is_constant(column: Column) -> bool:
    if column.codes is None and not column.is_empty and column.values[0] != column.values[-1]:
        return bool(np.isnan(column.values).all())
    return len(column.labels()[1]) <= 1


def varies(numbers: Floats) -> bool:
    finite = numbers[np.isfinite(numbers)]
    return bool((finite != finite[:1]).any())


def is_distinct(column: Column) -> bool:
    """Whether every row has a cell of its own."""
    return len(column.labels()[1]) == column.length


def rises(steps: Ints | Floats) -> bool:
    return int(np.count_nonzero(steps[1:] > steps[:-1])) >= len(steps) - 1


def differ(first: Floats, second: Floats) -> Mask:
    """As `!=`, but NaN equals NaN."""
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))


def fill_forward(values: Floats, known: Mask, first: float) -> Floats:
    """Each unknown value becomes the last known one, or `first` before there is any."""
    return np.concatenate([[first], values[known]])[np.cumsum(known)]


def looks_measured(numbers: Floats) -> bool:
    """Whether some value has more digits than people type."""
    head = numbers[np.isfinite(numbers)][:100].tolist()
    return any(float(f"{each:.{_MOST_TYPED_DIGITS}g}") != each for each in head if each % 1)


def has_trend(numbers: Floats) -> bool:
    """Whether consecutive values are correlated, as in a curve and not in a list of predictions."""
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


def improves(numbers: Floats, direction: str | None) -> bool:
    """Whether a score gets better and levels off."""
    if direction is None or not levels_off(numbers):
        return False
    finite = numbers[np.isfinite(numbers)]
    return bool(finite[-1] < finite[0]) == (direction == "min")
