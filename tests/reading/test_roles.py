"""Each column gets its role from its values first, and from its name second."""

import json

import numpy as np
import pytest

from tests.support.logs import command, csv_text, jsonl_text, kinds, points, read, said, write

LOSS = [2.31, 1.42, 0.97, 0.74, 0.62, 0.56, 0.53, 0.515]


def read_one(logs, content, name="log.csv", settings=""):
    text = content if isinstance(content, str) else csv_text(content)
    entry = f'[[files]]\nglob = "{name}"\n{settings}\n'
    return read(write(logs, {name: text, "tb-multiformat.toml": entry}))


def steps(snapshot, tag="loss", run="."):
    return [step for step, _ in points(snapshot)[run][tag]]


@pytest.mark.parametrize("name", ["Epochs", "iter_num", "round", "época", "回合", "шаг", "n"])
def test_a_step_under_any_name_also_stays_a_tag(logs, name):
    found = read_one(logs, {name: [5, 10, 15], "loss": LOSS[:3]})
    assert steps(found) == steps(found, name) == [5, 10, 15]
    assert not found.notices


def test_an_episode_from_zero_keeps_its_tag(logs):
    assert "episode" in points(read_one(logs, {"episode": [0, 1], "loss": LOSS[:2]}))["."]
    assert "episode" not in points(read_one(logs, {"episode": [1, 2], "loss": LOSS[:2]}))["."]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"epoch": [1, 2, 3, 4], "batch": [32, 32, 64, 64]}, [1, 2, 3, 4]),
        ({"episode": [1, 2, 3, 4], "step": [17, 12, 40, 31]}, [1, 2, 3, 4]),
        ({"buffer": [40, 90, 170, 200], "tick": [3, 6, 9, 12]}, [3, 6, 9, 12]),
        ({"tick": [1, 2, 3, 4], "step": [10, 20, 40, 80]}, [10, 20, 40, 80]),
        ({"epoch": [1, 1, 2, 2], "updates": [10, 20, 30, 40]}, [10, 20, 30, 40]),
        ({"episode": [0, 0, 1, 1], "step": [0, 1, 0, 1]}, [0, 1, 2, 3]),
        ({"Epoch": ["1/9", "2/9", "3/9", "4/9"]}, [1, 2, 3, 4]),
        ({"epoch": ["[1/2]", "[1/2]", "[2/2]", "[2/2]"], "it": ["1/2", "2/2"] * 2}, [1, 2, 3, 4]),
        ({"seconds": [10, 20, 30, 40]}, [0, 1, 2, 3]),
        ({"lr": [0.1] * 4, "correct": [61, 74, 80, 93]}, [0, 1, 2, 3]),
        ({"mem_mb": [900, 910, 925, 990]}, [0, 1, 2, 3]),
        ({"name": ["Epoch 1", "Epoch 2", "Epoch 3", "Epoch 4"]}, [1, 2, 3, 4]),
        ({"": [0, 1, 2, 3], "Epochs": [1, 2, 3, 4]}, [1, 2, 3, 4]),
    ],
)
def test_the_better_counter_wins(logs, columns, expected):
    assert steps(read_one(logs, {**columns, "loss": LOSS[:4]})) == expected


def test_a_counter_that_restarts_in_any_language(logs):
    columns = {"época": [1, 1, 2, 2, 3, 3], "lote": [1, 2] * 3, "loss": LOSS[:6]}
    assert steps(read_one(logs, columns)) == [1, 2, 3, 4, 5, 6]


def test_a_resume_under_an_unfamiliar_name(logs):
    found = read_one(logs, {"tick": [1, 2, 3, 4, 5, 4, 5, 6], "loss": LOSS})
    assert steps(found) == [1, 2, 3, 4, 5, 6]
    assert set(kinds(found)) == {"resumed"}


def test_a_resume_in_a_bare_array(logs):
    np.save(logs / "loss.npy", np.column_stack([[1, 2, 3, 4, 5, 4, 5, 6], LOSS]))
    assert steps(read(logs), run="loss") == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("copy", ["a (copy).csv", "Copy of a.csv"])
def test_a_file_managers_copy_is_a_twin(logs, copy):
    text = csv_text({"step": range(8), "loss": LOSS})
    assert list(read(write(logs, {"a.csv": text, copy: text})).runs) == ["a"]


def test_numbers_before_the_step_tell_a_sweeps_runs_apart(logs):
    found = read_one(logs, {"lr": [0.1, 0.1, 0.3, 0.3], "epoch": [1, 2] * 2, "loss": LOSS[:4]})
    assert {name: run.hparams for name, run in found.runs.items()} == {
        "lr=0.1": {"lr": 0.1},
        "lr=0.3": {"lr": 0.3},
    }


REMEDIES = {
    "a rival": ({"loss": LOSS[:3], "pool_size": [4, 9, 11]}, [0, 1, 2], [4, 9, 11]),
    "a close choice": (
        {"round": [1, 2, 3], "updates": [50, 100, 150], "loss": LOSS[:3]},
        [1, 2, 3],
        [50, 100, 150],
    ),
    "a weak counter": ({"seen": [7, 9, 30], "loss": LOSS[:3]}, [7, 9, 30], [0, 1, 2]),
    "a coarse one": ({"epoch": [1, 1, 1, 2, 2, 2], "loss": LOSS[:6]}, [*range(6)], [1, 2]),
}


@pytest.mark.parametrize(("columns", "guessed", "mended"), REMEDIES.values(), ids=REMEDIES)
def test_a_guess_names_its_rival_in_a_remedy_that_works(logs, columns, guessed, mended):
    found = read_one(logs, columns)
    (notice,) = found.notices
    assert (steps(found), notice.level) == (guessed, "guessed")
    setting = notice.remedy.removeprefix("set ").partition(" for this file")[0]
    assert steps(read_one(logs, columns, settings=setting)) == mended


@pytest.mark.parametrize("cells", [[5, 65, 3665], ["5s", "1m 5s", "1:01:05"]])
@pytest.mark.parametrize("name", ["elapsed", "elapsed_time"])
def test_elapsed_time_ends_when_the_file_was_written(logs, name, cells):
    columns = {"step": [1, 2, 3], name: cells, "loss": LOSS[:3]}
    found = read_one(logs, columns, settings='time = "elapsed"')
    times = found.runs["."].series["loss"].times - (logs / "log.csv").stat().st_mtime
    assert times.tolist() == pytest.approx([-3660, -3600, 0], abs=1e-3)
    assert not found.notices


def test_constant_columns_are_hparams_and_keep_their_tags(logs):
    columns = {"step": [1, 2], "epoch": [0, 0], "lr": [0.1] * 2, "opt": ["sgd"] * 2, "acc": [0, 0]}
    run = read_one(logs, columns).runs["."]
    assert run.hparams == {"lr": 0.1, "opt": "sgd"}
    assert set(run.series) == {"epoch", "lr", "acc"}


def test_a_column_that_changes_once_in_a_long_log_is_no_hparam(logs):
    rows = [{"step": n, "lr": 0.2 if n == 4321 else 0.1, "opt": "sgd"} for n in range(9000)]
    rows[7777]["opt"] = "adam"
    assert not read(write(logs, {"log.jsonl": jsonl_text(rows)}), capacity=10).runs["."].hparams


def test_inspect_gives_each_columns_role_and_reason(logs):
    columns = {"tick": [2, 4, 6], "date": ["2024-01-02"] * 3, "lr": [0.1] * 3, "loss": LOSS[:3]}
    write(logs, {"log.csv": csv_text({**columns, "phase": ["train"] * 3, "note": [*"abc"]})})
    (run,) = json.loads(command("inspect", "--json", logs).stdout)["runs"]
    described = run["files"][0]["columns"]
    roles = ["step", "time", "setting", "score", "label", "id"]
    assert [column["role"] for column in described] == roles
    shown = command("inspect", logs / "log.csv").stdout  # From the cache, this time.
    assert f"column  tick: step ({described[0]['reason']})" in shown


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


NOISE = [0.52, 0.11, 0.93, 0.24, 0.75, 0.36, 0.87, 0.18]
LOGS = {
    "agent.csv": {"reward": [9, 40, 12], "outcome": ["lost", "won", "lost"]},
    "fit.csv": {"train_error": NOISE, "test_error": NOISE},
    "eval_report.csv": {"loss": LOSS, "acc": NOISE},
    "curves.csv": {"train": LOSS, "val": LOSS},
    "ga.csv": {"generation": range(8), "best": [3, 5, 5, 8, 9, 9, 9, 10], "fitness": LOSS},
    "val.csv": {"round": range(8), "x": LOSS},
    "score.csv": {"game": [1, 2, 3], "points": [10, 0, 30]},
    "entrenamiento.csv": {"época": range(1, 9), "pérdida": LOSS},
}
NO_LOGS = {
    "weather.csv": {"day": range(1, 9), "temp": [3.5, 4.1, 6.2, 5.0, 7.7, 9.1, 8.3, 11.2]},
    "shows.csv": {"episode": range(1, 13), "title": [f"Part {c}" for c in "abcdefghijkl"]}
    | {"score": [7.5] * 12},
    "train.csv": {"row": range(8), "x": LOSS, "label": [0, 1] * 4},
    "report.csv": {"class": ["cat", "dog"], "precision": [0.9, 0.8], "recall": [0.7, 0.6]},
    "cars.csv": {"model": ["Ax", "Bo", "Cy"], "price": [9, 12, 30], "score": [3, 5, 4]},
    "history.csv": {"degrees": [29, 30, 27], "sky": ["Sunny", "Cloudy", "Sunny"]},
    "sea.csv": {"yr": range(1950, 1958), "level": LOSS},
    "bin_summary.csv": {"group": range(8), "count": [9] * 8, "loss_mean": LOSS},
    "shares.csv": {"price": LOSS, "return": [0.1, -0.2, 0.3, -0.1, 0.2, -0.3, 0.15, -0.25]},
    "pr.csv": {"recall": [n / 8 for n in range(8)], "precision": [x / 3 for x in LOSS]},
    "tanks.csv": {"model": ["Ax", "Ax", "By"], "variant": [*"aba"], "losses": [9, 1, 4]},
    "per_class.csv": {"class": range(8), "f1": NOISE},
    "outputs.csv": {"n": range(8), "y_true": [0, 1] * 4, "y_pred": NOISE, "loss": NOISE},
    "league.csv": {"round": [1, 2, 3], "home": [*"abc"], "away": [*"cab"], "score": [2, 0, 1]},
    "log.csv": {"level": ["info"] * 2, "msg": ["got one", "got two"], "pid": [44, 44]},
    "reviews.csv": {"length": [40, 12, 77, 30, 9], "score": [5, 1, 4, 4, 2]},
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_without_familiar_names(logs, name):
    assert list(points(read_one(logs, LOGS[name], name))) == [name[:-4]]


@pytest.mark.parametrize("name", NO_LOGS)
def test_what_is_no_log_is_skipped_with_a_remedy_that_works(logs, name):
    found = read_one(logs, NO_LOGS[name], name)
    assert not found.runs
    assert [notice.level for notice in found.notices] == ["skipped"]
    assert "set log = true" in said(found)
    assert points(read_one(logs, NO_LOGS[name], name, "log = true"))


HEADERLESS = {
    "a value a line": ("2.5\n1.5\n", {"loss": [(0, 2.5), (1, 1.5)]}),
    "rising whole values": ("1\n2\n3\n", {"loss": [(0, 1), (1, 2), (2, 3)]}),
    "a step and a value": ("10,2.5\n20,1.5\n30,1\n", {"loss": [(10, 2.5), (20, 1.5), (30, 1)]}),
    "two values": ("2.5,3\n1.5,4\n", {"loss/0": [(0, 2.5), (1, 1.5)], "loss/1": [(0, 3), (1, 4)]}),
    "pandas' numbering": (",0\n0,2.5\n1,1.5\n2,1\n", {"loss": [(0, 2.5), (1, 1.5), (2, 1)]}),
    "a long row": (",".join(map(str, LOSS)) + "\n", {"loss": list(enumerate(LOSS))}),
    "named rows": (
        "".join(f"{name},{','.join(map(str, LOSS))}\n" for name in ("train", "val")).replace(
            ",", ";"
        ),
        {"train": list(enumerate(LOSS)), "val": list(enumerate(LOSS))},
    ),
    "two long rows": (
        "\n".join(",".join(map(str, LOSS * n)) for n in (3, 4)) + "\n",
        {"loss/0": list(enumerate(LOSS * 3)), "loss/1": list(enumerate(LOSS * 4))},
    ),
}


@pytest.mark.parametrize(("text", "expected"), HEADERLESS.values(), ids=HEADERLESS)
@pytest.mark.parametrize(
    ("mark", "end"), [(",", "\n"), (", ", "\r\n"), (";", "\r"), ("\t", "\n"), ("  ", " \n")]
)
def test_no_header(logs, text, expected, mark, end):
    found = read_one(logs, text.replace(",", mark).replace("\n", end), "loss.csv")
    assert points(found) == {"loss": expected}
    assert not found.notices


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("loss.txt", "1: 2.5\n2: 1.5\n3: 1.25\n"),
        ("loss.txt", "(1, 2.5)\n(2, 1.5)\n(3, 1.25)\n"),
        ("loss.txt", "| epoch | loss |\n|---|---|\n| 1 | 2.5 |\n| 2 | 1.5 |\n| 3 | 1.25 |\n"),
        ("loss.csv", "epoch,loss\nEpoch 1,2.5\nEpoch 2,1.5\nEpoch 3,1.25\n"),
        ("loss.json", '{"1": 2.5, "3": 1.25, "2": 1.5}'),
        ("loss.json", '{"epoch_1": 2.5, "epoch_2": 1.5, "epoch_3": 1.25}'),
        (
            "loss.json",
            json.dumps({f"Epoch {n}": {"loss": x} for n, x in [(1, 2.5), (2, 1.5), (3, 1.25)]}),
        ),
        ("loss.json", '[{"epoch": [1, 2, 3], "loss": [2.5, 1.5, 1.25]}]'),
    ],
)
def test_other_ways_to_write_a_step_and_a_value(logs, name, text):
    found = read_one(logs, text, name)
    assert points(found) == {"loss": {"loss": [(1, 2.5), (2, 1.5), (3, 1.25)]}}
    assert not found.notices


def test_a_bad_cell_in_the_first_row_without_a_header(logs):
    found = read_one(logs, "1,#DIV/0!\n2,1.5\n3,1.25\n", "loss.csv")
    assert points(found) == {"loss": {"loss": [(2, 1.5), (3, 1.25)]}}
    assert set(kinds(found)) == {"bad-cell"}


def test_the_settings_name_columns(logs):
    found = read_one(logs, "1,2.5,0.1\n2,1.5,0.4\n", "a.csv", 'columns = ["epoch", "loss", "acc"]')
    assert points(found) == {"a": {"loss": [(1, 2.5), (2, 1.5)], "acc": [(1, 0.1), (2, 0.4)]}}


def test_a_comma_that_may_mark_decimals(logs):
    assert set(kinds(read_one(logs, "0,75\n0,5\n", "loss.csv"))) >= {"columns-or-decimals"}
    found = read_one(logs, "0,75\n0,5\n", "loss.csv", 'decimal = ","')
    assert points(found) == {"loss": {"loss": [(0, 0.75), (1, 0.5)]}}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("a.csv", (30, 2)),
        ("loss.csv", (40, 40)),
        ("map.csv", (10, 10)),
        ("scores.csv", (30, 1)),
        ("history.csv", (30, 5)),
        ("7e43f1b3bb28d35f.csv", (30, 5)),
    ],
)
def test_unnamed_numbers_are_no_log(logs, name, shape):
    np.savetxt(logs / name, np.random.default_rng(0).random(shape), delimiter=",")
    found = read(logs)
    assert not found.runs
    assert set(kinds(found)) == {"not-a-log"}


@pytest.mark.parametrize("columns", [{"lr": [1, 1]}, {"step": [1, 1]}], ids=["trials", "labels"])
def test_a_secret_names_no_run(logs, columns):
    found = read_one(logs, {**columns, "api_key": ["hunter2", "tiger9"], "loss": LOSS[:2]})
    assert list(points(found)) == ["api_key=*** (1)", "api_key=*** (2)"]
