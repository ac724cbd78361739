"""Write, reload, compare."""

import os
import shutil
import time

import pytest

from tb_multiformat.formats.lines import TwoSpeedFormat
from tb_multiformat.scan import inotify, watching
from tb_multiformat.store import follower
from tb_multiformat.store.follower import Follower
from tests.support.logs import (
    TESTDATA,
    append,
    csv_text,
    eventually,
    points,
    read,
    said,
    save,
    store_of,
    write,
)

LOG = "step,x\n1,0.5\n"


@pytest.mark.parametrize(
    ("name", "start", "row"),
    [
        ("log.csv", LOG, "2,0.125\n"),
        ("log.jsonl", '{"step": 1, "x": 0.5}\n', '{"step": 2, "x": 0.125}\n'),
    ],
)
def test_a_line_written_in_pieces_never_shows_a_wrong_point(logs, name, start, row):
    store = store_of(write(logs, {name: start}))
    for character in row:
        append(logs / name, character)
        snapshot = store.reload()
        assert set(points(snapshot)["."]["x"]) <= {(1, 0.5), (2, 0.125)}
        assert not snapshot.notices
    assert points(snapshot)["."]["x"] == [(1, 0.5), (2, 0.125)]


def test_a_quiet_last_line_counts_and_is_read_again_if_it_grows(logs):
    store = store_of(write(logs, {"log.csv": LOG + "2,0.1"}, finished=False))
    assert points(store.load())["."]["x"][-1] == (2, 0.1)
    append(logs / "log.csv", "25\n")
    assert points(store.reload())["."]["x"] == [(1, 0.5), (2, 0.125)]


@pytest.mark.parametrize("case", ["formats/lightning-live-rewrite", "tools/sb3-csv-monitor"])
def test_recorded_rewrites_in_place(logs, case):
    states = sorted((TESTDATA / case / "snapshots").glob("*.csv"))
    log = write(logs, {states[0].name[3:]: b""}) / states[0].name[3:]
    store = store_of(logs)
    for state in states:
        with log.open("r+b") as file:
            file.write(state.read_bytes())
            file.truncate()
        assert points(store.reload()) == points(read(logs))
    assert len(points(store.snapshot)["."]) > 2


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_an_append_costs_what_was_appended(logs, monkeypatch, suffix):
    log = logs / f"log{suffix}"
    save(log, {"step": range(200_000), "x": range(200_000)})
    store = store_of(logs, capacity=1000)
    store.reload()
    decoded, decode = [], TwoSpeedFormat.decode
    monkeypatch.setattr(
        TwoSpeedFormat,
        "decode",
        lambda form, block, *rest: decoded.append(block) or decode(form, block, *rest),
    )
    append(log, row := b"200000,-1\n" if suffix == ".csv" else b'{"step": 200000, "x": -1}\n')
    series = store.reload().runs["."].series["x"]
    assert decoded == [row]
    assert (series.count, series.point(-1)[2]) == (200_001, -1)


@pytest.mark.parametrize("suffix", [".json", ".parquet", ".h5", ".csv.gz"])
def test_a_half_written_document_keeps_the_last_good_data(logs, suffix):
    log, store = logs / f"log{suffix}", store_of(logs)
    save(log, {"step": [1], "x": [0.5]})
    good = points(store.reload())
    save(log, {"step": [1, 2], "x": [0.5, 0.25]})
    whole = log.read_bytes()
    for length in (0, len(whole) // 2):
        log.write_bytes(whole[:length])
        assert points(store.reload()) == good
    log.write_bytes(whole)
    assert len(points(store.reload())["."]["x"]) == 2
    assert not store.snapshot.notices


def test_a_logdir_that_comes_late_and_goes_away(logs):
    store = store_of(logs / "mount", patience=600)
    assert "No such file" in said(store.reload())
    write(logs, {"mount/a/log.csv": LOG})
    good = points(store.reload())
    (logs / "mount").rename(logs / "away")
    assert points(store.reload()) == good == {"a": {"x": [(1, 0.5)]}}
    append(logs / "away/a/log.csv", "2,1\n")
    (logs / "away").rename(logs / "mount")
    assert len(points(store.reload())["a"]["x"]) == 2
    assert not store.snapshot.notices


def test_an_idle_reload_changes_nothing(logs):
    store = store_of(write(logs, {"a/log.csv": LOG, "a/hparams.yaml": "lr: 1", "b/log.h5": "junk"}))
    time.sleep(0.03)
    assert store.reload() is store.reload()


def test_runs_are_read_newest_first_and_published_meanwhile(logs, monkeypatch):
    monkeypatch.setattr("tb_multiformat.store.store._PUBLISH_SECONDS", 0)
    monkeypatch.setattr("tb_multiformat.store.store._LONGEST_BLANK_SECONDS", 0)
    monkeypatch.setattr("tb_multiformat.store.scheduler._SLICE_SECONDS", 0)
    for age, run in enumerate("bca"):
        os.utime(write(logs, {f"{run}/log.csv": LOG}) / run / "log.csv", (1e9 - age,) * 2)
    store, seen = store_of(logs), []

    def report(done, total):
        seen.append("".join(sorted(store.snapshot.runs)))
        time.sleep(0.2)  # Publishing takes only a small share of the time.

    store.reload(report=report)
    assert [names for names in seen if names] == ["b", "bc", "abc"]


@pytest.fixture
def follow():
    followers = []

    def follow(logs, interval):
        store = store_of(logs)
        followers.append(Follower(store, interval))
        followers[-1].start()
        eventually(lambda: store.has_loaded)
        return store

    yield follow
    for each in followers:
        each.stop()


def assert_follows(store, logs):
    def sees(expected):
        eventually(lambda: {n: len(t["x"]) for n, t in points(store.snapshot).items()} == expected)

    write(logs, {"deep/er/a/log.csv": LOG})
    sees({"deep/er/a": 1})
    append(logs / "deep/er/a/log.csv", "2,1\n")
    sees({"deep/er/a": 2})
    (logs / "deep").rename(logs / "moved")
    sees({"moved/er/a": 2})
    append(logs / "moved/er/a/log.csv", "3,1")
    sees({"moved/er/a": 3})
    write(logs, {"moved/er/a/hparams.yaml": "lr: 1"})
    eventually(lambda: store.snapshot.runs["moved/er/a"].hparams)
    shutil.rmtree(logs / "moved")
    sees({})


def test_change_events_alone_keep_up(logs, follow):
    assert_follows(follow(logs / "later", 3600), logs / "later")


def test_the_change_events_of_other_systems_keep_up(logs, follow, monkeypatch):
    monkeypatch.setattr(follower, "_new_watcher", watching.Watcher)
    assert_follows(follow(logs / "later", 3600), logs / "later")


def test_only_what_the_scan_looked_at_is_watched(logs, follow, monkeypatch):
    watched, add = set(), inotify.INotify.add_watch
    monkeypatch.setattr(inotify.INotify, "add_watch", lambda *to: watched.add(to[1]) or add(*to))
    names = ["a/log.csv", ".git/objects/x", "env/pyvenv.cfg", "env/lib/x", "data/deep/x"]
    settings = {"tb-multiformat.toml": 'exclude = ["data/"]'}
    follow(write(logs, dict.fromkeys(names, LOG) | settings), 3600)
    eventually(lambda: len(watched) >= 3)
    assert watched == {str(logs / name) for name in ("", "a", "env")}


def test_a_folder_that_is_swapped_or_linked_is_watched(logs, follow, tmp_path):
    write(tmp_path, {"logs/a/log.csv": LOG, "far/log.csv": LOG, "new/log.csv": LOG + "2,1\n"})
    (logs / "b").symlink_to(tmp_path / "far")
    store = follow(logs, 3600)

    def sees(expected):
        eventually(
            lambda: [len(t["x"]) for _, t in sorted(points(store.snapshot).items())] == expected
        )

    append(tmp_path / "far/log.csv", "2,1\n")
    sees([1, 2])
    (logs / "a").rename(tmp_path / "old")
    (tmp_path / "new").rename(logs / "a")
    sees([2, 2])
    append(logs / "a/log.csv", "3,1\n")
    append(tmp_path / "far/log.csv", "3,1\n")
    sees([3, 3])


def test_polling_alone_keeps_up(logs, follow, monkeypatch):
    monkeypatch.setenv("TB_MULTIFORMAT_WATCH", "off")
    assert_follows(follow(logs, 0.05), logs)


def test_exhausted_watches_leave_polling(logs, follow, monkeypatch, caplog):
    def refuse(*_, **__):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr(inotify.INotify, "add_watch", refuse)
    assert_follows(follow(logs, 0.05), logs)
    assert caplog.text.count("so it is polled") == 1


def test_an_interval_of_zero_loads_once(logs, follow):
    store = follow(write(logs, {"log.csv": LOG}), 0)
    append(logs / "log.csv", "2,1\n")
    time.sleep(1)
    assert points(store.snapshot) == {".": {"x": [(1, 0.5)]}}


def test_a_burst_is_coalesced(logs, follow, monkeypatch):
    store = follow(write(logs, {"log.csv": csv_text({"step": [0], "x": [0]})}), 3600)
    passes, reload = [], store.reload
    monkeypatch.setattr(store, "reload", lambda *arguments: passes.append(1) or reload(*arguments))
    started = time.monotonic()
    for step in range(1, 1000):
        append(logs / "log.csv", f"{step},1\n")
        time.sleep(0.001)
    eventually(lambda: store.snapshot.runs["."].series["x"].count == 1000)
    assert len(passes) <= 3 + 10 * (time.monotonic() - started)
