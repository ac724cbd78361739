"""The `step_scale` setting, for the steps that reading has left as the file has them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Ints, Series, last_of_each_step

_LARGEST_STEP = 2.0**62


def with_scaled_steps(run: Run, scale: float) -> Run:
    """Steps are whole, so of the points that round to one step the last is kept."""
    media = {}
    for tag, each in run.media.items():
        steps = _scaled(each.steps, scale)
        kept = last_of_each_step(steps).tolist()
        times = each.wall_times and [each.wall_times[at] for at in kept]
        items = [each.items[at] for at in kept]
        media[tag] = replace(each, steps=steps[kept].tolist(), items=items, wall_times=times)
    return replace(run, series={t: _series(s, scale) for t, s in run.series.items()}, media=media)


def _series(series: Series, scale: float) -> Series:
    """Epochs or rows times a scale are steps, and so share a chart with other runs' steps."""
    scaled = replace(series, steps=_scaled(series.steps, scale), unit="step")
    kept = last_of_each_step(scaled.steps)
    return scaled if len(kept) == len(scaled.steps) else scaled.take(kept)


def _scaled(steps: ArrayLike, scale: float) -> Ints:
    scaled = np.rint(np.asarray(steps, np.float64) * scale)
    return np.clip(scaled, -_LARGEST_STEP, _LARGEST_STEP).astype(np.int64)
