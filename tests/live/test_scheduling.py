"""Each source is read and rested on its own, and keeps what it had if a reading fails."""

import json
import threading
import time

import pytest

from tb_multiformat.model import limits
from tb_multiformat.plugins import Format
from tb_multiformat.reading import registry
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.follower import Follower
from tb_multiformat.store.store import Store
from tests.support.logs import append, eventually, points, said, store_of, write

LARGE = bytes(300_001)


class Endless(Format):
    """Reads its file over and over, so only being cut short ends it."""

    name = "endless"
    suffixes = (".endless",)

    def __init__(self):
        self.readers = []

    def read(self, file, context):
        self.readers.append(threading.current_thread())
        while file.read(1):
            file.seek(0)
            time.sleep(0.01)
        return []


@pytest.fixture
def following(logs):
    endless = Endless()
    plugins = registry.installed().with_plugin(endless)
    store = Store([(None, str(logs))], StoreOptions(), plugins=plugins, warns=False)
    follower = Follower(store, interval=0.2)
    yield store, follower, endless.readers
    follower.stop()


@pytest.mark.parametrize("arrives", ["at the start", "later"])
def test_an_append_is_served_while_large_files_are_read(logs, following, arrives):
    store, follower, readers = following
    large = {f"{n}/metrics.endless": LARGE for n in range(9)}
    write(logs, {"small/log.csv": "step,x\n0,1\n", **(large if arrives != "later" else {})})
    follower.start()
    eventually(lambda: "small" in store.snapshot.runs)
    write(logs, large)
    eventually(lambda: readers)
    append(logs / "small/log.csv", "1,2\n")
    eventually(lambda: points(store.snapshot)["small"]["x"] == [(0, 1), (1, 2)])


def test_stopping_cuts_reads_short_and_starts_no_more(logs, following):
    store, follower, readers = following
    write(logs, {f"{n}/metrics.endless": LARGE for n in range(9)})
    follower.start()
    eventually(lambda: readers)
    follower.stop()
    eventually(lambda: not any(reader.is_alive() for reader in readers))
    assert len(readers) < 9
    assert not store.snapshot.notices


def test_a_log_that_passes_a_limit_keeps_its_last_good_data(logs):
    store = store_of(write(logs, {"log.jsonl": '{"step": 0, "x": 1}\n'}))
    good = points(store.reload())
    append(logs / "log.jsonl", json.dumps(dict.fromkeys(range(limits.COLUMNS.most + 1), 1)) + "\n")
    assert points(store.reload()) == good != {}
    assert "past the limit" in said(store.snapshot)
