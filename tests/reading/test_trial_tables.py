"""A table with a row for each trial gives a run for each row, and a curve never does."""

import pytest

from tests.support.logs import points
from tests.support.tables import LOSS, read_one, steps

TRIALS = {
    "a grid": (
        {"lr": [0.1, 0.1, 0.3, 0.3], "batch_size": [16, 32] * 2, "acc": [0.7, 0.8, 0.6, 0.9]},
        "acc",
        {"lr": 0.3, "batch_size": 32},
    ),
    "a grid with best epochs": (
        {
            "hidden": [8, 8, 64, 64],
            "dropout": [0, 0.5] * 2,
            "epoch": [9, 4, 7, 3],
            "loss": LOSS[:4],
        },
        "loss",
        {"hidden": 64, "dropout": 0.5, "epoch": 3},
    ),
    "a tuner": (
        {
            "fitness": [0.31, 0.35, 0.29, 0.4],
            "lr0": [0.01, 0.012, 0.009, 0.011],
            "weight_decay": [5e-4, 4e-4, 6e-4, 3e-4],
            "warmup_epochs": [3, 2.8, 3.1, 2.5],
        },
        "fitness",
        {"lr0": 0.011, "weight_decay": 3e-4, "warmup_epochs": 2.5},
    ),
    "an export with ids": (
        {
            "hidden_size": [128, 256, 128, 512],
            "lr": [0.1, 0.001, 0.01, 0.1],
            "reward": [0.91, 0.95, 0.9, 0.97],
            "trialJobId": ["Xa", "Bq", "Zk", "Ly"],
        },
        "reward",
        {"hidden_size": 512, "lr": 0.1, "trialJobId": "Ly"},
    ),
    "an export with last steps": (
        {
            "Experiment": ["", "", "oval-tern", "limp-yaws"],
            "rev": ["workspace", "main", "f1a9c1e", "b07d2aa"],
            "loss": LOSS[:4],
            "step": [4, 4, 9, 14],
        },
        "loss",
        {"Experiment": "limp-yaws", "rev": "b07d2aa", "step": 14},
    ),
    "a grid under any names": (
        {"C": [1, 1, 100, 100], "nu": [0.1, 0.5] * 2, "acc": [0.7, 0.8, 0.6, 0.9]},
        "acc",
        {"C": 100, "nu": 0.5},
    ),
    "rates with ids": (
        {"lr": [0.1, 0.3, 0.2, 0.4], "momentum": LOSS[:4], "reward": LOSS[4:], "id": [*"wxyz"]},
        "reward",
        {"lr": 0.4, "momentum": LOSS[3], "id": "z"},
    ),
    "a tuner that counts": (
        {
            "iteration": [1, 2, 3, 4],
            "fitness": [0.31, 0.35, 0.29, 0.4],
            "hyperparameters/lr0": [0.01, 0.012, 0.009, 0.011],
            "hyperparameters/weight_decay": [5e-4, 4e-4, 6e-4, 3e-4],
        },
        "fitness",
        {"lr0": 0.011, "weight_decay": 3e-4},
    ),
    "folds": ({"fold": [1, 2, 3, 4], "val_acc": [0.7, 0.8, 0.6, 0.9]}, "val_acc", {"fold": 4}),
}


@pytest.mark.parametrize("name", ["results.csv", "study.csv"])
@pytest.mark.parametrize(("columns", "score", "last"), TRIALS.values(), ids=TRIALS)
def test_a_row_a_trial(logs, name, columns, score, last):
    runs = list(read_one(logs, columns, name).runs.values())
    assert [[*run.series] for run in runs] == [[score]] * 4
    assert sorted(run.series[score].point(0)[2] for run in runs) == sorted(columns[score])
    assert last in [run.hparams for run in runs]


def test_models_that_trained_ever_longer_are_no_curve(logs):
    columns = {"model": ["cnn", "mlp", "vit"], "epochs": [10, 20, 30], "loss": LOSS[:3]}
    assert sorted(read_one(logs, columns).runs) == ["model=cnn", "model=mlp", "model=vit"]


def test_a_printed_dictionary_names_no_trial(logs):
    columns = {"param_C": [1, 1, 9], "param_kernel": [*"aba"], "mean_test_score": LOSS[:3]}
    found = read_one(logs, {**columns, "params": [f"{{'n': {n}}}" for n in range(3)]}, "cv.csv")
    assert "cv/C=1,kernel=b" in found.runs


def test_the_default_metric_of_a_trial_is_a_score(logs):
    columns = {"lr": [0.1, 0.3], "hidden": [8, 4], "default": [0.7, 0.8], "loss": LOSS[:2]}
    found = read_one(logs, {**columns, "trialJobId": ["Xa", "Bq"]})
    assert points(found)["trialJobId=Bq"] == {"default": [(0, 0.8)], "loss": [(0, LOSS[1])]}


@pytest.mark.parametrize(
    "columns",
    [
        {"batch_size": [31, 58, 44, 27, 63, 39, 52, 48]},
        {"param_norm": [3.1, 5.8, 4.4, 2.7, 6.3, 3.9, 5.2, 4.8]},
        {"took": [f"{n}.5s" for n in (31, 58, 44, 27, 63, 39, 52, 48)]},
        {"when": [f"Tue Jan  2 10:0{n}:00 2024" for n in range(8)]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_a_measurement_that_is_new_on_each_row_makes_no_trials(logs, columns):
    assert steps(read_one(logs, {"loss": LOSS, **columns})) == [*range(8)]


@pytest.mark.parametrize("name", ["hidden_mean", "model_time", "run_time", "head_a"])
def test_a_measurement_under_a_settings_name_makes_no_trials(logs, name):
    assert steps(read_one(logs, {name: [0.3141, 0.5926, 0.5358], "loss": LOSS[:3]})) == [0, 1, 2]


def test_schedules_that_rise_and_fall_make_no_trials(logs):
    rates = {f"hyperparameters/{name}": [0.1, 0.2, 0.3, 0.25, 0.15] for name in ("lr", "decay")}
    assert steps(read_one(logs, {"step": range(5), **rates, "loss": LOSS[:5]})) == [*range(5)]


def test_a_ranking_of_trials_is_no_curve(logs):
    columns = {"acc": [x / 3 for x in LOSS], "hidden": [31, 58, 44, 27, 63, 39, 52, 48]}
    assert len(read_one(logs, columns).runs) == 8


def test_trials_whose_result_has_no_scores_name(logs):
    columns = {"hidden": [8, 8, 64, 64], "layers": [1, 2] * 2, "seconds": [3.5, 4.5, 9.5, 12.5]}
    assert [[*tags] for tags in points(read_one(logs, columns)).values()] == [["seconds"]] * 4


def test_a_falling_rate_makes_no_trials(logs):
    columns = {"loss": LOSS[:3], "lr": [0.1, 0.09, 0.07], "batch_size": [8, 8, 16]}
    assert steps(read_one(logs, columns)) == [0, 1, 2]


@pytest.mark.parametrize("columns", [{"lr": [1, 1]}, {"step": [1, 1]}], ids=["trials", "labels"])
def test_a_secret_names_no_run(logs, columns):
    found = read_one(logs, {**columns, "api_key": ["hunter2", "tiger9"], "loss": LOSS[:2]})
    assert list(points(found)) == ["api_key=*** (1)", "api_key=*** (2)"]
