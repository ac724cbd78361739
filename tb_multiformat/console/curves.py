"""At the end of a log: which streams are curves, and whether they count epochs or steps."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tb_multiformat.console import prefixes, words
from tb_multiformat.console.blocks import EPOCH, VALUE_MARK, are_times
from tb_multiformat.console.streams import Key, Stream
from tb_multiformat.formats.interleaved import Account
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.series import Series
from tb_multiformat.tables import vocabulary
from tb_multiformat.tables.rewinds import survivors

Axis = Literal["epoch", "step", "line"]

_FEWEST_UNSCORED = 3
_FEWEST_UNCOUNTED_LOSSES = 5
_FEWEST_UNCOUNTED_SCORES = 12
_MOST_FINAL_SCORES = 30
_MOST_COMPARED = 40


@dataclass
class Curves:
    """What one stream gave."""

    key: Key
    stream: Stream
    series: dict[str, Series]
    axis: Axis
    """With `line`, its lines are numbered from 0."""
    notices: list[Notice]

    @property
    def points(self) -> int:
        return max(series.count for series in self.series.values())

    @property
    def kind(self) -> Key:
        """The same in every launch and under every label."""
        return self.key._replace(launch=0, label="")


def curves_of(key: Key, stream: Stream, table: Account, modified: float) -> Curves:
    found = {tag: each for run in table.runs if not run.name for tag, each in run.series.items()}
    epochs = found.pop(EPOCH, None)
    series = {t.removesuffix(VALUE_MARK): prefixes.dated(s, modified) for t, s in found.items()}
    for name in [name for name in series if vocabulary.plain(name) in vocabulary.TIMESTAMPS]:
        if are_times(series[name].values).all():
            del series[name]
    notices = table.notices
    axis: Axis = "line" if np.isnan(stream.steps.last) else "step"
    if epochs and _is_once_an_epoch(epochs, stream):
        series, axis = {tag: _by_epoch(each, epochs) for tag, each in series.items()}, "epoch"
        if not survivors(epochs.values.astype(np.int64)).all():
            cause = "an epoch is printed again, as after a resume, and its last values are shown"
            notices = [*notices, Notice(cause, line=stream.line + 1, kind="repeated-epoch")]
    return Curves(key, stream, series, axis, notices)


def _is_once_an_epoch(epochs: Series, stream: Stream) -> bool:
    """A resumed job may repeat a few. A running step of the line's own is kept, though."""
    numbers, topic, steps = epochs.values, stream.meaning.topic, stream.steps
    runs_on = not stream.offset and (stream.rows == 1 or steps.least < steps.last)
    if _is_fractional(epochs) or (topic.step == "step" and (runs_on or not topic.has_epoch)):
        return False
    if not topic.has_epoch and (numbers[1:] == numbers[:-1]).any():
        return False  # The line above may be stale, so no point is given up for it.
    distinct = numbers.max() - numbers.min() + 1 if epochs.omitted else len(set(numbers))
    return bool(4 * distinct >= 3 * epochs.count)


def _by_epoch(series: Series, epochs: Series) -> Series:
    steps = np.interp(series.steps, epochs.steps, epochs.values).round().astype(np.int64)
    if len(steps) > 1 and series.steps[0] < epochs.steps[0]:  # A score from before the training.
        steps[0] -= 1
    moved, kept = replace(series, steps=steps), survivors(steps)
    return moved if kept.all() else replace(moved.take(kept), omitted=series.omitted)


def _varies(series: Series) -> bool:
    return bool((series.values != series.values[0]).any())


def _is_fractional(series: Series) -> bool:
    return bool((series.values != np.rint(series.values)).any())


def shows_training(curves: Curves) -> bool:
    """Whether this stream alone makes the file a training log."""
    return any(s.count > 1 and _is_evidence(curves, n, s) for n, s in curves.series.items())


def _is_evidence(curves: Curves, name: str, series: Series) -> bool:
    """The less the name tells, the more is asked of the counter and of the count."""
    topic, is_score = curves.key.topic, words.is_score(name)
    is_plain = is_score and words.is_plain_score(name)
    if topic.is_counted and is_plain:
        return True
    is_stated = topic.is_counted or is_plain or curves.stream.meaning.is_assigned
    if not (is_stated and _is_fractional(series) and _varies(series)):
        return False
    if topic.is_counted and words.split_in(name) and (is_score or name.isalpha()):
        return True
    if not is_score:
        is_measured = name.endswith(")") or "time" in name.lower()
        return topic.has_epoch and series.count >= _FEWEST_UNSCORED and not is_measured
    if curves.axis != "line" and (topic.step != "bare" or topic.has_epoch):
        return True
    if is_plain and "accura" not in name.lower():
        return series.count >= _FEWEST_UNCOUNTED_LOSSES
    is_placed = curves.stream.is_counted or bool(words.split_in(name) or curves.key.split)
    return is_placed and series.count >= _FEWEST_UNCOUNTED_SCORES


def worth_showing(every: list[Curves], *, is_vouched_for: bool) -> list[Curves]:
    """Curves, and after them the scores that were printed once, when the curves had begun."""
    curves = [each for each in every if _is_curve(each)]
    curves = [each for each in curves if not _echoes(each, curves)]
    once = [each for each in every if each.points == 1 and each.stream.meaning.has_score]
    if is_vouched_for and not curves:
        return once[-_MOST_FINAL_SCORES:]
    kinds, starts = {each.kind for each in curves}, first_lines(curves)
    leading = {each.kind for each in curves if each.stream.line == starts[each.key.launch]}
    # A launch that has only just begun has one point of what is a curve in another.
    begun = starts.keys() | {each.key.launch for each in once if each.kind in leading}
    finals = [
        each
        for each in once
        if each.kind not in kinds
        and each.stream.line > starts.get(each.key.launch, np.inf)
        and not (each.stream.meaning.is_prose or _echoes(each, curves))
    ]
    firsts = [each for each in once if each.kind in kinds and each.key.launch in begun]
    return curves + firsts + finals[-_MOST_FINAL_SCORES:]


def _is_curve(curves: Curves) -> bool:
    meaning, varies = curves.stream.meaning, any(map(_varies, curves.series.values()))
    if curves.points < 2:
        return False
    if meaning.has_score:
        return varies or curves.stream.is_counted
    is_long = meaning.topic.is_counted or curves.points >= _FEWEST_UNSCORED
    return (
        varies
        and is_long
        and not meaning.is_prose
        and (meaning.is_assigned or meaning.has_fraction)
    )


def _echoes(curves: Curves, others: list[Curves]) -> bool:
    """Such as `saved the model (val_loss=0.31)`, which repeats some points of a longer curve."""
    if len(curves.series) > 1 or curves.axis == "line":
        return False
    [(name, series)] = curves.series.items()
    return any(
        vocabulary.words_of(tag) <= vocabulary.words_of(name) and _holds(longer, series)
        for other in others[:_MOST_COMPARED]
        if (other.key.launch, other.key.label) == (curves.key.launch, curves.key.label)
        and other.axis == curves.axis
        and other.points > curves.points
        for tag, longer in other.series.items()
    )


def _holds(longer: Series, series: Series) -> bool:
    at = np.minimum(longer.steps.searchsorted(series.steps), len(longer.steps) - 1)
    return bool(((longer.steps[at] == series.steps) & (longer.values[at] == series.values)).all())


def first_lines(curves: Iterable[Curves]) -> dict[int, int]:
    """For each launch, the line of its first point."""
    latest_first = sorted(curves, key=lambda each: each.stream.line, reverse=True)
    return {each.key.launch: each.stream.line for each in latest_first}
