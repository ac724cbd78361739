"""What each kind of printed line gives. All numbers are invented."""

import calendar
import os
import time

import pytest

from tests.support.logs import points, read, write

VALUES = (0.9, 0.7, 0.4)


def printed(logs, text):
    return read(write(logs, {"job.out": text}))


def thrice(template):
    return "".join(template.format(n=n, v=v, w=v + 1) + "\n" for n, v in enumerate(VALUES, 1))


def curve(steps=(1, 2, 3), add=0):
    return [(step, value + add) for step, value in zip(steps, VALUES, strict=True)]


@pytest.mark.parametrize(
    ("template", "tag"),
    [
        ("epoch: {n}, loss: {v}", "loss"),
        ("step={n} loss={v} note=ok", "loss"),
        ("iter {n} loss {v}", "loss"),
        ("Epoch [{n}/50] Loss: {v}", "Loss"),
        ("[{n}/50] loss: {v}", "loss"),
        ("Epoch{n}\tloss:{v}", "loss"),
        ("After epoch {n} the loss is {v}.", "loss"),
        ("Average loss at step {n}: {v}", "Average loss"),
        ("{n}: {v} avg loss, 64 images", "avg loss"),
        ("epoch {n} accuracy: {v}%", "accuracy"),
        ("epoch {n} Test set: Accuracy: 90/100 ({v}%)", "test/Accuracy"),
        ("epoch {n} accuracy: 90/100={v}", "accuracy"),
        ("epoch {n} loss {v}\nloss: nan", "loss"),
        ("Epoch: {n} | Train. Acc.: {v}%", "train/Acc"),
        ("epoch {n} psnr {v}dB", "psnr (dB)"),
        ("epoch {n} loss tensor({v}, device='cuda:0', grad_fn=<NllLossBackward0>)", "loss"),
        ("{{'loss': np.float32({v}), 'epoch': {n}}}", "loss"),
        ('stats {{"step": {n}, "val": {{"loss": {v}}}}}', "val/loss"),
        ("\x1b[32mepoch {n}\x1b[0m loss \x1b[1;31m{v}\x1b[0m", "loss"),
        ("epoch {n} loss 5.0\repoch {n} loss {v}\r      \r", "loss"),
        ("epoch {n} loss 5.0\b\b\b\b\b\b\b\bepoch {n} loss {v}", "loss"),
        ("\r 50%|██  | 5/10 [00:04<00:04,  1.02it/s]epoch {n} loss {v}", "loss"),
        ("Epoch {n}: 100%|████| 10/10 [00:04<00:00,  2.50it/s, loss={v}]", "loss"),
        ("Epoch {n}/3\n\x1b[1m30/30\x1b[0m ━━━━━━━ 2s 61ms/step - loss: {v}", "loss"),
        ("INFO:root:epoch {n} loss {v}", "loss"),
        ("I0102 10:00:01.123456  4242 solver.cpp:228] Iteration {n}, loss = {v}", "loss"),
        ("batch_idx: {n}, loss: {v}", "loss"),
        ("Epoch[7] Batch [0-{n}]\tloss={v}", "loss"),
        ("Epoch {n}\nevaluate:dev\nf1: {w}\nevaluate:test\nf1: {v}", "test/f1"),
        ("[{n}]\tvalid-auc:{v}", "valid-auc"),
        ("第{n}轮 损失\uff1a{v}", "损失"),
        ("эпоха {n}, потери: {v}", "потери"),
        ("epoch {n} top1: {v} top5: {w}", "top1"),
        ("epoch {n} mAP@0.5: {v} mAP@0.5:0.95: {w}", "mAP@0.5"),
        ("Epoch {n}\n-----\ntrain Loss: {w} Acc: {v}\nval Loss: {w} Acc: {w}", "train/Acc"),
        ("epoch {n} | loss: {w} | val_loss: {w} | reward: {v}", "reward"),
        ("epoch {n} loss {w} acc {w} val_loss {w} acc {v}", "val/acc"),
        ("epoch {n} Train Loss {w} Val Loss {w} F1 {v}", "val/F1"),
        ("Epoch {n}\nGenerator: loss {v}\nCritic: loss {w}", "loss"),
        ("Epoch {n}\n| rollout/ |  |\n|   reward | {v} |", "rollout/reward"),
        ("epoch {n} loss {v}\nepoch {n} loss {v}", "loss"),
        ("epoch {n} loss => {w} val_loss => {v}", "val_loss"),
        ("epoch {n} | loss | {v} | rate | {w}", "loss"),
        ("epoch {n} -- {w} loss, {v} accuracy", "accuracy"),
        ("epoch {n}: {v} loss, {w}s", "loss"),
        ("epoch {n} P/R/F1: {w}/{w}/{v}", "F1"),
        ("epoch {n} train loss, val loss: {w}, {v}", "val loss"),
        ("epoch {n} train/val loss {v}/{w}", "train loss"),
        ("epoch {n} loss (train/val): {w}/{v}", "val loss"),
        ("epoch {n} train/loss: {v}/{w}", "train/loss"),
        ("epoch {n} done, loss: {v}, {w}", "loss"),
        ("episode {n} mean reward over 100 episodes: {v}", "mean reward"),
        ("episode {n} reward {w} steps: 20 loss {v}", "loss"),
        ("Loss after {n} iterations: {v}", "Loss"),
        ("epoch {n} Accuracy on the 500 test images: {v}", "test Accuracy"),
        ("epoch {n} mAP at IoU 0.5: {w} mAP at IoU 0.75: {v}", "mAP at IoU 0.75"),
        ("epoch {n} loss {w} - f1-score (micro avg)  {v}", "f1-score (micro avg)"),
        ("step {n} loss {w} | {v}% bf16 MFU", "bf16 MFU"),
    ],
)
def test_a_line_gives_its_curve(logs, template, tag):
    assert points(printed(logs, thrice(template)))["job"][tag] == curve()


def test_numbers_are_read_exactly(logs):
    spelled = ["1e-05", "-0.25", "nan", "-inf", "1,234.5", ".5", "3", "1.5E+3"]
    spelled += ["1.e-05", "\N{MINUS SIGN}0.5", "0.25D+01", "0,125", "2,5", "1,250"]
    text = "".join(f"step {n * 1000:,} loss: {each}\n" for n, each in enumerate(spelled))
    values = [1e-5, -0.25, "nan", float("-inf"), 1234.5, 0.5, 3, 1500]
    values += [1e-5, -0.5, 2.5, 0.125, 2.5, 1.25]
    assert points(printed(logs, text))["job"] == {
        "loss": [(1000 * n, each) for n, each in enumerate(values)]
    }


def test_commas_mark_decimals_or_thousands(logs):
    text = "".join(f"step {n},000 loss: {2 - n},50{n} reward: {n},200 lr: 0.{n}\n" for n in (1, 2))
    assert points(printed(logs, text))["job"] == {
        "loss": [(1000, 1.501), (2000, 0.502)],
        "reward": [(1000, 1200), (2000, 2200)],
        "lr": [(1000, 0.1), (2000, 0.2)],
    }


def test_a_value_that_is_not_known_yet_costs_no_other(logs):
    lines = (f"best_loss: {n or None}, loss: {v}\n" for n, v in enumerate([*VALUES, 0.3, 0.2, 0.1]))
    assert points(printed(logs, "".join(lines)))["job"]["loss"][:3] == curve(steps=(0, 1, 2))


def test_bad_bytes_spoil_nothing_else(logs):
    text = thrice("@ epoch {n} loss {v}").encode().replace(b"@", b"\xff\xfd")
    assert points(printed(logs, text)) == {"job": {"loss": curve()}}


def test_a_running_mean_is_a_tag_of_its_own(logs):
    found = points(printed(logs, thrice("step {n} Loss {v} ({w})")))["job"]
    assert found == {"Loss": curve(), "Loss (avg)": curve(add=1)}


def test_digits_in_a_name_tell_tags_apart(logs):
    found = points(printed(logs, thrice("epoch {n} top1 {v}\nepoch {n} top5 {w}")))["job"]
    assert found == {"top1": curve(), "top5": curve(add=1)}


def test_a_heading_keeps_validation_apart_from_training(logs):
    found = points(printed(logs, thrice("Epoch {n}\nloss: {v}\nValidation\nloss: {w}")))["job"]
    assert found == {"loss": curve(), "val/loss": curve(add=1)}


def test_a_summary_after_the_validation_is_not_validation(logs):
    text = thrice("Evaluating...\n  Loss: {w}\nEpoch {n} done, mean loss: {v}")
    found = points(printed(logs, "Epoch 0 begins\n" + text))["job"]
    assert found == {"mean loss": curve(), "eval/Loss": curve(add=1)}


def test_batches_and_epochs_never_merge(logs):
    text = thrice("Epoch {n} [10/20] loss {w}\nEpoch {n} [20/20] loss {w}\nEpoch {n} loss {v}")
    found = points(printed(logs, text))["job"]
    assert [step for step, _ in found["loss"]] == [10, 20, 30, 40, 50, 60]
    assert found["loss (per epoch)"] == curve()


def test_of_two_counters_the_first_is_the_outer_one(logs):
    text = thrice("iteration:{n} step:5/10, loss: {w}\niteration:{n} step:10/10, loss: {v}")
    found = points(printed(logs, text))["job"]["loss"]
    assert found[1::2] == curve((10, 20, 30))


def test_two_evaluations_in_one_epoch_are_both_kept(logs):
    text = "".join(f"epoch {n} loss 0.5\nval acc: 0.{n}\n" for n in range(1, 9)) + "val acc: 0.9\n"
    assert len(points(printed(logs, text))["job"]["val acc"]) == 9


def test_a_later_evaluation_does_not_replace_the_training(logs):
    text = thrice("epoch: {n}, AUC: {v}, loss: {w}") + "epoch: 2, AUC: 0.1\nepoch: 3, AUC: 0.2\n"
    assert points(printed(logs, text))["job"]["AUC"] == curve()


def test_printed_array_shapes_are_no_counters(logs):
    text = (
        thrice("epoch {n} loss {v}") + "(9, 4, 4)\n(1, 4, 4)\nclass 0: IoU=0.5\nclass 1: IoU=0.6\n"
    )
    assert list(printed(logs, text).runs) == ["job"]


def test_chatter_between_records_is_not_charted(logs):
    text = thrice("step {n} loss {v}\nWrote {n}7 files for the saver with process={n}")
    assert list(points(printed(logs, text))["job"]) == ["loss"]


def test_a_named_time_is_the_wall_time(logs):
    series = printed(logs, thrice("time: 170000000{n}, epoch: {n}, loss: {v}")).runs["job"].series
    assert list(series) == ["loss"]
    assert series["loss"].times.tolist() == [1700000001, 1700000002, 1700000003]


def test_an_evaluation_s_bar_is_not_the_last_epoch(logs):
    text = thrice("Epoch {n}/3\n30/30 [====] - 2s - loss: {v}") + "8/8 [====] - 0s - loss: 5.5\n"
    assert points(printed(logs, text))["job"]["loss"] == curve()


def test_a_table_amid_text(logs):
    rows = thrice("  {n}/3   2.1G   {v}   {w}: 100%|███| 8/8 [00:01<00:00,  5.00it/s]")
    text = f"Loading the data set\nUsing one GPU\n\n  Epoch  GPU_mem  box_loss  cls_loss\n{rows}"
    found = points(printed(logs, text + "Saved the weights\n" * 9))["job"]
    assert (found["box_loss"], found["cls_loss"]) == (curve(), curve(add=1))


def test_a_score_printed_once_is_a_final_score(logs):
    found = points(printed(logs, thrice("epoch {n} loss {v}") + "Test accuracy: 0.93\n"))["job"]
    assert found["Test accuracy"] == [(3, 0.93)]


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-03-02 10:00:0{n},250 - run.py - INFO -",
        "[2024/03/02 10:00:0{n}.25]",
        "03/02/2024 10:00:0{n}.250 AM - INFO - __main__ -",
        "02.03.2024 10:00:0{n}.25",
        "Sat Mar  2 10:00:0{n}.25 2024",
        "03/02 10:00:0{n}.25 - engine - INFO -",
        "[10:00:0{n}.25]",
    ],
)
def test_a_prefix_gives_the_wall_time(logs, stamp):
    """The file's own time supplies a year or a date that is not printed."""
    write(logs, {"job.out": thrice(stamp + " epoch {n} loss {v}")})
    start = time.mktime((2024, 3, 2, 10, 0, 0, 0, 0, -1))
    os.utime(logs / "job.out", (start + 60,) * 2)
    series = read(logs).runs["job"].series
    assert list(series) == ["loss"]
    assert (series["loss"].times - start).tolist() == [1.25, 2.25, 3.25]


def test_a_time_zone_is_honoured(logs):
    run = printed(logs, thrice("2024-03-02T10:00:0{n}+02:00 epoch {n} loss {v}")).runs["job"]
    assert run.series["loss"].times[0] == calendar.timegm((2024, 3, 2, 8, 0, 1))


@pytest.mark.parametrize(
    "text",
    [
        thrice("2024-03-02 10:00:0{n} GET /v1/train status=200 ms={v}") * 9,
        thrice("Step {n}/3 : RUN pip install numpy==1.2{n}\n ---> took {v}s"),
        thrice("[{n}/3] Building CXX object step.o, {v} s"),
        thrice("64 bytes from host: icmp_seq={n} time={v} ms\n3 packets, {v}% packet loss") * 3,
        thrice("Model {n}\nAccuracy: {v}"),
        thrice("{n}. loss_ratio_feature: {v}\n")[:30],
        "In step 2 the weight loss was 0.5 kg.\nAfter step 4, a loss of 1.5 kg is usual.\n",
        "Try lr: 0.1 first.\nAt epoch 3 the loss was 0.4.\n",
    ],
)
def test_other_text_is_no_run(logs, text):
    assert not printed(logs, text).runs


def test_a_log_is_found_behind_long_opening_remarks(logs):
    text = "loading a shard of the weights\n" * 9000 + thrice("epoch {n} loss {v}")
    assert points(printed(logs, text)) == {"job": {"loss": curve()}}


def test_the_look_at_a_file_is_bounded(logs):
    text = "loading a shard of the weights\n" * 40_000 + thrice("epoch {n} loss {v}")
    assert not printed(logs, text).runs
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "job.out"\nlog = true\n'})
    assert points(read(logs)) == {"job": {"loss": curve()}}


def test_tables_keep_their_own_readers(logs):
    files = {
        "a.log": "epoch,split,loss\n" + thrice("{n},train,{v}"),
        "b.log": thrice('{{"epoch": {n}, "loss": {v}}}'),
    }
    runs = read(write(logs, files)).runs
    assert [runs[name].sources[0].reader for name in "ab"] == ["csv", "jsonl"]


def test_utf16_is_read_by_its_mark(logs):
    found = printed(logs, thrice("epoch {n} loss {v}").encode("utf-16"))
    assert points(found) == {"job": {"loss": curve()}}


def test_carriage_returns_alone_get_the_cause(logs):
    [notice] = printed(logs, thrice("epoch {n} loss {v}").replace("\n", "\r")).notices
    assert "carriage returns" in notice.cause
