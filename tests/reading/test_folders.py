"""What is decided from a whole folder: settings, final scores, twins and rows."""

import json

import pytest

from tb_multiformat.infer.spelled_settings import spelled_name
from tests.support.logs import append, jsonl_text, points, read, said, store_of, write

LOG = "epoch,loss\n1,0.5\n2,0.25\n"
CURVE = {"loss": [(1, 0.5), (2, 0.25)]}
SETTINGS = "tb-multiformat.toml"
EVENTS = "events.out.tfevents.1.host"


def rows(snapshot):
    return {name: dict(run.hparams) for name, run in snapshot.runs.items() if run.is_row}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lr=0.01,opt=adam", {"lr": 0.01, "opt": "adam"}),
        ("batch_size=32_opt=adam_wd=1e-4", {"batch_size": 32, "opt": "adam", "wd": 1e-4}),
        ("vit_lr=0.1-model=vit_b", {"lr": 0.1, "model": "vit_b"}),
        ("model.depth=4,shift=-0.5", {"model.depth": 4, "shift": -0.5}),
        ("vit_lr1e-4_bs32", {"lr": 1e-4, "bs": 32}),
        ("resnet18_LR_0.1_k4_run2", {"LR": 0.1, "k": 4}),
        ("learning_rate_0.5-batch_size_8", {"learning_rate": 0.5, "batch_size": 8}),
        ("seed1_20240105_0930", {"seed": 1}),
        ("lr_0_01", {}),
        ("lr_0_0001", {}),
        ("layers_64_32", {}),
        ("version_0", {}),
        ("v1.2", {}),
        ("resnet50", {}),
        ("Jan05_09-30-00_host", {}),
    ],
)
def test_the_settings_that_a_name_spells(name, settings):
    assert spelled_name(name).settings == settings


def test_names_are_settings_where_siblings_share_them(logs):
    names = ["vit_lr0.1/seed1/log.csv", "mlp_lr0.2/seed2/log.csv", "mlp_lr0.2/seed2/val.csv"]
    found = read(write(logs, dict.fromkeys([*names, "alone_wd0.5/log.csv"], LOG)))
    assert rows(found) == {
        "vit_lr0.1/seed1": {"lr": 0.1, "seed": 1, "variant": "vit"},
        "mlp_lr0.2/seed2": {"lr": 0.2, "seed": 2, "variant": "mlp"},
    }


def test_a_file_s_name_beats_a_project_s_defaults(logs):
    files = {"lr0.1.csv": LOG, "lr0.2.csv": LOG, "config.yaml": "lr: 1\nbs: 8\n"}
    assert rows(read(write(logs, files))) == {
        "lr0.1": {"lr": 0.1, "bs": 8},
        "lr0.2": {"lr": 0.2, "bs": 8},
    }


def test_a_name_adds_only_what_the_job_s_files_do_not_say(logs):
    for lr, seed in ((0.1, 1), (0.2, 2)):
        config = f"learning_rate: {lr}\ndata: {{bs: 64}}\n"
        folder = logs / f"lr={lr},bs=8,seed={seed}"
        write(folder, {"log.csv": LOG, "config.yaml": config})
    assert rows(read(logs))["lr=0.2,bs=8,seed=2"] == {
        "learning_rate": 0.2,
        "data.bs": 64,
        "seed": 2,
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [("job.yml", "lr: 0.1\n"), ("input.json", '{"lr": 0.1}'), ("setup.toml", "lr = 0.1\n")],
)
def test_the_one_file_that_looks_like_settings(logs, name, content):
    others = {"compose.yml": "version: 3\nports: [80]\n", "broken.yaml": "{{ x", "a.json": "{}"}
    found = read(write(logs, {"log.csv": LOG, name: content, **others}))
    assert rows(found) == {".": {"lr": 0.1}}
    assert [n.level for n in found.notices if n.path.endswith(name)] == ["guessed"]
    write(logs, {SETTINGS: f'[[files]]\nglob = "{name}"\nhparams = false\n'})
    assert rows(read(logs)) == {}


def test_of_two_such_files_the_settings_choose_one(logs):
    found = read(write(logs, {"log.csv": LOG, "a.yaml": "lr: 0.1\n", "b.yaml": "lr: 0.2\n"}))
    assert (rows(found), "hparams = true" in said(found)) == ({}, True)
    found = read(write(logs, {SETTINGS: '[[files]]\nglob = "b.yaml"\nhparams = true\n'}))
    assert (rows(found), said(found)) == ({".": {"lr": 0.2}}, "")


@pytest.mark.parametrize(
    ("log", "config", "row"),
    [
        ("logs/{}.csv", "configs/{}.json", "logs/{}"),
        ("logs/{}/metrics.csv", "conf/{}.yaml", "logs/{}"),
        ("{}_history.csv", "{}_config.json", "{}_history"),
    ],
)
def test_a_config_that_is_named_like_its_log(logs, log, config, row):
    for job, size in (("big", 9), ("small", 1), ("unused", 5)):
        write(logs, {config.format(job): json.dumps({"size": size})})
    found = read(write(logs, {log.format("big"): LOG, log.format("small"): LOG}))
    assert rows(found) == {row.format("big"): {"size": 9}, row.format("small"): {"size": 1}}


def test_side_files_are_followed(logs):
    store = store_of(write(logs, {"logs/x.csv": LOG, "configs/x.yaml": "lr: 1\n"}))
    store.load()
    write(logs, {"configs/x.yaml": "lr: 22\n", "logs/eval.json": '{"acc": 0.5}'})
    store.load()
    append(logs / "logs/x.csv", "3,0.1\n")
    found = store.load()
    assert (rows(found), points(found)["logs/x"]["acc"]) == ({"logs/x": {"lr": 22}}, [(3, 0.5)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test_results.json", '{"loss": 0.3, "f1": 0.9}'),
        ("results.json", '{"loss": 0.3, "f1": 0.9}'),
        ("eval.yaml", "loss: 0.3\nf1: 0.9\n"),
        ("test_scores.csv", "loss,f1\n0.3,0.9\n"),
        ("eval_results.txt", "loss = 0.3\nf1 = 0.9\n"),
    ],
)
def test_final_scores_stand_at_the_last_step(logs, name, content):
    found = read(write(logs, {"log.csv": LOG, name: content}))
    assert points(found) == {".": {**CURVE, "final/loss": [(2, 0.3)], "f1": [(2, 0.9)]}}
    assert said(found) == ""


def test_two_files_of_scores_keep_their_values_apart(logs):
    files = {"log.csv": LOG, "test.json": '{"acc": 0.7}', "val_results.json": '{"acc": 0.8}'}
    found = points(read(write(logs, files)))
    assert found == {".": {**CURVE, "test/acc": [(2, 0.7)], "val_results/acc": [(2, 0.8)]}}


def test_a_summary_of_the_last_row_adds_nothing(logs):
    assert points(read(write(logs, {"log.csv": LOG, "summary.json": '{"loss": 0.25}'}))) == {
        ".": CURVE
    }


def test_a_config_is_no_final_score(logs):
    found = read(write(logs, {"log.csv": LOG, "eval_config.json": '{"loss": 0.12345}'}))
    assert (points(found), rows(found)) == ({".": CURVE}, {".": {"loss": 0.12345}})


def test_twins_are_one_run_although_one_is_a_row_ahead(logs):
    ahead = jsonl_text({"epoch": e, "loss": v} for e, v in [*CURVE["loss"], (3, 0.1)])
    found = read(write(logs, {"log.csv": LOG, "events.jsonl": ahead, "log (1).csv": LOG}))
    assert points(found) == {".": {"loss": [*CURVE["loss"], (3, 0.1)]}}
    assert (len(found.runs["."].sources), said(found)) == (3, "")


def test_other_jobs_are_no_twins(logs):
    other = jsonl_text([{"epoch": 1, "loss": 0.5}, {"epoch": 2, "loss": 0.26}])
    found = read(write(logs, {"a.csv": LOG, "b.csv": LOG, "c.jsonl": other}))
    assert sorted(found.runs) == ["a", "b", "c"]


def test_a_launch_that_died_is_a_row_beside_its_relaunch(logs):
    configs = {"10-00": 1, "11-30": 1, "saved": 1, "configs": 2}
    write(logs, {f"{name}/config.yaml": f"lr: {lr}\n" for name, lr in configs.items()})
    assert sorted(rows(read(write(logs, {"11-30/log.csv": LOG})))) == ["10-00", "11-30"]


def test_a_job_that_died_early_is_a_row_and_a_template_is_not(logs):
    files = {
        "runs/a/log.csv": LOG,
        "runs/a/config.yaml": "lr: 1\n",
        "runs/b/config.yaml": "lr: 2\n",
        "runs/tokenizer/config.json": '{"vocabulary": 8}',
        "templates/base/config.yaml": "lr: 3\n",
        "alone/config.yaml": "lr: 4\n",
        "alone/train.log": "",
    }
    assert rows(read(write(logs, files))) == {
        "runs/a": {"lr": 1},
        "runs/b": {"lr": 2},
        "alone": {"lr": 4},
    }


@pytest.mark.parametrize("folders", [[""], ["tb/"], ["tb/train/", "tb/validation/"]])
def test_a_config_beside_event_files_is_a_row(logs, folders):
    write(logs, {"job/config.yaml": "lr: 1\n", **{f"job/{f}{EVENTS}": "" for f in folders}})
    assert rows(read(logs)) == {"job": {"lr": 1}}


def test_a_project_s_config_is_no_row_for_all_its_event_files(logs):
    write(logs, {"config.yaml": "lr: 1\n", f"runs/a/{EVENTS}": "", f"runs/b/{EVENTS}": ""})
    assert read(logs).runs == {}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("k: 1\n", {"job": {"lr": 1, "k": 1}}),
        ("k: 2\n", {"job/v0": {"lr": 1, "k": 1}, "job/v1": {"lr": 1, "k": 2}}),
    ],
)
def test_loggers_folders_are_parts_of_a_job_unless_their_settings_differ(logs, second, expected):
    files = {"v0/metrics.csv": LOG, "v0/hparams.yaml": "k: 1\n", "v1/metrics.csv": LOG}
    write(logs / "job", {".hydra/config.yaml": "lr: 1\n", "v1/hparams.yaml": second, **files})
    assert rows(read(logs)) == expected


def test_results_belong_to_the_only_log_whatever_it_is_called(logs):
    files = {"run7.csv": LOG, "results.json": '{"loss": 0.3}', "config.yaml": "lr: 1\n"}
    found = read(write(logs, files))
    assert points(found) == {"run7": {**CURVE, "final/loss": [(2, 0.3)]}}
    assert rows(found) == {"run7": {"lr": 1}}


def test_results_beside_a_config_count_without_a_log(logs):
    found = read(write(logs, {"config.yaml": "lr: 1\n", "test_results.json": '{"acc": 0.5}'}))
    assert (points(found), rows(found)) == ({".": {"acc": [(0, 0.5)]}}, {".": {"lr": 1}})


def test_a_target_in_a_config_is_no_score(logs):
    config = "lr: 0.1\nepochs: 3\ntarget_accuracy: 0.9525\n"
    assert points(read(write(logs, {"log.csv": LOG, "job.yaml": config}))) == {".": CURVE}


def test_splits_with_constant_columns_are_one_row(logs):
    log = "epoch,lr,loss\n1,0.1,0.5\n2,0.1,0.4\n3,0.1,0.3\n"
    assert rows(read(write(logs, {"a/train.csv": log, "a/val.csv": log}))) == {"a": {"lr": 0.1}}


def test_a_server_s_config_and_log_are_no_job(logs):
    assert read(write(logs, {"config.yaml": "port: 80\n", "access.log": "GET / 200\n"})).runs == {}


def test_scores_beside_event_files_cannot_lose_their_tags(logs):
    found = read(write(logs, {EVENTS: "", "test_results.json": '{"loss": 0.5}'}))
    assert points(found) == {".": {"final/loss": [(0, 0.5)]}}


def test_a_final_score_that_is_nan_is_kept_and_a_garbled_one_is_named(logs):
    found = read(write(logs, {"log.csv": LOG, "test.csv": "loss,f1,acc\nnan,0.5,about 0.9\n"}))
    assert points(found) == {".": {**CURVE, "final/loss": [(2, "nan")], "f1": [(2, 0.5)]}}
    assert [(n.kind, n.fields["column"]) for n in found.notices] == [("bad-cell", "acc")]
