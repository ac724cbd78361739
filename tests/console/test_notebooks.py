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


def test_scores_that_recur_without_a_training_loop_are_no_run(logs):
    scores = [0.71, 0.93, 0.62, 0.88, 0.67, 0.95, 0.74, 0.69, 0.91, 0.65]
    lines = [f"Accuracy: {score} - F1: {score - 0.03:.2f}\n" for score in scores]
    files = {"cells.ipynb": notebook(*zip(lines)), "models.ipynb": notebook(lines)}
    found = read(write(logs, files))
    assert (found.runs, said(found)) == ({}, "")
    write(logs, {"tb-multiformat.toml": "[[files]]\nglob = 'models.ipynb'\nlog = true\n"})
    assert read(logs).runs["models"].series["Accuracy"].count == len(scores)


def test_scores_before_the_training_are_not_its_own(logs):
    cells = ["svm accuracy: 0.61\n"], ["svm accuracy: 0.64\n"], [PRINTED], ["Test accuracy: 0.9\n"]
    write(logs, {"a.ipynb": notebook(*cells)})
    assert points(read(logs)) == {"a": {"loss": CURVE, "Test accuracy": [(4, 0.9)]}}


def test_a_training_amid_much_other_output_is_found(logs):
    chatter = "Loading the next spectrum from disk\n" * 400
    write(logs, {"a.ipynb": notebook([chatter, PRINTED, chatter])})
    assert points(read(logs)) == {"a": {"loss": CURVE}}
