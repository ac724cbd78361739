"""One function says what a name is."""

import pytest

from tb_multiformat.infer.names import classify


@pytest.mark.parametrize(
    ("name", "direction", "split"),
    [
        ("valLoss", "min", "val"),
        ("trainloss", "min", "train"),
        ("Top-1", "max", ""),
        ("test/R@5", "max", "test"),
        ("top1_error", "min", ""),
        ("bbox_mAP", "max", ""),
        ("训练损失", "min", "train"),
        ("neg_mean_squared_error", "max", ""),
        ("reward_std", None, ""),
    ],
)
def test_scores(name, direction, split):
    found = classify(name)
    assert (found.is_score, found.direction, found.split) == (True, direction, split)


@pytest.mark.parametrize(
    "name",
    ["G_GAN", "glossary", "label_map", "loss_weight", "time cost", "packet loss", "7e43f1b3bb28"],
)
def test_what_only_resembles_a_score_is_neutral(name):
    assert not classify(name).is_score


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("time/total_timesteps", "step"),
        ("num_updates", "step"),
        ("batch_idx", "step"),
        ("Train Epoch", "epoch"),
        ("época", "epoch"),
        ("Episodes", "episode"),
        ("best_epoch", None),
        ("ms/step", None),
        ("epoch_time", None),
        ("train_loss_epoch", None),
        ("batch_size", None),
    ],
)
def test_counters(name, unit):
    assert classify(name).unit == unit
