"""A group's mean covers all its seeds, or is absent and sorts last."""

import json

import pandas as pd
import pytest

from tb_multiformat import summarize
from tests.support.events import write_events
from tests.support.logs import command, csv_text, write

CRASH = "Traceback (most recent call last):\nRuntimeError: CUDA out of memory\n"


def printed(rate, seed, steps, ending):
    losses = "".join(f"step {n} loss {2 / n:.3f}\n" for n in range(1, steps + 1))
    return {f"lr{rate}/{seed}/train.log": f"lr: {rate}\nseed: {seed}\n{losses}{ending}"}


def group_of(logs, *tables):
    for seed, columns in enumerate(tables):
        steps = {"step": range(1, len(next(iter(columns.values()))) + 1)}
        write(logs, {f"seed{seed}/metrics.csv": csv_text(steps | columns)})
    [row] = summarize(logs, group_over="seed").to_dict("records")
    return row


def test_a_seed_that_never_succeeds_stays_in_its_group(logs):
    for task, ends in (("push", [1, 0, 0]), ("reach", [0.8, 0.6, 0.7])):
        rows = (f"{n},{end * n / 5:.2f},{s}\n" for s, end in enumerate(ends) for n in range(1, 6))
        write(logs, {f"{task}.csv": "step,success,seed\n" + "".join(rows)})
    table = summarize(logs, group_over="seed")
    assert table["success.last.mean"].tolist() == pytest.approx([1 / 3, 0.7])
    assert "hparams.success" not in table


def test_a_constant_column_is_a_setting_where_it_tells_equal_seeds_apart(logs):
    clips = [[0.1] * 4, [0.3] * 4, [0.4, 0.3, 0.2, 0.1]]
    for at, (clip, seed) in enumerate((clip, seed) for clip in clips for seed in (1, 2)):
        columns = {"step": range(4), "reward": [0, 1, 2, at + 3], "clip": clip, "seed": [seed] * 4}
        write(logs, {f"{'abcdef'[at]}/log.csv": csv_text(columns)})
    assert sorted(summarize(logs, group_over="seed")["reward.last.mean"]) == [3.5, 5.5, 7.5]


def test_a_lone_survivor_gives_its_group_no_mean(logs):
    for seed in range(3):
        write(logs, printed(0.01, seed, 12, "step 12 val_loss 0.6\n"))
        write(logs, printed(0.1, seed, *((4, CRASH) if seed else (12, "step 12 val_loss 0.2\n"))))
    for order in ([], ["--descending"]):
        asked = "--group-over", "seed", "--json", "--sort", "val_loss", *order
        sound, crashed = json.loads(command("compare", logs, *asked).stdout)
        assert (sound["hparams.lr"], sound["val_loss.last.mean"]) == (0.01, pytest.approx(0.6))
    assert (crashed["runs"], crashed["finished"], crashed["val_loss.last.count"]) == (3, 1, 1)
    assert crashed["val_loss.last.mean"] is crashed["val_loss.min.mean"] is None
    assert crashed["loss.last.mean"] == "NaN"
    assert crashed["loss.min.mean"] == pytest.approx((0.167 + 0.5 + 0.5) / 3)


def test_a_seed_that_crashed_after_its_last_step_keeps_its_values(logs):
    write(logs, printed(0.1, 0, 8, "") | printed(0.1, 1, 8, CRASH))
    [row] = summarize(logs, group_over="seed").to_dict("records")
    assert (row["finished"], row["loss.last.mean"]) == (1, 0.25)


def test_a_filter_for_validation_does_not_hide_the_seeds_that_never_validated(logs):
    for seed in (1, 2):
        write_events(logs / f"seed{seed}/train", {"step": [1], "loss": [seed]})
    write_events(logs / "seed1/val", {"step": [1], "loss": [1]})
    [row] = summarize(logs, runs="*/val", group_over="seed").to_dict("records")
    assert (row["runs"], pd.isna(row["loss.last.mean"])) == (2, True)


SOUND, RISING = [0.9, 0.7, 0.6, 0.5, 0.4], [0.1, 0.2, 0.3, 0.4, 0.5]


@pytest.mark.parametrize("sound", [1, 2, 4])
def test_a_loss_that_is_empty_to_the_end_has_diverged(logs, sound):
    emptied = SOUND[:sound] + [""] * (5 - sound)
    row = group_of(logs, {"loss": SOUND, "acc": RISING}, {"loss": emptied, "acc": RISING})
    assert (row["finished"], pd.isna(row["loss.last.mean"])) == (1, True)
    assert row["loss.min.mean"] == pytest.approx((0.4 + SOUND[sound - 1]) / 2)


def test_a_validation_loss_can_diverge_alone(logs):
    emptied = {"loss": SOUND, "val_loss": [0.9, 0.8, "", "", ""]}
    row = group_of(logs, {"loss": SOUND, "val_loss": SOUND}, emptied)
    assert (row["finished"], pd.isna(row["val_loss.last.mean"])) == (1, True)


@pytest.mark.parametrize(
    "second",
    [
        {"val_loss": ["", 0.8, "", 0.4, ""], "acc": RISING},
        {"val_loss": [0.9, 0.8, 0.7, 0.4, ""], "loss": SOUND},
        {"val_loss": [0.9, 0.8, 0.7, 0.4, ""], "epoch": range(5), "test_acc": [*[""] * 4, 0.9]},
    ],
    ids=["not due", "being computed", "tested after stopping early"],
)
def test_other_empty_cells_are_no_divergence(logs, second):
    row = group_of(logs, {"val_loss": SOUND, "loss": SOUND}, second)
    assert row["val_loss.last.mean"] == pytest.approx(0.4)


def test_a_loss_that_every_run_ends_at_one_step_ends_by_design(logs):
    table = {"warmup_loss": [0.9, 0.4, "", "", ""], "acc": RISING}
    row = group_of(logs, table, table)
    assert (row["finished"], row["warmup_loss.last.mean"]) == (2, 0.4)


def test_an_infinity_is_no_best_value(logs):
    write(logs, {"a/metrics.csv": "step,val_psnr\n1,20\n2,inf\n3,30\n"})
    assert summarize(logs).loc[0, ["val_psnr.max", "val_psnr.max_step"]].tolist() == [30, 3]
