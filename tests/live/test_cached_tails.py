"""A log that has grown since it was cached is parsed from where the cache ends."""

import json
import os

import pytest

from tb_multiformat.reading import cache, lines, plain_objects
from tests.live.test_cache import start
from tests.support.logs import append, everything, read, said, store_of, write

ROWS = 6000
LOGS = {
    "log.csv": ("step,loss,split\n", lambda i: f"{i // 2},0.{i % 97 + 100},{'ab'[i % 2] * 5}\n"),
    "resumed.csv": ("step,loss,acc\n", lambda i: f"{i % 5000},0.{i % 97 + 100},0.{i + 7}\n"),
    "log.jsonl": ("", lambda i: json.dumps({"step": i, "loss": 1 / (i + 1), "t": [1, i]}) + "\n"),
    "train.log": (
        "lr: 0.1\nseed: 3\n",
        lambda i: (
            f"2026-01-05 {i // 3600:02}:{i // 60 % 60:02}:{i % 60:02} INFO epoch {i // 100}"
            f" step {i} loss: {9 / (i + 9):.4f}\n" + f"val acc: 0.{i}\n" * (i % 100 == 99)
        ),
    ),
}


@pytest.fixture(autouse=True)
def small_logs_count(monkeypatch):
    monkeypatch.setattr(cache, "TAIL_FROM_BYTES", 0)


@pytest.fixture
def parsed(monkeypatch):
    """The size of each block that is parsed."""
    sizes, decode = [], lines._decode

    def counted(form, block, position):
        sizes.append(len(block))
        return decode(form, block, position)

    monkeypatch.setattr(lines, "_decode", counted)
    return sizes


def cached(logs, folder, name):
    """Writes and caches a log, and gives its next rows."""
    head, row = LOGS[name]
    start(write(logs, {name: head + "".join(map(row, range(ROWS)))}), folder, 100)
    return "".join(map(row, range(ROWS, ROWS + 4)))


def assert_as_if_fresh(snapshot, logs):
    fresh = read(logs, capacity=100)
    assert fresh.runs
    assert (everything(snapshot), said(snapshot)) == (everything(fresh), said(fresh))


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("is_running", [False, True], ids=["between starts", "after a start"])
def test_only_the_new_rows_are_parsed(logs, tmp_path, parsed, name, is_running):
    more = cached(logs, tmp_path / "cache", name)
    store = store_of(logs, cache=tmp_path / "cache", capacity=100)
    parsed.clear()
    if is_running:
        store.load()
    append(logs / name, more)
    snapshot = store.load()
    assert sum(parsed) == len(more)
    assert_as_if_fresh(snapshot, logs)


def test_one_changed_digit_in_the_cached_part_is_noticed(logs, tmp_path):
    more = cached(logs, tmp_path / "cache", "log.jsonl")
    with open(logs / "log.jsonl", "r+b") as file:
        file.seek(file.read().index(b'4000, "loss": 0.') + len('4000, "loss": '))
        file.write(b"7")
    append(logs / "log.jsonl", more)
    snapshot = start(logs, tmp_path / "cache", 100)
    assert snapshot.runs["."].series["loss"].values.max() > 7
    assert_as_if_fresh(snapshot, logs)


def test_entries_under_each_other_s_names_are_ignored(logs, tmp_path, parsed):
    more = cached(logs, tmp_path / "cache", "log.csv")
    first, second = (tmp_path / "cache").iterdir()
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0]), first.write_bytes(contents[1])
    append(logs / "log.csv", more)
    parsed.clear()
    snapshot = start(logs, tmp_path / "cache", 100)
    assert sum(parsed) > ROWS
    assert_as_if_fresh(snapshot, logs)


@pytest.mark.parametrize(
    "path", [["os", "system"], ["pathlib", "Path"], ["tb_multiformat.reading.cache", "Path"]]
)
def test_an_entry_can_name_nothing_but_the_package_s_reading_classes(path):
    with pytest.raises(TypeError):
        plain_objects.unpack([["object", path, []]], memoryview(b""))
    with pytest.raises(TypeError):
        plain_objects.pack(os.getcwd)
