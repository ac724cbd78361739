"""Hundreds of final scores are a few charts, and all are in the run's row."""

import json

from tb_multiformat import summarize
from tb_multiformat.runs.final_scores import MOST_CHARTED
from tests.support.logs import command, write
from tools.board import Board

SCORES = {f"task{n}_acc": n / 512 for n in range(300)} | {"test_acc": 0.90625}
LOG = "step,loss\n1,0.5\n2,0.25\n"
FILES = {
    "alone/results.json": json.dumps(SCORES),
    "stepped/results.json": json.dumps({"epoch": 3, **SCORES}),
    "beside/log.csv": LOG,
    "beside/test_scores.json": json.dumps(SCORES),
}


def test_the_dashboards_chart_the_main_ones_and_the_table_has_all(logs):
    with Board(f"--logdir={write(logs, FILES)}") as board:
        board.expect(lambda: len(board.sessions()), 3)
        for run, tags in board.tags().items():
            assert "test_acc" in tags
            assert len({*tags} - {"loss"}) == MOST_CHARTED
            assert SCORES.items() <= board.sessions()[run]["metrics"].items()


def test_summarize_and_compare_have_all(logs):
    assert summarize(write(logs, FILES))["task299_acc.last"].tolist() == [299 / 512] * 3
    assert "task299_acc" in command("compare", logs, "--csv").stdout
