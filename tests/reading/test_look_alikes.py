"""Logs whose columns could be taken for something else."""

import json

import pandas as pd
import pytest

from tests.support.logs import points, read, said, write


def one_run(logs, name, content):
    text = content if isinstance(content, str) else json.dumps(content)
    return read(write(logs, {name: text}))


@pytest.mark.parametrize("header", ["epoch,loss,ms/step", "step,loss,reward/step"])
def test_a_rate_is_no_step(logs, header):
    found = points(one_run(logs, "log.csv", f"{header}\n1,0.9,35\n2,0.8,33\n"))
    assert found == {".": {"loss": [(1, 0.9), (2, 0.8)], header.split(",")[2]: [(1, 35), (2, 33)]}}


def test_a_table_of_models_with_their_best_epochs(logs):
    found = one_run(logs, "results.csv", "model,epoch,acc\nvit,12,0.8\nmlp,7,0.6\n")
    assert points(found) == {"model=vit": {"acc": [(12, 0.8)]}, "model=mlp": {"acc": [(7, 0.6)]}}
    rising = one_run(logs, "results.csv", "model,epoch,acc\nmlp,7,0.6\nvit,12,0.8\n")
    assert "as one run, although each has its own 'model'" in said(rising)


@pytest.mark.parametrize(
    ("batches", "expected"), [([0], [1, 3]), ([0, 1], [0, 1, 2, 3])], ids=["one", "several"]
)
def test_a_validation_loop_without_a_split_column(logs, batches, expected):
    rows = [
        row
        for epoch in (0, 1)
        for row in (f"{epoch},0,1,", f"{epoch},1,{epoch},", *(f"{epoch},{b},,2" for b in batches))
    ]
    found = points(one_run(logs, "log.csv", "\n".join(["epoch,batch,loss,val_loss", *rows, ""])))
    assert list(found) == ["."]
    assert found["."]["loss"] == [(0, 1), (1, 0), (2, 1), (3, 1)]
    assert [step for step, _ in found["."]["val_loss"]] == expected


def test_lists_in_an_embedded_config_are_hparams(logs):
    document = {"config": {"layers": [64, 32], "loss_weight": 2}, "loss": [0.9, 0.8]}
    found = one_run(logs, "history.json", document)
    assert points(found) == {".": {"loss": [(0, 0.9), (1, 0.8)]}}
    assert found.runs["."].hparams == {"config.layers": "[64, 32]", "config.loss_weight": 2}


def test_a_list_of_histories_gets_a_notice(logs):
    found = one_run(logs, "history.json", [{"loss": [0.9, 0.8]}, {"loss": [0.6, 0.5]}])
    assert "may be whole curves" in said(found)


def test_validation_values_with_steps_of_their_own(logs):
    document = {"step": [1, 2, 3], "loss": [3, 2, 1], "val_step": [1, 3], "val_loss": [4, 2]}
    assert points(one_run(logs, "history.json", document)) == {
        ".": {"loss": [(1, 3), (2, 2), (3, 1)], "val_loss": [(1, 4), (3, 2)]}
    }


@pytest.mark.parametrize("form", ["parquet", "fixed", "table"])
def test_a_named_pandas_index_is_the_step(logs, form):
    frame = pd.DataFrame({"reward": [1.5, 2.5, 3.5]}, pd.Index([10, 20, 40], name="episode"))
    if form == "parquet":
        frame.to_parquet(logs / "log.parquet")
    else:
        frame.to_hdf(logs / "log.h5", key="log", format=form)
    assert points(read(logs)) == {".": {"reward": [(10, 1.5), (20, 2.5), (40, 3.5)]}}


def test_tensors_printed_without_quotes(logs):
    rows = "1,tensor(0.9000, device='cuda:0', grad_fn=<NllLossBackward0>),0.5\n"
    found = points(one_run(logs, "log.csv", "epoch,loss,acc\n" + rows))
    assert found == {".": {"loss": [(1, 0.9)], "acc": [(1, 0.5)]}}


def test_a_date_with_an_underscore_is_no_number(logs):
    write(logs, {"config.yaml": "run: 20240105_0930\nsteps: 1_000_000\n"})
    found = one_run(logs, "log.csv", "step,loss\n1,2\n")
    assert found.runs["."].hparams == {"run": "20240105_0930", "steps": 1_000_000}
