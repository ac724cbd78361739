"""With no settings, a study's folder comes out as its jobs, with their seeds."""

import gzip
import json

import numpy as np
import pytest

from tb_multiformat import summarize
from tests.support.logs import csv_text, kinds, points, read, write

LOG = "step,loss\n1,0.5\n2,0.25\n"


def rows(logs):
    return {name: dict(run.hparams) for name, run in read(logs).runs.items() if run.hparams}


def curve(seed, top=100.0, length=60):
    noise = np.random.default_rng(seed).normal(0, top / 100, length)
    return top * (1 - np.exp(-np.arange(length) / 8)) + noise


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)


@pytest.mark.parametrize(
    ("pattern", "name", "hparams"),
    [
        ("{task}/{method}_{seed}.csv", "ant/sac_2", ("ant", "sac")),
        ("{method}_{task}-v1_{seed}.csv", "sac_ant-v1_2", ("sac", "ant")),
        ("{method}/{task}/{seed}/log.csv", "sac/ant/2", ("sac", "ant")),
        ("{method}/{task}/run{seed}/val.csv", "sac/ant/run2", ("sac", "ant")),
        ("{task}/{method}_seed{seed}.csv", "ant/sac_seed2", ("ant", "sac")),
        ("{task}/seed{seed}/{method}.csv", "ant/seed2/sac", ("ant", "sac")),
        ("{task}/{method}{seed}_2024010{seed}-1200.csv", "ant/sac2_20240102-1200", ("ant", "sac")),
    ],
)
def test_what_varies_between_paths_is_hparams(logs, pattern, name, hparams):
    jobs = [(t, m, s) for t in ("ant", "hopper") for m in ("ppo", "sac") for s in range(3)]
    write(logs, {pattern.format(task=t, method=m, seed=s): LOG for t, m, s in jobs})
    found = rows(logs)
    assert found[name] == {"variant": hparams[0], "variant2": hparams[1], "seed": 2}
    assert len(found) == len(jobs)
    assert summarize(logs, group_over="seed")["loss.last.count"].tolist() == [3] * 4


def test_a_grid_needs_no_seeds(logs):
    write(logs, {f"{task}/{m}.csv": LOG for task in ("cifar10", "mnist") for m in ("vit", "mlp")})
    assert rows(logs)["cifar10/vit"] == {"variant": "cifar10", "variant2": "vit"}


def test_a_number_that_does_not_count_is_a_setting(logs):
    names = [f"base{n}-{steps}.csv" for steps in (1480, 1490) for n in range(3)]
    write(logs, dict.fromkeys([*names, "new0-1480.csv"], LOG))
    found = rows(logs)
    assert found["base1-1490"] == {"variant": "base", "variant2": 1490, "seed": 1}
    assert found["new0-1480"] == {"variant": "new", "variant2": 1480, "seed": 0}


@pytest.mark.parametrize(
    "names",
    [
        ["resnet18", "resnet34", "resnet50"],
        ["yolov5", "yolov6", "yolov7"],
        ["version_0/log", "version_1/log", "version_2/log"],
        ["exp1", "exp2", "exp3"],
        ["client_0", "client_1", "client_2"],
        ["2024-01-01", "2024-01-02", "2024-01-03"],
        ["vit_100", "vit_200", "vit_300"],
        ["vit/train", "vit/val", "mlp/train", "mlp/val"],
    ],
    ids=lambda names: names[0],
)
def test_names_that_make_no_study(logs, names):
    assert rows(write(logs, {f"{name}.csv": LOG for name in names})) == {}


def test_numbered_jobs_with_other_settings_are_no_repeats(logs):
    for n in range(3):
        write(logs / str(n), {"log.csv": LOG, "config.yaml": f"lr: 0.{n + 1}\n"})
    assert rows(logs)["1"] == {"lr": 0.2}


def test_drawn_names_do_not_keep_seeds_apart(logs):
    for seed, name in enumerate(["brave-fox", "calm-owl", "dark-elk", "glad-ant"]):
        write(logs / name, {"log.csv": LOG, "config.yaml": f"lr: 0.1\nseed: {seed}\n"})
    assert rows(logs)["calm-owl"] == {"lr": 0.1, "seed": 1}


def test_bare_arrays_share_a_tag_even_where_nothing_was_learned(logs):
    for seed in range(3):
        save(logs / f"results/TD3_Hopper_{seed}.npy", curve(seed))
        save(logs / f"results/TD3_Ant_{seed}.npy", np.full(60, 1.5))
    found = read(logs).runs
    assert {tag for run in found.values() for tag in run.series} == {"value"}
    assert found["results/TD3_Ant_2"].hparams == {"variant": "Ant", "seed": 2}
    assert len(found) == 6


def test_bare_arrays_keep_their_metric_s_name(logs):
    for seed in range(3):
        for name in ("ppo_reward", "sac_reward", "ppo_val_loss", "sac_val_loss"):
            save(logs / f"{name}_{seed}.npy", curve(seed))
    found = read(logs).runs
    assert [*found["ppo_reward_1"].series, *found["sac_val_loss_0"].series] == [
        "reward",
        "val_loss",
    ]
    assert found["sac_val_loss_0"].hparams == {"variant": "sac", "seed": 0}


@pytest.mark.parametrize("name", ["data/clip", "results/pred", "results/noise"])
def test_numbered_arrays_of_data_are_no_runs(logs, name):
    for n in range(3):
        noise = np.random.default_rng(n).normal(size=60)
        save(logs / f"a/{name}_{n}.npy", noise if "noise" in name else curve(n))
    assert not read(logs).runs


def test_a_row_a_seed(logs):
    save(logs / "returns.npy", [curve(seed) for seed in range(4)])
    found = read(logs)
    assert points(found)["returns/seed=3"] == {"returns": [*enumerate(curve(3))]}
    assert "rows-as-seeds" in kinds(found)
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "*.npy"\nlabels = []\n'})
    assert sorted(read(logs).runs["returns"].series) == [f"returns/{row}" for row in range(4)]


def test_rows_of_unlike_metrics_stay_tags(logs):
    save(logs / "loss.npy", [curve(0, 1), curve(1, 100), curve(2, 0.01)])
    assert [*points(read(logs))] == ["loss"]


def test_records_with_xs_and_ys(logs):
    steps = [*range(0, 300_000, 10)]  # The first record is longer than a large file's head.
    records = [
        {"task": task, "method": "ppo", "seed": seed, "xs": steps, "ys": [*range(len(steps))]}
        for task in ("pong", "alien")
        for seed in (0, 1)
    ]
    write(
        logs,
        {"a.json": json.dumps(records), "b.json.gz": gzip.compress(json.dumps(records).encode())},
    )
    found = read(logs).runs
    run = found["a/task=alien/seed=1"]
    assert run.hparams == {"variant": "a", "task": "alien", "method": "ppo", "seed": 1}
    assert (run.series["ys"].point(-1)[::2], len(found)) == ((299_990, 29_999), 8)


@pytest.mark.parametrize(
    ("seeds", "tag", "last"),
    [
        (lambda: {str(s): [*curve(s)] for s in range(3)}, "value", curve(2)[-1]),
        (lambda: [[*curve(s)] for s in range(3)], "value", curve(2)[-1]),
        (lambda: {f"seed_{s}": {"acc": [0.1, 0.2, s]} for s in range(3)}, "acc", 2),
        (lambda: {f"seed_{s}": {"acc": s / 4} for s in range(3)}, "acc", 0.5),
        (lambda: [0.7123, 0.7345, 0.7012], "value", 0.7012),
    ],
)
def test_a_nesting_of_task_method_and_seed(logs, seeds, tag, last):
    nested = {task: {"ppo": seeds(), "sac": seeds()} for task in ("ant", "hopper")}
    found = read(write(logs, {"results.json": json.dumps(nested)})).runs
    run = found["hopper/sac/seed=2"]
    assert run.hparams == {"key": "hopper", "key2": "sac", "seed": 2}
    assert (run.series[tag].values[-1], len(found)) == (last, 12)


def test_names_that_end_in_a_seed(logs):
    flat = {f"{method}_seed{n}": [0.5, n] for method in ("ppo", "sac") for n in (1, 2)}
    found = read(write(logs, {"results.json": json.dumps(flat)})).runs
    assert (found["sac/seed=2"].hparams, len(found)) == ({"key": "sac", "seed": 2}, 4)


def test_short_curves_are_not_taken_for_seeds(logs):
    nested = {task: {"a": [0.9123, 0.5, 0.3], "b": [0.8, 0.6, 0.7]} for task in ("x", "y")}
    assert [*points(read(write(logs, {"results.json": json.dumps(nested)})))] == ["."]


def test_a_result_s_config_is_its_hparams(logs):
    result = {
        "algorithm": "mlp",
        "config": {"opt": "adam", "widths": [8, 4]},
        "test": {"rmse": 0.5},
    }
    [run] = read(write(logs, {"stats.json": json.dumps(result)})).runs.values()
    assert run.hparams == {"algorithm": "mlp", "config.opt": "adam", "config.widths": "[8, 4]"}
    assert [*run.series] == ["test/rmse"]


def test_guild_s_tags_and_marks_are_columns_and_keep_no_seeds_apart(logs):
    label = " ".join(f"flag{n}=0.5" for n in range(30))
    for seed in (1, 2):
        files = {"opref": "guildfile:/p 0 m train", "attrs/flags": f"seed: {seed}\n"}
        files |= {"attrs/label": label, "attrs/exit_status": "0"}
        files |= {"attrs/tags": "- best\n- a\n", "attrs/marked": "true\n...\n"} if seed == 1 else {}
        write(logs / (str(seed) * 32) / ".guild", files)
        write(logs / (str(seed) * 32), {"log.csv": csv_text({"step": [1, 2], "loss": [1, seed]})})
    name, hparams = min(rows(logs).items())
    assert (hparams["tags"], hparams["marked"], hparams["label"]) == ("a, best", True, label)
    assert name.endswith("flag5=0.5 …")
    assert summarize(logs, group_over="seed")["loss.last.mean"].tolist() == [1.5]
