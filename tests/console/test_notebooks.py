"""What a notebook's cells printed is a console log."""

import json

from tests.support.logs import points, read, said, write

LOSS = [0.9, 0.7, 0.6, 0.55]
PRINTED = "".join(f"epoch {n} loss {value}\n" for n, value in enumerate(LOSS, 1))
CURVE = list(enumerate(LOSS, 1))


def notebook(*cells, source=""):
    """Each cell is the pieces of its standard output."""
    outputs = ([{"output_type": "stream", "name": "stdout", "text": [t]} for t in c] for c in cells)
    return json.dumps({"cells": [{"source": source, "outputs": each} for each in outputs]})


def test_output_that_is_cut_in_mid_line_is_joined(logs):
    write(logs, {"a.ipynb": notebook(["Loaded"], [PRINTED[:14], PRINTED[14:-1]], ["5 files"])})
    assert points(read(logs)) == {"a": {"loss": CURVE}}


def test_two_trainings_both_show(logs):
    write(logs, {"a.ipynb": notebook([PRINTED], [PRINTED.replace("0.", "1.")])})
    lasts = [tags["loss"][-1] for tags in points(read(logs)).values()]
    assert sorted(lasts) == [(4, 0.55), (4, 1.55)]


def test_without_training_output_there_is_no_run_and_no_notice(logs):
    files = {
        "results.ipynb": notebook(["(60000, 28, 28)\n"], source=PRINTED),
        "ranks.ipynb": notebook([f"item {n} score {1 / (n + 2):.3}\n" for n in range(10)]),
        "training.ipynb": notebook(source=PRINTED),
        ".ipynb_checkpoints/a-checkpoint.ipynb": notebook([PRINTED]),
    }
    found = read(write(logs, files))
    assert (found.runs, said(found)) == ({}, "")


def test_a_pattern_applies_to_the_output(logs):
    settings = "[[files]]\nglob = '*.ipynb'\npattern = 'epoch (?P<step>\\d) loss (?P<x>.+)'\n"
    write(logs, {"a.ipynb": notebook([PRINTED]), "tb-multiformat.toml": settings})
    assert points(read(logs)) == {"a": {"x": CURVE}}


def test_a_damaged_notebook_says_so(logs):
    assert "not valid JSON" in said(read(write(logs, {"a.ipynb": notebook([PRINTED])[:-9]})))
