"""A requeue, several ranks or other output in one log invent no step and lose no point."""

import pytest

from tb_multiformat import summarize
from tests.support.logs import points as shown
from tests.support.logs import read, write

SETTINGS = "Namespace(lr=0.003, batch_size=64, optimizer='adamw')\n"


PREEMPTED = "slurmstepd: error: *** JOB 4411 ON node07 CANCELLED AT 2026-03-02T10:00:00 ***\n"


def loss(step, shift=0.0):
    return round(2 / (1 + step / 250) + shift, 4)


def points(steps, shift=0.0):
    return [(step, loss(step, shift)) for step in steps]


def printed(steps, shift=0.0, prefix=""):
    return "".join(f"{prefix}step {step} loss {value}\n" for step, value in points(steps, shift))


def batches(line, first, last, shift=0.0):
    """A line every 50 batches from one step of the job to another, at 200 batches an epoch."""
    return "".join(
        line.format(epoch=(step - 1) // 200 + 1, batch=(step - 1) % 200 + 1, step=step, loss=value)
        + "\n"
        for step, value in points(range(first, last + 1, 50), shift)
    )


def curves(logdir):
    found = shown(read(logdir))
    return {(run, tag): each for run, tags in found.items() for tag, each in tags.items()}


def only_run(logdir):
    (tags,) = shown(read(logdir)).values()
    return tags


def values(curve):
    return [value for _, value in curve]


def hparams(logdir):
    (run,) = read(logdir).runs.values()
    return run.hparams


def test_a_requeued_job_keeps_the_steps_that_it_printed(logs):
    line = "Epoch [{epoch}/10] Step [{step}/2000] loss {loss}"
    before, after = batches(line, 50, 700), batches(line, 450, 1200, 0.01)
    write(logs, {"slurm-4411.out": SETTINGS + before + PREEMPTED + SETTINGS + after})
    assert only_run(logs)["loss"] == points(range(50, 401, 50)) + points(range(450, 1201, 50), 0.01)


def test_a_requeued_job_replaces_the_batches_of_the_epoch_that_it_abandoned(logs):
    line = "Epoch {epoch} batch {batch}/200 loss {loss}"
    before, after = batches(line, 50, 750), batches(line, 650, 1200, 0.01)
    write(logs, {"slurm-4411.out": SETTINGS + before + PREEMPTED + SETTINGS + after})
    assert only_run(logs)["loss"] == points(range(50, 601, 50)) + points(range(650, 1201, 50), 0.01)


def test_a_job_requeued_from_its_first_checkpoint_is_one_run_with_its_settings(logs):
    line = "Epoch [{epoch}/10] Step [{batch}/200] loss {loss}"
    before, after = batches(line, 50, 500), batches(line, 250, 1000, 0.01)
    loaded = "=> loaded checkpoint 'last.pt' (epoch 1)\n"
    write(logs, {"slurm-4411.out": SETTINGS + before + PREEMPTED + SETTINGS + loaded + after})
    assert only_run(logs)["loss"] == points(range(50, 201, 50)) + points(range(250, 1001, 50), 0.01)
    assert hparams(logs) == {"lr": 0.003, "batch_size": 64, "optimizer": "adamw"}


def test_a_job_requeued_before_any_checkpoint_keeps_its_printed_settings(logs):
    line = "Epoch [{epoch}/10] Step [{batch}/200] loss {loss}"
    before, after = batches(line, 50, 150), batches(line, 50, 600, 0.01)
    write(logs, {"slurm-4411.out": SETTINGS + before + PREEMPTED + SETTINGS + after})
    latest = read(logs).runs["slurm-4411"]
    assert latest.series["loss"].steps[-1] == 600
    assert latest.hparams == {"lr": 0.003, "batch_size": 64, "optimizer": "adamw"}
    assert latest.status != "failure"


def test_a_job_requeued_from_a_later_checkpoint_replaces_the_epochs_since(logs):
    line = "Epoch [{epoch}/10] Step [{batch}/200] loss {loss}"
    before, after = batches(line, 50, 700), batches(line, 450, 1200, 0.01)
    write(logs, {"slurm-4411.out": SETTINGS + before + PREEMPTED + SETTINGS + after})
    assert only_run(logs)["loss"] == points(range(50, 401, 50)) + points(range(450, 1201, 50), 0.01)


def test_a_new_launch_with_other_settings_leaves_both_curves_in_view(logs):
    steps = range(10, 101, 10)
    log = SETTINGS + printed(steps) + SETTINGS.replace("0.003", "0.03") + printed(steps, 0.5)
    write(logs, {"train.log": log})
    assert sorted(curves(logs).values()) == [points(steps), points(steps, 0.5)]
    assert sorted(summarize(str(logs))["hparams.lr"]) == [0.003, 0.03]


def test_a_resumed_job_has_the_same_curve_on_the_console_as_in_a_table(logs):
    # The script reports step 0 once before it loads its checkpoint.
    steps = [*range(0, 601, 10), 0, *range(610, 1001, 10)]
    rows = "".join(f"{step},{value}\n" for step, value in points(steps))
    write(logs, {"table/metrics.csv": "step,loss\n" + rows, "console/train.log": printed(steps)})
    assert only_run(logs / "table")["loss"] == points(range(0, 1001, 10))
    assert only_run(logs / "console")["loss"] == points(range(0, 1001, 10))


def test_a_resumed_job_that_evaluates_its_checkpoint_again_gets_no_invented_steps(logs):
    def stretch(first, last):
        return "".join(
            printed([step])
            + (f"step {step} val_loss {loss(step, 0.2)}\n" if step % 300 == 0 else "")
            for step in range(first, last + 1, 20)
        )

    again = f"Loaded last.pt\nstep 300 val_loss {loss(300, 0.2)}\n"
    write(logs, {"train.log": stretch(20, 660) + again + stretch(320, 1000)})
    assert only_run(logs)["val_loss"] == points([300, 600, 900], 0.2)


def test_ranks_that_print_in_buffered_blocks_are_not_relaunches(logs):
    blocks = (
        printed(range(start, start + 100, 10), rank / 1000, f"[rank{rank}] ")
        for start in (10, 110, 210)
        for rank in range(4)
    )
    write(logs, {"slurm-52.out": "".join(blocks)})
    found = [curve for (_, tag), curve in curves(logs).items() if "loss" in tag]
    assert found
    for curve in found:  # One curve, or one for each rank: either way it is whole.
        assert [step for step, _ in curve] == list(range(10, 301, 10))
        assert values(curve) == pytest.approx(values(points(range(10, 301, 10))), abs=0.0031)


def test_ranks_that_all_print_the_same_lines_are_one_run(logs):
    blocks = (printed(range(start, start + 100, 10)) for start in (10, 110, 210) for _ in range(4))
    write(logs, {"slurm-53.out": "".join(blocks)})
    assert only_run(logs)["loss"] == points(range(10, 301, 10))


def test_generated_text_between_evaluations_does_not_split_a_log(logs):
    sample = (
        "--- sample ---\n"
        "The crowd had waited all night for the fight.\n"
        "Round 1 went to the champion, who hardly moved.\n"
        "Round 2 went to the champion, who hardly moved.\n"
        "---\n"
    )
    log = SETTINGS + "".join(
        printed(range(end - 40, end + 1, 10)) + f"step {end} val_loss {loss(end, 0.2)}\n" + sample
        for end in range(50, 1051, 50)
    )
    write(logs, {"train.log": log})
    found = only_run(logs)
    assert found["loss"] == points(range(10, 1051, 10))
    assert found["val_loss"] == points(range(50, 1051, 50), 0.2)


def test_a_loss_that_stays_the_same_for_several_lines_loses_no_row(logs):
    losses = [0.91, 0.78, 0.6931, 0.6931, 0.6931, 0.6931, 0.55, 0.42, 0.42, 0.42, 0.31, 0.27]
    scores = [round(0.5 + 0.02 * line, 2) for line in range(12)]
    lines = (f"epoch {at // 6 + 1} loss {losses[at]} acc {scores[at]}\n" for at in range(12))
    write(logs, {"train.log": "".join(lines)})
    found = only_run(logs)
    assert values(found["loss"]) == losses
    assert values(found["acc"]) == scores


def test_a_line_that_two_handlers_print_counts_once(logs):
    lines = (f"epoch {epoch} loss {value}\n" * 2 for epoch, value in points(range(1, 9)))
    write(logs, {"train.log": "".join(lines)})
    assert only_run(logs)["loss"] == points(range(1, 9))


def bar(title, epoch):
    """An epoch as tqdm draws it. It ends at `loss(100 * epoch)`."""
    drawn = f"\r{title}:   0%|          | 0/100 [00:00<?, ?it/s]"
    for done in (20, 40, 60, 80, 100):
        clock = f"00:0{done // 20}<00:0{5 - done // 20}"
        rest = f"{clock}, 20.00it/s, loss={loss(100 * (epoch - 1) + done)}"
        drawn += f"\r{title}: {done:3}%|{'█' * (done // 10):10}| {done}/100 [{rest}]"
    return drawn


def assert_has_each_epochs_last_loss(logdir):
    """The earlier states of a bar may be points too."""
    ends = [loss(100 * epoch) for epoch in range(1, 7)]
    [found] = [values(curve) for tag, curve in only_run(logdir).items() if "loss" in tag]
    assert [value for value in found if value in ends] == ends


def test_a_progress_bar_for_each_epoch_is_a_curve_though_it_names_no_epoch(logs):
    write(logs, {"train.log": "".join(bar("Training", epoch) + "\n" for epoch in range(1, 7))})
    assert_has_each_epochs_last_loss(logs)


def test_progress_bars_that_wipe_themselves_after_each_epoch_are_a_curve(logs):
    wipe = "\r" + " " * 80 + "\r"  # As with tqdm's leave=False.
    bars = "".join(bar(f"Epoch {epoch}/6", epoch) + wipe for epoch in range(1, 7))
    write(logs, {"train.log": "Starting\n" + bars + "Done\n"})
    assert_has_each_epochs_last_loss(logs)


def test_a_printed_setting_with_a_colon_in_its_value_stays_whole(logs):
    write(logs, {"train.log": "lr: 0.01\ndevice: cuda:1\n" + printed(range(10, 81, 10))})
    assert hparams(logs) == {"lr": 0.01, "device": "cuda:1"}


def test_a_report_with_a_value_on_each_line_is_one_run_with_all_its_scores(logs):
    scores = [(epoch, round(25 + 0.7 * epoch, 1)) for epoch in range(1, 7)]
    reports = (
        f"Epoch {n}\nlr: {0.1 / n:.4f}\ntime: {11 + n / 7:.2f}\nval_psnr: {v}\n" for n, v in scores
    )
    write(logs, {"train.log": "scale: 4\npatch: 48\n" + "".join(reports) + "test_psnr: 31.2\n"})
    found = only_run(logs)
    assert found["val_psnr"] == scores
    assert values(found["test_psnr"]) == [31.2]


def test_a_validation_score_with_an_unfamiliar_name_is_a_curve_and_no_hparam(logs):
    scores = [(epoch, round(5 + 0.7 * epoch, 1)) for epoch in range(1, 7)]
    reports = (
        f"Epoch {epoch}\nval_sisdr: {score}\nloss: {loss(epoch)}\n" for epoch, score in scores
    )
    write(logs, {"train.log": "lr: 0.01\nbatch_size: 8\n" + "".join(reports)})
    assert hparams(logs) == {"lr": 0.01, "batch_size": 8}
    assert only_run(logs)["val_sisdr"] == scores


def test_a_final_test_score_with_an_unfamiliar_name_is_shown(logs):
    write(logs, {"train.log": SETTINGS + printed(range(10, 81, 10)) + "test_lpips: 0.127\n"})
    assert values(only_run(logs).get("test_lpips", [])) == [0.127]
    assert "test_lpips" not in hparams(logs)


def test_settings_that_are_named_after_a_split_stay_hparams(logs):
    write(logs, {"train.log": "test_size: 0.2\nval_fraction: 0.1\n" + printed(range(10, 81, 10))})
    assert hparams(logs) == {"test_size": 0.2, "val_fraction": 0.1}
    assert list(only_run(logs)) == ["loss"]
