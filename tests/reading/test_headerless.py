"""Steps and values that are written without a plain header."""

import json

import numpy as np
import pytest

from tests.support.logs import kinds, points, read
from tests.support.tables import LOSS, read_one

HEADERLESS = {
    "a value a line": ("2.5\n1.5\n", {"loss": [(0, 2.5), (1, 1.5)]}),
    "rising whole values": ("1\n2\n3\n", {"loss": [(0, 1), (1, 2), (2, 3)]}),
    "a step and a value": ("10,2.5\n20,1.5\n30,1\n", {"loss": [(10, 2.5), (20, 1.5), (30, 1)]}),
    "two values": ("2.5,3\n1.5,4\n", {"loss/0": [(0, 2.5), (1, 1.5)], "loss/1": [(0, 3), (1, 4)]}),
    "pandas' numbering": (",0\n0,2.5\n1,1.5\n2,1\n", {"loss": [(0, 2.5), (1, 1.5), (2, 1)]}),
    "a long row": (",".join(map(str, LOSS)) + "\n", {"loss": list(enumerate(LOSS))}),
    "named rows": (
        "".join(f"{name},{','.join(map(str, LOSS))}\n" for name in ("train", "val")).replace(
            ",", ";"
        ),
        {"train": list(enumerate(LOSS)), "val": list(enumerate(LOSS))},
    ),
    "two long rows": (
        "\n".join(",".join(map(str, LOSS * n)) for n in (3, 4)) + "\n",
        {"loss/0": list(enumerate(LOSS * 3)), "loss/1": list(enumerate(LOSS * 4))},
    ),
}


@pytest.mark.parametrize(("text", "expected"), HEADERLESS.values(), ids=HEADERLESS)
@pytest.mark.parametrize(
    ("mark", "end"), [(",", "\n"), (", ", "\r\n"), (";", "\r"), ("\t", "\n"), ("  ", " \n")]
)
def test_no_header(logs, text, expected, mark, end):
    found = read_one(logs, text.replace(",", mark).replace("\n", end), "loss.csv")
    assert points(found) == {"loss": expected}
    assert not found.notices


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("loss.txt", "1: 2.5\n2: 1.5\n3: 1.25\n"),
        ("loss.txt", "(1, 2.5)\n(2, 1.5)\n(3, 1.25)\n"),
        ("loss.txt", "| epoch | loss |\n|---|---|\n| 1 | 2.5 |\n| 2 | 1.5 |\n| 3 | 1.25 |\n"),
        ("loss.csv", "epoch,loss\nEpoch 1,2.5\nEpoch 2,1.5\nEpoch 3,1.25\n"),
        ("loss.json", '{"1": 2.5, "3": 1.25, "2": 1.5}'),
        ("loss.json", '{"epoch_1": 2.5, "epoch_2": 1.5, "epoch_3": 1.25}'),
        (
            "loss.json",
            json.dumps({f"Epoch {n}": {"loss": x} for n, x in [(1, 2.5), (2, 1.5), (3, 1.25)]}),
        ),
        ("loss.json", '[{"epoch": [1, 2, 3], "loss": [2.5, 1.5, 1.25]}]'),
    ],
)
def test_other_ways_to_write_a_step_and_a_value(logs, name, text):
    found = read_one(logs, text, name)
    assert points(found) == {"loss": {"loss": [(1, 2.5), (2, 1.5), (3, 1.25)]}}
    assert not found.notices


def test_a_bad_cell_in_the_first_row_without_a_header(logs):
    found = read_one(logs, "1,#DIV/0!\n2,1.5\n3,1.25\n", "loss.csv")
    assert points(found) == {"loss": {"loss": [(2, 1.5), (3, 1.25)]}}
    assert set(kinds(found)) == {"bad-cell"}


def test_the_settings_name_columns(logs):
    found = read_one(logs, "1,2.5,0.1\n2,1.5,0.4\n", "a.csv", 'columns = ["epoch", "loss", "acc"]')
    assert points(found) == {"a": {"loss": [(1, 2.5), (2, 1.5)], "acc": [(1, 0.1), (2, 0.4)]}}


def test_a_comma_that_may_mark_decimals(logs):
    assert set(kinds(read_one(logs, "0,75\n0,5\n", "loss.csv"))) >= {"columns-or-decimals"}
    found = read_one(logs, "0,75\n0,5\n", "loss.csv", 'decimal = ","')
    assert points(found) == {"loss": {"loss": [(0, 0.75), (1, 0.5)]}}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("a.csv", (30, 2)),
        ("loss.csv", (40, 40)),
        ("map.csv", (10, 10)),
        ("scores.csv", (30, 1)),
        ("history.csv", (30, 5)),
        ("7e43f1b3bb28d35f.csv", (30, 5)),
    ],
)
def test_unnamed_numbers_are_no_log(logs, name, shape):
    np.savetxt(logs / name, np.random.default_rng(0).random(shape), delimiter=",")
    found = read(logs)
    assert not found.runs
    assert set(kinds(found)) == {"not-a-log"}
