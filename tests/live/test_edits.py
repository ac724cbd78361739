"""An edit among the old rows of a growing log is seen once the log stands still."""

import os

import pytest

from tests.support.logs import csv_text, eventually, points, store_of, wait_till_cacheable, write

ROWS, EDITED = 20_000, 12_000


@pytest.fixture
def log(logs):
    losses = ["9.75" if step == EDITED else "0.25" for step in range(ROWS)]
    return write(logs, {"log.csv": csv_text({"step": range(ROWS), "loss": losses})}) / "log.csv"


def edit_and_append(path):
    with path.open("r+b") as file:
        file.seek(file.read().index(b"9.75"))
        file.write(b"0.75")
        file.seek(0, os.SEEK_END)
        file.write(b"%d,0.25\n" % ROWS)
    wait_till_cacheable()


def edited_value(snapshot):
    return dict(points(snapshot)["."]["loss"])[EDITED]


def test_it_is_read_again(logs, log):
    live = store_of(logs)
    assert edited_value(live.reload()) == 9.75
    edit_and_append(log)
    eventually(lambda: edited_value(live.reload()) == 0.75)


def test_it_does_not_enter_the_cache_before_that(logs, log, tmp_path):
    options = {"capacity": 2 * ROWS, "cache": tmp_path / "cache"}
    live = store_of(logs, **options)
    live.reload()
    edit_and_append(log)
    live.reload()
    live.flush_cache()
    assert edited_value(store_of(logs, **options).reload()) == 0.75
