"""Each column gets its role from its values first, and from its name second."""

import json

import numpy as np
import pytest

from tests.support.logs import command, csv_text, jsonl_text, kinds, points, read, write
from tests.support.tables import LOSS, read_one, steps


@pytest.mark.parametrize("name", ["Epochs", "iter_num", "round", "época", "回合", "шаг", "n"])
def test_a_step_under_any_name_also_stays_a_tag(logs, name):
    found = read_one(logs, {name: [5, 10, 15], "loss": LOSS[:3]})
    assert steps(found) == steps(found, name) == [5, 10, 15]
    assert not found.notices


def test_an_episode_that_is_the_step_is_no_tag(logs):
    assert list(points(read_one(logs, {"episode": [0, 1], "loss": LOSS[:2]}))["."]) == ["loss"]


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
