"""HTTP, FTP and SFTP, each through fsspec's driver and a real server."""

import os
import time
from datetime import datetime, timezone
from types import SimpleNamespace

import fsspec.config
import numpy as np
import pytest

from tb_multiformat.files.remote.stamps import stamp_of
from tests.remote import servers
from tests.support.logs import append, csv_text, points, read, said, save, store_of, write

LOG = "step,loss\n1,0.5\n"


@pytest.fixture(params=["http", "ftp", "sftp"])
def server(request, logs, monkeypatch):
    monkeypatch.setitem(fsspec.config.conf, "sftp", {"allow_agent": False, "look_for_keys": False})
    with getattr(servers, f"serve_{request.param}")(logs) as server:
        yield server


def test_a_server_gives_what_its_folder_gives(server, logs):
    long = csv_text({"step": range(40_000), "loss": [0.25] * 40_000})
    write(logs, {"lr=0.1 #2/metrics.csv": LOG, "lr=0.1 #2/hparams.yaml": "lr: 0.1", "b.csv": long})
    save(logs / "c/d/metrics.h5", {"step": range(30_000), "acc": [0.5] * 30_000})
    (logs / "empty").mkdir()
    store = store_of(server.url)
    assert points(store.load()) == points(read(logs))
    assert store.snapshot.runs["lr=0.1 #2"].hparams == {"lr": 0.1}

    append(logs / "b.csv", "40000,0.125\n")
    assert points(store.load())["b"]["loss"][-2:] == [(39_999, 0.25), (40_000, 0.125)]
    assert not said(store.snapshot)
    assert points(read(f"{server.url}/c/d/metrics.h5")) == points(read(logs / "c/d/metrics.h5"))


@pytest.mark.parametrize("server", ["ftp", "sftp"], indirect=True)
def test_only_the_needed_ranges_are_sent(server, logs):
    weights = np.zeros((40, 300, 400))
    save(logs / "a/metrics.h5", {"kernel": weights, "step": [0, 1], "loss": [0.5, 0.25]})
    store = store_of(server.url)
    assert points(store.load()) == points(read(logs)) != {}
    assert server.sent < weights.nbytes / 5

    write(logs, {"b.csv": (text := csv_text({"step": range(10**6), "loss": [0.25] * 10**6}))})
    store.load()
    append(logs / "b.csv", "1000000,0.125\n")
    server.sent = 0
    assert store.load().runs["b"].series["loss"].values[-1] == 0.125
    assert server.sent < len(text) / 3


def test_a_rewrite_of_the_same_size_is_seen_live_and_after_a_restart(server, logs, tmp_path):
    write(logs, {"a/metrics.csv": LOG})
    os.utime(logs / "a/metrics.csv", (time.time() - 100,) * 2)
    store = store_of(server.url, cache=tmp_path / "cache")
    store.load()
    store.flush_cache()
    write(logs, {"a/metrics.csv": LOG.replace("5", "7")})
    for snapshot in (store.load(), read(server.url, cache=tmp_path / "cache")):
        assert points(snapshot) == {"a": {"loss": [(1, 0.7)]}}
        assert snapshot.runs["a"].sources[0].modified == pytest.approx(time.time(), abs=60)


def test_a_folder_that_fails_to_list_keeps_its_runs(server, logs):
    write(logs, {"a/metrics.csv": LOG, "b/metrics.csv": LOG})
    store = store_of(server.url)
    before = points(store.load())
    server.failing.add("b")
    assert points(store.reload()) == before
    assert len(before) == 2
    assert said(store.snapshot)
    server.failing.clear()
    (logs / "a/metrics.csv").unlink()
    assert list(points(store.reload())) == ["b"]
    assert not said(store.snapshot)


def test_an_excluded_folder_is_never_listed(server, logs):
    files = {"a/metrics.csv": LOG, "a/frames/metrics.csv": LOG}
    write(logs, files | {"tb-multiformat.toml": 'exclude = ["frames/"]'})
    store = store_of(server.url)
    assert list(points(store.load())) == ["a"]
    assert "frames" not in server.listed
    (logs / "tb-multiformat.toml").unlink()
    assert sorted(points(store.reload())) == ["a", "a/frames"]


def test_a_missing_folder_is_said_to_be(server):
    assert said(read(f"{server.url}/absent"))
    assert not read(f"{server.url}/absent").runs


NOON = datetime(2024, 3, 1, 12, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    "facts",
    [
        {"modificationTime": NOON.timestamp() * 1000, "accessTime": 1},  # WebHDFS
        {"last_modified": NOON, "etag": '"0x1"'},  # Azure
        {"updated": "2024-03-01T12:00:00.000Z", "etag": "CJ0="},  # Google Cloud Storage
        {"last_commit": SimpleNamespace(date=NOON), "blob_id": "1f"},  # Hugging Face
    ],
)
def test_the_times_of_drivers_that_have_no_server_here(facts):
    assert stamp_of({"size": 1, **facts}).modified == NOON.timestamp()


@pytest.mark.parametrize("name", ["blob_id", "modify", "a fact that we do not know"])
def test_a_file_without_a_time_still_has_versions(name):
    one, other = (stamp_of({"size": 1, name: each}) for each in ("Jan 5 12:00", "Jan 5 12:01"))
    assert one != other
    assert one == stamp_of({"size": 1, name: "Jan 5 12:00"})
