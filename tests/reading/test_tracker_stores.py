"""MLflow, Optuna and Trackio: older stores, live ones, and what their writers do by accident."""

import contextlib
import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
from datetime import datetime, timezone

import pytest

from tb_multiformat.layouts.trackers.databases.format import FOLLOWED_FROM_ROWS, Database
from tb_multiformat.layouts.trackers.mlflow import Metric
from tb_multiformat.layouts.trackers.optuna.journal import Journal
from tb_multiformat.layouts.trackers.optuna.trial import Trial
from tests.support.logs import append, jsonl_text, kinds, points, read, store_of, write
from tests.support.trackers import SCHEMAS, Follower, log_steps, new_database


def execute(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_mlflow_values_without_a_step_are_numbered_until_one_has_a_step(logs):
    follower = Follower(logs / "x", Metric(), capacity=20)
    for values in (range(6000), range(6000, 6010)):
        append(logs / "x", "".join(f"1700000000000 {value} 0\n" for value in values))
        assert follower.agrees_with_a_fresh_reading()
        assert (follower.read()[""]["x"][-1], kinds(follower.parsed)) == ((values[-1],) * 2, [])
    for step in (1, 2):
        append(logs / "x", f"1700000000000 0.5 {step}\n")
        assert follower.read()[""]["x"][:2] == [(0, 6009), (1, 0.5)]
        assert kinds(follower.parsed) == ["shared-step"]


def test_mlflow_data_sets_are_told_apart_by_name_or_else_by_digest(logs):
    lines = ["1 1 5", "1 2 5 held out aa", "1 3 5 dataset bb", "1 4 5 dataset cc", ""]
    write(logs, {"x": "\n".join(lines)})
    tags = ["x", "x/held out", "x/dataset-bb", "x/dataset-cc"]
    expected = {tag: [(5, value)] for value, tag in enumerate(tags, 1)}
    assert Follower(logs / "x", Metric()).read() == {"": expected}


@pytest.mark.parametrize("order", [1, -1])
def test_an_mlflow_data_set_that_is_committed_apart_from_its_value(logs, order):
    with contextlib.closing(new_database(logs / "db")) as database:
        database.execute("""CREATE TABLE logged_model_metrics(run_id, metric_name, metric_step,
            metric_value, metric_timestamp_ms, dataset_name, dataset_digest)""")
        log_steps(database, range(FOLLOWED_FROM_ROWS))
    follower = Follower(logs / "db", Database())
    for value, name in enumerate(("train", "test")):
        for commit in [
            f"INSERT INTO metrics VALUES('f1', {value}, 7, '1', 0, 0)",
            f"INSERT INTO logged_model_metrics VALUES('1', 'f1', 0, {value}, 7, '{name}', '')",
        ][::order]:
            execute(logs / "db", commit)
            assert follower.agrees_with_a_fresh_reading()
    found = follower.read()["exp/a"]
    assert (found["f1/train"], found["f1/test"], "f1" in found) == ([(0, 0)], [(0, 1)], False)


@pytest.mark.parametrize(("version", "hour"), [("4.9.0", 3), ("5.0.0", 12)])
def test_optuna_times_are_local_before_version_5(logs, monkeypatch, version, hour):
    execute(
        logs / "study.db",
        f"""{SCHEMAS["optuna"]}
        CREATE TABLE version_info AS SELECT '{version}' AS library_version;
        UPDATE trials SET datetime_start = '2026-01-01 12:00:00.000000';
        INSERT INTO trial_values VALUES(1, 0, 0.5, 'FINITE');""",
    )
    monkeypatch.setenv("TZ", "JST-9")
    script = "import sys, tb_multiformat as t; print(t.read_scalars(sys.argv[1]).wall_time[0])"
    done = subprocess.run([sys.executable, "-c", script, logs], capture_output=True, text=True)
    assert float(done.stdout) == datetime(2026, 1, 1, hour, tzinfo=timezone.utc).timestamp()


def journal(*entries):
    return jsonl_text({"op_code": code, "worker_id": "w", **rest} for code, rest in entries)


JOURNAL = journal(
    (0, {"study_name": "s", "directions": [1]}),
    (4, {"study_id": 0, "datetime_start": "2026-01-01T00:00:00+00:00"}),
    *((7, {"trial_id": 0, "step": step, "intermediate_value": step}) for step in range(3000)),
)


@pytest.mark.parametrize("name", ["journal.log", "a.jsonl", "a.journal", "a", "a.log.gz"])
def test_an_optuna_journal_is_known_by_its_first_line(logs, name):
    data = gzip.compress(JOURNAL.encode()) if name.endswith(".gz") else JOURNAL
    found = read(write(logs, {name: data}))
    curve = [(step, step) for step in range(3000)]
    assert points(found) == {f"{name.partition('.')[0]}/s/0": {"intermediate_value": curve}}
    assert kinds(found) == []


def test_an_optuna_journal_that_was_saved_again(logs):
    lines = (json.dumps(json.loads(line), sort_keys=True) for line in JOURNAL.splitlines()[:3])
    write(logs, {"a.log": "\ufeff" + "".join(f"{line}\r\n" for line in lines)})
    assert points(read(logs)) == {"a/s/0": {"intermediate_value": [(0, 0)]}}


def test_an_optuna_journal_is_followed_and_late_operations_do_nothing(logs):
    follower = Follower(write(logs, {"log": JOURNAL}) / "log", Journal())
    follower.read()
    done = {"trial_id": 0, "state": 1, "datetime_complete": "2026-01-01T00:01:00+00:00"}
    late = journal((6, {**done, "values": [0.5]}), (6, {**done, "values": [9]}), (11, {}))
    for more in ("garbage\n", late[:30], late[30:]):
        append(logs / "log", more)
        assert follower.agrees_with_a_fresh_reading()
    assert follower.bytes_read < len(JOURNAL)
    assert (follower.read()["s/0"]["value"], kinds(follower.parsed)) == ([(0, 0.5)], ["bad-line"])


OLD_TRACKIO = """
    CREATE TABLE metrics(id INTEGER PRIMARY KEY, timestamp, run_name, step, metrics);
    INSERT INTO metrics VALUES(1, '2026-01-01', 'a', 0, '{"__time": 2, "_own": 3}'),
                              (2, '2026-01-01', 'a', 1, '[');
"""


@pytest.mark.parametrize("hparams", [{}, {"lr": 0.1}])
def test_a_trackio_store_without_run_ids(logs, hparams):
    configs = f"CREATE TABLE configs AS SELECT 'a' AS run_name, '{json.dumps(hparams)}' AS config"
    execute(logs / "p.db", OLD_TRACKIO + (configs if hparams else ""))
    found = read(logs)
    assert points(found) == {"p/a": {"time": [(0, 2)], "_own": [(0, 3)]}}
    assert (found.runs["p/a"].hparams, kinds(found)) == (hparams, ["bad-row"])


def test_another_programs_table_of_metrics_is_no_trackio_store(logs):
    execute(logs / "p.db", "CREATE TABLE metrics(name, value); CREATE TABLE configs(name)")
    assert kinds(read(logs)) == ["not-a-log"]


def fragment(step):
    entry = {"kind": "metric", "project": "my.project", "run": "run1", "run_id": "1"}
    entry |= {"metrics": {"x": step + 0.5}, "step": step, "timestamp": "2026-01-01T00:00:00"}
    lines = jsonl_text([entry, {**entry, "kind": "system_metric", "metrics": {"cpu": 1}}])
    return {f"inbox/0123456789abcdef/{step:08}.jsonl": lines}


def test_trackio_fragments_are_one_run_with_the_database_that_takes_them_in(logs):
    def curve(steps):
        return {"myproject/run1": {"x": [(step, step + 0.5) for step in range(steps)]}}

    store = store_of(write(logs, fragment(0) | fragment(1)))
    assert points(store.reload()) == points(read(logs / "inbox")) == curve(2)
    with contextlib.closing(new_database(logs / "myproject.db", "trackio")) as database:
        log_steps(database, range(2), "trackio")
    assert points(store.reload()) == curve(2)
    shutil.rmtree(logs / "inbox/0123456789abcdef")
    write(logs, fragment(2))
    assert (points(store.reload()), kinds(store.snapshot)) == (curve(3), [])


def test_a_user_attribute_is_never_a_trial_s_value():
    pruned = Trial(1, 0, "PRUNED", attributes={"value": 7, "loss": 8, "size": 9})
    assert set(pruned.as_run("study", ["loss"], {}).series) == {
        "user_attrs/value",
        "user_attrs/loss",
        "size",
    }
