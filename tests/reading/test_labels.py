"""What the labels of rows are taken for: runs, with their own spelling, or mere items."""

import pytest

from tests.support.logs import read, write


@pytest.mark.parametrize("rows", [2, 400])
@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("version", ["1.1", "1.10", "2"], [1.1, "1.10", 2]),
        ("run_id", ["007", "7", "12e3"], ["007", 7, "12e3"]),
    ],
)
def test_each_spelling_is_a_run(logs, rows, name, cells, values):
    lines = (f"{step},{cell},{1 / step}\n" for cell in cells for step in range(1, rows + 1))
    runs = read(write(logs, {"results.csv": f"step,{name},loss\n" + "".join(lines)})).runs
    assert {n: run.hparams[name] for n, run in runs.items()} == {
        f"{name}={cell}": value for cell, value in zip(cells, values, strict=True)
    }
    assert {run.series["loss"].count for run in runs.values()} == {rows}


@pytest.mark.parametrize(("key", "runs"), [("call_id", 0), ("query", 0), ("run_id", 3)])
def test_scores_for_each_item_are_no_trials(logs, key, runs):
    table = f"{key},cost\nfirst,0.52\nsecond,0.11\nthird,0.73\n"
    assert len(read(write(logs, {"metrics.csv": table})).runs) == runs
