"""Groups of seeds through one real TensorBoard, against pandas' arithmetic."""

import urllib.parse

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.compat.proto import summary_pb2
from tensorboard.data.provider import RunTagFilter
from tensorboard.plugins.custom_scalar import layout_pb2, metadata
from tensorboard.util.tensor_util import make_tensor_proto

from tb_multiformat import MultiformatDataProvider, read_scalars, summarize
from tb_multiformat.bridge.events.multiplexer import new_multiplexer
from tb_multiformat.bridge.provider.store_provider import StoreProvider
from tb_multiformat.plugin_event_multiplexer import EventMultiplexer
from tests.support.events import write_events
from tests.support.logs import command, save, store_of, write
from tests.support.study import RATES, spread, write_study
from tools.board import Board

GROUP_OVER = {"tb-multiformat.toml": 'group_over = ["seed"]'}
MEAN = "mean/seed*"


def users_layout():
    layout = layout_pb2.Layout()
    layout.category.add(title="Mine").chart.add(title="all").multiline.tag.append(".*")
    summary = summary_pb2.Summary()
    summary.value.add(
        tag=metadata.CONFIG_SUMMARY_TAG,
        metadata=metadata.create_summary_metadata(),
        tensor=make_tensor_proto(layout.SerializeToString()),
    )
    return summary


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return tmp_path_factory.mktemp("seeds")


@pytest.fixture(scope="module")
def logged(top):
    write(top / "study", GROUP_OVER)
    return write_study(top / "study")


@pytest.fixture(scope="module")
def board(top, logged):
    write(top / "plain", {"tb-multiformat.toml": '[best]\nval_loss = "max"'})
    for seed in (1, 2):
        files = {"args.yaml": f"seed: {seed}", "log.csv": "epoch,val_loss\n1,1\n2,3\n3,2\n"}
        write(top / f"plain/{seed}", files)
        columns = {"step": [1, 2], "reward": [seed, 4 * seed]}
        write_events(top / f"events/ppo_seed{seed}/eval", columns)
    write_events(write(top / "events", GROUP_OVER), summaries=[users_layout()])
    spec = ",".join(f"{name}:{top / name}" for name in ("study", "plain", "events"))
    with Board(f"--logdir_spec={spec}") as board:
        board.expect(lambda: len(board.tags()), 12 + 3 + 2 + 2 + 1)
        board.expect(
            lambda: board.series("events/mean/ppo_seed*/eval", "reward"), [(1, 1.5), (2, 6)]
        )
        yield board


def rows_of(board, **request):
    return {
        group["name"]: {each["name"]["tag"]: each["value"] for each in group["metricValues"]}
        for group in board.session_groups(**request)["sessionGroups"]
    }


@pytest.mark.parametrize("rate", RATES)
def test_the_mean_and_its_band_are_pandas_own(board, logged, rate):
    """The seed that stopped early is carried, and the curve ends at the first NaN."""
    by_seed = logged[logged.lr == rate].pivot(index="epoch", columns="seed", values="val_loss")
    by_seed = by_seed.loc[:20] if rate == 0.1 else by_seed.ffill()
    mean, deviation = np.array([spread(values) for _, values in by_seed.iterrows()]).T
    query = urllib.parse.urlencode({"run": f"study/mean/lr={rate}", "tag": "val_loss"})
    lines = board.get(f"/data/plugin/custom_scalars/scalars?{query}")["tag_to_events"]
    served = {tag: [float(value) for *_, value in points] for tag, points in lines.items()}
    np.testing.assert_allclose(served["val_loss"], mean)
    np.testing.assert_allclose(served["val_loss (mean - std)"], mean - deviation)
    np.testing.assert_allclose(served["val_loss (mean + std)"], mean + deviation)
    card = board.chart("val_loss")[f"study/mean/lr={rate}"]
    np.testing.assert_allclose([float(point["value"]) for point in card], mean)


def test_a_band_adds_no_cards(board):
    assert board.tags()["study/mean/lr=0.1"] == ["loss", "val_acc", "val_loss"]


def test_a_group_does_not_win_by_its_survivors(board, logged):
    rows = rows_of(board, colParams=[{"metric": {"tag": "val_loss"}, "order": "ORDER_ASC"}])
    diverged = "2 of 4 finished: study/mean/lr=0.1"
    assert [name for name in rows if "study/" in name] == [
        "study/mean/lr=0.01 (4 of 4 finished)",
        "3 of 4 finished: study/mean/lr=0.001",
        diverged,
    ]
    assert "val_loss" not in rows[diverged]
    bests = logged[logged.lr == 0.1].groupby("seed").val_loss.min()
    assert rows[diverged]["best/val_loss"] == pytest.approx(bests.mean())


def test_the_run_table_has_each_seed(board):
    rows = board.sessions(includeMetrics=False)
    assert [rows[f"study/lr0.1_s{n}"]["hparams"]["train.seed"] for n in (1, 2)] == [1, 2]
    mean = {"lr": 0.1, "model": "gpt2", "runs_finished": "2 of 4"}
    assert rows["study/mean/lr=0.1"]["hparams"] == mean
    columns = board.get("/data/plugin/hparams/experiment", b'{"includeMetrics": false}')
    assert "train.seed" in [info["name"] for info in columns["hparamInfos"]]


def test_one_entrys_settings_do_not_reach_another(board, logged):
    rows = rows_of(board)
    assert rows["plain/1"]["best/val_loss"] == rows["plain/2"]["best/val_loss"] == 3
    bests = logged[logged.lr == 0.01].groupby("seed").val_loss.min()
    row = rows["study/mean/lr=0.01 (4 of 4 finished)"]
    assert row["best/val_loss"] == pytest.approx(bests.mean())


def test_our_charts_follow_the_users(board):
    mine, bands, pairs = board.get("/data/plugin/custom_scalars/layout")["category"]
    assert mine["title"] == "Mine"
    assert [chart["title"] for chart in bands["chart"]] == ["val_acc", "val_loss", "loss", "reward"]
    assert [chart["multiline"]["tag"] for chart in pairs["chart"]] == [["^loss$", "^val_loss$"]]


def test_scripts_and_exports_have_the_runs_themselves(top, logged, tmp_path):
    runs = set(logged.run)
    assert set(read_scalars(top / "study").run) == runs
    multiplexer = EventMultiplexer().AddRunsFromDirectory(top / "study").Reload()
    assert set(multiplexer.Runs()) == runs
    starts = multiplexer.PluginRunToTagToContent("hparams")["lr0.1_s1"].values()
    assert any(b"mean/lr=0.1" in content for content in starts)
    assert command("export", top / "study", "--to", tmp_path / "out").returncode == 0
    seeds = summarize(tmp_path / "out").set_index("run")["hparams.train.seed"]
    assert seeds.to_dict() == logged.groupby("run").seed.first().to_dict()


def mean_of(data, run, tag, most=1000):
    chosen = RunTagFilter([run], [tag])
    found = data.read_scalars(
        experiment_id="", plugin_name="scalars", downsample=most, run_tag_filter=chosen
    )
    return pd.Series({point.step: point.value for point in found[run][tag]})


def test_the_mean_of_long_seeds_is_exact_and_keeps_a_spike(logs):
    """One seed lacks a row, so that samples of the seeds would have few steps in common."""
    random, seeds = np.random.default_rng(0), {}
    for seed, length in enumerate((20_000, 20_000, 7_000)):
        seeds[seed] = pd.Series(random.normal(size=length))
    seeds[0][12_345] = 500
    seeds[1] = seeds[1].drop(3)
    for seed, values in seeds.items():
        save(logs / f"seed{seed}/log.csv", {"step": values.index, "loss": values})
    store = store_of(logs, capacity=100)
    store.load()
    write(logs, GROUP_OVER)
    store.load()
    data = StoreProvider(store, MultiplexerDataProvider(new_multiplexer({}), ""))
    served = mean_of(data, MEAN, "loss", 100)
    assert (len(served), served.idxmax()) == (100, 12_345)
    np.testing.assert_allclose(served, pd.DataFrame(seeds).ffill().mean(axis=1)[served.index])


def test_long_seeds_with_even_steps_are_held_as_samples_and_their_mean_is_exact(logs):
    random = np.random.default_rng(0)
    seeds = {n: pd.Series(random.normal(size=size)) for n, size in enumerate((70_000, 60_000))}
    for seed, values in seeds.items():
        save(logs / f"seed{seed}/log.csv", {"step": values.index, "loss": values})
    store = store_of(write(logs, GROUP_OVER), capacity=100)
    assert max(len(run.series["loss"].steps) for run in store.load().runs.values()) < 12_000
    data = StoreProvider(store, MultiplexerDataProvider(new_multiplexer({}), ""))
    served = mean_of(data, MEAN, "loss", 100)
    served = served[served.index < 60_000]
    assert len(served) > 50
    np.testing.assert_allclose(served, pd.DataFrame(seeds).mean(axis=1)[served.index])


def test_the_mean_of_event_files_is_not_made_from_their_samples(logs):
    """The seeds' lengths differ, so that their samples have few steps in common."""
    random, seeds = np.random.default_rng(0), {}
    for seed, length in enumerate((3000, 2500)):
        seeds[seed] = pd.Series(random.integers(0, 100, length).astype(float))
        write_events(logs / f"seed{seed}", {"step": range(length), "loss": seeds[seed].tolist()})
    data = MultiformatDataProvider(write(logs, GROUP_OVER), max_points=50)
    served = mean_of(data, MEAN, "loss", 3000)
    assert served.to_dict() == pd.DataFrame(seeds).ffill().mean(axis=1).to_dict()


def test_the_mean_of_a_relaunched_seed_ends_at_its_last_value(logs):
    write_events(logs / "seed1", {"step": [1, 2, 3, 1, 2], "loss": [9, 9, 9, 4, 2]})
    write_events(logs / "seed2", {"step": [1, 2, 3], "loss": [2, 2, 0]})
    served = mean_of(MultiformatDataProvider(write(logs, GROUP_OVER)), MEAN, "loss")
    assert served.tolist() == [3, 2, *summarize(logs, group_over="seed")["loss.last.mean"]]


def test_an_infinite_last_value_is_left_out_of_the_table(logs):
    write(logs, {"a/log.csv": "step,val_loss\n1,0.5\n2,inf\n", "a/args.yaml": "lr: 1"})
    data, asked = MultiformatDataProvider(logs), RunTagFilter(["a"], ["val_loss", "best/val_loss"])
    cells = data.read_last_scalars(experiment_id="", plugin_name="scalars", run_tag_filter=asked)
    assert list(cells["a"]) == ["best/val_loss"]


def test_max_points_still_bounds_what_is_held(logs):
    for seed in (1, 2):
        save(
            logs / f"seed{seed}/log.csv", {"step": range(5000), "loss": np.linspace(seed, 0, 5000)}
        )
    data = MultiformatDataProvider(write(logs, GROUP_OVER), max_points=100)
    assert len(mean_of(data, "seed1", "loss", 5000)) < 500
    served = mean_of(data, MEAN, "loss", 100)
    np.testing.assert_allclose(served, np.linspace(1.5, 0, 5000)[served.index])


@pytest.mark.parametrize(
    ("first", "second", "mean"),
    [
        ("0,0\n10,1\n20,2\n30,3", "4,10\n14,20\n24,30", {10: 8.5, 20: 14, 30: 16.5}),
        ("1,1\n2,2\n3,3\n4,4", "1,3\n3,5\n4,6", {1: 2, 3: 4, 4: 5}),
        ("1,1\n2,2\n3,3", "1,3\n2,nan", {1: 2, 2: np.nan}),
        ("17,1", "23,2", {23: 1.5}),
    ],
    ids=["episodes", "a skipped step", "stopped at NaN", "final scores"],
)
def test_seeds_with_other_steps(logs, first, second, mean):
    files = {f"seed{n}/log.csv": f"step,loss\n{rows}\n" for n, rows in enumerate((first, second))}
    served = mean_of(MultiformatDataProvider(write(logs, files | GROUP_OVER)), MEAN, "loss")
    assert served.to_dict() == pytest.approx(mean, nan_ok=True)


def test_a_score_from_before_the_loss_diverged_is_no_last_value(logs):
    endings = {1: "0.5,0.75", 2: "nan,"}
    files = {f"seed{n}/log.csv": f"step,loss,val_acc\n1,1,0.9\n2,{e}\n" for n, e in endings.items()}
    data = MultiformatDataProvider(write(logs, files | GROUP_OVER))
    asked = RunTagFilter(["seed1"], ["loss", "val_acc", "best/val_acc"])
    cells = data.read_last_scalars(experiment_id="", plugin_name="scalars", run_tag_filter=asked)
    assert list(cells["seed1"]) == ["best/val_acc"]
    (row,) = summarize(logs, group_over="seed").to_dict("records")
    assert (np.isnan(row["val_acc.last.mean"]), row["val_acc.max.mean"]) == (True, 0.9)


def test_a_mean_follows_its_seeds(logs):
    files = {f"seed{n}/log.csv": f"step,loss\n1,{n}\n" for n in (1, 2)}
    data = MultiformatDataProvider(write(logs, files | GROUP_OVER))
    assert mean_of(data, MEAN, "loss").tolist() == [1.5]
    write(logs, {"seed6/log.csv": "step,loss\n1,6\n2,3\n"})
    assert mean_of(data.reload(), MEAN, "loss").tolist() == [3, 2]


def test_event_files_alone_get_nothing_unless_they_are_grouped(logs):
    for seed in (1, 2):
        columns = {"step": [1, 2], "loss": [seed, 1], "val_loss": [2, 2]}
        write_events(logs / f"run{seed}", columns, {"lr": 0.5, "seed": seed})
    data = MultiformatDataProvider(logs)
    assert "custom_scalars" not in data.list_plugins(experiment_id="")
    assert data.read_tensors(experiment_id="", plugin_name="custom_scalars", downsample=1) == {}
    write(logs, GROUP_OVER)
    assert mean_of(data.reload(), "mean/all", "loss").tolist() == [1.5, 1]
    assert "custom_scalars" in data.list_plugins(experiment_id="")


@pytest.mark.parametrize(
    ("files", "charts"),
    [
        ({"log.csv": "train/acc,eval/acc,lr"}, {"acc": 2}),
        ({"log.csv": "train_loss_epoch,train_loss_step,valLoss"}, {"loss": 3}),
        ({"train/log.csv": "loss,a,b", "val/log.csv": "loss,c,d"}, {"loss": 1}),
        ({"log.csv": "loss,val_acc,interval"}, {}),
    ],
)
def test_training_and_validation_share_a_chart(logs, files, charts):
    write(logs, {name: f"step,{tags}\n1,0.5,0.25,0.75\n" for name, tags in files.items()})
    data, layout = MultiformatDataProvider(logs), layout_pb2.Layout()
    for tags in data.read_tensors(experiment_id="", plugin_name="custom_scalars").values():
        layout.MergeFromString(tags[metadata.CONFIG_SUMMARY_TAG][0].numpy.item())
    assert {c.title: len(c.multiline.tag) for each in layout.category for c in each.chart} == charts
