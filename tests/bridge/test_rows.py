"""One true row for every job, as a real TensorBoard serves it."""

import csv
import io
import json
import urllib.parse

import pytest

from tb_multiformat.bridge.provider.columns import leading_hparams, metric_columns
from tb_multiformat.event_accumulator import EventAccumulator
from tb_multiformat.model.hparams import values_by_hparam
from tests.support.events import write_events
from tests.support.logs import command, write
from tools.board import Board

LOG = "step,val_loss\n1,0.5\n2,0.75\n"
SECRETS = ("hunter2", "sk-123", "s3cr3t", "my-pin")
JOBS = {
    "only/.hydra/config.yaml": "lr: 1\ndecay: None\nwandb: {api_key: sk-123}\npin: my-pin\n",
    "only/curves.csv": LOG,
    "nested/.hydra/config.yaml": "lr: 2\ndecay: 0.5\ndb: 'postgres://me:hunter2@host/x'\n",
    "events/config.yaml": "lr: 3\ndecay: ''\npublic_token: unmasked-0123456789abcdef\n",
    "huge/config.yaml": "lr: 4\n",
    "huge/metrics.csv": "step,val_loss\n1,2\n5000000000,1\n",
    "split/config.yaml": "lr: 5\n",
    "split/train.csv": "step,loss\n1,3\n",
    "split/val.csv": "step,loss\n1,4\n",
    "both/metrics.csv": "step,loss\n1,3\n2,2\n3,1\n",
    "tb-multiformat.toml": 'mask = ["pin"]\nunmask = ["public_*"]\n',
}


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    logs = write(tmp_path_factory.mktemp("jobs"), JOBS)
    curve = {"step": [1], "val_loss": [0.25]}
    write_events(logs / "nested/version_0", curve, {"k": 7, "password": "s3cr3t"})
    write_events(logs / "events/tb", curve)
    write_events(logs / "events/tb/1700000000.5", hparams={"added": 1})
    write_events(logs / "both", {"step": [1], "loss": [9]})
    return logs


@pytest.fixture(scope="module")
def board(logdir):
    with Board(f"--logdir={logdir}") as board:
        board.expect(lambda: len(board.tags()), 7)
        board.expect(lambda: board.series("both", "loss"), [(1, 9)])
        board.expect(lambda: board.sessions().get("nested", {}).get("hparams", {}).get("k"), 7)
        board.expect(lambda: board.sessions()["events"]["hparams"].get("added"), 1)
        yield board


def test_each_job_is_one_row_with_plain_columns(board):
    losses = {name: row["metrics"].get("val_loss") for name, row in board.sessions().items()}
    assert losses == {"only": 0.75, "nested": 0.25, "events": 0.25, "huge": 1, "split": None}


def test_an_only_log_keeps_its_run_and_draws_in_the_table(board):
    assert "only" not in board.tags()
    assert board.sessions()["only"]["metrics"]["best/val_loss"] == 0.5
    request = {"sessionName": "only", "metricName": {"tag": "val_loss"}}
    evals = board.get("/data/plugin/hparams/metric_evals", json.dumps(request).encode())
    assert [point[1:] for point in evals] == [[1, 0.5], [2, 0.75]]
    assert sorted(board.chart("val_loss")) == [
        "events/tb",
        "huge",
        "nested/version_0",
        "only/curves",
    ]


def test_unset_values_leave_a_column_numeric(board):
    types = {info["name"]: info["type"] for info in board.experiment()["hparamInfos"]}
    assert types["decay"] == "DATA_TYPE_FLOAT64"


def test_a_huge_step_is_exact_in_its_chart(board):
    assert board.series("huge", "val_loss")[-1] == (5_000_000_000, 1)


def test_a_download_has_distinct_headers(board):
    query = {
        "format": "csv",
        "request": json.dumps({"allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 99}),
        "columnsVisibility": json.dumps([True] * 99),
    }
    text = board.fetch(f"/data/plugin/hparams/download_data?{urllib.parse.urlencode(query)}")
    rows = {row["lr"]: row for row in csv.DictReader(io.StringIO(text.decode()))}
    assert (rows["5.0"]["train.loss"], rows["5.0"]["val.loss"]) == ("3.0", "4.0")


def test_no_secret_is_shown_anywhere(board, logdir, tmp_path):
    assert command("export", logdir, "--to", tmp_path / "out").returncode == 0
    exported = b"".join(f.read_bytes() for f in (tmp_path / "out").rglob("*") if f.is_file())
    for text in (
        json.dumps([board.sessions(), board.experiment()]),
        command("inspect", logdir).stdout,
        command("compare", logdir, "--csv").stdout,
        exported.decode("latin-1"),
    ):
        assert "postgres://me:***@host/x" in text
        assert "unmasked-0123" in text
        assert not [secret for secret in SECRETS if secret in text]


def test_reports_count_what_is_served_and_say_what_is_not(board, logdir):
    report = json.loads(command("inspect", "--json", logdir).stdout)
    [run] = (run for run in report["runs"] if run["name"] == "both")
    assert (run["tags"]["loss"]["points"], run["tags"]["loss"]["last"]) == (1, 9)
    assert [notice["kind"] for notice in report["notices"]] == ["events-win"]
    sources = board.get("/data/plugin/multiformat/sources?filter=both")
    assert [run["points"] for run in sources["runs"]["items"]] == [1]
    assert [notice["kind"] for notice in sources["notices"]["items"]] == ["events-win"]


def leading(rows):
    return leading_hparams(rows, values_by_hparam(rows.values()))


def rows_of(values, folder=""):
    rows = {}
    for name, each in values.items():
        for place, value in enumerate(each):
            rows.setdefault(f"{folder}{place}", {})[name] = value
    return rows


def test_each_study_has_its_own_settings_on_the_first_screen():
    large = {name: [1, 2, 3, 4] for name in "abcdef"} | {"epochs": [5] * 4}
    small = {"width": [1, 2], "rate": [1, 2], "epochs": [9, 9]}
    marked = leading(rows_of(large, "large/") | rows_of(small, "small/"))
    assert sorted(marked) == ["a", "b", "c", "rate", "width"]


def test_in_one_study_every_setting_that_varies_is_marked():
    assert leading(rows_of({name: [1, 2] for name in "abcdefgh"})) == {*"abcdefgh"}


def test_rows_share_a_score_where_their_own_would_not_fit_on_the_first_screen():
    tags = {name: [f"val_acc_{name}", "loss"] for name in "abcdef"} | {"g": ["wins"]}
    columns = [tag for _, tag in metric_columns(tags, set(tags), {}, lambda _: {})]
    assert columns[:3] == ["loss", "wins", "val_acc_a"]


def test_the_first_hparams_are_those_that_somebody_chose():
    values = {name: [1, 2, 3, 4] for name in ("lr", "wd", "seed", "width", "warmup")}
    values |= {"a_rare": [1, 2], "batch": [8] * 4, "label": [*"abcd"], "data_dir": [*"abcd"]}
    values |= {"ckpt": ["/a", "/b", "/c", "/d"], "commit": ["0a1b2c3d", "4e5f6a7b"] * 2}
    assert leading(rows_of(values)) == {"lr", "wd", "seed", "width", "warmup"}


def test_only_hparams_that_differ_are_marked_as_differing():
    values = {"lr": [1, 2], "batch_size": [8, 8], "data_dir": ["/data"] * 2, "epochs": [3, 3]}
    assert leading(rows_of(values)) == {"lr"}


def test_every_row_has_a_score_before_any_best_column():
    tags = {"a": ["val_loss", "val_acc"], "b": ["value", "x"], "c": ["metrics/mAP50-95(B)"]}
    columns = [tag for _, tag in metric_columns(tags, set(tags), {}, lambda _: {})]
    assert columns[:4] == ["metrics/mAP50-95(B)", "val_acc", "value", "best/metrics/mAP50-95(B)"]


def test_the_accumulator_s_reservoir_answers_for_logs_too(logs):
    write(logs, {"metrics.csv": "step,loss,acc\n1,3,0.5\n2,2,0.75\n"})
    write_events(logs, {"step": [1], "loss": [9]})
    accumulator = EventAccumulator(logs).Reload()
    scalars = accumulator.scalars
    assert scalars.Keys() == accumulator.Tags()["scalars"] == ["loss", "acc"]
    values = {tag: [event.value for event in scalars.Items(tag)] for tag in scalars.Keys()}
    assert values == {"loss": [9], "acc": [0.5, 0.75]}
    with pytest.raises(KeyError):
        scalars.Items("absent")
