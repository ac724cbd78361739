"""Trackers' SQLite files are read by what is new, with no lock, no copy and no uncommitted row."""

import contextlib
import itertools
import os
import random
import shutil
import sqlite3
import subprocess
import sys

import pytest

from tb_multiformat.formats.sqlite.pages import Pages
from tb_multiformat.layouts.trackers.databases.format import FOLLOWED_FROM_ROWS, Database
from tb_multiformat.store import scheduler
from tests.support.logs import command, points, read, store_of, tree, wait_till_cacheable
from tests.support.trackers import SCHEMAS, Follower, log_steps, new_database
from tools.board import Board

LARGE = FOLLOWED_FROM_ROWS + 1000


@pytest.fixture
def create(logs):
    with contextlib.ExitStack() as stack:

        def create(tool="mlflow", pragmas="", capacity=None, path=logs / "store.db"):
            database = stack.enter_context(contextlib.closing(new_database(path, tool, pragmas)))
            return database, Follower(path, Database(), capacity)

        yield create


def curve(steps):
    return {"x": [(step, step + 0.5) for step in steps]}


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_foreign_database_is_refused_from_its_schema(logs, mode):
    with contextlib.closing(sqlite3.connect(logs / "vectors.db")) as database:
        database.executescript(f"""
            PRAGMA journal_mode={mode}; CREATE TABLE embeddings(vector);
            INSERT INTO embeddings VALUES(zeroblob(5000000)); PRAGMA wal_checkpoint(TRUNCATE);
            INSERT INTO embeddings VALUES(1);
        """)
        follower = Follower(logs / "vectors.db", Database())
        follower.read()
    assert [notice.kind for notice in follower.parsed.notices] == ["not-a-log"]
    assert follower.bytes_read < 100_000


def test_a_refused_database_is_not_opened_again_after_a_restart(logs, tmp_path, monkeypatch):
    with contextlib.closing(sqlite3.connect(logs / "vectors.db")) as database:
        database.execute("CREATE TABLE embeddings(vector)")
    wait_till_cacheable()
    with contextlib.closing(store_of(logs, cache=tmp_path / "cache")) as store:
        assert [notice.kind for notice in store.load().notices] == ["not-a-log"]
    monkeypatch.delattr(scheduler, "read_in_worker")
    assert read(logs, cache=tmp_path / "cache").notices == store.snapshot.notices


def test_the_callers_process_neither_loads_sqlite_nor_opens_the_file(create, logs):
    database, _ = create(pragmas="PRAGMA journal_mode=WAL", path=logs / "any name")
    log_steps(database, range(3))
    script = """
import sys
from tb_multiformat import read_scalars
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
print(len(read_scalars(sys.argv[1])), {"apsw", "_sqlite3"} & set(sys.modules))
print([path for path in opened if "any name" in path])
"""
    done = subprocess.run([sys.executable, "-c", script, logs], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["3 set()", "[]"], done.stderr


@pytest.mark.parametrize("page_size", [512, 4096, 65536])
def test_a_store_whose_schema_is_still_in_its_log(create, page_size):
    database, follower = create(pragmas=f"PRAGMA page_size={page_size}; PRAGMA journal_mode=WAL")
    log_steps(database, range(300))
    assert os.path.getsize(follower.path) == page_size
    assert follower.read() == {"exp/a": curve(range(300))}


@pytest.mark.parametrize("mode", ["delete", "wal"])
@pytest.mark.parametrize("tool", SCHEMAS)
def test_a_commit_costs_only_its_own_pages(create, tool, mode):
    database, follower = create(tool, f"PRAGMA journal_mode={mode}", capacity=50)
    log_steps(database, range(60_000), tool)
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    follower.read()
    whole = follower.bytes_read
    log_steps(database, [60_000], tool)
    log_steps(database, [0], tool, run=2)
    assert follower.agrees_with_a_fresh_reading()
    assert [s.count for run in follower.parsed.runs for s in run.series.values()] == [60_001, 1]
    assert follower.bytes_read < whole / 5


@pytest.mark.parametrize(
    ("tool", "changes"),
    [
        ("mlflow", "UPDATE runs SET status = 'FAILED', name = 'c' WHERE name = 'a'"),
        ("mlflow", "UPDATE runs SET lifecycle_stage = 'deleted'|UPDATE runs SET lifecycle_stage=1"),
        ("mlflow", "INSERT INTO params VALUES('1', 'lr', '0.1')|DELETE FROM params"),
        ("mlflow", "DELETE FROM metrics WHERE run_uuid = '1'; VACUUM"),
        ("mlflow", "DELETE FROM metrics WHERE run_uuid = '2'; INSERT INTO metrics SELECT "
                   "'y', 1, 0, '1', step, 0 FROM metrics"),
        ("mlflow", "DROP TABLE tags; DROP TABLE metrics;" + SCHEMAS["trackio"]),
        ("optuna", "UPDATE trials SET state = 1; INSERT INTO trial_values VALUES(1, 0, 2, '')"),
        ("optuna", "DELETE FROM trials WHERE trial_id = 1"),
        ("trackio", "UPDATE metrics SET run_name = 'renamed' WHERE run_id = '1'"),
        ("trackio", "DELETE FROM metrics WHERE run_id = '1'"),
    ],
)  # fmt: skip
def test_changes_to_what_was_already_read_are_seen(create, tool, changes):
    database, follower = create(tool)
    log_steps(database, range(LARGE), tool)
    log_steps(database, range(10), tool, run=2)
    follower.read()
    for change in changes.split("|"):
        database.executescript(change)
        assert follower.agrees_with_a_fresh_reading()


@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile])
def test_a_replaced_database_is_read_anew(create, tmp_path, replace):
    database, follower = create()
    log_steps(database, range(LARGE), plus=9)
    follower.read()
    log_steps(create(path=tmp_path / "other.db")[0], range(LARGE + 5))
    replace(tmp_path / "other.db", follower.path)
    assert follower.read() == {"exp/a": curve(range(LARGE + 5))}


def test_an_edited_row_of_a_small_database_is_seen(create):
    database, follower = create()
    log_steps(database, range(3))
    follower.read()
    database.executescript("UPDATE metrics SET value = 7 WHERE step = 1")
    assert follower.read()["exp/a"]["x"][1] == (1, 7)


def test_steps_in_any_order_are_sorted_and_the_latest_time_wins(create):
    database, follower = create(capacity=20)
    log_steps(database, range(0, 50_000, 2))
    follower.read()
    for steps in ([7], [9], [50_001], [50_000], random.Random(0).sample(range(60_000), 100)):
        log_steps(database, steps)
        assert follower.agrees_with_a_fresh_reading()
    for value, when in ((1, 20), (2, 10)):
        database.executescript(f"INSERT INTO metrics VALUES('x', {value}, {when}, '1', 70000, 0)")
        assert follower.read()["exp/a"]["x"][-1] == (70_000, 1)


@pytest.mark.parametrize("synchronous", ["off", "full"])
@pytest.mark.parametrize("mode", ["delete", "truncate", "persist", "wal"])
def test_an_open_transaction_that_has_reached_the_disk_is_not_shown(
    create, logs, mode, synchronous
):
    pragmas = f"PRAGMA journal_mode={mode}; PRAGMA synchronous={synchronous}; PRAGMA cache_size=2"
    database, follower = create(pragmas=pragmas)
    log_steps(database, range(3000))
    database.execute("UPDATE metrics SET value = 123456.75")
    log_steps(database, range(3000, 6000), commit=False)
    before = tree(logs)
    assert any(b"\x40\xfe\x24\x0c" in (data or b"") for _, data in before.values())
    assert follower.read() == {"exp/a": curve(range(3000))}
    assert tree(logs) == before
    database.rollback()
    log_steps(database, [3000])
    assert follower.read() == {"exp/a": curve(range(3001))}


def test_a_half_written_commit_in_the_log_is_not_shown(create, logs):
    database, follower = create(pragmas="PRAGMA journal_mode=WAL")
    log_steps(database, [0])
    log_steps(database, [1])
    with (logs / "store.db-wal").open("r+b") as log:
        log.seek(-8, os.SEEK_END)
        log.write(b"garbage!")
    assert follower.read() == {"exp/a": curve([0])}


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_commit_between_any_two_pages_is_seen_whole_or_not_at_all(create, monkeypatch, mode):
    database, follower = create(pragmas=f"PRAGMA journal_mode={mode}; PRAGMA wal_autocheckpoint=1")
    log_steps(database, range(600))
    page, asked = Pages.page, itertools.count()

    def page_after_a_commit(pages, number):
        if next(asked) == moment:
            database.executescript("UPDATE metrics SET value = value + 1")
        return page(pages, number)

    monkeypatch.setattr(Pages, "page", page_after_a_commit)
    moment = -1
    follower.read()
    for moment in range(next(asked)):
        asked = itertools.count()
        added = {value - step for step, value in follower.read()["exp/a"]["x"]}
        assert added in ({moment + 0.5}, {moment + 1.5})


RESTLESS = """
import sqlite3, sys, time
database = sqlite3.connect(sys.argv[1], timeout=0)
database.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=2; PRAGMA wal_autocheckpoint=20")
for turn in range(150):
    database.execute("UPDATE metrics SET value = ?", [-1.5 if turn % 3 == 0 else turn + 0.5])
    database.rollback() if turn % 3 == 0 else database.commit()
    time.sleep(0.002)
"""


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_pages_of_two_commits_are_never_mixed(create, mode):
    """Every commit gives all rows one value, and the writer fails if it meets a lock."""
    database, follower = create(pragmas=f"PRAGMA journal_mode={mode}")
    log_steps(database, range(2000))
    database.executescript("UPDATE metrics SET value = 0.5")
    database.close()
    seen = set()
    with subprocess.Popen([sys.executable, "-c", RESTLESS, follower.path]) as writer:
        while writer.poll() is None:
            if found := follower.read():
                (value,) = {value for _, value in found["exp/a"]["x"]}
                seen.add(value)
            assert {notice.kind for notice in follower.parsed.notices} <= {"inaccessible"}
    assert writer.returncode == 0
    assert min(seen) > 0
    assert len(seen) > 2


def test_a_database_that_is_cut_short_says_so(create):
    database, follower = create()
    log_steps(database, range(3000))
    os.truncate(follower.path, os.path.getsize(follower.path) - 100)
    assert follower.read() == {}
    assert "cut short" in follower.parsed.notices[0].cause


def test_a_linked_database_has_its_log_beside_the_target(create, logs, tmp_path):
    database, _ = create(pragmas="PRAGMA journal_mode=WAL", path=tmp_path / "real.db")
    (logs / "link.db").symlink_to(tmp_path / "real.db")
    store = store_of(logs)
    for step in range(2):
        log_steps(database, [step])
        assert points(store.reload()) == {"link/exp/a": curve(range(step + 1))}


def test_no_temporary_file_is_made_even_for_a_large_sort(create, logs):
    database, _ = create()
    run = "INSERT INTO runs VALUES(?, ?, 'RUNNING', ?, NULL, 'active', 0)"
    database.executemany(run, [(f"id{n}", f"{n}", -n) for n in range(40)])
    database.execute("UPDATE runs SET status = hex(zeroblob(100000))")
    log_steps(database, [0])
    before = tree(logs)  # A file that came and went would change the folder's time.
    folders = {"TMPDIR": str(logs), "SQLITE_TMPDIR": str(logs)}
    assert "exp/a" in command("inspect", logs, env={**os.environ, **folders}).stdout
    assert tree(logs) == before


def test_a_logdir_that_holds_the_temporary_folder_gets_no_folder_of_links(create, logs):
    log_steps(create()[0], [0])
    before = set(logs.iterdir())
    with Board(f"--logdir_spec=a:{logs}", "--load_fast=true", env={"TMPDIR": str(logs)}) as board:
        board.expect(board.tags, {"a/store/exp/a": ["x"]})
        added = {path.name for path in set(logs.iterdir()) - before}
    assert added <= {".tensorboard-info"}  # TensorBoard's own list of running servers.


def test_a_database_and_its_log_in_an_object_store(create, logs, tmp_path):
    database, _ = create(pragmas="PRAGMA journal_mode=WAL")
    log_steps(database, range(LARGE))
    archive = shutil.make_archive(tmp_path / "bucket", "zip", tmp_path, logs.name)
    assert points(read(f"zip://{logs.name}::{archive}")) == {"store/exp/a": curve(range(LARGE))}


def test_trackio_media_are_skipped_with_a_notice(create):
    database, follower = create("trackio")
    row = '{"x": 1, "photo": {"_type": "trackio.image", "width": 3}}'
    database.execute("INSERT INTO metrics VALUES('1', 'a', 0, '2026-01-01', ?)", [row])
    database.commit()
    assert follower.read() == {"a": {"x": [(0, 1)]}}
    assert [(n.kind, n.example) for n in follower.parsed.notices] == [("media", "photo")]
