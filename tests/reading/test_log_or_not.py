"""A table's values say whether it is a log, where its names do not."""

import pytest

from tests.support.logs import points, said
from tests.support.tables import LOSS, read_one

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
