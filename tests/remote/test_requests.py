"""What is asked of an object store, and what comes of an upload between two requests."""

import fsspec.config
import pytest

from tb_multiformat.files.remote import file
from tb_multiformat.files.remote.drivers import Driver
from tests.support.logs import csv_text, points, read, said, save, store_of

ROWS = 100_000


def log(rows, value=0.25):
    return csv_text({"step": range(rows), "loss": [value] * rows})


def curve(rows, value=0.25):
    return {".": {"loss": [(step, value) for step in range(rows)]}}


@pytest.fixture
def fetches(monkeypatch):
    """The size of each answer. Its `before` is called ahead of each request."""

    class Sizes(list):
        before = staticmethod(lambda: None)

    sizes, fetch = Sizes(), Driver.fetch

    def counted(*arguments):
        sizes.before()
        sizes.append(len(data := fetch(*arguments)))
        return data

    monkeypatch.setattr(Driver, "fetch", counted)
    return sizes


def test_a_log_that_grows_between_any_two_requests_is_shown(bucket, fetches):
    bucket.put("metrics.csv", log(ROWS))
    fetches.before = lambda: bucket.put("metrics.csv", log(ROWS + len(fetches) + 1))
    assert points(store_of(bucket.url).reload()) == curve(ROWS + 2)
    assert len(fetches) == 2  # The head, to tell a data set from a log; then all of it.


def test_a_log_that_is_replaced_between_any_two_requests_is_one_version(bucket, fetches):
    bucket.put("metrics.csv", log(ROWS))
    fetches.before = lambda: bucket.put("metrics.csv", log(ROWS, len(fetches) + 0.5))
    assert points(store_of(bucket.url).reload()) == curve(ROWS, 2.5)


def test_hdf5_that_is_replaced_after_the_listing_is_one_version(bucket, tmp_path, monkeypatch):
    def upload(value):
        save(tmp_path / "metrics.h5", {"step": range(ROWS), "loss": [value] * ROWS})
        bucket.put("metrics.h5", (tmp_path / "metrics.h5").read_bytes())

    upload(0.5)
    find = Driver.find
    monkeypatch.setattr(Driver, "find", lambda *asked: (find(*asked), upload(0.75))[0])
    snapshot = store_of(bucket.url).reload()
    assert not said(snapshot)
    assert points(snapshot) == curve(ROWS, 0.75)


def test_a_worker_has_the_options_that_a_script_set(bucket, tmp_path, monkeypatch):
    save(tmp_path / "metrics.h5", {"step": range(ROWS), "loss": [0.25] * ROWS})
    bucket.put("metrics.h5", (tmp_path / "metrics.h5").read_bytes())
    monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": bucket.client.meta.endpoint_url})
    for name in ("AWS_ENDPOINT_URL", "FSSPEC_S3_ENDPOINT_URL"):
        monkeypatch.setenv(name, f"{bucket.client.meta.endpoint_url}/no-such-bucket")
    assert points(read(bucket.url)) == curve(ROWS)


def test_of_a_grown_log_only_what_is_new_is_fetched(bucket, fetches):
    bucket.put("metrics.csv", log(3 * ROWS))
    store = store_of(bucket.url)
    store.reload()
    bucket.put("metrics.csv", grown := log(3 * ROWS + 2000))
    fetches.clear()
    assert points(store.reload()) == curve(3 * ROWS + 2000)
    assert sum(fetches) < len(grown) / 10

    # Larger again and with the same head, but another log.
    bucket.put("metrics.csv", log(ROWS) + log(4 * ROWS, 0.75)[len(log(ROWS)) :])
    assert points(store.reload()) == points(read(bucket.url))
    assert not said(store.snapshot)


def test_a_log_of_several_pieces(bucket, fetches, monkeypatch):
    monkeypatch.setattr(file, "PIECE_BYTES", 300_000)
    bucket.put("metrics.csv", log(ROWS))
    assert points(read(bucket.url)) == curve(ROWS)
    assert max(fetches) < 600_000


@pytest.mark.parametrize(("runs", "most_requests"), [(3, 4), (110, 2)])
def test_exclude_prunes_the_listing_where_that_saves_requests(
    bucket, monkeypatch, runs, most_requests
):
    bucket.put("tb-multiformat.toml", 'exclude = ["frames/"]')
    bucket.put("0/frames/metrics.csv", log(2))
    for run in range(runs):
        bucket.put(f"{run}/metrics.csv", log(2))
    store, found, find = store_of(bucket.url), [], Driver.find
    monkeypatch.setattr(Driver, "find", lambda *asked: found.append(asked) or find(*asked))
    assert len(points(store.reload())) == runs
    bucket.requests.clear()
    store.reload()
    assert bucket.requests == {"list": most_requests}
    assert bool(found) == (runs > 100)
