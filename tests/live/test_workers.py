"""Native readers run in workers, so that their faults cost one file and never the caller."""

import ctypes
import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tb_multiformat.plugins import Format, Table
from tb_multiformat.reading import registry
from tb_multiformat.reading.workers import pool, reads, requests
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store import scheduler
from tb_multiformat.store.store import Store
from tests.support.logs import ROOT, eventually, everything, points, read, said, save, tree, write

COLUMNS = {"step": [0, 1], "loss": [0.5, 0.25]}
CURVE = {"loss": [(0, 0.5), (1, 0.25)]}


class Native(Format):
    """Does what its file says, and notes each attempt beside the logdir."""

    name = "native"
    suffixes = (".native",)
    needs_worker = True

    def read(self, file, context):
        order = file.read()
        with Path(context.local_path).parents[2].joinpath("attempts").open("a") as noted:
            noted.write(f"{os.getpid()}\n")
        if order == b"unlucky" and len(attempts(Path(context.local_path).parents[1])) == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if order == b"crash":
            ctypes.string_at(0)
        if order == b"hang":
            ctypes.PyDLL(None).sleep(600)  # With the interpreter's lock held.
        if order == b"gorge":
            bytes(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4 + (4 << 30))
        return [Table.of(COLUMNS)]


def native_store(logs):
    plugins = registry.installed().with_plugin(Native())
    return Store([(None, str(logs))], StoreOptions(), plugins=plugins, warns=False)


def attempts(logs):
    path = logs.parent / "attempts"
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def run_script(folder, text, **options):
    (folder / "script.py").write_text(text)
    command = [sys.executable, str(folder / "script.py")]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


@pytest.mark.parametrize(
    ("order", "cause"),
    [("crash", "reader crashed"), ("hang", "did not finish"), ("gorge", "more memory")],
)
def test_a_fault_is_that_files_notice_until_the_file_changes(logs, monkeypatch, order, cause):
    good = {f"{run}/metrics.native": "good" for run in "abc"}
    store = native_store(write(logs, good))
    store.reload()
    monkeypatch.setattr(reads, "BASE_SECONDS", 2 if order == "hang" else 30)
    write(logs, {**good, "b/metrics.native": order})
    time.sleep(0.03)
    snapshot = store.reload()
    assert points(snapshot) == dict.fromkeys("abc", CURVE), "the last good data stays"
    assert [notice.path for notice in snapshot.notices] == [f"{logs}/b/metrics.native"]
    assert cause in said(snapshot)
    before = attempts(logs)
    assert os.getpid() not in before
    store.reload()
    assert attempts(logs) == before
    write(logs, good)
    assert not store.reload().notices


def test_a_worker_killed_while_idle_is_no_files_fault(logs):
    store = native_store(write(logs, {"a/metrics.native": "good"}))
    store.reload()
    os.kill(attempts(logs)[-1], signal.SIGKILL)
    write(logs, {"b/metrics.native": "good"})
    assert (list(points(store.reload())), said(store.snapshot)) == (["b", "a"], "")


def test_a_worker_killed_in_mid_read_costs_a_retry(logs):
    snapshot = native_store(write(logs, {"a/metrics.native": "unlucky"})).reload()
    assert (points(snapshot), said(snapshot), len(attempts(logs))) == ({"a": CURVE}, "", 2)


def test_requests_share_a_few_workers():
    pool.shared_pool().shutdown()
    with ThreadPoolExecutor(24) as browser:
        pids = set(browser.map(requests.for_request, [os.getpid] * 24))
    assert 1 <= len(pids - {os.getpid()}) <= requests.MOST_AT_ONCE


def test_an_idle_worker_goes(logs, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.1)
    native_store(write(logs, {"a/metrics.native": "good"})).reload()
    eventually(lambda: not is_running(attempts(logs)[0]))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can end a stuck orphan")
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_a_stuck_worker_ends_with_its_caller(logs, ending):
    write(logs, {"a/metrics.native": "hang"})
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"from {__name__} import native_store; native_store({str(logs)!r}).reload()"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as caller:
        eventually(lambda: attempts(logs))
        caller.send_signal(ending)
        caller.wait(20)
    eventually(lambda: not is_running(attempts(logs)[0]), timeout=10)


def test_it_works_without_a_main_guard_and_in_a_forked_daemon(logs, tmp_path):
    """The script runs once, from inside its logdir, and nothing there is imported."""
    save(logs / "metrics.h5", COLUMNS)
    write(logs, {f"{name}.py": "raise SystemExit" for name in ("h5py", "pebble", "pickle")})
    before = tree(logs)
    done = run_script(
        tmp_path,
        """
import multiprocessing, sys
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Store

def show():
    runs = Store([(None, ".")], StoreOptions()).load().runs
    print(runs["."].series["loss"].count, "h5py" in sys.modules, flush=True)

import pebble
sys.path.insert(0, "")
show()
child = multiprocessing.get_context("fork").Process(target=show, daemon=True)
child.start()
child.join()
""",
        cwd=logs,
    )
    assert done.stdout.splitlines() == ["2 False", "2 False"], done.stderr
    assert tree(logs) == before


@pytest.mark.parametrize("name", ["project.db", "project", "metrics.csv", "config.yaml"])
def test_the_callers_lock_on_a_database_survives(logs, name):
    """Whatever it is called, and so whoever looks at it."""
    probe = (
        "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    )
    database = sqlite3.connect(logs / name, isolation_level=None)
    database.execute("CREATE TABLE t(x)")
    database.execute("BEGIN IMMEDIATE")
    write(logs, {"log.csv": "step,loss\n1,1\n"})
    assert name in said(read(logs))
    other = subprocess.run([sys.executable, "-c", probe, logs / name], capture_output=True)
    database.close()
    assert b"database is locked" in other.stderr


@pytest.fixture
def sweep(logs, monkeypatch):
    monkeypatch.setattr(scheduler, "WORTH_HELP", 3)
    monkeypatch.setattr(scheduler, "_BATCH_FILES", 2)
    monkeypatch.setattr(scheduler, "_HELPED_FROM_SECONDS", 0)
    monkeypatch.setattr(scheduler, "usable_cores", lambda: 3)
    return write(logs, {f"{n}/metrics.csv": f"step,loss\n1,{n}\n" for n in range(9)})


def test_workers_share_a_large_sweep_of_text_logs(sweep, monkeypatch):
    alone, here, read_files = read(sweep), [], scheduler.read_files
    monkeypatch.setattr(scheduler, "read_files", lambda some: here.extend(some) or read_files(some))
    assert everything(read(sweep, has_helpers=True)) == everything(alone)
    assert 0 < len(here) < 9


@pytest.mark.parametrize("interpreter", ["/bin/false", os.devnull])
def test_where_no_worker_starts_text_logs_are_still_read(sweep, monkeypatch, interpreter):
    expected = points(read(sweep))
    save(sweep / "native/metrics.h5", COLUMNS)
    pool.shared_pool().shutdown()
    monkeypatch.setattr(sys, "executable", interpreter)
    snapshot = read(sweep, has_helpers=True)
    assert points(snapshot) == expected
    assert "metrics.h5: cannot be read: no worker process starts" in said(snapshot)
