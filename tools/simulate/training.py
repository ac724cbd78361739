"""The numbers that a job logs, before they are printed."""

from __future__ import annotations

import math
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

SHARE = re.compile("acc|R@|top|dice|iou|precisi|准确", re.IGNORECASE)
_RISING = re.compile(f"{SHARE.pattern}|psnr|bleu|reward|return", re.IGNORECASE)


@dataclass(frozen=True)
class Record:
    """One report of training or of validation. Its counters are as they are printed."""

    is_training: bool
    epoch: int
    batch: int
    step: int
    values: dict[str, float]
    rank: int | None = None
    means: dict[str, float] = field(default_factory=dict)
    """The mean of each value over the epoch so far."""
    opens_epoch: bool = False


@dataclass
class Launch:
    lr: float
    records: list[Record]


@dataclass(frozen=True)
class Training:
    """A script's schedule and metrics. It reports every `every` batches."""

    random: random.Random
    names: tuple[Sequence[str], Sequence[str]]
    epochs: int
    batches: int
    every: int
    counts_from_zero: bool = False
    in_percent: bool = False

    def job(self, trouble: str = "none") -> tuple[list[Launch], list[Launch]]:
        """The launches as they were logged, and the runs that their owner means."""
        whole, late = self._train(1, self.epochs), self.epochs - 1
        if trouble in ("requeue", "requeue-back"):
            again = late - (trouble == "requeue-back")
            before, after = self._train(1, late, stop=2), self._train(again, self.epochs)
            kept = [record for record in before if record.epoch < after[0].epoch]
            return [Launch(0.01, before), Launch(0.01, after)], [Launch(0.01, kept + after)]
        if trouble == "relaunch":
            both = [Launch(0.05, self._train(1, 4)), Launch(0.01, whole)]
            return both, both
        if trouble in ("young", "crash"):
            whole = self._train(1, 2 if trouble == "young" else 4, stop=2)
        if trouble == "nan":
            whole = [_diverged(r) if r.epoch >= whole[-1].epoch - 1 else r for r in whole]
        logged = whole
        if trouble == "echo":  # Every process prints the same numbers.
            logged = [record for record in whole for _ in range(3)]
        if trouble == "ranks":
            logged = [each for record in whole for each in self._by_rank(record)]
        return [Launch(0.01, logged)], [Launch(0.01, whole)]

    def _train(self, first: int, last: int, stop: int | None = None) -> list[Record]:
        """Epochs `first` to `last`. With `stop`, the last one ends after that many reports."""
        records = []
        for epoch in range(first, last + 1):
            batches, seen = range(self.every, self.batches + 1, self.every), []
            for batch in batches[: stop if epoch == last else None]:
                record = self._record(True, epoch, batch)
                seen.append(record.values)
                means = {name: round(fmean(each[name] for each in seen), 4) for name in seen[0]}
                records.append(replace(record, means=means, opens_epoch=len(seen) == 1))
            if epoch < last or stop is None:
                records.append(self._record(False, epoch, self.batches))
        return records

    def _record(self, is_training: bool, epoch: int, batch: int) -> Record:
        step = (epoch - 1) * self.batches + batch
        values = self._values(is_training, step)
        if self.counts_from_zero:  # As with `if batch % every == 0`.
            early = self.every if self.every < self.batches else 0
            epoch, batch, step = epoch - 1, batch - early, step - early
        return Record(is_training, epoch, batch, step, values)

    def _values(self, is_training: bool, step: int) -> dict[str, float]:
        left, values = math.exp(-3 * step / (self.epochs * self.batches)), {}
        for place, name in enumerate(self.names[not is_training]):
            level = 0.9 - 0.6 * left if _RISING.search(name) else (0.2 + 2 * left) / (place + 1)
            value = level * self.random.uniform(0.96, 1.04)
            is_percent = self.in_percent and SHARE.search(name)
            values[name] = round(100 * value, 2) if is_percent else round(value, 4)
        return values

    def _by_rank(self, record: Record) -> Iterator[Record]:
        yield replace(record, rank=0)
        if record.is_training:
            yield replace(record, rank=1, values=self._values(True, record.step))


def _diverged(record: Record) -> Record:
    lost = dict.fromkeys(record.values, math.nan)
    return replace(record, values=lost, means=lost)
