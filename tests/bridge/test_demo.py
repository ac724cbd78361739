"""The README's first command."""

import re

from tests.support.logs import ROOT, read
from tools.board import Board

DEMO = ROOT / re.search(r"tensorboard --logdir (\S+)", (ROOT / "README.md").read_text())[1]
RUNS = {f"{kind}/seed{seed}" for kind in ("console", "csv", "hdf5", "json") for seed in range(3)}


def test_the_demo_has_nothing_to_warn_about():
    snapshot = read(DEMO)
    assert not snapshot.notices
    readers = {source.reader for run in snapshot.runs.values() for source in run.sources}
    assert readers == {"console", "csv", "hdf5", "jsonl"}


def test_the_demo_fills_the_dashboards():
    with Board(f"--logdir={DEMO}") as board:
        board.expect(lambda: RUNS - board.tags().keys(), set())
        board.expect(
            lambda: {r for r, t in board.get("/data/plugin/images/tags").items() if t}, RUNS
        )
        groups = board.session_groups()["sessionGroups"]
        assert [len(group["sessions"]) for group in groups] == [3] * 4
        assert str(DEMO) not in board.output()  # A warning names its file.
