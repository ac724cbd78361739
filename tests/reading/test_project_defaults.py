"""A project's default config is not shown for a job that printed other settings."""

import pytest

from tb_multiformat import summarize
from tests.support.logs import csv_text, write

DEFAULTS = "lr: 0.1\nbatch_size: 32\n"


def printed(lr):
    lines = (f"epoch {n} val_loss: {1 / n:.4f}\n" for n in range(1, 5))
    return f"Namespace(lr={lr}, batch_size=32)\n" + "".join(lines)


def job(folder, lr, log="train.log"):
    table = csv_text({"epoch": [1, 2, 3], "val_loss": [0.9, 0.7, 0.5 + lr]})
    return {f"{folder}/metrics.csv": table, f"{folder}/{log}": printed(lr)}


def shown(logs, files, name="lr"):
    rows = summarize(str(write(logs, files))).dropna(subset="last_step")
    return rows[f"hparams.{name}"].tolist()


@pytest.mark.parametrize("log", ["train.log", "logs/train.log"])
@pytest.mark.parametrize("config", ["config.yaml", "configs/default.yaml"])
def test_a_config_above_the_runs(logs, config, log):
    files = {config: DEFAULTS} | job("runs/default/a", 0.01, log) | job("runs/default/b", 0.1, log)
    assert shown(logs, files) == [0.01, 0.1]
    assert shown(logs, files, "batch_size") == [32, 32]


def test_a_nested_name(logs):
    files = {"config.yaml": "optim: {lr: 0.1}\n"} | job("a", 0.01) | job("b", 0.003)
    assert shown(logs, files, "optim.lr") == [0.01, 0.003]


@pytest.mark.parametrize("files", [{"nohup.out": printed(0.01)}, job(".", 0.01)])
def test_a_config_beside_the_code(logs, files):
    assert shown(logs, {"config.yaml": DEFAULTS, "train.py": "", **files}) == [0.01]


def test_a_config_that_the_job_saved_stands(logs):
    assert shown(logs, {"a/config.yaml": "lr: 0.5\n"} | job("a", 0.01)) == [0.5]


def test_output_that_has_settings_and_no_curves(logs):
    files = {"config.yaml": DEFAULTS} | job("a", 0.01) | job("b", 0.003)
    files |= {"a/train.log": "Namespace(lr=0.01)\nDone\n", "b/train.log": "lr: 0.003\nDone\n"}
    assert shown(logs, files) == [0.01, 0.003]
