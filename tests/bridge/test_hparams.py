"""The HParams routes of one TensorBoard over a deliberately awkward sweep."""

import csv
import io
import json
import urllib.parse

import pytest
from tensorboard.plugins.hparams import summary_v2 as hp

from tests.support.events import write_events
from tests.support.logs import write
from tools.board import Board

SWEEP = {
    "run1/hparams.yaml": "lr: 0.1\ndepth: 2\nfixed: 1\nlimit: .inf\naugment: true",
    "run1/metrics.csv": "step,zeta,loss,val_loss,val_acc\n"
    "1,0,3,2,0.1\n2,1,2,0.5,0.9\n3,0,1,0.7,0.8\n",
    "run2/hparams.yaml": "lr: 0.2\ndepth: deep\nfixed: 1\naugment: false",
    "run2/metrics.csv": "step,loss,val_loss\n1,3,0.4\n2,nan,nan\n",
    "run3/hparams.yaml": "lr: 0.05\nfixed: 1",
    "run3/metrics.csv": "step,loss\n1,0.5\n",
    "run10/metrics.csv": "step,loss\n1,7\n",
    "both/hparams.yaml": "lr: 0.3",
    "tb-multiformat.toml": '[best]\nzeta = "max"\nval_acc = "off"\n',
}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    logs = write(tmp_path_factory.mktemp("sweep"), SWEEP)
    declared = hp.hparams_config_pb(
        [hp.HParam("momentum", display_name="Momentum")], [hp.Metric("val_loss", group="eval")]
    )
    write_events(logs, summaries=[declared])
    write_events(logs / "native", {"step": [1], "loss": [4]}, {"lr": 0.4, "momentum": 0.9})
    write_events(logs / "native/eval", {"step": [1, 2, 3], "val_loss": [2, 0.25, 1]})
    write_events(logs / "both", {"step": [1], "loss": [5]}, {"lr": 9, "momentum": 0.5})
    write(logs, {"both/metrics.csv": "step,loss\n1,6\n"})
    with Board(f"--logdir={logs}") as board:
        board.expect(lambda: (len(board.tags()), len(board.sessions())), (7, 6))
        board.expect(lambda: len(board.series("native/eval", "val_loss")), 3)
        yield board


def test_columns_are_the_union_with_what_varies_first(board):
    infos = board.experiment()["hparamInfos"]
    assert [i["name"] for i in infos] == ["augment", "depth", "lr", "momentum", "fixed", "limit"]
    assert infos[0]["domainDiscrete"] == [False, True]
    assert infos[1]["domainDiscrete"] == ["2", "deep"]
    assert infos[3]["displayName"] == "Momentum"


def test_held_out_metrics_come_first_with_their_best(board):
    names = [":".join(info["name"].values()) for info in board.experiment()["metricInfos"]]
    names = [name.strip(":") for name in names]
    assert names[:4] == ["val_loss", "eval:val_loss", "loss", "best/val_loss"]
    assert names.index("loss") < names.index("zeta") < names.index("best/zeta")
    assert "best/val_acc" not in names
    assert "best/loss" not in names


def test_best_has_its_step_and_adds_no_chart(board):
    rows = board.sessions()
    assert rows["run1"]["metrics"]["best/val_loss"] == 0.5
    assert rows["run1"]["metrics"]["best_step/val_loss"] == 2
    assert rows["run2"]["metrics"] == {"best/val_loss": 0.4, "best_step/val_loss": 1}
    assert rows["native"]["metrics"]["eval:best/val_loss"] == 0.25
    assert not [tag for tags in board.tags().values() for tag in tags if tag.startswith("best")]


def test_show_metrics_draws_the_running_best(board):
    request = {"sessionName": "run1", "metricName": {"tag": "best/val_loss"}}
    evals = board.get("/data/plugin/hparams/metric_evals", json.dumps(request).encode())
    assert [point[1:] for point in evals] == [[1, 2], [2, 0.5], [3, 0.5]]


def test_logs_win_hparams_and_event_files_win_tags(board):
    row = board.sessions()["both"]
    assert (row["hparams"], row["metrics"]) == ({"lr": 0.3, "momentum": 0.5}, {"loss": 5})


def test_nan_does_not_misorder_a_sort(board):
    rows = board.sessions(colParams=[{"metric": {"tag": "loss"}, "order": "ORDER_ASC"}])
    assert list(rows) == ["run3", "run1", "native", "both", "run10", "run2"]


def test_mixed_types_sort_and_filter(board):
    ordered = board.sessions(colParams=[{"hparam": "depth", "order": "ORDER_DESC"}])
    assert list(ordered)[:2] == ["run2", "run1"]
    chosen = {"hparam": "depth", "filterDiscrete": ["2"], "excludeMissingValues": True}
    assert list(board.sessions(colParams=[chosen])) == ["run1"]
    assert ordered["run1"]["hparams"]["limit"] == "inf"


def test_a_run_is_not_given_the_hparams_of_its_prefix(board):
    assert board.sessions()["run10"]["hparams"] == {}


def download(board):
    experiment = board.experiment()
    shown = [True] * (len(experiment["hparamInfos"]) + len(experiment["metricInfos"]))
    request = {"allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 99}
    query = {
        "format": "csv",
        "request": json.dumps(request),
        "columnsVisibility": json.dumps(shown),
    }
    text = board.fetch(f"/data/plugin/hparams/download_data?{urllib.parse.urlencode(query)}")
    return [*csv.DictReader(io.StringIO(text.decode()))]


def test_the_download_holds_no_formula(logs):
    files = {"metrics.csv": "step,loss\n1,-2\n", "hparams.yaml": "'@note': =1+2\nshift: -0.25"}
    with Board(f"--logdir={write(logs, files)}") as board:
        assert board.wait(board.tags)
        [row] = download(board)
    assert (row["'@note"], row["shift"], row["loss"]) == ("'=1+2", "-0.25", "-2.0")


def test_csv_download(board):
    rows = {row["lr"]: row for row in download(board)}
    assert (rows["0.1"]["depth"], rows["0.1"]["loss"]) == ("2", "1.0")


@pytest.mark.parametrize(("flag", "name"), [("--logdir=", "."), ("--logdir_spec=a:", "a/.")])
def test_a_root_run_keeps_its_metrics_and_those_below(logs, flag, name):
    write(
        logs,
        {"hparams.yaml": "lr: 1", "metrics.csv": "step,a\n1,2\n", "train/log.csv": "step,a\n1,3\n"},
    )
    with Board(f"{flag}{logs}") as board:
        expected = {"hparams": {"lr": 1}, "status": "unknown", "metrics": {"a": 2, "train:a": 3}}
        board.expect(board.sessions, {name: expected})
        request = {"sessionName": name, "metricName": {"group": "train", "tag": "a"}}
        evals = board.get("/data/plugin/hparams/metric_evals", json.dumps(request).encode())
        assert [point[1:] for point in evals] == [[1, 3]]


def test_seeds_are_grouped_once_the_settings_say_so(logs):
    for lr, seed in [(1, 1), (1, 2), (2, 1)]:
        hparams = f"lr: {lr}\nseed: {seed}\nlabel: lr={lr} seed={seed}"
        write(logs / f"{lr}-{seed}", {"hparams.yaml": hparams, "log.csv": f"step,a\n1,{seed}\n"})
    with Board(f"--logdir={logs}") as board:

        def groups():
            found = board.session_groups().get("sessionGroups", [])
            firsts = ((g, first) for g in found for first in g["metricValues"][:1])
            return [(len(group["sessions"]), first["value"]) for group, first in firsts]

        board.expect(groups, [(1, 1), (1, 2), (1, 1)])
        write(logs, {"tb-multiformat.toml": 'group_over = ["seed"]'})
        board.expect(groups, [(2, 1.5), (1, 1)])
        assert board.sessions()["1-2"]["hparams"] == {"lr": 1, "label": "lr=1"}
