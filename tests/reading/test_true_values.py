"""Under the default settings, a number that is shown is the number that the job logged."""

import json
import os
import subprocess
import sys
from datetime import datetime, timedelta

import h5py
import numpy as np
import pandas as pd
import pytest

from tb_multiformat import read_scalars, summarize
from tests.support.logs import append, csv_text, kinds, points, read, save, store_of, write

LOSSES = [round(2 / (epoch + 2) + 0.1, 4) for epoch in range(30)]
WHOLE = [0.91, 0.74, 0.66, 0.58]
CSV = csv_text({"epoch": [1, 2, 3, 4], "val_loss": WHOLE})
CONSOLE = "".join(f"epoch {n} val_loss: {loss}\n" for n, loss in enumerate(WHOLE, 1))


def values(logs, tag):
    return read_scalars(str(logs), tags=tag).value.tolist()


@pytest.mark.parametrize("written", [2, 30, 99])
@pytest.mark.parametrize("ahead", [{}, {"epoch": range(100), "lr": np.cos(np.arange(100) / 70)}])
@pytest.mark.parametrize(
    "storage", [{}, {"chunks": (10,)}, {"fillvalue": -1}, {"fillvalue": np.nan}]
)
def test_the_unwritten_rows_of_a_dataset_are_no_points(logs, storage, ahead, written):
    losses = [2 / (epoch + 2) + 0.1 for epoch in range(written)]
    with h5py.File(logs / "history.h5", "w") as file:
        file.update(ahead)
        file.create_dataset("loss", (100,), "f8", **storage)[:written] = losses
        file.create_dataset("val_loss", (100,), "f8", **storage)[: written - 1] = losses[:-1]
    assert (values(logs, "loss"), values(logs, "val_loss")) == (losses, losses[:-1])


@pytest.mark.parametrize("name", ["history.npz", "history.pkl", "loss.npy"])
def test_nor_are_those_of_numpy_s_arrays(logs, name):
    losses = np.array(LOSSES + [0] * 70)
    np.save(logs / name, losses) if name == "loss.npy" else save(logs / name, {"loss": losses})
    assert values(logs, "loss") == LOSSES


@pytest.mark.parametrize(
    ("start", "beside"),
    [
        ([0.5, 0.25, 0.125, 0.0625], {}),
        ([0.41, 0.2, 0.12, 0.07, 0.03], {}),
        ([0, 0.3, 0, 0, 0.7], {}),
        ([0.3121, 0.5234, 0.6711], {"loss": LOSSES}),
    ],
)
def test_zeros_that_were_logged_stay(logs, start, beside):
    errors = start + [0.0] * (30 - len(start))
    save(logs / "history.h5", {"epoch": range(30), "train_error": errors, **beside})
    assert values(logs, "train_error") == errors


@pytest.mark.parametrize(
    ("tag", "step"),
    [
        ("neg_log_loss", 2),
        ("val/neg_root_mean_squared_error", 2),
        ("test_neg_brier_score", 2),
        ("neg_mse", 2),
        ("neg_sample_loss", 1),
        ("val_nll", 1),
    ],
)
def test_a_negated_error_is_best_where_it_is_highest(logs, tag, step):
    write(logs, {"metrics.csv": csv_text({"epoch": [1, 2, 3], tag: [-0.9, -0.3, -0.4]})})
    assert summarize(str(logs), at_best=tag).best_step.item() == step


def test_a_date_without_a_zone_is_local_time_in_every_format(logs):
    ten = pd.Timestamp("2026-03-02 10:00", tz="UTC").timestamp()
    expected = {}
    for zone, time in ((None, ten - 9 * 3600), ("UTC", ten)):
        dates = pd.date_range("2026-03-02 10:00", periods=4, freq="10min", tz=zone)
        frame = pd.DataFrame({"timestamp": dates, "step": [1, 2, 3, 4], "loss": WHOLE})
        folders = {name: logs / f"{name}-{zone}" for name in ("csv", "parquet", "fixed", "table")}
        for folder in folders.values():
            folder.mkdir()
            expected[folder.name] = time
        frame.to_csv(folders["csv"] / "log.csv", index=False)
        frame.to_parquet(folders["parquet"] / "log.parquet")
        for form in ("fixed", "table"):
            frame.to_hdf(folders[form] / "log.h5", key="log", format=form)
    columns = {"timestamp": dates.values, "step": [1, 2, 3, 4], "loss": WHOLE}
    for form in ("npz", "npy"):
        save(logs / form / f"log.{form}", columns)
        expected[form] = ten - 9 * 3600
    script = (
        "import sys, tb_multiformat; points = tb_multiformat.read_scalars(sys.argv[1]);"
        "print(points.groupby('run', observed=True).wall_time.min().to_json())"
    )
    env = {**os.environ, "TZ": "JST-9"}
    assert (
        json.loads(subprocess.check_output([sys.executable, "-c", script, logs], env=env))
        == expected
    )


@pytest.mark.parametrize("count", [3, 11])
@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%m-%d-%Y", "%d.%m.%Y"])
def test_a_console_log_has_one_order_of_day_and_month(logs, form, count):
    days = [datetime(2026, 4, 3, 12).astimezone() + timedelta(days=n) for n in range(count)]
    lines = (f"{day:{form} %X} INFO epoch {n} loss: {LOSSES[n]}\n" for n, day in enumerate(days))
    times = read_scalars(str(write(logs, {"train.log": "".join(lines)}))).wall_time
    assert times.tolist() == pytest.approx([day.timestamp() for day in days], abs=3600, rel=0)


@pytest.mark.parametrize(
    "files",
    [
        {"metrics.csv": CSV + "5,0."},
        {"metrics.csv": (CSV + "5,0.").replace(",", ";").replace(".", ",")},
        {"train.log": CONSOLE + "epoch 5 val_loss: 0."},
        {"train.log": CONSOLE + "Saved 1 file\nepoch 5 val_loss: 0"},
    ],
)
def test_a_last_line_that_was_torn_in_a_number_is_no_point(logs, files):
    assert values(write(logs, files), "val_loss") == WHOLE


def test_a_last_line_that_ends_as_its_like_do_is_whole(logs):
    lines = "\n".join(f"val_loss: {loss} at epoch {n}." for n, loss in enumerate(WHOLE, 1))
    assert values(write(logs, {"train.log": lines}), "val_loss") == WHOLE


@pytest.mark.parametrize(
    ("later", "losses", "added"),
    [
        ("5,0.53,0.801\n6,0.49,0.822\n", [0.53, 0.49], {"column_3": [0.801, 0.822]}),
        ("5,31.5,0.53\n6,30.2,0.49\n", [0.53, 0.49], {"column_2": [31.5, 30.2]}),
        ("5,0.53,0.801\n6,0.49,\n7,0.47\n", [0.53, 0.49, 0.47], {"column_3": [0.801]}),
        ("5,0.5,0.53\n6,0.49\n7,0.4,0.8\n8,0.3,0.9\n", [0.49, 0.4, 0.3], {"column_3": [0.8, 0.9]}),
        ("5,0.5,0.53\n6,0.49\n7,0.4,0.47\n", [0.49], {}),
        ("5,0,53\n6,0,49\n", [], {}),
    ],
)
def test_the_rows_of_a_launch_that_adds_a_column_are_kept(logs, later, losses, added):
    found = read(write(logs, {"metrics.csv": CSV + later}))
    shown = {tag: [value for _, value in each] for tag, each in points(found)["."].items()}
    assert shown == {"val_loss": WHOLE + losses, **added}
    assert set(kinds(found)) == {"long-row"}


def test_a_followed_log_gains_a_column_as_a_fresh_read_does(logs):
    rows = 20_000
    live = store_of(write(logs, {"log.csv": csv_text({"step": range(rows), "loss": [0.5] * rows})}))
    for step in range(rows, rows + 4):
        live.reload()
        append(logs / "log.csv", f"{step},0.4,{step}.5\n")
    found, fresh = live.reload(), read(logs)
    assert (points(found), found.notices) == (points(fresh), fresh.notices)
    assert [len(each) for each in points(found)["."].values()] in ([rows + 4, 4], [4, rows + 4])
