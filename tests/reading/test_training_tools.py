"""Hydra, Hugging Face, MMEngine, Ray, CatBoost and Keras Tuner, beyond the recorded cases."""

import json
import os
import shutil
import time

import pytest

from tests.support.corpus import stage
from tests.support.logs import append, jsonl_text, points, read, store_of, write


def hydra_job(folder, subdir, choices="{model: big, hydra/env: default, debug: null}"):
    saved = {
        "config.yaml": "model: {width: 64}\nexperiment: named\nseed: ???",
        "overrides.yaml": "[]",
        "hydra.yaml": f"hydra: {{output_subdir: '{subdir}', runtime: {{choices: {choices}}}}}",
    }
    write(folder / subdir, saved)
    write(folder, {"metrics.csv": "step,loss\n1,0.5\n", "app.log": ""})


@pytest.mark.parametrize("subdir", [".hydra", "meta", "."])
def test_hydra_saves_its_config_where_it_is_told(logs, subdir):
    hydra_job(logs / "job", subdir)
    runs = read(logs).runs
    assert list(runs) == ["job"]
    assert runs["job"].hparams == {"model": "big", "model.width": 64, "experiment": "named"}


def test_a_hydra_choice_and_a_setting_of_one_name_are_both_kept(logs):
    hydra_job(logs, ".hydra", "{experiment: e1}")
    hparams = read(logs).runs["."].hparams
    assert (hparams["experiment"], hparams["choices.experiment"]) == ("named", "e1")


def test_a_projects_conf_folder_is_no_hydra_job(logs):
    write(logs, {"conf/config.yaml": "lr: 1", "conf/hydra.yaml": "hydra: {}", "app.log": ""})
    assert not read(logs).runs


def trainer_state(path, losses, age):
    history = [{"loss": loss, "step": step} for step, loss in enumerate(losses, 1)]
    state = json.dumps({"global_step": len(losses), "log_history": history}, indent=2)
    write(path, {"trainer_state.json": state})
    os.utime(path / "trainer_state.json", (time.time() - age,) * 2)


@pytest.mark.parametrize("newer", ["", "checkpoint-2"])
def test_a_newer_trainer_job_beats_an_older_jobs_higher_checkpoint(logs, newer):
    trainer_state(logs / "checkpoint-3", [9, 8, 7], age=500)
    trainer_state(logs / newer, [2, 1], age=50)
    snapshot = read(logs)
    assert points(snapshot) == {".": {"loss": [(1, 2), (2, 1)]}}
    assert [notice.kind for notice in snapshot.notices] == ["earlier-job"]


def test_a_copied_trainer_folder_shows_its_furthest_state(logs):
    trainer_state(logs / "checkpoint-3", [9, 8, 7], age=500)
    trainer_state(logs, [9, 8], age=50)
    assert points(read(logs)) == {".": {"loss": [(1, 9), (2, 8), (3, 7)]}}


def test_trainer_results_fill_in_until_another_job_begins(logs):
    trainer_state(logs, [9, 8], age=50)
    results = '{"epoch": 1.0, "loss": 5, "test_f1": 0.5, "note": "x"}'
    write(logs, {"test_results.json": results, "all_results.json": results})
    scores = {"final/loss": [(2, 5)], "test_f1": [(2, 0.5)]}
    assert points(read(logs)) == {".": {"loss": [(1, 9), (2, 8)], **scores}}
    trainer_state(logs / "checkpoint-1", [3], age=5)
    assert points(read(logs)) == {".": {"loss": [(1, 3)]}}


def test_a_user_s_own_all_results_is_still_a_log(logs):
    rows = [{"epoch": 1, "loss": 0.5}, {"epoch": 2, "loss": 0.25}]
    write(logs, {"all_results.json": json.dumps(rows), "test_results.json": '{"acc": 0.912}'})
    assert [(1, 0.5), (2, 0.25)] in [run.get("loss") for run in points(read(logs)).values()]


def test_a_trainer_job_that_only_evaluated_is_one_run(logs):
    write(logs, {f"out/{split}_results.json": '{"eval_f1": 0.5}' for split in ("all", "eval")})
    assert points(read(logs)) == {"out": {"eval_f1": [(0, 0.5)]}}


def test_mmengine_validation_never_rewinds_training_however_the_rows_arrive(logs):
    rows = [
        {"acc": 1, "iter": 50, "step": 50},
        {"acc": 5, "top1": 7, "time": 1, "step": 1},
        {"acc": 2, "iter": 100, "step": 100},
        {"acc": 6, "top1": 8, "time": 1, "step": 2},
    ]
    store = store_of(write(logs, {"vis_data/scalars.json": ""}))
    for row in rows:
        append(logs / "vis_data/scalars.json", jsonl_text([row]))
        followed = points(store.reload())["."]
    assert followed == points(read(logs))["."]
    assert [followed[tag] for tag in ("acc", "val/acc", "top1")] == [
        [(50, 1), (100, 2)],
        [(1, 5), (2, 6)],
        [(1, 7), (2, 8)],
    ]


def test_mmengine_test_scores_are_the_runs_own_unless_it_also_trained(logs):
    scores = '{"coco/bbox_mAP": 0.375, "data_time": 0.1, "time": 0.2}'
    write(logs, {"job/20260101_000000.json": scores, "job/vis_data/config.py": ""})
    assert points(read(logs)) == {"job": {"coco/bbox_mAP": [(0, 0.375)]}}
    write(logs, {"job/vis_data/scalars.json": '{"coco/bbox_mAP": 0.25, "step": 1}\n'})
    assert points(read(logs)) == {
        "job": {"coco/bbox_mAP": [(1, 0.25)]},
        "job/test": {"coco/bbox_mAP": [(0, 0.375)]},
    }


def test_rllibs_lists_of_episodes_are_no_curves(logs):
    results = {"reward_mean": 2, "hist_stats": {"episode_reward": [1, 3], "lengths": [9] * 100}}
    row = {"training_iteration": 1, **results, "env_runners": results}
    snapshot = read(write(logs, {"params.json": "{}", "result.json": jsonl_text([row])}))
    assert set(points(snapshot)["."]) == {"reward_mean", "env_runners/reward_mean"}
    assert not snapshot.notices


def test_catboosts_tables_stand_in_for_its_json(tmp_path):
    logs = stage("stores/catboost", tmp_path)
    from_json = points(read(logs))
    (logs / "catboost_info/catboost_training.json").unlink()
    assert points(read(logs)) == from_json
    assert sorted(from_json) == ["catboost_info/learn", "catboost_info/test"]


def test_a_keras_tuner_trial_is_a_row_from_its_start_and_averages_executions(tmp_path):
    logs = stage("tools/keras-tuner-grid", tmp_path)
    trial = json.loads((logs / "search/trial_0002/trial.json").read_text())
    shutil.rmtree(logs / "search/trial_0002")
    write(logs, {"search/trial_0003/trial.json": json.dumps({**trial, "status": "RUNNING"})})
    snapshot = read(logs)
    run = snapshot.runs["search/trial_0003"]
    assert (run.status, run.hparams["units"], snapshot.notices) == ("running", 8, [])
    trial["metrics"]["metrics"]["loss"] = {"observations": [{"value": [1, 2], "step": 4}]}
    write(logs, {"search/trial_0003/trial.json": json.dumps(trial)})
    assert points(read(logs))["search/trial_0003"] == {"loss": [(4, 1.5)]}
