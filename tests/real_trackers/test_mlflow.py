"""What MLflow's default calls log, in each of its stores."""

import pytest

from tests.support.logs import points, read

pytestmark = pytest.mark.trackers

JOB = """
import json, sys, time, mlflow, pandas

mlflow.set_tracking_uri(sys.argv[1])
mlflow.set_experiment("exp")
with mlflow.start_run(run_name="job") as run:
    mlflow.log_params({"lr": 1e-5, "amp": True, "model/name": "small", "clip": None})
    for epoch, loss in enumerate([0.9, 0.4, 0.6]):
        mlflow.log_metric("loss", loss)
        mlflow.log_metrics({"val/acc": 1 - loss})
        mlflow.log_metric("lr", [0.1, float("inf"), float("nan")][epoch], step=10 * epoch)
    model = mlflow.create_external_model(name="model").model_id
    for name, scores in (("train", [0.8, 0.9]), ("test", [0.6, 0.7])):
        data = mlflow.data.from_pandas(pandas.DataFrame({"x": scores}), name=name)
        for step, score in enumerate(scores, 1):
            mlflow.log_metrics({"f1": score}, step=step, model_id=model, dataset=data)
            time.sleep(0.002)
    mlflow.log_metric("auc", 0.5, model_id=model, dataset=data)
with mlflow.start_run(run_name="deleted") as deleted:
    mlflow.log_metric("loss", 1)
mlflow.delete_run(deleted.info.run_id)

client, run_id = mlflow.MlflowClient(), run.info.run_id
info = client.get_run(run_id).info
history = {key: client.get_metric_history(run_id, key) for key in ("loss", "val/acc")}
values = {key: [[m.timestamp / 1e3, m.value] for m in each] for key, each in history.items()}
print(json.dumps({"values": values, "times": [info.start_time / 1e3, info.end_time / 1e3]}))
"""


@pytest.mark.parametrize(
    ("uri", "name"), [("sqlite:///mlflow.db", "mlflow/exp/job"), ("./mlruns", "mlruns/exp/job")]
)
def test_a_run_is_as_it_was_logged(logs, run_job, uri, name):
    reported, found = run_job(logs, JOB, uri, MLFLOW_ALLOW_FILE_STORE="true"), read(logs)
    assert points(found) == {
        name: {
            "loss": [(0, 0.9), (1, 0.4), (2, 0.6)],
            "val/acc": [(0, 1 - 0.9), (1, 1 - 0.4), (2, 1 - 0.6)],
            "lr": [(0, 0.1), (10, float("inf")), (20, "nan")],
            "f1/train": [(1, 0.8), (2, 0.9)],
            "f1/test": [(1, 0.6), (2, 0.7)],
            "auc": [(0, 0.5)],
        }
    }
    (run,) = found.runs.values()
    assert run.hparams == {"lr": 1e-5, "amp": True, "model/name": "small"}
    assert (run.status, [run.start_time, run.end_time]) == ("success", reported["times"])
    for tag, values in reported["values"].items():
        assert sorted([time, value] for _, time, value in run.series[tag].points()) == sorted(
            values
        )
    # A newer MLflow may have migrated its database, and is still read.
    assert not found.notices
