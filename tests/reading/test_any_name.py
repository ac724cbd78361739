"""Files are tried by their content, and those that are no logs stay out without a fuss."""

import math

import pytest

from tests.support.logs import jsonl_text, points, read, said, store_of, write

TABLE = "step\tloss\n1\t0.5\n2\t0.25\n"
CURVE = {"loss": [(1, 0.5), (2, 0.25)]}
PROJECT = {
    "README": "# Demo\n\nTrain for 10 epochs, until the loss is 0.5.\n\n  python fit.py --lr 0.1\n",
    "LICENSE.txt": "Version 2.0, January 2004\n\n1. Definitions.\n\n2. Grant of License.\n",
    "requirements.txt": "numpy==1.26.4\ntorch>=2.1\n",
    "Makefile": "EPOCHS = 10\nall:\n\tpython fit.py $(EPOCHS)\n",
    "classes.txt": "cat\ndog\n",
    "empty.txt": "",
    "app.log": "",
    "a.out": b"\x7fELF\2\1\1\0\0\0" + bytes(range(256)),
    "libm.so.6": b"\x7fELF\2\1\1\0\0\0" + bytes(range(256)),
}


@pytest.mark.parametrize(
    "content", [TABLE, jsonl_text({"step": s, "loss": v} for s, v in CURVE["loss"])]
)
@pytest.mark.parametrize(
    ("name", "run"),
    [
        ("fit.txt", "fit"),
        ("fit.LOG", "fit"),
        ("fit.out", "fit"),
        ("fit.dat", "fit"),
        ("fit", "fit"),
        ("fit.o123", "fit.o123"),
        ("lr0.01", "lr0.01"),
        ("log.out", "."),
    ],
)
def test_a_log_is_read_under_any_name(logs, name, run, content):
    found = read(write(logs, {name: content}))
    assert (points(found), said(found)) == ({run: CURVE}, "")


def test_a_project_s_own_files_give_neither_runs_nor_notices(logs):
    found = read(write(logs, PROJECT))
    assert (found.runs, said(found)) == ({}, "")


def test_a_table_that_is_not_read_is_mentioned_and_its_remedy_works(logs):
    write(logs, {"probe.dat": "width height\n3.5 2\n1.5 7\n2.5 1\n"})
    [notice] = read(logs).notices
    assert (notice.level, "log = true" in notice.remedy) == ("skipped", True)
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "probe.dat"\nlog = true\n'})
    assert list(points(read(logs))["probe"]) == ["width", "height"]


def test_many_skipped_files_are_one_notice(logs):
    write(logs, {f"part{n}.txt": "width height\n3.5 2\n1.5 7\n2.5 1\n" for n in range(10)})
    [notice] = read(logs).notices
    assert "9 more files" in notice.cause


def test_a_folder_of_labels_is_judged_by_a_sample(tmp_path):
    logs = tmp_path / "labels"
    write(logs, {f"{n:04}.txt": "0 0.5 0.5 0.1 0.2\n1 0.4 0.3 0.2 0.2\n" for n in range(200)})
    store = store_of(write(logs, {"0100_loss.txt": TABLE}))
    found = store.load()
    assert points(found) == {"0100_loss": CURVE}
    assert [notice.kind for notice in found.notices] == ["data-set"]
    assert store.progress[1] <= 5


def test_a_folder_of_many_logs_is_read_whole(logs):
    write(logs, {f"slurm-{n}.out": TABLE for n in range(40)})
    assert len(points(read(logs))) == 40


def test_a_folder_that_is_named_like_a_score_names_bare_values(logs):
    values = "".join(f"{1 / n:.5f}\n" for n in range(1, 21))
    found = read(write(logs, {"val_loss/1.txt": values, "focal_loss/weights.txt": values}))
    assert {name: [*tags] for name, tags in points(found).items()} == {"val_loss/1": ["val_loss"]}


def test_bare_values_named_like_a_split_must_run_as_a_score_does(logs):
    curve = "".join(f"{1 / n:.5f}\n" for n in range(1, 41))
    prices = "".join(f"{100 + n / 3 + math.sin(n / 3):.3f}\n" for n in range(40))
    found = read(write(logs, {"job/val.txt": curve, "data/train.csv": prices}))
    assert {name: [*tags] for name, tags in points(found).items()} == {"job/val": ["val"]}
