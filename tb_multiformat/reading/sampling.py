"""Bounded samples that keep what matters, and do not depend on how the points arrived.

A kept sample holds every `stride`-th point, the least and greatest finite point of each
bucket of strides, the first non-finite point and the last point. Strides are powers of
two, so a finer sample always holds the coarser one. The last point is in no bucket until
another follows it, because a row of the same step may still replace it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tb_multiformat.model.series import Floats, Ints, Mask, Series, concatenate

_STRIDES_A_BUCKET = 4
_POINTS_A_SPIKE = 20
"""At most one point in this many is a spike, so that smoothing still reads true."""
_LOWEST_SPIKE, _SURE_SPIKE = 8.0, 32.0
"""In multiples of the usual difference between neighbours."""
_NEIGHBOURHOOD = 32


def bounded(series: Series, capacity: int | None) -> Series:
    """A sample of a whole series, with at least `capacity` evenly spaced points."""
    return extended(None, series, capacity)


def extended(
    old: Series | None, new: Series, capacity: int | None, *, replaces_last: bool = False
) -> Series:
    """The sample of `old`'s points followed by those of the whole series `new`."""
    start = old.count - replaces_last if old else 0
    kept = [old.take(slice(len(old.steps) - replaces_last))] if old else []
    count = start + new.count
    if capacity is None or count <= 2 * capacity:
        return concatenate([*kept, new])
    stride = 1 << ((count - 1) // (2 * capacity)).bit_length()
    chosen = _choose_from_whole(new.values, start, stride)
    sample, positions = new.take(chosen), chosen + start
    if old:
        earlier = np.arange(start) if old.positions is None else old.positions
        positions = np.concatenate([earlier[: len(kept[0].steps)], positions])
        sample = concatenate([*kept, sample])
        settled = 0
        if old.positions is not None and old.stride == stride:  # Full buckets stay as they are.
            open_bucket = (start - 1) - (start - 1) % (stride * _STRIDES_A_BUCKET)
            settled = int(np.searchsorted(positions, open_bucket))
        still = _choose_from_sample(sample.values, positions, stride, settled)
        sample, positions = sample.take(still), positions[still]
    return replace(sample, omitted=count - len(positions), positions=positions, stride=stride)


def lines_up(series: Series) -> bool:
    """Whether it is whole, or a sample of evenly spaced steps from a job's start.

    Samples of such series share their steps. One skipped row would shift all that follow it.
    """
    if not series.omitted:
        return True
    first, spacing = series.steps[0], (series.steps[-1] - series.steps[0]) // (series.count - 1)
    return bool(first <= spacing and (series.steps == first + series.places * spacing).all())


def mirrored(series: Series) -> Series:
    """A sample that was taken from the last point to the first, under negated steps, put right."""
    turned = series.take(slice(None, None, -1))
    if series.positions is None:
        return replace(turned, steps=-turned.steps)
    end = series.count + -series.count % series.stride  # Keeps the grid's points on the grid.
    return replace(
        series,
        steps=-turned.steps,
        values=turned.values,
        wall_times=turned.wall_times,
        positions=end - series.positions[::-1],
    )


def _choose_from_whole(values: Floats, start: int, stride: int) -> Ints:
    """Goes over every point of a log, so it reshapes rather than sorts or compares."""
    body, width = values[:-1], stride * _STRIDES_A_BUCKET
    chosen = [np.arange(-start % stride, len(body), stride), np.array([len(body)])]
    finite = np.isfinite(body)
    low = high = body
    if not finite.all():
        chosen.append(np.array([finite.argmin()]))
        low, high = np.where(finite, body, np.inf), np.where(finite, body, -np.inf)
    for begin, end in _bucket_spans(len(body), start, width):
        length = min(width, end - begin)
        firsts = np.arange(begin, end, length)
        for places in (
            firsts + low[begin:end].reshape(-1, length).argmin(axis=1),
            firsts + high[begin:end].reshape(-1, length).argmax(axis=1),
        ):
            chosen.append(places[finite[places]])
    every = np.sort(np.concatenate(chosen))
    is_last: Mask = np.append(every[:-1] != every[1:], True)
    return every[is_last]


def _bucket_spans(length: int, start: int, width: int) -> Iterator[tuple[int, int]]:
    """The rest of an open bucket, the full ones, and the beginning of the next."""
    lead = min(-start % width, length)
    full = lead + (length - lead) // width * width
    return (span for span in ((0, lead), (lead, full), (full, length)) if span[0] < span[1])


def _choose_from_sample(values: Floats, positions: Ints, stride: int, settled: int) -> Mask:
    """The first `settled` points are all kept."""
    chosen = np.ones(len(positions), bool)
    chosen[settled:] = positions[settled:] % stride == 0
    chosen[-1] = True
    finite = np.isfinite(values[:-1])
    if not finite.all():
        chosen[finite.argmin()] = True
    if len(places := settled + np.flatnonzero(finite[settled:])):
        buckets = positions[places] // (stride * _STRIDES_A_BUCKET)
        firsts = np.flatnonzero(np.diff(buckets, prepend=-1))
        sizes = np.diff(firsts, append=len(places))
        for extreme in (np.minimum, np.maximum):
            reached = values[places] == np.repeat(extreme.reduceat(values[places], firsts), sizes)
            hits = np.flatnonzero(reached)
            chosen[places[hits[np.searchsorted(hits, firsts)]]] = True
    return chosen


def thinned(series: Series, most: int | None) -> Series:
    """At most `most` points to draw: the landmarks, the spikes, and the rest evenly spaced."""
    size = len(series.steps)
    if not most or size <= most:
        return series
    values = series.values
    finite = np.isfinite(values)
    landmarks: list[int | np.intp] = [size - 1, 0]
    if finite.any():
        landmarks += [
            np.where(finite, values, np.inf).argmin(),
            np.where(finite, values, -np.inf).argmax(),
        ]
    if not finite.all():
        landmarks.append(finite.argmin())
    chosen = np.zeros(size, bool)
    chosen[list(dict.fromkeys(map(int, landmarks)))[:most]] = True
    on_grid = (
        np.ones(size, bool) if series.positions is None else series.positions % series.stride == 0
    )
    chosen[_spikes(values, on_grid & finite, most // _POINTS_A_SPIKE)] = True
    free = np.flatnonzero(on_grid & ~chosen)
    room = min(most - int(chosen.sum()), len(free))
    chosen[free[(2 * np.arange(room) + 1) * len(free) // (2 * room or 1)]] = True
    return series.take(chosen)


def _spikes(values: Floats, on_grid: Mask, most: int) -> Ints:
    """Points that stand far outside their neighbours on the grid, the tallest first."""
    grid = np.flatnonzero(on_grid)
    if len(grid) < 3:
        return grid[:0]
    rank = np.cumsum(on_grid)
    before = np.clip(rank - 1 - on_grid, 0, len(grid) - 2)
    left, right = values[grid[before]], values[grid[np.minimum(rank, len(grid) - 1)]]
    with np.errstate(all="ignore"):
        excess = np.maximum(values - np.maximum(left, right), np.minimum(left, right) - values)
        changes = np.abs(np.diff(values[grid]))
        padded = np.pad(changes, (0, -len(changes) % _NEIGHBOURHOOD), "symmetric")
        usual = np.sort(padded.reshape(-1, _NEIGHBOURHOOD))[:, _NEIGHBOURHOOD // 2]
        height = excess / usual[before // _NEIGHBOURHOOD]
    places = np.flatnonzero(np.isfinite(values) & (height > _LOWEST_SPIKE / 2))
    places = places[np.lexsort((-excess[places], -height[places]))]
    # In the long tail of skewed noise many points are nearly as tall, and none is isolated.
    tail = 2 * height[places[most]] if len(places) > most else 0.0
    spikes: Ints = places[height[places] > min(max(tail, _LOWEST_SPIKE), _SURE_SPIKE)]
    return spikes[:most]
