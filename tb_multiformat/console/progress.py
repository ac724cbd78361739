"""Follows a job line by line: which launch, stream and step each record belongs to."""

from __future__ import annotations

import copy
import math

from tb_multiformat.console import endings, prefixes, settings
from tb_multiformat.console.shapes import Meaning
from tb_multiformat.console.skeletons import Lines
from tb_multiformat.console.streams import Count, Key, Launch, Stream

MOST_STREAMS = 4000
_MOST_SETTINGS = 2000
_SETTINGS_OF_A_LAUNCH = 2
"""When this many of a launch's settings are printed again, the job has been started again."""
_HELD_OUT = ("val", "test")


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
        """The training's latest counters as printed, and that step as charted."""
        self._split = self._label = ""
        """What the headings above have set."""
        self._has_reported = False
        """A score without a counter has come under the heading that set `_split`."""
        self._latest = -1
        """The number of the stream that had the latest row."""
        self._pending = Launch()
        """The settings since the latest record, which are the next launch's if one follows."""

    def copy(self) -> Progress:
        other = copy.copy(self)
        current = len(self.launches) - 1
        other.launches = [*self.launches[:-1], self.launches[-1].copy()]
        other._pending = self._pending.copy()
        other.streams = {
            key: stream.copy() if key.launch == current else stream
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
        self, meaning: Meaning, epoch: float, step: float, score: float, lines: Lines, row: int
    ) -> Stream | None:
        """The stream that the line adds a row to, if any. `score` is its topic's value."""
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
            launch = self.launches[-1]
            is_terse = meaning.is_assigned and (meaning.setting or not meaning.free_words)
            if meaning.setting in launch.names or not (is_terse and launch.is_under_way):
                return None
        elif topic.step == "bare" and not (
            topic.has_epoch or meaning.has_fraction or meaning.has_score
        ):
            return None  # An empty bar, or a line that merely starts with a number.
        stream = self._stream_for(meaning, epoch, step, lines, row)
        return stream if stream and self._add_row(stream, meaning, epoch, step, score) else None

    def _note_setting(self, meaning: Meaning, lines: Lines, row: int) -> None:
        launch = self.launches[-1]
        if launch.is_under_way:
            if meaning.has_score and meaning.setting not in launch.names:
                return
            launch = self._pending
        if len(launch.settings) < _MOST_SETTINGS:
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
        """A counter is back at its first value, or the settings came again and none goes on."""
        launch, stream = self.launches[-1], self.streams.get(key)
        if not launch.is_under_way or not (meaning.has_score or meaning.topic.is_counted):
            return False
        epochs = launch.epochs.get(key.label, Count())
        if stream is None:  # Such as a changed script's first line, unless it only names an epoch.
            is_remark = meaning.is_prose or (meaning.setting and not meaning.topic.name)
            if epochs.starts_over(epoch) and not is_remark and meaning.split not in _HELD_OUT:
                return True
        elif stream.epochs.starts_over(epoch):
            return True
        elif stream.steps.starts_over(step) and not _laps(key.split, meaning):
            now = self._epoch if math.isnan(epoch) else epoch
            if math.isnan(now) or now == stream.epochs.last == stream.epochs.least:
                return True
        repeated = (self._pending.names & launch.names) - {settings.SECTION}
        is_new = settings.ARGUMENTS in self._pending.names or len(repeated) >= _SETTINGS_OF_A_LAUNCH
        if not (is_new and (stream or meaning.has_score)):
            return False
        return not (epoch > epochs.least or (stream is not None and step > stream.steps.least))

    def _start_launch(self) -> None:
        self.launches[-1].has_failed = self._fatal_line is not None
        self._pending.forget_closing_remarks({*self.launches[-1].names, settings.ARGUMENTS})
        self.launches.append(self._pending)
        self._pending, self._split = Launch(), ""
        self._epoch = self._step = self._position = math.nan

    def _add_row(
        self, stream: Stream, meaning: Meaning, epoch: float, step: float, score: float
    ) -> bool:
        topic = meaning.topic
        if topic.has_epoch:
            if epoch == stream.epochs.last and not topic.step and score == stream.score:
                return False  # Two handlers of a logger print each line twice.
            self._epoch = epoch
        if topic.step:
            position = stream.advance(self._epoch, step, laps=_laps(self._split, meaning))
            if not (self._split or meaning.split in _HELD_OUT):
                self._step, self._position = step, position
        else:
            position = stream.borrow(self._position)
        stream.position, stream.score, self._latest = position, score, stream.number
        stream.epochs.add(self._epoch)
        stream.rows += 1
        stream.is_counted |= topic.is_counted or self._epoch >= 0 or self._step >= 0
        if topic.name and (meaning.has_score or topic.is_counted):
            is_counted = meaning.has_score and topic.is_counted and not meaning.setting
            self.launches[-1].is_under_way |= stream.rows > 1 or bool(is_counted)
            self._fatal_line = None
            if self._pending.settings:
                self._pending = Launch()
        return bool(topic.name)


def _laps(split: str, meaning: Meaning) -> bool:
    return bool(split) or meaning.split in _HELD_OUT or meaning.topic.step == "batch"
