"""Against Guild AI itself. Run with `tox -e guild`."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.logs import command, write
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
if lr > 0.3:
    print(f"printed: {depth}")
assert lr * depth < 1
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
    assert any(name.startswith(upstream[:8]) for name in board.sessions())
    assert len(board.sessions()) == len(board.get("/data/runs")) == 5


def test_tensorboard_over_a_guild_home(home):
    with Board(f"--logdir={home}") as board:
        assert_grid(board)


def test_guild_tensorboard(home):
    with Board(program=[GUILD, "tensorboard", "--no-open"], env=environment(home)) as board:
        assert_grid(board)


def test_guild_sees_csv_metrics_after_an_export_in_place(home):
    def scores():
        table = guild(home, "compare", "-Fo", "train", "-cc", "score", "--csv", "-")
        return sorted(float(row["score"] or 0) for row in csv.DictReader(io.StringIO(table)))

    assert scores() == [0, 0, 0, 0]
    assert command("export", home, "--in-place").returncode == 0
    assert scores() == [0.5, 1, 1, 2]
    log = home / "runs" / guild(home, "select", "--max", "score").strip() / "metrics.csv"
    original = log.read_text()
    assert original.endswith("2,2.0\n")
    log.write_text(original.replace("2,2.0", "2,3.0"))  # An export of the same size.
    command("export", home, "--in-place")
    assert scores() == [0.5, 1, 1, 3]
    log.write_text(original)
