"""The settings that describe, name and hide runs, rename tags and choose an axis."""

import pytest

from tb_multiformat import read_scalars, summarize
from tb_multiformat.event_multiplexer import EventMultiplexer
from tests.support.events import write_events
from tests.support.logs import command, points, read, said, store_of, write
from tools.board import Board

LOG = "step,val_loss\n1,0.5\n2,0.25\n"
SETTINGS = """
paths = "{method}/s{seed}"
run_name = "{method}-{seed}"
hide = "scratch/"
tags = {"eval/loss" = "val_loss"}
group_over = ["seed"]

[[runs]]
glob = "ppo/s1"
hparams = {note = "new GPU"}
"""


def with_settings(logs, settings, files):
    return read(write(logs, {"tb-multiformat.toml": settings, **files}))


@pytest.fixture
def study(logs):
    for folder in ("sac/s1", "sac/s2", "scratch/events"):
        write_events(logs / folder, {"step": [1, 2], "eval/loss": [0.5, 0.125]})
    files = dict.fromkeys(["ppo/s1/log.csv", "ppo/s2/log.csv", "scratch/log.csv"], LOG)
    return write(logs, {"tb-multiformat.toml": SETTINGS, **files})


NAMES = ["ppo-1", "ppo-2", "sac-1", "sac-2"]


def test_they_hold_for_scripts_and_exports(study, tmp_path):
    frame = read_scalars(study, hparams=True)
    assert (sorted({*frame["run"]}), {*frame["tag"]}) == (NAMES, {"val_loss"})
    assert {*frame[frame["hparams.note"] == "new GPU"]["run"]} == {"ppo-1"}
    assert sorted(summarize(study, group_over="seed")["val_loss.last.mean"]) == [0.125, 0.25]
    assert sorted(EventMultiplexer().AddRunsFromDirectory(study).Reload().Runs()) == NAMES
    assert command("export", study, "--to", tmp_path / "out").returncode == 0
    assert sorted({*read_scalars(tmp_path / "out")["run"]}) == NAMES
    assert not read(study).notices


def test_they_hold_in_the_dashboards(study):
    with Board(f"--logdir={study}") as board:
        means = ["mean/method=ppo", "mean/method=sac"]
        board.expect(lambda: sorted(board.get("/data/runs")), sorted(NAMES + means))
        for run in ("sac-2", "mean/method=sac"):
            board.expect(lambda run=run: board.series(run, "val_loss")[-1][-1], 0.125)
        assert "eval/loss" not in board.get("/data/plugin/scalars/tags")["sac-1"]


@pytest.mark.parametrize(
    ("template", "path", "hparams"),
    [
        ("{m}/{task}/seed{seed}.csv", "a/b_c/seed03.csv", {"m": "a", "task": "b_c", "seed": 3}),
        ("{m}{seed}-{n:d}.csv", "logs/split_qk2-10.csv", {"m": "split_qk", "seed": 2, "n": 10}),
        ("**/{task}/*_{task}_{lr}.csv", "x/y/ant/td3_ant_1e-3.csv", {"task": "ant", "lr": 0.001}),
        ("runs/{m}", "runs/vit/deep/log.csv", {"m": "vit"}),
    ],
)
def test_a_template_s_fields_are_hparams(logs, template, path, hparams):
    [run] = with_settings(logs, f'paths = "{template}"', {path: LOG}).runs.values()
    assert run.hparams == hparams


def test_a_job_s_splits_stay_one_row_and_follow_its_name(logs):
    files = {f"{m}/{split}.csv": LOG for m in "ab" for split in ("train", "val")}
    found = with_settings(logs, 'paths = "{m}/"\nrun_name = "model {m}"', files).runs
    assert {name: dict(run.hparams) for name, run in found.items() if "b" not in name} == {
        "model a": {"m": "a"},
        "model a/train": {},
        "model a/val": {},
    }


def test_no_run_or_curve_is_lost_to_a_name(logs):
    files = {"x.csv": "step,a,b\n1,1,2\n2,3,4\n"}
    files |= {f"{n}/log.csv": LOG for n in "pq"} | {f"{n}/args.yaml": "o: {m: x}" for n in "pq"}
    found = points(with_settings(logs, 'run_name = "{m}"\ntags = {a = "b"}', files))
    assert sorted(found) == ["x", "x (2)", "x (3)"]
    assert found["x"] == {"a": [(1, 1), (2, 3)], "b": [(1, 2), (2, 4)]}


def test_a_name_holds_no_secret_and_no_way_out(logs):
    files = {"a/log.csv": LOG, "a/args.yaml": "password: abc\nup: ..\n"}
    [name] = with_settings(logs, 'run_name = "{up}/{password}"', files).runs
    assert name.startswith("_/")
    assert "abc" not in name


@pytest.mark.parametrize(
    ("settings", "name", "content", "steps"),
    [
        ("step_scale = 5000", "log.csv", "loss\n0.9\n0.5\n", [0, 5000]),
        ("step_scale = 0.5", "log.csv", "step,loss\n4,0.9\n8,0.5\n", [2, 4]),
        ('step = "tokens"', "log.csv", "step,tokens,loss\n1,70,0.9\n2,90,0.5\n", [70, 90]),
        (
            'step = "epoch"\nstep_scale = 100',
            "log.csv",
            "epoch,loss\n0.25,0.9\n0.5,0.5\n",
            [25, 50],
        ),
        (
            'step = "time"\nstep_scale = 1',
            "log.csv",
            "step,time,loss\n1,3.2,0.9\n2,7.9,0.5\n",
            [3, 8],
        ),
        (
            "step_scale = 10",
            "a.log",
            "step 1 loss 0.9\nstep 2 loss 0.5\nstep 3 loss 0.4\n",
            [10, 20, 30],
        ),
    ],
)
def test_another_axis_and_a_scale(logs, settings, name, content, steps):
    found = with_settings(logs, f'[[files]]\nglob = "{name}"\n{settings}', {name: content})
    [run] = found.runs.values()
    assert run.series["loss"].steps.tolist() == steps


def test_an_edit_applies_to_a_running_store(logs):
    store = store_of(write(logs, {"a/log.csv": LOG, "b/log.csv": LOG}))
    assert sorted(store.load().runs) == ["a", "b"]
    write(logs, {"tb-multiformat.toml": 'hide = "a"'})
    assert [*store.load().runs] == ["b"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('paths = "{a}/{b}.json"', "in paths matches no run's path; one is 'vit/log.csv'"),
        ('paths = "{a}{b}"', "put some text between two fields"),
        ('paths = "{a"', "write each field in braces"),
        ('run_name = "{rl}"', "'rl' in run_name matches no run's hparams; did you mean 'lr'?"),
        ('hide = "vat"', "'vat' in hide matches no run's name; did you mean 'vit'?"),
        ('[[runs]]\nglob = "vat"\nhparams = {a = 1}', "in runs[1].glob matches no run's name"),
        ('[[runs]]\nglob = "vit"', "runs[1] has no hparams"),
        ('tags = {val_los = "x"}', "matches no tag; did you mean 'val_loss'?"),
        ("tags = {val_loss = 1}", "tags.val_loss cannot be 1"),
        ('[[files]]\nglob = "*.csv"\nstep_scale = 0', "write a number above 0"),
    ],
)
def test_a_setting_that_is_wrong_or_matches_nothing(logs, settings, message):
    found = with_settings(logs, settings, {"vit/log.csv": LOG, "vit/args.yaml": "lr: 0.1"})
    assert message in said(found)
    assert points(found) == {"vit": {"val_loss": [(1, 0.5), (2, 0.25)]}}
