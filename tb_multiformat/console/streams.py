"""What is remembered of each launch in a log, and of each kind of line in a launch."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tb_multiformat.console.shapes import Meaning, Topic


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
    score: float = math.nan
    """The value that its topic is named after, in its latest row."""
    is_counted: bool = False
    """It has had a counter, of its own or from a line above."""

    def copy(self) -> Stream:
        epochs, steps = copy.copy(self.epochs), copy.copy(self.steps)
        return replace(self, epochs=epochs, steps=steps, offsets=dict(self.offsets))

    def advance(self, epoch: float, step: float, *, laps: bool) -> float:
        """For a line with a step of its own. `laps`: the step may start over within an epoch."""
        is_new_epoch = epoch != self.epochs.last and not math.isnan(epoch)
        if epoch < self.epochs.last and epoch in self.offsets:
            self.offset = self.offsets[epoch]
        elif (is_new_epoch and step <= self.steps.last) or (laps and step < self.steps.last):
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

    def copy(self) -> Launch:
        epochs = {label: copy.copy(count) for label, count in self.epochs.items()}
        return replace(self, settings=[*self.settings], names={*self.names}, epochs=epochs)

    def forget_closing_remarks(self, known: set[str]) -> None:
        """What the launch before printed last is no setting. `known` are its settings' names."""
        names = [name for _, _, name in self.settings]
        first = next((at for at, name in enumerate(names) if name in known), len(names))
        self.settings = self.settings[first:]
        self.names &= set(names[first:])
