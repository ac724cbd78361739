"""Lines that vary in small ways, as in public logs, stay one curve and lose no point."""

import pytest

from tests.support.logs import csv_text, points, read, write

LOSSES = [0.91, 0.62, 0.47, 0.38, 0.33, 0.31]


def each_epoch(line):
    return "".join(line(epoch, loss) + "\n" for epoch, loss in enumerate(LOSSES, 1))


CASES = {
    "a best score that starts as None": lambda n, v: (
        f"epoch {n} min_loss:{LOSSES[n - 2] if n > 1 else None}, val_loss:{v}"
    ),
    "a box that a long cell widens": lambda n, v: (
        f"Epoch {n}/6\n| Total Loss  | {v}{' ' * (400 if n == 3 else 9)}|"
    ),
    "a counter in two spellings": lambda n, v: (
        f"('Epoch: ', {n})\n('after epoch: ', {n})\n('Loss: ', {v})"
    ),
    "ranks that srun labels": lambda n, v: f"0: epoch {n} loss {v}\n1: epoch {n} loss {v + 1}",
    "ranks that name their device": lambda n, v: (
        f"[GPU0] epoch {n} loss {v}\n[GPU1] epoch {n} loss {v + 1}"
    ),
    "a name with a threshold": lambda n, v: f"epoch {n} mAP@0.5:0.95 {v}",
    "other words": lambda n, v: f"Epoche {n}: Verlust {v}",
}


@pytest.mark.parametrize("case", CASES)
def test_the_curve_is_whole(logs, case):
    found = points(read(write(logs, {"train.log": each_epoch(CASES[case])})))
    assert [*enumerate(LOSSES, 1)] in [curve for tags in found.values() for curve in tags.values()]


def test_a_stage_without_steps_is_not_folded_into_the_next(logs):
    first = each_epoch(lambda n, v: f"Epoch {n}/6 | Loss: {v}")
    second = each_epoch(lambda n, v: f"Epoch {n}/6 | Loss: {v + 5} | Step: {100 * n}")
    found = points(read(write(logs, {"train.log": first + second})))
    curves = [curve for tags in found.values() for curve in tags.values()]
    assert [*enumerate(LOSSES, 1)] in curves
    assert [(100 * n, v + 5) for n, v in enumerate(LOSSES, 1)] in curves


def test_a_log_of_another_launch_than_the_table_beside_it_keeps_its_curves(logs):
    table = csv_text({"epoch": range(1, 7), "val_loss": [v + 1 for v in LOSSES]})
    log = each_epoch(lambda n, v: f"epoch {n} val_loss {v}")
    found = points(read(write(logs, {"train.log": log, "metrics.csv": table})))
    assert sorted(tags["val_loss"][0][1] for tags in found.values()) == [0.91, 0.91 + 1]


def test_a_project_that_is_also_its_environment_shows_its_own_logs(logs):
    log = each_epoch(lambda n, v: f"epoch {n} loss {v}")
    files = {"pyvenv.cfg": "", "runs/a/train.log": log, "Lib/site/train.log": log}
    assert list(points(read(write(logs, files)))) == ["runs/a"]
