"""`cache --fill`, by itself and through a Dask cluster on loopback."""

import pytest
from distributed import LocalCluster

from tb_multiformat.reading.source import Source
from tb_multiformat.reading.workers import cluster
from tb_multiformat.scan.options import DEFAULT_CAPACITY
from tests.support.logs import command, points, read, save, tree, write

EXPECTED = {run: {"loss": [(1, 0.5), (2, 0.25)]} for run in "abc"}


@pytest.fixture(scope="module")
def scheduler():
    """Its worker is a thread of this process. The command is another, and connects by TCP."""
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
    ) as local:
        yield local.scheduler_address


@pytest.fixture
def study(logs):
    for name in ("a/metrics.csv", "b/metrics.jsonl", "c/metrics.h5"):
        save(logs / name, {"step": [1, 2], "loss": [0.5, 0.25]})
    return write(logs, {path: path.read_bytes() for path in logs.glob("*/*")})


def from_the_cache_alone(logdir, cache, monkeypatch):
    monkeypatch.delattr(Source, "finish")
    return points(read(logdir, capacity=DEFAULT_CAPACITY, cache=cache))


def test_after_a_fill_nothing_is_parsed(study, tmp_path, monkeypatch):
    before = tree(study)
    done = command("cache", "--fill", study, "--cache", tmp_path / "cache")
    assert (done.returncode, done.stderr) == (0, "")
    assert from_the_cache_alone(study, tmp_path / "cache", monkeypatch) == EXPECTED
    assert tree(study) == before


def test_a_cluster_fetches_and_parses_a_bucket(scheduler, bucket, study, tmp_path, monkeypatch):
    for path in study.glob("*/*"):
        bucket.put(str(path.relative_to(study)), path.read_bytes())
    bucket.requests.clear()
    fill = ["cache", "--fill", bucket.url, "--dask", scheduler, "--cache", tmp_path / "cache"]
    assert "The cluster read 3 of 3" in command(*fill).stdout
    del bucket.requests["list"]
    assert list(bucket.requests.values()) == [1, 1, 1]
    assert from_the_cache_alone(bucket.url, tmp_path / "cache", monkeypatch) == EXPECTED


def test_a_cluster_with_other_code_is_refused(scheduler, study, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "code_version", lambda: b"another")
    done = command("cache", "--fill", study, "--dask", scheduler, "--cache", tmp_path / "cache")
    assert done.returncode
    assert "another version of tb-multiformat" in done.stderr
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dask", "tcp://127.0.0.1:1"], "--dask needs --fill"),
        (["--fill", ".", "--cache", "off"], "the cache is off"),
        (["--fill", ".", "--cache", "inside"], "lies in the logdir"),
        (["--fill", "absent"], "No such file"),
    ],
)
def test_a_mistake_is_one_line(logs, arguments, message):
    done = command("cache", *arguments, cwd=logs)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
