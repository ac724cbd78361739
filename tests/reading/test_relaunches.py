"""Crashes and relaunches never erase a curve."""

import pytest

from tests.support.logs import append, csv_text, kinds, points, read, store_of, write


def log(steps):
    return csv_text({"step": steps, "loss": [*range(len(steps))]})


def steps_by_run(snapshot):
    return {run: [step for step, _ in tags["loss"]] for run, tags in points(snapshot).items()}


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("after", [[], [5, 6]])
def test_one_stray_row_at_step_zero_is_no_resume(logs, first, after):
    found = read(write(logs, {"log.csv": log([first, 2, 3, 4, 0, *after])}))
    assert steps_by_run(found) == {".": [first, 2, 3, 4, *after]}
    assert kinds(found) == ["stray-row"]


def test_a_stray_row_keeps_its_new_tags(logs):
    found = read(write(logs, {"log.csv": "step,loss,test\n1,3,\n2,2,\n3,1,\n0,9,0.5\n"}))
    assert points(found) == {".": {"loss": [(1, 3), (2, 2), (3, 1)], "test": [(0, 0.5)]}}


@pytest.mark.parametrize("after", ["", "3,val,1\n"])
def test_a_stray_row_among_splits(logs, after):
    rows = "step,split,loss\n1,train,3\n1,val,3\n2,train,2\n2,val,2\n3,train,1\n"
    found = read(write(logs, {"log.csv": f"{rows}0,val,9\n{after}"}))
    assert points(found)["."]["val/loss"] == [(1, 3), (2, 2), *[(3, 1)] * bool(after)]
    assert kinds(found) == ["stray-row"]
    found = read(write(logs, {"log.csv": f"{rows}0,test,9\n{after}"}))
    assert points(found)["."]["test/loss"] == [(0, 9)]


def test_the_next_row_shows_a_relaunch(logs):
    steps = [*range(9000)]
    live = store_of(write(logs, {"log.csv": log([*steps, 0])}))
    assert steps_by_run(live.reload()) == {".": steps}
    append(logs / "log.csv", "1,0.5\n")
    assert steps_by_run(live.reload()) == {".": [0, 1], "pass=1": steps}


def test_what_a_relaunch_replaces_stays_as_a_pass_when_it_is_most_of_the_run(logs):
    steps = [*range(1, 11)]
    found = read(write(logs, {"log.csv": log([*steps, 3, 4])}))
    assert steps_by_run(found) == {".": [1, 2, 3, 4], "pass=1": steps}
    found = read(write(logs, {"log.csv": log([*steps, 8, 9])}))
    assert steps_by_run(found) == {".": steps[:9]}


def test_a_row_glued_to_a_torn_one_is_no_data(logs):
    rows = ["epoch,step,loss,val", "0,10,3,", "0,20,2,4", "1,30,1,", "1,1,30,0.9,", "1,40,0.5,"]
    found = read(write(logs, {"log.csv": "\n".join(rows) + "\n"}))
    assert points(found)["."]["loss"] == [(10, 3), (20, 2), (30, 1), (40, 0.5)]
    assert kinds(found) == ["long-row"]


def test_a_step_glued_to_a_torn_one_leaves_no_trace(logs):
    found = read(write(logs, {"log.csv": log([10, 20, 30, 40, 540, 50, 60])}))
    assert steps_by_run(found) == {".": [10, 20, 30, 40, 50, 60]}


@pytest.mark.parametrize("first_row", ["1,3", "1,3,nan"])
def test_rows_that_outgrow_their_header_can_be_named(logs, first_row):
    (notice,) = read(write(logs, {"log.csv": f"step,loss\n{first_row}\n2,2,0.5\n"})).notices
    assert "outgrow" in notice.cause
    assert "set columns" in notice.remedy
    entry = '[[files]]\nglob = "log.csv"\ncolumns = ["step", "loss", "acc"]\n'
    found = read(write(logs, {"tb-multiformat.toml": entry}))
    assert points(found)["."]["loss"] == [(1, 3), (2, 2)]
    assert points(found)["."]["acc"][-1] == (2, 0.5)
    assert not found.notices


@pytest.mark.parametrize(
    ("cells", "is_cut"),
    [
        (["0.9132", "0.8417", "0.7"], True),
        (["0.9132", "0.8417", "0"], True),
        (["0.9132", "0.8417", "0.7000"], False),
        (["0.913276543", "0.84176543219", "0.7654321"], False),
        (["0.91325", "0.8417", "0.7"], True),
        (["900", "800", "70"], False),
        (["900", "800", "7"], True),
        (["0.91", "0.84", "0.7"], False),
        (["0.91", "0.84", "0."], True),
        (["0.9132", "0.9917", "1.0"], False),
        (["2.5e-05", "1.5e-05", "1.2e-0"], True),
        (["2.5e-05", "1.5e-05", "1.2"], True),
        (["2.5e-05", "1.5e-05", "1e-05"], False),
    ],
)
def test_a_last_number_that_was_cut_short_is_no_point(logs, cells, is_cut):
    text = csv_text({"step": [1, 2, 3, 4], "loss": [cells[0], *cells]}).rstrip()
    found = read(write(logs, {"log.csv": text}))
    assert steps_by_run(found) == {".": [1, 2, 3, 4][: 4 - is_cut]}
    assert kinds(found) == ["unfinished-line"] * is_cut
