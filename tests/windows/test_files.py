"""A job's own dealings with its files, while we read them."""

import logging.handlers
import os

import pytest

from tb_multiformat.files.local import LocalDisk
from tb_multiformat.files.rewrites import RewrittenError
from tests.support.logs import append, csv_text, points, said, save, store_of, write
from tools.board import Board

LONG = csv_text({"step": range(50_000), "loss": [0.25] * 50_000})


def rotate(path):
    handler = logging.handlers.RotatingFileHandler(path, backupCount=1)
    handler.doRollover()
    handler.close()


def replace(path):
    os.replace(write(path.parent, {"draft": LONG.replace("25", "75")}) / "draft", path)


@pytest.mark.parametrize("change", [rotate, replace, os.remove])
def test_a_job_can_change_a_file_that_is_half_read(logs, change):
    path = write(logs, {"журнал.csv": LONG}) / "журнал.csv"
    with LocalDisk().open(str(path)) as file:
        assert file.readline() == b"step,loss\n"
        change(path)
        with pytest.raises((RewrittenError, FileNotFoundError)):
            file.read()


@pytest.mark.parametrize("name", ["metrics.csv", "metrics.h5", "metrics.parquet", "metrics.npz"])
def test_a_replaced_log_is_read_again(logs, tmp_path, name):
    store = store_of(logs)
    for value in (0.5, 0.25):
        save(tmp_path / name, {"step": [0, 1], "loss": [1.0, value]})
        os.replace(tmp_path / name, logs / name)
        assert points(store.load()) == {".": {"loss": [(0, 1), (1, value)]}}
        assert not said(store.snapshot)


def test_tensorboard_follows_a_live_log(logs):
    path = write(logs, {"a/b/metrics.csv": "step,loss\r\n0,0.5\r\n"}) / "a/b/metrics.csv"
    with Board(f"--logdir={logs}") as board:
        board.wait(board.tags, timeout=400, pause=1)  # Under Wine, imports are slow.
        board.expect(lambda: board.series("a/b", "loss"), [(0, 0.5)])
        append(path, "1,0.25\r\n")
        board.expect(lambda: board.series("a/b", "loss"), [(0, 0.5), (1, 0.25)])
        write(logs, {"c/metrics.csv": "step,loss\r\n0,2\r\n"})
        board.expect(lambda: board.series("c", "loss"), [(0, 2)])
        assert "Traceback" not in board.output()
