"""Against Guild AI itself. Run with `tox -e guild`."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.logs import COMMAND, append, command, eventually, tree, write
from tools.board import Board

pytestmark = pytest.mark.guild

GUILD = str(Path(sys.executable).with_name("guild"))
PROJECT = {
    "guild.yml": """
train:
  flags-import: all
evaluate:
  requires:
    - operation: train
""",
    "train.py": """
lr = 0.1
depth = 1
with open("metrics.csv", "w") as log:
    log.write("epoch,score\\n")
    for epoch in range(3):
        log.write(f"{epoch},{lr * depth * epoch}\\n")
print("score: -1")
if lr > 0.3:
    print(f"printed: {depth}")
assert lr * depth < 1
""",
    "endless.py": """
import time
with open("metrics.csv", "w") as log:
    log.write("epoch,score\\n7,0.125\\n")
time.sleep(100)
""",
    "evaluate.py": """open("results.json", "w").write('{"accuracy": 0.75}')""",
}
TRIALS = {(0.25, 1): "success", (0.25, 2): "success", (0.5, 1): "success", (0.5, 2): "failure"}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    project = write(tmp_path_factory.mktemp("project"), PROJECT)
    home = tmp_path_factory.mktemp("guild") / ".guild"
    home.mkdir()
    guild(home, "run", "-y", "train", "lr=[0.25,0.5]", "depth=[1,2]", cwd=project)
    guild(home, "run", "-y", "evaluate", cwd=project)
    return home


def environment(home):
    return {"GUILD_HOME": str(home), "HOME": str(home.parent)}


def guild(home, *arguments, **options):
    env = {**os.environ, **environment(home)}
    return subprocess.check_output([GUILD, *arguments], env=env, text=True, **options)


def our_guild(home, *arguments):
    env = {**os.environ, **environment(home)}
    return subprocess.check_output([COMMAND, "guild", *arguments], env=env, text=True)


def compared(program, home, *arguments):
    return list(csv.DictReader(io.StringIO(program(home, "compare", *arguments, "--csv", "-"))))


def assert_grid(board):
    def rows(operation):
        return [
            row for row in board.sessions().values() if row["hparams"].get("operation") == operation
        ]

    def trials():
        return {
            (r["hparams"]["lr"], r["hparams"]["depth"]): (
                r["status"],
                r["metrics"].get("score"),
                r["metrics"].get("printed"),
            )
            for r in rows("train")
        }

    expected = {(lr, d): (s, 2 * lr * d, d if lr > 0.3 else None) for (lr, d), s in TRIALS.items()}
    board.expect(trials, expected)
    board.expect(lambda: len(rows("evaluate")), 1)
    (evaluation,) = rows("evaluate")
    assert evaluation["metrics"].keys() - {"time"} == {"accuracy"}
    upstream = evaluation["hparams"]["operation:train"]
    (trained,) = (row for name, row in board.sessions().items() if name.startswith(upstream[:8]))
    for flag in ("lr", "depth"):
        assert evaluation["hparams"][f"train.{flag}"] == trained["hparams"][flag]
    assert len(board.sessions()) == len(board.get("/data/runs")) == 5


def test_tensorboard_over_a_guild_home(home):
    with Board(f"--logdir={home}") as board:
        assert_grid(board)


def test_guild_tensorboard(home):
    with Board(program=[GUILD, "tensorboard", "--no-open"], env=environment(home)) as board:
        assert_grid(board)


def test_our_guild_command_sees_the_logs_and_leaves_plain_guild_as_it_was(home):
    before = tree(home / "runs")
    rows = compared(our_guild, home, "-Fo", "train")
    scores = {(float(row["lr"]), int(row["depth"])): float(row["score"]) for row in rows}
    assert scores == {(lr, depth): 2 * lr * depth for lr, depth in TRIALS}
    best = our_guild(home, "select", "--max", "score").strip()
    info = json.loads(our_guild(home, "runs", "info", best, "--json"))
    assert info["scalars"] == {"score": [2, 2], "printed": [2, 0]}
    assert {row["score"] for row in compared(guild, home, "-Fo", "train")} == {"-1.0"}
    assert tree(home / "runs") == before


def test_our_guild_command_follows_a_job_that_runs_and_is_killed(tmp_path):
    def shown():
        (row,) = compared(our_guild, home)
        return row["status"], row.get("step"), row.get("score")

    home, project = tmp_path / ".guild", write(tmp_path / "project", PROJECT)
    home.mkdir()
    env = {**os.environ, **environment(home)}
    job = subprocess.Popen(
        [GUILD, "run", "-y", "endless.py"], cwd=project, env=env, start_new_session=True
    )
    try:
        eventually(lambda: any(log.stat().st_size for log in home.glob("runs/*/metrics.csv")), 60)
        assert shown() == ("running", "7", "0.125")
        (log,) = home.glob("runs/*/metrics.csv")
        append(log, "8,0.25\n")
    finally:
        os.killpg(job.pid, signal.SIGKILL)
        job.wait()
    assert shown()[1:] == ("8", "0.25")
    log.unlink()
    assert shown()[1:] == (None, None)


def test_guild_sees_csv_metrics_after_an_export_in_place(home, tmp_path):
    def evaluation():
        (row,) = compared(guild, home, "-Fo", "evaluate")
        return {name: row[name] for name in list(row)[list(row).index("step") :]}

    home = shutil.copytree(home, tmp_path / ".guild", symlinks=True)
    (log,) = home.glob("runs/*/results.json")
    write(log.parent, {"log.csv": "step,f1\n4,0.25\n5,0.5\n"})
    assert command("export", home, "--in-place").returncode == 0
    assert evaluation() == {"step": "5", "accuracy": "0.75", "f1": "0.5"}
    log.write_text(log.read_text().replace("75", "25"))  # An export of the same size.
    command("export", home, "--in-place")
    assert evaluation()["accuracy"] == "0.25"
