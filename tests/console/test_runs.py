"""Hparams, launches, labels, status, patterns, and when a console log yields to other files."""

import json

import pytest

from tb_multiformat.formats.console.endings import final_error
from tests.console.test_shapes import curve, printed, thrice
from tests.support.logs import (
    command,
    everything,
    points,
    read,
    store_of,
    wait_till_cacheable,
    write,
)

EPOCHS = thrice("epoch {n} loss {v}")
TRACEBACK = (
    "Traceback (most recent call last):\n"
    '  File "fit.py", line 3, in <module>\n'
    "    loss = 0.5 * error\n"
    "RuntimeError: CUDA out of memory\n"
)
TABLE = "epoch,loss\n1,0.91\n2,0.71\n"


@pytest.mark.parametrize(
    "opening",
    [
        "lr: 0.001\noptimizer: adam\n",
        "lr=0.001, optimizer=adam\n",
        "  lr .......... 0.001\n  optimizer ... adam\n",
        "Namespace(lr=0.001, optimizer='adam', resume=None)\n",
        "config {'lr': 0.001, 'optimizer': 'adam'}\n",
        '2024-03-02 10:00:00 INFO {"lr": 0.001, "optimizer": "adam"}\n',
    ],
)
def test_settings_before_the_first_step_are_hparams(logs, opening):
    noise = "nohup: ignoring input\n  (fc): Linear(in_features=8, out_features=2)\n"
    run = printed(logs, noise + opening + EPOCHS + "saved: model.pt\n").runs["job"]
    assert run.hparams == {"lr": 0.001, "optimizer": "adam"}
    assert list(run.series) == ["loss"]


def test_indented_settings_are_named_after_their_section(logs):
    opening = "model:\n  name: resnet\noptim:\n  name: adam\nepoch: 50\nloss_weight: 0.5\n"
    run = printed(logs, opening + EPOCHS).runs["job"]
    expected = {"model.name": "resnet", "optim.name": "adam", "epoch": 50, "loss_weight": 0.5}
    assert run.hparams == expected


def test_each_launch_has_its_own_settings_and_status(logs):
    first, second = (f"lr: {lr}\nbatch_size: 8\n" for lr in (0.1, 0.2))
    snapshot = printed(logs, first + EPOCHS + TRACEBACK + second + thrice("epoch {n} loss {w}"))
    assert points(snapshot) == {"job/pass=1": {"loss": curve()}, "job": {"loss": curve(add=1)}}
    rows = {name: (run.hparams["lr"], run.status) for name, run in snapshot.runs.items()}
    assert rows == {"job/pass=1": (0.1, "failure"), "job": (0.2, None)}


@pytest.mark.parametrize("opening", ["lr: 0.1\nbatch_size: 8\n", "Namespace(epoch=5, lr=0.1)\n"])
def test_launches_without_a_counter_are_told_by_their_settings(logs, opening):
    first, second = (opening + thrice(line) * 2 for line in ("loss: {v}", "loss: {w}"))
    assert sorted(printed(logs, first + second).runs) == ["job", "job/pass=1"]


def test_a_resume_goes_on_in_the_same_run(logs):
    opening = "lr: 0.1\nbatch_size: 8\n"
    text = opening + EPOCHS + opening + "epoch 3 loss 0.5\nepoch 4 loss 0.3\nepoch 5 loss 0.2\n"
    expected = [(1, 0.9), (2, 0.7), (3, 0.5), (4, 0.3), (5, 0.2)]
    assert points(printed(logs, text)) == {"job": {"loss": expected}}


def test_labels_of_jobs_make_runs(logs):
    found = points(printed(logs, thrice("[a] epoch {n} loss {v}\n[b] epoch {n} loss {w}")))
    assert found == {"job/a": {"loss": curve()}, "job/b": {"loss": curve(add=1)}}


def test_folds_make_runs(logs):
    found = points(printed(logs, f"Fold 1\n{EPOCHS}Fold 2\n{EPOCHS}"))
    assert found == {"job/fold=1": {"loss": curve()}, "job/fold=2": {"loss": curve()}}


def test_labels_of_modules_make_none(logs):
    text = thrice("step {n} loss {v}\n[probe] step {n} ppl {w}")
    assert points(printed(logs, text)) == {"job": {"loss": curve(), "ppl": curve(add=1)}}


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (TRACEBACK, "failure"),
        ("run.sh: line 3: 4242 Killed      python fit.py", "failure"),
        ("slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.batch.\n", "failure"),
        ("slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-03-02T10:00:00 ***\n", "failure"),
        (TRACEBACK + "epoch 4 loss 0.3\n", None),
        ("done\n", None),
    ],
)
def test_the_end_gives_the_status(logs, ending, status):
    run = printed(logs, EPOCHS + ending).runs["job"]
    assert (run.status, list(run.series)) == (status, ["loss"])


@pytest.mark.parametrize(
    ("others", "runs"),
    [
        ({"job/metrics.csv": TABLE}, ["job"]),
        ({"job/csv/metrics.csv": TABLE}, ["job/csv"]),
        ({"other/metrics.csv": TABLE}, ["job/fit", "other"]),
        ({"job/fit.csv": TABLE, "job/tune.log": EPOCHS}, ["job/fit", "job/tune"]),
    ],
)
def test_a_console_log_is_the_last_resort(logs, others, runs):
    snapshot = read(write(logs, {"job/fit.log": EPOCHS, **others}))
    assert sorted(snapshot.runs) == runs
    is_shown = points(snapshot).get("job/fit") == {"loss": curve()}
    assert is_shown != any(notice.kind == "last-resort" for notice in snapshot.notices)


def test_it_yields_when_a_table_comes_and_returns_with_log_true(logs):
    store = store_of(write(logs, {"job/fit.log": EPOCHS}))
    assert list(store.load().runs) == ["job/fit"]
    write(logs, {"job/csv/metrics.csv": TABLE})
    assert list(store.load().runs) == ["job/csv"]
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "*.log"\nlog = true\n'})
    assert sorted(store.load().runs) == ["job/csv", "job/fit"]


def with_pattern(logs, pattern, text):
    settings = f'[[files]]\nglob = "odd.*"\npattern = {json.dumps(pattern)}\n'
    files = {"odd.trace": text, "other/job.out": EPOCHS, "tb-multiformat.toml": settings}
    return read(write(logs, files))


def test_patterns_name_the_columns(logs):
    patterns = [r"^(#|@)(?P<step>\d+) ~ (?P<energy>\S+)", r"^[(]check[)] (?<gap>\S+)"]
    snapshot = with_pattern(logs, patterns, thrice("#{n} ~ {v}\n(check) {w}") + TRACEBACK)
    assert points(snapshot)["odd"] == {"energy": curve(), "gap": curve(add=1)}
    run = snapshot.runs["odd"]
    assert run.sources[0].shapes == (("#1 ~ 0.9", ("energy",)), ("(check) 1.9", ("gap",)))
    assert run.status == "failure"


@pytest.mark.parametrize("pattern", ["(?P<loss>", r"loss \S+", r"^(?P<loss>(a+)+)$"])
def test_a_bad_or_runaway_pattern_costs_only_its_file(logs, pattern):
    snapshot = with_pattern(logs, pattern, "a" * 5000 + "!\n")
    assert list(snapshot.runs) == ["other/job"]
    [notice] = snapshot.notices
    assert notice.path.endswith("odd.trace")
    assert "pattern" in notice.cause


def test_the_settings_choose_the_step_and_drop_tags(logs):
    settings = '[[files]]\nglob = "*.out"\nstep = "seen"\ndrop = ["l?"]\n'
    write(logs, {"tb-multiformat.toml": settings})
    text = thrice("loss {v} lr {w} seen {n}00")
    assert points(printed(logs, text)) == {"job": {"loss": curve((100, 200, 300))}}


def test_inspect_shows_each_shape(logs):
    write(logs, {"job.out": thrice("epoch {n} loss {v} acc {w}")})
    [run] = json.loads(command("inspect", "--json", logs).stdout)["runs"]
    expected = [{"sample": "epoch 1 loss 0.9 acc 1.9", "tags": ["loss", "acc"]}]
    assert run["files"][0]["shapes"] == expected


def test_the_cache_keeps_all_of_it(logs, tmp_path):
    write(logs, {"job.out": "lr: 0.1\n" + EPOCHS + TRACEBACK})
    wait_till_cacheable()
    cold = store_of(logs, cache=tmp_path / "cache")
    before = cold.load()
    cold.close()
    assert any((tmp_path / "cache").iterdir())
    after = read(logs, cache=tmp_path / "cache")
    assert everything(after) == everything(before)
    assert after.runs["job"].sources[0].shapes == before.runs["job"].sources[0].shapes != ()


def test_the_error_that_ends_a_log():
    assert final_error((EPOCHS + TRACEBACK).encode()) == TRACEBACK.strip()
    assert final_error((TRACEBACK + EPOCHS * 30).encode()) == ""


def test_a_plain_name_adds_nothing_to_the_run_s(logs):
    files = dict.fromkeys(["a/train.log", "b/slurm-7.out", "c/train.log", "c/tune.log"], EPOCHS)
    assert sorted(read(write(logs, files)).runs) == ["a", "b/slurm-7", "c/train", "c/tune"]


def test_a_hydra_job_s_log_is_its_run(logs):
    files = {
        "job/.hydra/config.yaml": "lr: 0.1\n",
        "job/.hydra/hydra.yaml": "hydra:\n  job:\n    name: app\n",
        "job/.hydra/overrides.yaml": "[]\n",
        "job/app.log": thrice("[2024-03-02 10:00:0{n},250][__main__][INFO] - epoch {n} loss {v}")
        + TRACEBACK,
    }
    snapshot = read(write(logs, files))
    assert points(snapshot) == {"job": {"loss": curve()}}
    assert (snapshot.runs["job"].hparams, snapshot.runs["job"].status) == ({"lr": 0.1}, "failure")
