"""Jobs in other processes, beside a reader that never rests."""

import subprocess
import sys

import pytest

from tests.support.corpus import stage
from tests.support.logs import points, store_of, tree

REOPENING = """
import h5py, sys
with h5py.File("log.h5", "w") as file:
    for name in ("step", "x"):
        file.create_dataset(name, (0,), "f8", maxshape=(None,))
for step in range(400):
    if step in (100, 200, 300):
        sys.stdin.readline()
    with h5py.File("log.h5", "a") as file:
        for name, value in [("step", step), ("x", step + 0.5)]:
            file[name].resize((step + 1,))
            file[name][step] = value
"""
HOLDING = """
import h5py, sys
with h5py.File("log.h5", "w", libver={libver}) as file:
    x = file.create_dataset("x", (0,), "f8", maxshape=(None,))
    if {swmr}:
        file.swmr_mode = True
    for step in range(3):
        x.resize((step + 1,))
        x[step] = step + 0.5
        file.flush()
        print(flush=True)
        sys.stdin.readline()
"""
COMMITTING = """
import glob, sqlite3, sys
database = sqlite3.connect(glob.glob("**/*.db", recursive=True)[0], timeout=0)
database.execute("PRAGMA journal_mode={mode}")
database.execute("PRAGMA wal_autocheckpoint=50")
(run,) = database.execute("SELECT run_uuid FROM runs WHERE lifecycle_stage = 'active'").fetchone()
insert = "INSERT INTO metrics (key, value, timestamp, run_uuid, step, is_nan)"
insert += " VALUES ('x', ?, 0, ?, ?, 0)"
for step in range(400):
    database.execute(insert, (step + 0.5, run, step))
    database.commit()
database.execute(insert, (-1, run, 400))
open("../done", "w").close()
sys.stdin.readline()
"""


def job(script, folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", script], cwd=folder, **pipes)


def shown(store):
    found = [point for tags in points(store.reload()).values() for point in tags.get("x", ())]
    assert [point for point in found if point[1] != point[0] + 0.5] == []
    return len(found)


def test_an_h5py_job_that_reopens_its_file(logs):
    store = store_of(logs)
    with job(REOPENING, logs) as writer:
        awaited = [100, 200, 300]  # The job waits at each until it has been shown.
        for _ in range(100_000):
            if writer.poll() is not None:
                break
            if shown(store) in awaited[:1]:
                awaited.pop(0)
                writer.stdin.write(b"\n")
                writer.stdin.flush()
    assert writer.returncode == 0
    assert shown(store) == 400
    assert not awaited


@pytest.mark.parametrize(
    ("libver", "swmr"), [(None, False), ("'latest'", False), ("'latest'", True)]
)
def test_an_hdf5_file_that_its_writer_holds_open(logs, libver, swmr):
    store = store_of(logs)
    with job(HOLDING.format(libver=libver, swmr=swmr), logs) as writer:
        for count in (1, 2, 3):
            writer.stdout.readline()
            assert shown(store) == count
            writer.stdin.write(b"\n")
            writer.stdin.flush()
    assert writer.returncode == 0


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_sqlite_writer_that_never_waits(tmp_path, mode):
    logs = stage("tools/mlflow-sqlite", tmp_path)
    store = store_of(logs)
    with job(COMMITTING.format(mode=mode), logs) as writer:
        while not (logs.parent / "done").exists():
            assert writer.poll() is None
            shown(store)
        before = tree(logs)
        assert shown(store) == shown(store_of(logs)) == 400  # The last row is not committed.
        assert tree(logs) == before
    assert writer.returncode == 0
