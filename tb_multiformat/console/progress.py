"""Follows a job line by line: which launch, stream and step each record belongs to."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from tb_multiformat.console import endings, prefixes, settings
from tb_multiformat.console.shapes import Meaning, Topic
from tb_multiformat.console.skeletons import Lines

MOST_STREAMS = 4000
_MOST_SETTINGS = 2000
_SETTINGS_OF_A_LAUNCH = 2
"""When this many of a launch's settings are printed again, the job has been started again."""
_HELD_OUT = ("val", "test")


class Key(NamedTuple):
    """What tells one stream from another."""

    launch: int
    label: str
    split: str
    """From a heading above it. One in the line itself is a part of its names."""
    topic: Topic


@dataclass
class Count:
    """How a counter has gone. NaN stands for none yet, and compares false with anything."""

    least: float = math.nan
    last: float = math.nan

    def starts_over(self, value: float) -> bool:
        return value <= self.least < self.last

    def add(self, value: float) -> None:
        self.last = value
        if not self.least <= value:
            self.least = value


@dataclass
class Stream:
    """The lines of one topic in one job, which become one table."""

    number: int
    meaning: Meaning
    line: int
    """Where it starts; `sample` is that line."""
    sample: str
    rows: int = 0
    epochs: Count = field(default_factory=Count)
    steps: Count = field(default_factory=Count)
    """As printed."""
    position: float = -1.0
    """The step of its latest row in the chart."""
    offset: float = 0.0
    """What is added to a step that starts over each epoch."""
    offsets: dict[float, float] = field(default_factory=dict)
    """For each epoch, so that one that a resumed job repeats gets its old steps."""
    checksum: float = math.nan
    is_counted: bool = False
    """It has had a counter, of its own or from a line above."""

    def advance(self, epoch: float, step: float, *, laps: bool) -> float:
        """For a line with a step of its own. `laps`: the step may start over within an epoch."""
        is_new_epoch = epoch != self.epochs.last and not math.isnan(epoch)
        if epoch < self.epochs.last and epoch in self.offsets:
            self.offset = self.offsets[epoch]
        elif step <= self.steps.last if is_new_epoch else laps and step < self.steps.last:
            self.offset = self.position + (step == 0)
        if is_new_epoch and (self.offset or not self.offsets):
            self.offsets[epoch] = self.offset
        self.steps.add(step)
        return self.offset + step

    def borrow(self, step: float) -> float:
        """For a line without. It takes the job's step, or the next free one."""
        has_moved = step != self.steps.last and not math.isnan(step)
        has_gone_back = step < self.steps.last
        self.steps.last = step
        if has_moved and (has_gone_back or step > self.position):
            return step
        return self.position + 1


@dataclass
class Launch:
    """One start of the script."""

    settings: list[tuple[int, str, str]] = field(default_factory=list)
    """The lines that may be settings, with number and first name. Those before a curve are."""
    names: set[str] = field(default_factory=set)
    """The first name in each of them."""
    is_under_way: bool = False
    """A score has been printed for the second time, or with a counter."""
    epochs: dict[str, Count] = field(default_factory=dict)
    """By label."""
    has_failed: bool = False

    def forget_closing_remarks(self, known: set[str]) -> None:
        """What the launch before printed last is no setting. `known` are its settings' names."""
        names = [name for _, _, name in self.settings]
        first = next((at for at, name in enumerate(names) if name in known), len(names))
        self.settings = self.settings[first:]
        self.names &= set(names[first:])


class Progress:
    """The state of a log after some lines. It never depends on how they were cut into blocks."""

    def __init__(self) -> None:
        self.streams: dict[Key, Stream] = {}
        self.launches = [Launch()]
        self.lines = 0
        """How many came before the block at hand."""
        self.has_too_many_streams = False
        self._fatal_line: int | None = None
        """The last line of the latest error, unless a record has followed."""
        self._in_traceback = False
        self._epoch = self._step = self._position = math.nan
        self._split = self._label = ""
        self._has_reported = False
        """A score without a counter has come under the heading that set `_split`."""
        self._latest = -1
        """The number of the stream that had the latest row."""
        self._pending = Launch()
        """The settings since the latest record, which are the next launch's if one follows."""

    def copy(self) -> Progress:
        other = copy.copy(self)
        current = len(self.launches) - 1
        other.launches = [*self.launches[:-1], _copy_launch(self.launches[-1])]
        other._pending = _copy_launch(self._pending)
        other.streams = {
            key: _copy_stream(stream) if key.launch == current else stream
            for key, stream in self.streams.items()
        }
        return other

    @property
    def is_steady(self) -> bool:
        """Whether more lines like the last, with rising steps, would only move its stream on."""
        return not (self._split or self._in_traceback) and self.launches[-1].is_under_way

    @property
    def has_failed(self) -> bool:
        fatal = self._fatal_line
        return fatal is not None and endings.ends_in_error(self.lines - fatal)

    def take(
        self, meaning: Meaning, epoch: float, step: float, checksum: float, lines: Lines, row: int
    ) -> Stream | None:
        """The stream that the line adds a row to, if any. `checksum` is of the line's values."""
        line, topic = self.lines + row, meaning.topic
        if meaning.is_fatal or self._in_traceback:
            is_counted = topic.name and topic.is_counted and not meaning.is_indented
            self._in_traceback = meaning.is_fatal or meaning.is_indented
            if meaning.is_fatal or not is_counted:
                self._fatal_line = line
                return None
        if meaning.setting:
            self._note_setting(meaning, lines, row)
        if not (topic.is_counted or meaning.has_score):
            self._take_heading(meaning)
            is_setting = meaning.setting in self.launches[-1].names
            if is_setting or not (meaning.is_assigned and self.launches[-1].is_under_way):
                return None
        elif topic.step == "bare" and not (
            topic.has_epoch or meaning.has_fraction or meaning.has_score
        ):
            return None  # An empty bar, or a line that merely starts with a number.
        stream = self._stream_for(meaning, epoch, step, lines, row)
        return stream if stream and self._add_row(stream, meaning, epoch, step, checksum) else None

    def _note_setting(self, meaning: Meaning, lines: Lines, row: int) -> None:
        launch = self._pending if self.launches[-1].is_under_way else self.launches[-1]
        if len(launch.settings) < _MOST_SETTINGS and not (
            meaning.has_score
            and launch is self._pending
            and meaning.setting not in self.launches[-1].names
        ):
            message = prefixes.message_of(lines.text(row)[: settings.LONGEST_LINE])
            launch.settings.append((self.lines + row, message, meaning.setting))
            if not (meaning.has_score or meaning.topic.is_counted):
                launch.names.add(meaning.setting)

    def _take_heading(self, meaning: Meaning) -> None:
        if not (meaning.topic.name or meaning.is_prose):
            if meaning.split:
                self._enter(meaning.split)
            if "=" in meaning.label:
                self._label = meaning.label

    def _enter(self, split: str) -> None:
        self._split, self._has_reported = split if split in _HELD_OUT else "", False

    def _stream_for(
        self, meaning: Meaning, epoch: float, step: float, lines: Lines, row: int
    ) -> Stream | None:
        topic = meaning.topic
        # A fold holds until the next one. A label in brackets is on each line that counts.
        takes_label = meaning.label or "=" not in self._label
        if takes_label and topic.is_counted and meaning.label != self._label:
            self._label, self._step, self._position = meaning.label, math.nan, math.nan
        key = Key(len(self.launches) - 1, meaning.label or self._label, "", topic)
        key = self._under_heading(key, meaning, epoch, step)
        if self._starts_over(key, meaning, epoch, step):
            self._start_launch()
            key = key._replace(launch=key.launch + 1, split="")
        if key not in self.streams:
            if len(self.streams) >= MOST_STREAMS:
                self.has_too_many_streams = True
                return None
            sample = lines.text(row)[:300].strip()
            self.streams[key] = Stream(len(self.streams), meaning, self.lines + row, sample)
        if topic.has_epoch and not meaning.is_prose:
            self.launches[-1].epochs.setdefault(key.label, Count()).add(epoch)
        return self.streams[key]

    def _under_heading(self, key: Key, meaning: Meaning, epoch: float, step: float) -> Key:
        """A `Validation` line holds until the job moves on, or a training line comes again."""
        if not meaning.topic.name and meaning.split:
            self._enter(meaning.split)
        if not self._split or meaning.split in _HELD_OUT:
            return key
        held_out = key._replace(split=self._split)
        if meaning.topic.is_counted:
            has_moved = meaning.topic.has_epoch and epoch != self._epoch
            has_moved |= meaning.topic.step == "step" and not step <= self._step
            is_over = has_moved or self._has_reported
        else:
            known, plain = self.streams.get(held_out), self.streams.get(key)
            is_over = bool(known and plain and self._latest == known.number)
        if is_over or meaning.split or not self.streams:
            self._split = ""
            return key
        self._has_reported |= meaning.has_score and not meaning.topic.is_counted
        return held_out

    def _starts_over(self, key: Key, meaning: Meaning, epoch: float, step: float) -> bool:
        launch, stream = self.launches[-1], self.streams.get(key)
        if not launch.is_under_way or not (meaning.has_score or meaning.topic.is_counted):
            return False
        epochs = launch.epochs.get(key.label, Count())
        if stream and meaning.topic.has_epoch and stream.epochs.starts_over(epoch):
            return True
        is_known = stream or meaning.is_prose or (meaning.setting and not meaning.topic.name)
        if not is_known and epochs.starts_over(epoch) and meaning.split not in _HELD_OUT:
            return True
        if len((self._pending.names & launch.names) - {":"}) >= _SETTINGS_OF_A_LAUNCH and (
            stream or meaning.has_score
        ):
            goes_on = epoch > epochs.least or (stream is not None and step > stream.steps.least)
            if not goes_on:
                return True
        if not (stream and stream.steps.starts_over(step)) or _laps(key.split, meaning):
            return False
        now = self._epoch if math.isnan(epoch) else epoch
        return math.isnan(now) or now == stream.epochs.last == stream.epochs.least

    def _start_launch(self) -> None:
        self.launches[-1].has_failed = self._fatal_line is not None
        self._pending.forget_closing_remarks(self.launches[-1].names)
        self.launches.append(self._pending)
        self._pending, self._split = Launch(), ""
        self._epoch = self._step = self._position = math.nan

    def _add_row(
        self, stream: Stream, meaning: Meaning, epoch: float, step: float, checksum: float
    ) -> bool:
        topic = meaning.topic
        if topic.has_epoch:
            if epoch == stream.epochs.last and not topic.step and checksum == stream.checksum:
                return False  # Two handlers of a logger print each line twice.
            self._epoch = epoch
        if topic.step:
            position = stream.advance(self._epoch, step, laps=_laps(self._split, meaning))
            if not (self._split or meaning.split in _HELD_OUT):
                self._step, self._position = step, position
        else:
            position = stream.borrow(self._position)
        stream.position, stream.checksum, self._latest = position, checksum, stream.number
        stream.epochs.add(self._epoch)
        stream.rows += 1
        stream.is_counted |= not (math.isnan(self._epoch) and math.isnan(self._step)) or bool(
            topic.step
        )
        if topic.name and (meaning.has_score or topic.is_counted):
            is_counted = meaning.has_score and topic.is_counted and not meaning.setting
            self.launches[-1].is_under_way |= stream.rows > 1 or bool(is_counted)
            self._fatal_line = None
            if self._pending.settings:
                self._pending = Launch()
        return bool(topic.name)


def _laps(split: str, meaning: Meaning) -> bool:
    return bool(split) or meaning.split in _HELD_OUT or meaning.topic.step == "batch"


def _copy_launch(launch: Launch) -> Launch:
    epochs = {label: copy.copy(count) for label, count in launch.epochs.items()}
    return Launch(
        [*launch.settings], {*launch.names}, launch.is_under_way, epochs, launch.has_failed
    )


def _copy_stream(stream: Stream) -> Stream:
    other = copy.copy(stream)
    other.epochs, other.steps = copy.copy(stream.epochs), copy.copy(stream.steps)
    other.offsets = dict(stream.offsets)
    return other
