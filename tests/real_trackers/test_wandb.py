"""What W&B's default calls log, offline."""

import pytest

from tests.support.logs import points, read

pytestmark = pytest.mark.trackers

JOB = """
import json, time, numpy, wandb

with wandb.init(name="axes", config={"lr": 0.1, "model": {"depth": 2}}) as run:
    run.define_metric("val/*", step_metric="epoch")
    run.define_metric("acc", summary="max")
    for epoch, loss in ((10, 0.9), (20, 0.4), (30, 0.6)):
        run.log({"epoch": epoch, "loss": loss, "acc": 1 - loss})
        run.log({"val/loss": loss + 1})
    run.summary["test"] = {"acc": 0.91, "f1": 0.7}
    run.summary.update({"loss": 0.4, "auc": numpy.float32(0.5), "note": "text", "gone": 1})
    del run.summary["gone"]
    summary = {
        "test/acc": run.summary["test"]["acc"],
        "test/f1": run.summary["test"]["f1"],
        "auc": run.summary["auc"],
        "acc/max": run.summary["acc"]["max"],
        "summary/loss": run.summary["loss"],
    }

run = wandb.init(id="abc", name="resumed", config={"lr": 0.2})
run.log({"loss": 3})
run.log({"loss": 2})
run.finish(exit_code=1)
time.sleep(1)  # A folder is named by the second in which it is made.
with wandb.init(id="abc", resume="allow") as run:
    run.log({"loss": 1})
print(json.dumps(summary))
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory, run_job):
    logs = tmp_path_factory.mktemp("logs")
    return run_job(logs, JOB), read(logs)


def test_curves_are_on_their_axes_and_the_summary_is_as_wandb_reports_it(job):
    summary, found = job
    assert points(found)["wandb/axes"] == {
        "epoch": [(0, 10), (1, 10), (2, 20), (3, 20), (4, 30), (5, 30)],
        "loss": [(0, 0.9), (2, 0.4), (4, 0.6)],
        "acc": [(0, 1 - 0.9), (2, 1 - 0.4), (4, 1 - 0.6)],
        "val/loss": [(10, 1.9), (20, 1.4), (30, 1.6)],
        **{tag: [(5, value)] for tag, value in summary.items()},
    }
    assert found.runs["wandb/axes"].hparams == {"lr": 0.1, "model.depth": 2}


def test_a_resumed_run_is_one(job):
    _, found = job
    assert sorted(found.runs) == ["wandb/axes", "wandb/resumed"]
    assert points(found)["wandb/resumed"] == {"loss": [(0, 3), (1, 2), (2, 1)]}
    run = found.runs["wandb/resumed"]
    assert (run.hparams, run.status) == ({"lr": 0.2}, "success")
