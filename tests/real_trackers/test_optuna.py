"""Optuna's own account of its trials is ours, from its database and from its journal."""

import pytest

from tests.support.logs import points, read

pytestmark = pytest.mark.trackers

JOB = """
import json, optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

def objective(trial):
    x = trial.suggest_float("x", 0.1, 1)
    trial.suggest_int("depth", 1, 5)
    trial.suggest_categorical("kind", ["a", "b"])
    trial.set_user_attr("accuracy", 0)
    trial.set_user_attr("accuracy", 1 - x)
    trial.set_user_attr("note", "text")
    for step in range(3):
        trial.report(x / (step + 1), step)
    if trial.number == 1:
        raise optuna.TrialPruned
    return x * x / (trial.number - 2)

def account(trial, names):
    values = trial.values or []
    scores = {f"value/{n}" if len(values) > 1 else "value": v for n, v in enumerate(values)}
    scores |= dict(zip(names or [], values))
    scores |= {key: value for key, value in trial.user_attrs.items() if key != "note"}
    series = {tag: [[0, value]] for tag, value in scores.items()}
    if trial.intermediate_values:
        series["intermediate_value"] = sorted(trial.intermediate_values.items())
    times = [t.timestamp() for t in (trial.datetime_start, trial.datetime_complete) if t]
    return {"params": trial.params, "series": series, "state": trial.state.name, "times": times}

trials = {}
journal = JournalStorage(JournalFileBackend("search.log"))
for file, storage in (("study", "sqlite:///study.db"), ("search", journal)):
    optuna.create_study(study_name="gone", storage=storage).optimize(objective, n_trials=1)
    optuna.delete_study(study_name="gone", storage=storage)
    one = optuna.create_study(study_name="one", storage=storage)
    optuna.create_study(study_name="one", storage=storage, load_if_exists=True)
    one.enqueue_trial({"x": 0.5})
    one.optimize(objective, n_trials=4, catch=ZeroDivisionError)
    one.add_trial(one.trials[0])
    one.ask().suggest_int("depth", 1, 5)
    two = optuna.create_study(study_name="two", storage=storage, directions=["minimize"] * 2)
    two.set_metric_names(["error", "latency"])
    two.optimize(lambda trial: (trial.suggest_float("x", 0, 1), float("inf")), n_trials=2)
    for study in (one, two):
        for trial in study.trials:
            trials[f"{file}/{study.study_name}/{trial.number}"] = account(trial, study.metric_names)
print(json.dumps(trials))
"""
STATUSES = {"COMPLETE": "success", "FAIL": "failure", "RUNNING": "running", "PRUNED": "unknown"}


def test_every_trial_is_as_optuna_reports_it(logs, run_job, monkeypatch):
    """Neither the job nor the reader lives in UTC."""
    monkeypatch.setenv("TZ", "EST5")
    trials, found = run_job(logs, JOB, TZ="JST-9"), read(logs)
    assert (found.runs.keys(), found.notices) == (trials.keys(), [])
    assert {trial["state"] for trial in trials.values()} == STATUSES.keys()
    for name, trial in trials.items():
        run = found.runs[name]
        assert (run.hparams, run.status) == (trial["params"], STATUSES[trial["state"]])
        times = [time for time in (run.start_time, run.end_time) if time]
        assert times == pytest.approx(trial["times"], abs=1e-3, rel=0)
        series = {tag: [*map(tuple, each)] for tag, each in trial["series"].items()}
        assert points(found).get(name, {}) == series
