"""What the Compare tab's server answers, and what a report stores."""

import json

import numpy as np
import pytest
from werkzeug import Request

from tb_multiformat.bridge.compare.plotly_script import serve_plotly
from tb_multiformat.model.run import Run
from tb_multiformat.reports.page.stored import without_absolute_paths
from tests.support.events import write_events
from tests.support.logs import command, csv_text, write
from tools.board import Board

ROUTE = "/data/plugin/multiformat_compare"


def test_long_logs_and_event_files_give_the_numbers_of_the_command(logs):
    """The dashboards hold a sample of 1,000 points of each, which lacks most steps."""
    random = np.random.default_rng(0)
    for seed in (1, 2):
        columns = {"step": range(6000), "loss": random.random(6000)}
        write(logs / f"a{seed}", {"log.csv": csv_text(columns), "hparams.yaml": f"seed: {seed}"})
        write_events(logs / f"b{seed}", columns, {"seed": seed, "lr": 1})
    view = json.dumps({"tags": ["loss"], "at": "step", "step": 3331}).encode()
    printed = command("compare", logs, "--group-over=seed", "--at-step=3331", "--csv").stdout
    assert len(printed.splitlines()) == 3
    with Board(f"--logdir={logs}") as board:
        board.expect(
            lambda: board.get(f"{ROUTE}/outline") and board.get(f"{ROUTE}/csv", view), printed
        )


def test_plotly_is_served_with_the_header_that_tensorboard_demands():
    """Without it, opening the tab prints a warning in TensorBoard's terminal."""
    response = serve_plotly(Request.from_values())
    assert response.headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (["/home/me/data/a", "/home/me/data/b/"], ["…/a", "…/b/"]),
        (["/home/me/a/train", "/home/me/b/train"], ["…/a/train", "…/b/train"]),
        (["C:\\Users\\me\\a.pt"], ["…/a.pt"]),
        (["train.py --data=/home/me/a", "['/home/me/b']"], ["train.py --data=…/a", "['…/b']"]),
        (["file:///home/me/a"], ["file://…/a"]),
        (["org/model", "https://example.com/a", "1/2", 3], None),
    ],
)
def test_a_report_shortens_absolute_paths_and_keeps_them_distinct(values, shown):
    runs = {str(n): Run(str(n), hparams={"key": value}) for n, value in enumerate(values)}
    found = [run.hparams["key"] for run in without_absolute_paths(runs).values()]
    assert found == (shown or values)


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({"notes.md": "x"}, [], "no run has a metric"),
        ({"log.csv": "step,loss\n1,2\n"}, ["--tag=los"], "the nearest is 'loss'"),
    ],
)
def test_a_report_of_nothing_gets_one_line_and_no_file(logs, tmp_path, files, options, words):
    done = command("report", write(logs, files), *options, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n"), words in done.stderr) == (2, 1, True)
    assert not (tmp_path / "study.html").exists()
