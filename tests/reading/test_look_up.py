"""What the Sources tab says of one path, and what it must never show."""

import gzip
import json
import os
import sqlite3

import pytest

from tb_multiformat.files.local import LocalDisk
from tb_multiformat.reports.sources.look_up import LookUp
from tb_multiformat.reports.sources.overview import summary
from tests.support.logs import read, write

GOOD = "step,loss\n1,3\n2,2\n3,1\n"
SECRET = "hunter2"


def look_up(logs, path):
    return LookUp(read(logs), 0).describe(path)


def test_every_file_has_a_state_and_a_reason(logs):
    files = {
        "a/metrics.csv": (GOOD, "read"),
        "a/config.yaml": ("lr: 1\n", "settings"),
        "a/events.out.tfevents.1.host": ("", "events"),
        "people.csv": ("id,age\n1,30\n2,40\n", "skipped"),
        "README": ("Words.\n", "skipped"),
        "a/loss.png": ("x", "media"),
        "b/log.csv": (GOOD, "read"),
        "b/mine.json": ('{"lr": 0.1, "batch_size": 8}', "settings"),
        "b/test_results.yaml": ("test_acc: 0.5\n", "read"),
        "train.py": ("x = 1\n", "untried"),
        ".git/logs/log.csv": (GOOD, "untried"),
        "tb-multiformat.toml": ("", "settings"),
    }
    snapshot = read(write(logs, {path: content for path, (content, _) in files.items()}))
    answers = {path: LookUp(snapshot, 0).describe(path) for path in files}
    assert {p: a["state"] for p, a in answers.items()} == {p: s for p, (_, s) in files.items()}
    assert all(answer["reason"] for answer in answers.values())
    assert [path for path, a in answers.items() if a["lines"]] == [
        "a/metrics.csv",
        "people.csv",
        "b/log.csv",
    ]
    assert summary(snapshot) == {"runs": 2, "read": 3, "skipped": 2, "to_look_at": 1}
    listed = [entry["place"]["label"] for entry in LookUp(snapshot, 0).describe("a/")["entries"]]
    assert listed == [
        "a/metrics.csv",
        "a/config.yaml",
        "a/events.out.tfevents.1.host",
        "a/loss.png",
    ]


def test_a_log_shows_its_lines_roles_time_and_points(logs):
    timed = "step,timestamp,loss\n5,1700000000,3\n6,1700000009,2\n"
    console = "".join(f"epoch {n} loss: 0.{n}\n" for n in range(1, 6))
    write(
        logs,
        {"a/log.csv.gz": gzip.compress(timed.encode()), "b/log.csv": GOOD, "c/train.log": console},
    )
    log = look_up(logs, str(logs / "a/log.csv.gz"))
    assert log["lines"] == timed.splitlines()
    assert [column["role"] for column in log["columns"]] == ["step", "time", "score"]
    assert log["served"] == [{"run": "a", "tag": "loss", "points": 2, "steps": [5, 6]}]
    untimed = look_up(logs, "b/log.csv")
    assert (log["time"], untimed["time"], untimed["has_times"]) == ("timestamp", None, False)
    assert look_up(logs, "c/train.log")["shapes"] == [
        {"sample": "epoch 1 loss: 0.1", "tags": ("loss",)}
    ]


def test_nothing_outside_the_logdir_is_listed_or_shown(logs, tmp_path):
    write(tmp_path / "outside", {"log.csv": GOOD.replace("3", "31337"), "private.py": ""})
    write(logs, {"a/log.csv": GOOD})
    (logs / "folder").symlink_to(tmp_path / "outside")
    (logs / "file.csv").symlink_to(tmp_path / "outside/log.csv")
    look = LookUp(read(logs), 0)
    outside = ["..", "../outside", "a/../../outside/log.csv", f"{logs}/../outside/log.csv"]
    for path in [*outside, str(tmp_path / "outside/log.csv"), "/", "folder/private.py", "a\0/b"]:
        assert look.describe(path)["state"] == "missing", path
    assert look.describe("folder")["entries"] == []
    for path in ("file.csv", "folder/log.csv"):
        assert (look.describe(path)["state"], look.describe(path)["lines"]) == ("read", [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", f"step,api_key,loss\n1,{SECRET},3\n2,{SECRET},2\n"),
        ("log.csv", f'# run 1\nstep;"DB Password";loss\n1;"a;{SECRET}";3\n2;{SECRET};2;9\n'),
        ("log.csv", f"step,val:loss,hf_token\n1,3,{SECRET}\n2,2,{SECRET}\n"),
        ("log.txt", f"step  password  loss\n1  {SECRET}  3\n2  {SECRET}  2\n"),
        ("log.csv", f"step,ours,loss\n1,{SECRET},3\n2,{SECRET},2\n"),
        ("values.csv", f"key,value\nlr,0.1\nbatch,8\napi_key,{SECRET}\ndepth,3\n"),
        ("log.jsonl", json.dumps({"step": 1, "loss": 2, "wandb": {"api_key": SECRET}}) + "\n"),
        ("train.log", "".join(f"epoch {n} loss: 0.{n} password={SECRET}\n" for n in range(1, 9))),
        (
            "train.log",
            f"using {SECRET * 5}\n" + "".join(f"epoch {n} loss: 0.{n}\n" for n in range(9)),
        ),
    ],
)
def test_first_lines_show_no_secret(logs, name, content):
    answer = look_up(write(logs, {name: content, "tb-multiformat.toml": 'mask = "ours"'}), name)
    assert "***" in "".join(answer["lines"])
    assert SECRET not in json.dumps([answer["lines"], answer.get("shapes"), answer["snippets"]])


@pytest.mark.parametrize("name", ["id_rsa", "pin.txt", ".env", "notes.md"])
def test_a_file_that_is_nothing_like_a_log_is_not_shown(logs, name):
    assert SECRET not in json.dumps(look_up(write(logs, {name: f"{SECRET} 1234\nabc\n"}), name))


@pytest.mark.parametrize("name", ["runs.db", "runs"])
def test_no_database_is_opened_in_this_process(logs, monkeypatch, name):
    database = sqlite3.connect(write(logs, {"log.csv": GOOD}) / name)
    database.execute("create table t (x)")
    database.close()
    look, opened, real = LookUp(read(logs), 0), [], LocalDisk.open
    monkeypatch.setattr(LocalDisk, "open", lambda disk, p: opened.append(p) or real(disk, p))
    assert look.describe(name)["lines"] == []
    assert look.describe("log.csv")["lines"]
    assert [*map(os.path.basename, opened)] == ["log.csv"]


def test_a_logdir_of_one_file_shows_nothing_beside_it(logs):
    look = LookUp(read(write(logs, {"log.csv": GOOD, "other.py": ""}) / "log.csv"), 0)
    assert [entry["place"]["label"] for entry in look.describe("")["entries"]] == ["log.csv"]
    assert look.describe("other.py")["state"] == "missing"


def test_settings_without_effect_get_notices(logs):
    settings = 'exclude = ["b/", "gone/", "!x"]\n[[files]]\nglob = ["a/*.csv", "logs/a/*.csv"]\n'
    write(logs, {"a/log.csv": GOOD, "b/log.csv": GOOD, "a/tb-multiformat.toml": ""})
    write(logs, {"tb-multiformat.toml": settings})
    found = [(n.kind, n.fields.get("glob", n.path)) for n in read(logs).notices]
    assert found == [
        ("misplaced-settings", f"{logs}/a/tb-multiformat.toml"),
        ("unmatched-glob", "gone/"),
        ("unmatched-glob", "logs/a/*.csv"),
    ]
    assert [(n.kind, n.path) for n in read(logs / "b").notices] == [
        ("misplaced-settings", f"{logs}/tb-multiformat.toml")
    ]
