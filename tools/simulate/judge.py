"""Writes a study of three jobs, reads it, and compares what is shown with the truth."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tb_multiformat import read_scalars, summarize
from tools.simulate.script import Script
from tools.simulate.training import Launch, Record

WRONG, CLUTTER = "wrong", "clutter"

_HELD_OUT = re.compile("val(?!ue)|test|eval|dev|held|验证", re.IGNORECASE)
_COUNTER_TAG = re.compile("epoch|step|iter|update|batch|tour|tick|pass", re.IGNORECASE)


class Fault(NamedTuple):
    kind: str
    what: str


def judge(script: Script, root: Path) -> list[Fault]:
    """The study's faults. Its last job has the script's trouble, and the others have none."""
    troubles, meant = ["none", "none", script.way["trouble"]], []
    for seed, trouble in enumerate(troubles):
        logged, runs = script.job(trouble)
        script.write(root / f"job{seed}", logged, seed=seed, crashed=trouble == "crash")
        meant.append(runs)
    study, faults = _Study(script, root), []
    for seed, (trouble, runs) in enumerate(zip(troubles, meant, strict=True)):
        faults += study.faults_of_job(f"job{seed}", runs, trouble)
    return list(dict.fromkeys([*faults, *study.other_tags()]))


def _same(got: Sequence[float], wanted: Sequence[float]) -> bool:
    return len(got) == len(wanted) and all(
        a == b or (math.isnan(a) and math.isnan(b)) for a, b in zip(got, wanted, strict=True)
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.lower()))


class _Study:
    """What is shown of a study, and which of its tags have been accounted for."""

    def __init__(self, script: Script, root: Path) -> None:
        self.script = script
        self.steps: dict[tuple[str, str], list[int]] = defaultdict(list)
        self.values: dict[tuple[str, str], list[float]] = defaultdict(list)
        points = read_scalars(root)[["run", "tag", "step", "value"]]
        for run, tag, step, value in points.values.tolist():
            self.steps[run, tag].append(step)
            self.values[run, tag].append(value)
        self.rows = summarize(root).to_dict("records") if self.steps else []
        self.used: set[str] = set()
        self.firsts: dict[tuple[bool, str], tuple[str, list[int]]] = {}
        """The tag and steps that each metric has in the first job to show it."""

    def faults_of_job(self, job: str, runs: Sequence[Launch], trouble: str) -> Iterator[Fault]:
        own = [key for key in self.values if key[0].split("/")[0] == job]
        for launch in runs:
            for is_training in (True, False):
                records = [record for record in launch.records if record.is_training == is_training]
                for name in records[0].values:
                    what = f"{job}'s {'training' if is_training else 'validation'} {name}"
                    if not (key := self._find(own, [record.values[name] for record in records])):
                        yield Fault(WRONG, f"{what} is no curve")
                        continue
                    if is_training and self.script.way["number"] == "average":
                        self._find(own, [record.means[name] for record in records])
                    for fault in self._faults_of_curve(key, name, records):
                        yield Fault(WRONG, f"{what} {fault}")
                    for fault in self._faults_of_row(key[0], launch, trouble):
                        yield Fault(WRONG, f"{key[0]} {fault}")
        names = {run for run, _ in own}
        if len(names) > len(runs) + (trouble == "ranks"):
            yield Fault(CLUTTER, f"{job} is the runs {sorted(names)}")

    def _find(self, keys: list[tuple[str, str]], wanted: list[float]) -> tuple[str, str] | None:
        """The run and tag that have these values. That tag is then no clutter."""
        key = next((key for key in keys if _same(self.values[key], wanted)), None)
        self.used.update(key[1:] if key else ())
        return key

    def _faults_of_curve(
        self, key: tuple[str, str], name: str, records: Sequence[Record]
    ) -> Iterator[str]:
        tag, steps, is_training = key[1], self.steps[key], records[0].is_training
        first_tag, first_steps = self.firsts.setdefault((is_training, name), (tag, steps))
        if bool(_HELD_OUT.search(tag)) == is_training:
            yield f"is called {tag!r}"
        if tag != first_tag:
            yield f"is {tag!r}, and {first_tag!r} in job0"
        if not self._is_on_axis(steps, records) or steps != first_steps[: len(steps)]:
            yield f"is at {steps[:2]}...{steps[-1]}"

    def _is_on_axis(self, steps: list[int], records: Sequence[Record]) -> bool:
        """Any steps will do where the log has only an epoch and a batch."""
        script, is_training = self.script, records[0].is_training
        if not (script.is_table or script.is_per_epoch or "{s" in script.counter):
            return True
        axes = [[record.step for record in records]]
        if script.is_per_epoch or not is_training:
            axes.append([record.epoch for record in records])
        prints_epoch = script.is_table or "{e" in script.counter + script.style["validation"][0]
        if script.training.counts_from_zero and not (is_training or prints_epoch):
            axes.append([record.epoch + 1 for record in records])
        return steps in axes

    def _faults_of_row(self, run: str, launch: Launch, trouble: str) -> Iterator[str]:
        above = [row for row in self.rows if f"{run}/".startswith(f"{row['run']}/")]
        if not self.script.is_table and launch.lr not in [v for r in above for v in self._lrs(r)]:
            yield f"lacks lr = {launch.lr}"
        if trouble == "crash" and "failure" not in [row["status"] for row in above]:
            yield "has not failed"

    def _lrs(self, row: dict[str, Any]) -> list[Any]:
        pattern = (
            r"(?i)hparams\.(.*\b)?(lr|learning.rate)" if self.script.is_wide else r"hparams\.lr"
        )
        return [value for column, value in row.items() if re.fullmatch(pattern, column)]

    def other_tags(self) -> Iterator[Fault]:
        others = {tag for _, tag in self.values if not self._may_be_shown(tag)} - self.used
        if others:
            yield Fault(CLUTTER, f"other tags: {sorted(others)[:5]}")

    def _may_be_shown(self, tag: str) -> bool:
        """Whether it is a counter, or a rate or a timing that the script prints."""
        if _COUNTER_TAG.fullmatch(tag.rpartition("/")[2].removeprefix("num_").rstrip("s")):
            return True
        script = self.script
        printed = [script.counter, *(f"{k} {v}" for k, v in script.style["extra"].items())]
        if script.way["form"] == "tqdm" or script.way["noise"] == "progress":
            printed.append("it/s")
        allowed, words = _words(re.sub("{.*?}", " ", " ".join(printed))), _words(tag) - {"train"}
        return script.is_wide and bool(words) and words <= allowed
