import csv
import io
import json
import os
import pty
import subprocess

import pytest

from tb_multiformat import MultiformatDataProvider
from tests.support.logs import COMMAND, command, write

SWEEP = {
    "a/metrics.csv": "epoch,loss\n1,0.5\n2,0.25\n",
    "a/hparams.yaml": "lr: 0.1\nfixed: 1",
    "b/metrics.csv": "epoch,loss\n1,-0.125\n",
    "b/hparams.yaml": "lr: 0.2\nfixed: 1",
    "c/metrics.csv": "epoch,loss\n1,nan\n",
    "c/hparams.yaml": "fixed: 1",
    "people.csv": "id,age\n1,30\n2,40\n",
}


@pytest.fixture
def logs(logs):
    return write(logs, SWEEP)


def test_inspect_shows_runs_and_what_was_skipped(logs):
    report = json.loads(command("inspect", logs, "--json").stdout)
    first, (notice,) = report["runs"][0], report["notices"]
    assert (first["name"], first["hparams"]) == ("a", {"lr": 0.1, "fixed": 1})
    assert [(f["path"], f["reader"], f["step"]) for f in first["files"]] == [
        (f"{logs}/a/metrics.csv", "csv", "epoch")
    ]
    assert first["tags"]["loss"]["points"] == 2
    assert report["runs"][2]["tags"]["loss"]["last"] == "NaN"
    assert (notice["level"], notice["path"]) == ("skipped", f"{logs}/people.csv")
    assert "log = true" in notice["remedy"]
    text = command("inspect", logs / "a/metrics.csv").stdout
    assert "step: epoch" in text
    assert "loss: 2 points, steps 1 to 2, last 0.25" in text


def test_inspect_gives_each_columns_role_and_reason(logs):
    rows = "40,5,0.1,0.9\n90,10,0.1,0.7\n95,15,0.1,0.6\n99,20,0.1,0.55\n"
    write(logs, {"d/log.csv": f"pool_size,tour,lr,loss\n{rows}"})
    text = command("inspect", "--columns", logs / "d").stdout
    assert "pool_size: score (holds numbers)" in text
    assert "tour: step (whole numbers that keep rising, in even strides, on every row)" in text
    assert "lr: setting (has one value throughout)" in text


def test_strict_fails_only_over_dropped_data(logs):
    assert command("inspect", logs, "--strict").returncode == 0
    write(logs, {"d/metrics.csv": "epoch,loss\n1,2\n2,3,4\n"})
    assert command("inspect", logs).returncode == 0
    done = command("inspect", logs, "--strict")
    assert done.returncode == 1
    assert "d/metrics.csv:3" in done.stdout


def test_compare_sorts_and_shows_what_varies(logs):
    lines = command("compare", logs, "--sort", "loss").stdout.splitlines()
    assert [line.split() for line in lines] == [
        ["run", "loss.last", "last_step", "updated", "hparams.lr"],
        ["b", "-0.125", "1", "just", "now", "0.2"],
        ["a", "0.25", "2", "just", "now", "0.1"],
        ["c", "NaN", "1", "just", "now"],
    ]
    rows = json.loads(command("compare", logs, "--json", "--sort=lr", "--descending").stdout)
    assert [(row["run"], row["loss.count"]) for row in rows] == [("b", 1), ("a", 2), ("c", 1)]


def test_users_text_stays_text(logs):
    write(logs, {"=run/log.csv": "step,@tag\n1,-2\n", "=run/args.json": '{"note": "+1\\u001b[2J"}'})
    (row, *_) = csv.DictReader(io.StringIO(command("compare", logs, "--csv").stdout))
    assert (row["run"], row["hparams.note"], row["'@tag.last"]) == ("'=run", "'+1\\x1b[2J", "-2.0")
    for name in ("compare", "inspect"):
        assert "+1\\x1b[2J" in command(name, logs).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("inspect absent", "absent: No such file"),
        ("compare absent", "absent: No such file"),
        ("serve --logdir absent", "absent: No such file"),
        ("export absent --to ../out", "absent: No such file"),
        ("inspect . --config absent.toml", "absent.toml"),
        ("inspect . --jsn", "--json"),
        ("inspect", "LOGDIR"),
        ("compare . --sort los", "the nearest is"),
        ("compare . --csv --json", "one of"),
        ("compare . --at-best los", "the nearest is 'loss'"),
        ("compare . --group-over lrr", "did you mean 'lr'"),
        ("diff . a bb", "the nearest is 'b'"),
        ("export .", "one of"),
        ("export . --to a/out", "logdir"),
        ("export a --to people.csv", "people.csv"),
        ("serve", "one of"),
        ("serve --logdir . --samples_per_plugin 5", "scalars=5000"),
        ("serve --logdir . --tls-key people.csv", "go together"),
        ("nonsense", "nonsense"),
    ],
)
def test_a_mistake_gets_one_line(logs, arguments, cause):
    done = command(*arguments.split(), cwd=logs)
    assert done.returncode
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert cause in done.stderr


def test_progress_shows_only_on_a_terminal(logs):
    assert command("inspect", logs).stderr == ""
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm"}
    subprocess.run(
        [COMMAND, "inspect", logs], stdout=subprocess.DEVNULL, stderr=theirs, env=env, check=True
    )
    assert b"Reading" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)


def test_cache_shows_and_clears_only_its_entries(logs, tmp_path, monkeypatch):
    monkeypatch.setenv("TB_MULTIFORMAT_CACHE", str(write(tmp_path / "cache", {"mine.txt": "kept"})))
    command("cache")  # Time for the files' stamps to settle.
    MultiformatDataProvider(logs, max_points=10).reload().close()
    assert ": 4 entries" in command("cache").stdout
    assert ": 0 entries" in command("cache", "--clear").stdout
    assert os.listdir(tmp_path / "cache") == ["mine.txt"]
    assert "off" in command("cache", "--cache=off").stdout
