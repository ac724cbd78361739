"""What the recorded cases cannot show: other ways in, live states and unknown versions."""

import contextlib
import os
import shutil
import sqlite3

import pytest

from tests.support.corpus import stage
from tests.support.logs import everything, points, read, said, store_of, write

RUN = "0123456789abcdef0123456789abcdef"
NAME = "01234567 model:train first try"


def guild_run(runs, **meta):
    files = {
        "opref": "guildfile:. 1 model train",
        "attrs/flags": "lr: 0.1",
        "attrs/label": "first try",
        "attrs/env": "TOKEN: secret",
        **meta,
    }
    write(runs / RUN / ".guild", files)
    return write(runs / RUN, {"metrics.csv": "step,loss\n1,0.5\n"})


@pytest.mark.parametrize("within", ["", ".guild", ".guild/runs", f".guild/runs/{RUN}"])
def test_any_level_of_a_guild_home_is_a_logdir(logs, within):
    guild_run(logs / ".guild/runs")
    guild_run(logs / ".guild/trash/runs")
    runs = read(logs / within).runs
    assert list(runs) == [NAME]
    assert runs[NAME].hparams == {"lr": 0.1, "operation": "model:train", "label": "first try"}


@pytest.mark.parametrize(
    ("meta", "status"),
    [
        ({"attrs/exit_status": "0"}, "success"),
        ({"attrs/exit_status": "1"}, "failure"),
        ({"attrs/exit_status": "-15"}, "unknown"),
        ({"LOCK": str(os.getpid())}, "running"),
        ({"LOCK": "99999999"}, "failure"),
        ({"LOCK.remote": ""}, "running"),
        ({"STAGED": ""}, None),
        ({"proto/.guild/opref": ""}, None),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else value,
)
def test_guild_statuses(logs, meta, status):
    guild_run(logs, **meta)
    assert [run.status for run in read(logs).runs.values()] == ([status] if status else [])


def test_a_guild_run_that_ends_is_noticed(logs):
    run, store = guild_run(logs, LOCK=str(os.getpid())), store_of(logs)
    assert store.reload().runs[NAME].status == "running"
    write(run, {".guild/attrs/exit_status": "0", ".guild/attrs/stopped": "1700000000500000"})
    ended = store.reload().runs[NAME]
    assert (ended.status, ended.end_time) == ("success", 1700000000.5)


def test_hydra_interpolations_are_resolved_and_resolvers_are_not(logs):
    config = "a: {b: 2, c: '${.b}'}\nd: x${a.c}\ne: ${oc.env:HOME}\nf: ${a}\ng: ${h}\nh: ${g}\n"
    write(logs, {"job/.hydra/config.yaml": config})
    hparams = read(logs).runs["job"].hparams
    assert [hparams[key] for key in ("a.c", "d", "e", "f.b")] == [2, "x2", "${oc.env:HOME}", 2]
    assert hparams["g"].startswith("${")


@pytest.mark.parametrize(
    ("case", "change"),
    [
        ("mlflow-sqlite", "ALTER TABLE metrics RENAME COLUMN step TO moment"),
        ("optuna-sqlite", "ALTER TABLE trial_values RENAME COLUMN value TO score"),
        ("trackio-sqlite", "ALTER TABLE metrics RENAME COLUMN step TO moment"),
    ],
)
def test_a_database_of_an_unknown_version_says_so(tmp_path, case, change):
    logs = stage(f"tools/{case}", tmp_path)
    with contextlib.closing(sqlite3.connect(next(logs.rglob("*.db")))) as database:
        database.execute(change)
    assert "version" in said(read(logs))


@pytest.mark.parametrize("case", ["mlflow-sqlite", "optuna-sqlite"])
def test_a_newer_database_that_has_our_columns_gets_no_notice(tmp_path, case):
    logs = stage(f"tools/{case}", tmp_path)
    before = read(logs)
    with contextlib.closing(sqlite3.connect(next(logs.rglob("*.db")))) as database:
        database.executescript(
            "CREATE TABLE IF NOT EXISTS alembic_version(version_num);"
            "DELETE FROM alembic_version; INSERT INTO alembic_version VALUES('ffffffffffff')"
        )
    assert (everything(after := read(logs)), said(after)) == (everything(before), said(before))


def test_a_wandb_file_of_an_unknown_version_says_so(tmp_path):
    logs = stage("tools/wandb-offline", tmp_path)
    for file in logs.rglob("*.wandb"):
        file.write_bytes(file.read_bytes()[:6] + b"\x09" + file.read_bytes()[7:])
    snapshot = read(logs)
    assert "version" in said(snapshot)
    assert not points(snapshot)


def test_clutter_is_not_entered_and_links_give_one_run(logs):
    log = "step,x\n1,2\n"
    write(
        logs, {f"{folder}/log.csv": log for folder in ("run", ".git", "node_modules/a", "env/lib")}
    )
    write(logs, {"env/pyvenv.cfg": ""})
    (logs / "latest").symlink_to("run")
    (logs / "run/loop").symlink_to("..")
    assert list(read(logs).runs) == ["run"]


@pytest.mark.parametrize("case", ["tools/mlflow-sqlite", "tools/sacred-basic"])
def test_a_moved_logdir_reads_the_same(tmp_path, case):
    before = everything(read(stage(case, tmp_path)))
    assert everything(read(shutil.move(next(tmp_path.glob("*/logs")), tmp_path / "é x"))) == before
