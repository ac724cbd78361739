"""Converts between a job's steps and its epochs or episodes, by the counters that it logged."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series, Unit

Curves = Mapping[str, Series]
"""One run's series, by tag."""


def curves_of_job(name: str, runs: Mapping[str, Run]) -> list[Curves]:
    """A run's own and, for one such as `val`, those of the training beside or above it."""
    folder, _, leaf = name.rpartition("/")
    training = [folder or ".", *(join(folder, word) for word in listed("train"))]
    names = [name, *training] if classify(leaf).is_split else [name]
    return [runs[each].series for each in names if each in runs]


def last_steps(job: Iterable[Curves], unit: Unit) -> dict[int, int]:
    """Maps each epoch (or episode) to its last logged step. Empty if no counter relates the two.

    The counter is a tag `epoch` over steps, or a tag `step` over epochs.
    """
    if unit == "step":
        return {}
    for tag, curve in (item for curves in job for item in sorted(curves.items())):
        counted = classify(tag).unit
        if {counted, curve.unit} != {"step", unit}:
            continue
        values, rises = curve.values, np.diff(curve.values)
        if not np.isfinite(values).all() or (rises < 0).any():
            continue
        if counted == unit:
            whole = np.unique(np.floor(values))
            whole = whole[whole >= values[0]]
            ends = curve.steps[values.searchsorted(whole, "right") - 1]
            return dict(zip(map(int, whole.tolist()), ends.tolist(), strict=True))
        if len(rises) and rises.all():  # Else it is the length of each epoch.
            return dict(zip(curve.steps.tolist(), map(int, values.tolist()), strict=True))
    return {}


def in_each_unit(step: int, unit: Unit, job: list[Curves]) -> dict[Unit, int]:
    """One moment of a job in each unit that can name it. Only its last step names an epoch."""
    moment: dict[Unit, int] = {unit: step}
    others = {curve.unit for curves in job for curve in curves.values()} - {unit}
    if not others:
        return moment
    if (as_step := step if unit == "step" else last_steps(job, unit).get(step)) is not None:
        moment["step"] = as_step
        ends = ((other, *end) for other in others for end in last_steps(job, other).items())
        moment |= {other: number for other, number, end in ends if end == as_step}
    return moment
