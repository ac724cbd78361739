"""Random series, written in each shape, read back the same."""

import json
import math

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.logs import csv_text, jsonl_text, points, read, records, save, write

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@st.composite
def logged(draw, finite=False):
    steps = sorted(draw(st.sets(st.integers(0, 10**9), min_size=2, max_size=12)))
    values = st.floats(allow_nan=not finite, allow_infinity=not finite)
    lists = st.lists(values, min_size=len(steps), max_size=len(steps))
    # A last row of zeros may be space that an array's job has not written yet.
    return {
        "step": steps,
        "loss": draw(lists.filter(lambda each: each[-1] != 0)),
        "acc": draw(lists),
    }


def curves(columns, prefix=""):
    return {
        prefix + tag: [
            (s, "nan" if math.isnan(v) else v)
            for s, v in zip(columns["step"], columns[tag], strict=True)
        ]
        for tag in ("loss", "acc")
    }


def flat(suffix):
    def shape(folder, a, _):
        save(folder / f"metrics{suffix}", a)
        return {".": curves(a)}

    return shape


def rows_of(folder, rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    write(folder, {"metrics.csv": csv_text({n: [row.get(n, "") for row in rows] for n in names})})


def long_table(folder, a, _):
    rows_of(
        folder,
        [
            {"step": r["step"], "metric": t, "value": r[t]}
            for r in records(a)
            for t in ("loss", "acc")
        ],
    )
    return {".": curves(a)}


def sparse_rows(folder, a, _):
    rows_of(folder, [{"step": r["step"], t: r[t]} for r in records(a) for t in ("loss", "acc")])
    return {".": curves(a)}


def split_column(folder, a, b):
    rows = [
        {"split": name, **row} for name, each in [("train", a), ("val", b)] for row in records(each)
    ]
    rows_of(folder, sorted(rows, key=lambda row: row["step"]))
    return {".": curves(a, "train/") | curves(b, "val/")}


def seed_column(folder, a, b):
    rows_of(
        folder, [{"seed": seed, **row} for seed, each in enumerate([a, b]) for row in records(each)]
    )
    return {"seed=0": curves(a), "seed=1": curves(b)}


def resumed(folder, a, _):
    *kept, last = records(a)
    lost = [{**last, "step": last["step"] + n, "loss": 7, "acc": 7} for n in (0, 1)]
    rows_of(folder, [*kept, *lost, last])
    return {".": curves(a)}


def restarted(folder, a, _):
    first = {**a, "loss": [7.5] * len(a["step"])}
    rows_of(folder, records(first) + records(a))
    return {".": curves(a), "pass=1": curves(first)}


def newest_first(folder, a, _):
    rows_of(folder, records(a)[::-1])
    return {".": curves(a)}


def counter_restarts_each_epoch(folder, a, b):
    rows = [
        {"epoch": e, **row, "step": n}
        for e, each in enumerate([a, b])
        for n, row in enumerate(records(each))
    ]
    rows_of(folder, rows)
    joined = {tag: a[tag] + b[tag] for tag in ("loss", "acc")} | {"step": range(len(rows))}
    return {".": curves(joined) | {"epoch": [(n, row["epoch"]) for n, row in enumerate(rows)]}}


def nested_json_lines(folder, a, _):
    rows = [{"step": row.pop("step"), "val": row} for row in records(a)]
    write(folder, {"metrics.jsonl": jsonl_text(rows)})
    return {".": curves(a, "val/")}


def object_of_lists(folder, a, _):
    write(folder, {"history.json": json.dumps({"loss": a["loss"], "acc": a["acc"]})})
    return {".": curves({**a, "step": range(len(a["step"]))})}


def object_of_record_lists(folder, a, b):
    write(folder, {"history.json": json.dumps({"train": records(a), "val": records(b)})})
    return {".": curves(a, "train/") | curves(b, "val/")}


def dashboard_export(folder, a, _):
    triples = [[1.7e9, row["step"], row["loss"]] for row in records(a)]
    write(folder, {"run-mine-tag-loss.json": json.dumps(triples)})
    return {"mine": {"loss": curves(a)["loss"]}}


def hdf5_groups(folder, a, b):
    with h5py.File(folder / "metrics.h5", "w") as file:
        for number, each in enumerate([a, b]):
            file.create_group(f"run{number}").update(each)
            file[f"run{number}"].attrs["lr"] = number
    return {"run0": curves(a), "run1": curves(b)}


def hdf5_compound(folder, a, _):
    with h5py.File(folder / "metrics.h5", "w") as file:
        file["log"] = np.rec.fromarrays(list(a.values()), names=list(a))
    return {".": curves(a)}


SHAPES = {
    suffix: flat(suffix)
    for suffix in (".csv", ".tsv", ".csv.gz", ".json", ".jsonl", ".h5", ".parquet")
}
SHAPES |= {
    shape.__name__: shape
    for shape in (
        *(long_table, sparse_rows, split_column, seed_column, resumed, restarted, newest_first),
        *(counter_restarts_each_epoch, nested_json_lines, object_of_lists, object_of_record_lists),
        *(dashboard_export, hdf5_groups, hdf5_compound),
    )
}


@pytest.mark.parametrize("shape", SHAPES)
@quick
@given(logged(), logged())
def test_each_shape(tmp_path_factory, shape, a, b):
    folder = tmp_path_factory.mktemp("shape")
    expected = SHAPES[shape](folder, a, b)
    assert points(read(folder)) == expected


@pytest.mark.parametrize("layout", ["fixed", "table"])
@quick
@given(logged(finite=True))
def test_pandas_hdf(tmp_path_factory, layout, a):
    folder = tmp_path_factory.mktemp("pandas")
    pd.DataFrame(a).to_hdf(folder / "metrics.h5", key="log", format=layout)
    assert points(read(folder)) == {".": curves(a)}


@quick
@given(st.lists(st.tuples(st.floats(1e-6, 1), st.floats(-9, 9)), min_size=2, max_size=9))
def test_sweep_table(tmp_path_factory, trials):
    folder = tmp_path_factory.mktemp("sweep")
    rows_of(
        folder, [{"number": n, "value": v, "params_lr": lr} for n, (lr, v) in enumerate(trials)]
    )
    runs = read(folder).runs
    found = [runs[f"number={number}"] for number in range(len(trials))]
    assert [(run.hparams["lr"], run.series["value"].point(0)[2]) for run in found] == trials
