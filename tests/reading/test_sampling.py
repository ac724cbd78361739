import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tb_multiformat.model.series import Series
from tb_multiformat.reading.sampling import bounded, extended, thinned
from tests.support.logs import points, read, save


def series_of(values):
    return Series(np.arange(len(values)), np.array(values, float), 0.0)


def test_what_matters_survives_a_thousandfold_thinning():
    values = np.linspace(10, 1, 1_000_000) + np.random.default_rng(0).random(1_000_000) * 0.01
    spikes = [123_457, 500_001, 876_543]
    values[spikes] += [0.5, -0.5, 0.5]  # None of them is the least or the greatest.
    values[[700_001, 700_500]] = np.nan
    sample = bounded(series_of(values), 1000)
    drawn = thinned(sample, 1000)
    assert sample.count == 1_000_000
    assert len(sample.steps) < 3100
    assert len(drawn.steps) == 1000
    wanted = {0, 999_999, int(np.nanargmin(values)), int(np.nanargmax(values)), 700_001, *spikes}
    assert wanted <= set(drawn.steps.tolist())
    np.testing.assert_array_equal(drawn.values, values[drawn.steps])
    assert np.diff(drawn.steps).max() <= 2100


def test_noise_is_sampled_without_bias():
    values = np.random.default_rng(1).exponential(size=500_000)
    drawn = thinned(bounded(series_of(values), 1000), 1000)
    assert drawn.values.mean() == pytest.approx(values.mean(), rel=0.15)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(st.floats(width=16), min_size=1, max_size=60), min_size=1), st.integers(1, 9)
)
def test_a_sample_does_not_depend_on_how_points_arrived(pieces, capacity):
    whole = series_of([value for piece in pieces for value in piece])
    grown, start = None, 0
    for piece in pieces:
        grown = extended(grown, whole.take(slice(start, start + len(piece))), capacity)
        start += len(piece)
    assert grown.steps.tolist() == bounded(whole, capacity).steps.tolist()
    assert grown.count == whole.count


def test_each_format_gives_the_same_sample(logs):
    columns = {"step": range(40_000), "x": np.random.default_rng(2).random(40_000).tolist()}
    for suffix in ("csv", "jsonl", "h5", "parquet"):
        save(logs / suffix / f"metrics.{suffix}", columns)
    found = points(read(logs, capacity=100))
    assert found["csv"] == found["jsonl"] == found["h5"] == found["parquet"]
    assert len(found["csv"]["x"]) < 400
