"""Hydra's jobs have the settings and choices that the test handed it."""

import pytest

from tests.support.logs import points, read, write

pytestmark = pytest.mark.trackers

CONF = {
    "config.yaml": "defaults: [{model: small}, {optim@model.opt: sgd}, _self_]\n"
    "lr: 1e-3\nhead_width: ${model.width}\ntitle: w${model.width}\nresume: ???\n",
    "model/small.yaml": "width: 8",
    "model/big.yaml": "width: 64",
    "optim/sgd.yaml": "momentum: 0.9",
    "experiment/large.yaml": "# @package _global_\ndefaults: [{override /model: big}]\nlr: 0.25",
}
JOB = """
import os, hydra
from hydra.core.hydra_config import HydraConfig

@hydra.main(version_base=None, config_path=os.environ["CONF"], config_name="config")
def main(config):
    with open(f"{HydraConfig.get().runtime.output_dir}/metrics.csv", "w") as log:
        log.write(f"epoch,loss\\n1,{config.lr}\\n2,{config.lr / config.head_width}\\n")

main()
print("null")
"""


def job(model, lr, **more):
    width = {"small": 8, "big": 64}[model]
    settings = {"model.width": width, "head_width": width, "title": f"w{width}", "lr": lr}
    choices = {"model": model, "optim@model.opt": "sgd"}
    hparams = {**settings, "model.opt.momentum": 0.9, **choices, **more}
    return hparams, {"loss": [(1, lr), (2, lr / width)]}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], [job("small", 0.001)]),
        (["+experiment=large", "hydra.output_subdir=meta"], [job("big", 0.25, experiment="large")]),
        (["--multirun", "model=small,big", "lr=0.5"], [job("small", 0.5), job("big", 0.5)]),
    ],
    ids=["defaults", "experiment", "multirun"],
)
def test_jobs(logs, tmp_path, run_job, arguments, expected):
    run_job(logs, JOB, *arguments, CONF=str(write(tmp_path / "conf", CONF)))
    found = read(logs)
    assert [(run.hparams, points(found)[n]) for n, run in sorted(found.runs.items())] == expected
