"""Optuna's own account of its trials is ours."""

import pytest

from tests.support.logs import points, read

pytestmark = pytest.mark.trackers

JOB = """
import json, optuna

def objective(trial):
    x = trial.suggest_float("x", 0.1, 1)
    trial.suggest_int("depth", 1, 5)
    trial.suggest_categorical("kind", ["a", "b"])
    for step in range(3):
        trial.report(x / (step + 1), step)
    return x * x

study = optuna.create_study(study_name="one", storage="sqlite:///study.db")
study.optimize(objective, n_trials=3)
print(json.dumps({t.number: [t.params, t.value] for t in study.trials}))
"""


def test_trials(logs, run_job):
    trials, found = run_job(logs, JOB), read(logs)
    for number, (params, value) in trials.items():
        assert found.runs[f"study/one/{number}"].hparams == params
        assert points(found)[f"study/one/{number}"]["value"] == [(0, value)]
