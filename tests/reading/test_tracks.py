"""A track's sample is that of the whole series, however its points arrive."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tb_multiformat.model.series import Series
from tb_multiformat.reading.sampling import bounded
from tb_multiformat.reading.tracks import Track

MOVES = st.lists(st.sampled_from([1] * 12 + [0, 3, -1, -4, -15]), min_size=1, max_size=120)


def one_by_one(points, rewinds):
    kept = []
    for step, value in points:
        if rewinds == "replace":
            kept = [point for point in kept if point[0] < step]
        kept.append((step, value))
    return sorted(dict(kept).items()) if rewinds == "sort" else kept


@pytest.mark.parametrize("rewinds", ["replace", "sort", "keep"])
@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(MOVES, st.integers(1, 9), st.integers(1, 3), st.booleans())
def test_any_pieces(rewinds, moves, size, capacity, more_follows):
    steps = np.cumsum(moves)
    logged = Series(steps, np.sin(np.arange(len(steps))), 0.0)
    foreseen, passes = (), 0
    while (passes := passes + 1) <= 2:
        track = Track(capacity, rewinds, foreseen)
        for start in range(0, len(steps), size):
            track.add(logged.take(slice(start, start + size)))
            track.compact(more_follows=more_follows)
        foreseen = track.known_rewinds
        if not track.needs_another_pass:
            break
    assert not track.needs_another_pass, "two passes are enough"
    kept = one_by_one(zip(steps, logged.values, strict=True), rewinds)
    expected = bounded(Series(*map(np.array, zip(*kept, strict=True)), 0.0), capacity)
    assert list(track.series().points()) == list(expected.points())
    assert track.series().count == len(kept)
