"""Which runs are seeds of one setting, which continue one another, and what the notices advise."""

import json
import re

import pytest

from tb_multiformat import summarize
from tb_multiformat.model.run import Run
from tb_multiformat.runs.groups import find_groups
from tb_multiformat.runs.repeats import Job, apart_from_names
from tests.support.events import write_events
from tests.support.logs import append, csv_text, points, read, store_of, write

GRID = [(rate, seed) for rate in (1, 2) for seed in (1, 2, 3)]
ANIMALS = ["wild-fox", "calm-elk", "red-owl", "shy-bee", "old-yak", "big-ant"]


def members(runs):
    found = find_groups({name: Run(name, hparams=each) for name, each in runs.items()}, ["seed"])
    return sorted(sorted(group.members) for group in found)


@pytest.mark.parametrize(
    "extra",
    [
        lambda n, rate, seed: {"output_dir": f"/out/layers{rate}_seed{seed}"},
        lambda n, rate, seed: {"output_dir": f"out/{rate}/{seed:03}/"},
        lambda n, rate, seed: {"run_name": ANIMALS[n], "log": f"logs/{ANIMALS[n]}.txt"},
        lambda n, rate, seed: {"model_dir": f"/m/{ANIMALS[n]}", "wandb.name": ANIMALS[n]},
        lambda n, rate, seed: {"logging_dir": f"runs/Mar0{n + 1}_10-1{n}-59_node"},
        lambda n, rate, seed: {"name": f"CartPole-v1__ppo__{seed}__{1700000000 + n}"},
        lambda n, rate, seed: {"started": f"2024-03-01 10:00:0{n // 2}"},
        lambda n, rate, seed: {"start_time": 1.7e9 + n},
        lambda n, rate, seed: {"data_seed": seed + 100, "model": "gpt2", "clip": float("nan")},
        lambda n, rate, seed: {"trainer.device": f"cuda:{n % 2}", "port": 29500 + n},
        lambda n, rate, seed: {"label": f"lr={rate} seed={seed}"},
    ],
)
def test_what_repeats_the_name_or_seed_splits_no_group(extra):
    runs = {
        ANIMALS[n]: {"lr": rate, "train.seed": seed, **extra(n, rate, seed)}
        for n, (rate, seed) in enumerate(GRID)
    }
    assert members(runs) == sorted([sorted(ANIMALS[:3]), sorted(ANIMALS[3:])])


@pytest.mark.parametrize(
    "setting",
    [
        lambda kind, seed: {"model": f"gpt{kind}"},
        lambda kind, seed: {"init": f"pretrained/{kind}x/seed{seed}.pt"},
        lambda kind, seed: {"data": f"dump_2024-01-0{kind}_10-00"},
        lambda kind, seed: {"data_seed": kind},
        lambda kind, seed: {"total_timesteps": kind * 10**9},
        lambda kind, seed: {},
    ],
)
def test_a_real_difference_does_split(setting):
    runs = {f"k{kind}/{seed}": {"seed": seed, **setting(kind, seed)} for kind, seed in GRID}
    assert members(runs) == [["k1/1", "k1/2", "k1/3"], ["k2/1", "k2/2", "k2/3"]]


def test_a_random_search_has_no_groups():
    assert members({f"lr{n}_s{n + 5}": {"lr": n, "seed": n + 5} for n in range(5)}) == []


@pytest.mark.parametrize(
    ("key", "values"),
    [("model", ["vit", "cnn", "mlp"]), ("model.name", ["vit", "cnn"]), ("output_dim", [2, 4, 8])],
)
def test_a_setting_that_the_folders_are_named_after_is_a_real_difference(key, values):
    runs = {str(value): {key: value, "seed": 40 + n} for n, value in enumerate(values)}
    assert members(runs) == []
    jobs = [Job(name, "", hparams) for name, hparams in runs.items()]
    assert apart_from_names(jobs) == list(runs.values())


def test_a_seed_in_the_name_will_do():
    names = [
        f"{kind}_seed{seed}_2024030{seed}-101500" for kind in ("ppo", "sac") for seed in (1, 2)
    ]
    assert members({name: {} for name in [*names, "linseed1", "other"]}) == [names[:2], names[2:]]


def test_names_tell_runs_apart_that_have_no_hparam_but_their_seed():
    runs = {f"{'ppo' if n < 3 else 'sac'}_seed{n}": {"seed": n} for n in (1, 2, 3, 4)}
    assert members(runs) == [["ppo_seed1", "ppo_seed2"], ["sac_seed3", "sac_seed4"]]


def advice(snapshot):
    return [(notice.kind, notice.fields.get("key")) for notice in snapshot.notices]


def follow(logs, snapshot):
    (notice,) = snapshot.notices
    assert notice.path == str(logs / "tb-multiformat.toml")
    write(logs, {"tb-multiformat.toml": re.search("put (.*) at the top", notice.remedy)[1]})


def test_following_the_notices_leads_to_groups(logs):
    def launch(**more):
        for seed in (1, 2):
            config = {"lr": 1, "random_state": seed, **{k: v[seed] for k, v in more.items()}}
            write(
                logs / "ab"[seed - 1], {"args.json": json.dumps(config), "log.csv": "step,a\n1,1\n"}
            )
        return store.reload()

    store = store_of(logs)
    snapshot = launch()
    assert advice(snapshot) == [("could-group", None)]
    follow(logs, snapshot)
    assert advice(store.reload()) == []
    snapshot = launch(queue=["", "north", "south"])
    assert advice(snapshot) == [("nothing-grouped", "queue")]
    follow(logs, snapshot)
    assert advice(store.reload()) == []
    write(logs, {"tb-multiformat.toml": 'group_over = "random_stat"'})
    assert store.reload().notices[0].remedy == "did you mean 'random_state'?"


def log(first, last, value=1):
    return csv_text({"step": range(first, last + 1), "loss": [value] * (last + 1 - first)})


@pytest.mark.parametrize("file", ["{}/metrics.csv", "job/loss_{}.csv", "{}/val/metrics.csv"])
def test_resumes_become_one_run_when_the_notice_is_followed(logs, file):
    spans = {"v8": (0, 9, 1), "v9": (7, 14, 2), "v10": (15, 19, 3)}
    write(logs, {file.format(name): log(*span) for name, span in spans.items()})
    store = store_of(logs)
    snapshot = store.reload()
    assert advice(snapshot) == [("could-join", None)]
    (first,) = (name for name in snapshot.runs if "v8" in name)
    follow(logs, snapshot)
    store.reload()
    append(logs / file.format("v10"), "20,3\n")
    assert points(store.reload()) == {first: {"loss": list(enumerate([1] * 7 + [2] * 8 + [3] * 6))}}
    assert advice(store.snapshot) == []


def test_a_resume_may_say_where_it_came_from_and_samples_stay_exact(logs):
    files = {
        "tb-multiformat.toml": "join_resumes = true",
        "one/args.yaml": "lr: 1\nout: runs/one\nstart_epoch: 0",
        "one/log.csv": log(0, 9_999),
        "two/args.yaml": "lr: 1\nout: runs/two\nstart_epoch: 8\nresume: runs/one/last.pt",
        "two/log.csv": log(8_000, 19_999, 2),
    }
    (run,) = read(write(logs, files), capacity=100).runs.values()
    series = run.series["loss"]
    assert (run.name, run.hparams["lr"], series.count) == ("one", 1, 20_000)
    assert (series.values == 1 + (series.steps >= 8_000)).all()


@pytest.mark.parametrize(
    "more",
    [
        {"b/log.csv": log(10, 19), "a/args.yaml": "lr: 1", "b/args.yaml": "lr: 2"},
        {"b/log.csv": log(10, 19), "a/args.yaml": "seed: 1", "b/args.yaml": "seed: 2"},
        {"b/log.csv": log(1, 19)},
        {"b/log.csv": "step,loss\n5,1\n10,1\n15,1\n"},
        {"b/log.csv": log(500, 519)},
        {"b/log.csv": log(10, 19), "c/log.csv": log(10, 15)},
        {"b/log.csv": log(10, 19), "c/log.csv": log(1, 9)},
        {"b/log.csv": "step,other\n10,1\n11,1\n"},
        {"far/away/log.csv": log(10, 19)},
    ],
    ids=["hparams", "seed", "rival", "sparser", "gap", "fork", "either", "tags", "no sibling"],
)
def test_what_does_not_continue_stays_apart(logs, more):
    apart = points(read(write(logs, {"a/log.csv": log(0, 9), **more})))
    assert points(read(write(logs, {"tb-multiformat.toml": "join_resumes = true"}))) == apart


def test_folders_with_event_files_stay_apart(logs):
    files = {"a/log.csv": log(0, 9), "b/log.csv": log(10, 19)}
    write_events(logs / "a", {"step": [0], "loss": [1]})
    snapshot = read(write(logs, {**files, "tb-multiformat.toml": "join_resumes = true"}))
    assert sorted(snapshot.runs) == ["a", "b"]


def test_validation_that_starts_late_does_not_continue_training(logs):
    files = {
        "train.csv": csv_text({"epoch": range(10), "loss": [1 / n for n in range(2, 12)]}),
        "val.csv": csv_text({"epoch": [7, 8, 9], "loss": [0.5, 0.4, 0.3]}),
        "tb-multiformat.toml": "join_resumes = true",
    }
    assert sorted(points(read(write(logs, files)))) == ["train", "val"]


@pytest.mark.parametrize("config", ["config.yaml", ".hydra/config.yaml"])
def test_a_seed_that_died_before_its_logger_began_is_counted(logs, config):
    for rate, seed in GRID:
        job = logs / f"job{rate}{seed}"
        write(job, {config: f"rate: {rate}\nseed: {seed}\nout: /x/{job.name}\n"})
        if (rate, seed) != (2, 1):
            files = {"metrics.csv": "step,loss\n1,0.5\n", "hparams.yaml": f"lr: {rate}\n"}
            write(job / "lightning_logs/version_0", files)
    table = summarize(logs, group_over="seed")
    assert table[["hparams.lr", "runs", "finished"]].to_numpy().tolist() == [[1, 3, 3], [2, 3, 2]]


@pytest.mark.parametrize("file", ["job{}/train.log", "slurm-{}.out", "job{}/logs/out.log"])
def test_a_seed_that_printed_its_settings_and_crashed_is_counted(logs, file):
    losses = "".join(f"step {n} loss {1 / n:.3f}\n" for n in range(1, 7))
    for number, (rate, seed) in enumerate(GRID):
        rest = "Traceback (most recent call last):\n" if rate == 2 and seed > 1 else losses
        write(logs, {file.format(number): f"lr: {rate}\nseed: {seed}\n{rest}"})
    write(logs, {"setup/install.log": "port: 80\nthreads: 4\ndone\n"})
    table = summarize(logs, group_over="seed")
    assert table[["hparams.lr", "runs", "finished"]].to_numpy().tolist() == [[1, 3, 3], [2, 3, 1]]
