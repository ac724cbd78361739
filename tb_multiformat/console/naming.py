"""At the end of a log: which streams are curves, and what their runs and tags are called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from tb_multiformat.console import prefixes, settings, words
from tb_multiformat.console.blocks import EPOCH, VALUE_MARK
from tb_multiformat.console.progress import MOST_STREAMS, Key, Progress, Stream
from tb_multiformat.console.shapes import distinct
from tb_multiformat.formats.interleaved import Account
from tb_multiformat.model.notice import NotALogError, Notice, set_in_settings, tally
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import LineShape, Run, Status, join
from tb_multiformat.model.series import Series
from tb_multiformat.tables import vocabulary
from tb_multiformat.tables.rewinds import survivors

PATTERN_REMEDY = set_in_settings("pattern")

_FEWEST_UNSCORED = 3
_FEWEST_UNCOUNTED = 5
_FEWEST_UNCOUNTED_OF_ANY_SCORE = 12
_MOST_FINAL_SCORES = 30
_MOST_SHAPES = 40


@dataclass
class _Curves:
    """What one stream gave."""

    key: Key
    stream: Stream
    series: dict[str, Series]
    axis: str
    """`epoch`, `step`, or `line` for its lines by number."""
    notices: list[Notice]

    @property
    def points(self) -> int:
        return max(series.count for series in self.series.values())

    @property
    def is_counted(self) -> bool:
        return self.key.topic.is_counted

    @property
    def kind(self) -> Key:
        """The same in every launch and under every label."""
        return self.key._replace(launch=0, label="")


def conclude(
    tables: Mapping[str, Account], progress: Progress, options: ReadOptions, modified: float
) -> Account:
    every = [
        curves
        for key, stream in progress.streams.items()
        if (table := tables.get(str(stream.number)))
        and (curves := _curves_of(key, stream, table, modified)).series
    ]
    if not (options.log or any(map(_shows_training, every))):
        raise NotALogError("no line recurs with a score and a counter", PATTERN_REMEDY)
    if not (kept := _worth_showing(every, is_vouched_for=bool(options.log))):
        raise NotALogError("no line recurs with named numbers", PATTERN_REMEDY)
    jobs = _jobs(kept)
    tags = _tags(kept, jobs)
    runs: dict[tuple[int, str], dict[str, Series]] = {}
    shapes: dict[Key, LineShape] = {}
    for each in sorted(kept, key=lambda each: each.stream.line):
        named = {tags[_place(each, jobs), name]: series for name, series in each.series.items()}
        named = {t: s for t, s in named.items() if not any(fnmatchcase(t, d) for d in options.drop)}
        label = each.key.label if each.key.label in jobs else ""
        runs.setdefault((each.key.launch, label), {}).update(named)
        shapes.setdefault(_place(each, jobs), LineShape(each.stream.sample, tuple(named)))
    notices = [notice for each in kept if each.stream.meaning.has_score for notice in each.notices]
    if progress.has_too_many_streams:
        cause = f"has over {MOST_STREAMS:,} kinds of line, and later kinds are left out"
        notices.append(Notice(cause, PATTERN_REMEDY, kind="too-many-shapes"))
    step = ", ".join(dict.fromkeys(each.axis for each in kept if each.points > 1))
    named_runs = _runs(runs, kept, progress, notices)
    return Account(named_runs, tally(notices), step, tuple(shapes.values())[:_MOST_SHAPES])


def _curves_of(key: Key, stream: Stream, table: Account, modified: float) -> _Curves:
    found = {tag: each for run in table.runs if not run.name for tag, each in run.series.items()}
    epochs = found.pop(EPOCH, None)
    series = {
        tag.removesuffix(VALUE_MARK): prefixes.dated(each, modified)
        for tag, each in found.items()
        if vocabulary.plain(tag.removesuffix(VALUE_MARK)) not in ("timestamp", "_timestamp")
    }
    axis = "line" if np.isnan(stream.steps.last) else "step"
    if epochs and _is_once_an_epoch(epochs, stream):
        series, axis = {tag: _by_epoch(each, epochs) for tag, each in series.items()}, "epoch"
    return _Curves(key, stream, series, axis, table.notices)


def _is_once_an_epoch(epochs: Series, stream: Stream) -> bool:
    """A resumed job may repeat a few. A running step of the line's own is kept, though."""
    numbers, topic = epochs.values, stream.meaning.topic
    if (numbers != np.rint(numbers)).any() or (topic.step == "step" and not topic.has_epoch):
        return False
    if (
        topic.step == "step"
        and not stream.offset
        and (stream.rows == 1 or stream.steps.least < stream.steps.last)
    ):
        return False
    distinct_epochs = numbers.max() - numbers.min() + 1 if epochs.omitted else len(set(numbers))
    return bool(4 * distinct_epochs >= 3 * epochs.count)


def _by_epoch(series: Series, epochs: Series) -> Series:
    steps = np.interp(series.steps, epochs.steps, epochs.values).round().astype(np.int64)
    if len(steps) > 1 and series.steps[0] < epochs.steps[0]:  # A score from before the training.
        steps[0] -= 1
    moved = replace(series, steps=steps)
    return (
        moved
        if (kept := survivors(steps)).all()
        else replace(moved.take(kept), omitted=series.omitted)
    )


def _varies(series: Series) -> bool:
    return bool((series.values != series.values[0]).any())


def _is_fractional(series: Series) -> bool:
    return bool((series.values != np.rint(series.values)).any())


def _shows_training(curves: _Curves) -> bool:
    """Whether this stream alone makes the file a training log."""
    topic = curves.key.topic
    for name, series in curves.series.items():
        is_plain, count = words.is_plain_score(name) and words.is_score(name), series.count
        if count < 2 or not (_is_fractional(series) or (is_plain and curves.is_counted)):
            continue
        if curves.is_counted and (is_plain or name.lower() in words.SPLIT_WORDS):
            return True
        if words.is_score(name) and _varies(series):
            is_named = topic.has_epoch or topic.step in ("step", "batch") or curves.axis != "line"
            if is_named and (topic.step != "bare" or topic.has_epoch or words.split_in(name)):
                return True
            is_loss = is_plain and "accura" not in name.lower()
            if count >= (_FEWEST_UNCOUNTED if is_loss else _FEWEST_UNCOUNTED_OF_ANY_SCORE):
                return bool(is_loss or words.split_in(name) or curves.is_counted)
        elif (
            topic.has_epoch
            and count >= _FEWEST_UNSCORED
            and _varies(series)
            and not (name.endswith(")") or "time" in name.lower())
        ):
            return True
    return False


def _worth_showing(every: list[_Curves], *, is_vouched_for: bool) -> list[_Curves]:
    """Curves, and after them the scores that were printed once, when the curves had begun."""
    curves, once = [], []
    for each in every:
        if each.points == 1:
            once.append(each)
        elif each.stream.meaning.has_score or (
            (each.is_counted or each.points >= _FEWEST_UNSCORED)
            and any(map(_varies, each.series.values()))
        ):
            curves.append(each)
    curves = [each for each in curves if not _echoes(each, curves)]
    kinds = {each.kind for each in curves}
    starts = _starts(curves)
    leading = {each.kind for each in curves if each.stream.line == starts[each.key.launch]}
    finals = [
        each
        for each in once
        if (
            each.stream.meaning.has_score
            and (each.kind in kinds if each.key.launch in starts else each.kind in leading)
        )
        or (
            each.stream.meaning.has_score and each.stream.line > starts.get(each.key.launch, np.inf)
        )
    ]
    if is_vouched_for and not curves:
        finals = [each for each in once if each.stream.meaning.has_score or each.is_counted]
    strays = [each for each in finals if each.kind not in kinds and not _echoes(each, curves)]
    return curves + [each for each in finals if each.kind in kinds] + strays[-_MOST_FINAL_SCORES:]


def _echoes(curves: _Curves, others: list[_Curves]) -> bool:
    """Such as `saved the model (val_loss=0.31)`, which repeats some points of a longer curve."""
    if len(curves.series) > 1 or curves.axis == "line":
        return False
    [(name, series)] = curves.series.items()
    return any(
        other.points > curves.points
        and (other.key.launch, other.axis) == (curves.key.launch, curves.axis)
        and vocabulary.words_of(tag) <= vocabulary.words_of(name)
        and _holds(longer, series)
        for other in others[:_MOST_SHAPES]
        for tag, longer in other.series.items()
    )


def _holds(longer: Series, series: Series) -> bool:
    at = np.minimum(longer.steps.searchsorted(series.steps), len(longer.steps) - 1)
    return bool(((longer.steps[at] == series.steps) & (longer.values[at] == series.values)).all())


def _starts(curves: Iterable[_Curves]) -> dict[int, int]:
    """For each launch, the line of its first point."""
    starts: dict[int, int] = {}
    for each in curves:
        starts[each.key.launch] = min(
            each.stream.line, starts.get(each.key.launch, each.stream.line)
        )
    return starts


def _jobs(kept: list[_Curves]) -> set[str]:
    """A label tells jobs apart if the same lines also come under another label."""
    labels: dict[Key, set[str]] = {}
    for each in kept:
        if each.key.label and each.stream.is_counted and each.points > 1:
            labels.setdefault(each.kind, set()).add(each.key.label)
    jobs = {label for found in labels.values() if len(found) > 1 for label in found}
    names = {label.partition("=")[0] for label in jobs if "=" in label}
    return jobs | {e.key.label for e in kept if e.key.label.partition("=")[0] in names}


def _place(curves: _Curves, jobs: set[str]) -> Key:
    return curves.kind if curves.key.label in jobs else curves.key._replace(launch=0)


def _tags(kept: list[_Curves], jobs: set[str]) -> dict[tuple[Key, str], str]:
    """The first to use a name keeps it. Later ones in its run add what sets them apart."""
    tags: dict[tuple[Key, str], str] = {}
    holders: dict[str, _Curves] = {}
    runs: dict[Key, set[tuple[int, str]]] = {}
    for each in kept:
        label = each.key.label if each.key.label in jobs else ""
        runs.setdefault(_place(each, jobs), set()).add((each.key.launch, label))
    taken: dict[tuple[int, str], set[str]] = {}
    for each in kept:
        place = _place(each, jobs)
        for name in each.series:
            if (place, name) in tags:
                continue
            tag = name if words.split_in(name) else join(each.key.split, name)
            in_use = set().union(*(taken.get(run, ()) for run in runs[place]))
            if tag in in_use:
                tag = distinct(_set_apart(tag, each, holders[tag]), in_use)
            tags[place, name], holders[tag] = tag, each
            for run in runs[place]:
                taken.setdefault(run, set()).add(tag)
    return tags


def _set_apart(tag: str, curves: _Curves, holder: _Curves) -> str:
    if curves.axis != holder.axis and curves.points > 1 and "epoch" in (curves.axis, holder.axis):
        return f"{tag} (per {'epoch' if curves.axis == 'epoch' else 'step'})"
    theirs = [holder.key.label, *holder.key.topic.lead.split()]
    own = [w for w in (curves.key.label, *curves.key.topic.lead.split()) if w and w not in theirs]
    return f"{tag} ({' '.join(own)})" if own else tag


def _runs(
    found: dict[tuple[int, str], dict[str, Series]],
    kept: list[_Curves],
    progress: Progress,
    notices: list[Notice],
) -> list[Run]:
    """The last launch under a label is its run, and the earlier ones are passes below it."""
    starts = _starts(kept)
    passes, seen = Counter(label for _, label in found), Counter[str]()
    runs = []
    for (number, label), series in found.items():
        launch = progress.launches[number]
        messages = tuple(text for line, text, _ in launch.settings if line < starts[number])
        hparams = dict(settings.hparams_of(messages))
        seen[label] += 1
        is_last = seen[label] == passes[label]
        ends_log = (number, label) == next(reversed(found))
        status: Status | None = "unknown" if progress.has_failed and not is_last else None
        if launch.has_failed or (ends_log and progress.has_failed):
            status = "failure"
        runs.append(
            Run(label if is_last else join(label, f"pass={seen[label]}"), series, hparams, status)
        )
    if len(found) > len(passes):
        cause = "the log holds several launches; earlier ones are runs named pass=N"
        notices.append(Notice(cause, PATTERN_REMEDY, "guessed", kind="restarted"))
    return runs
