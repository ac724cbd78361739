import math

import pandas as pd
import pytest

from tb_multiformat import read_scalars, summarize
from tests.support.events import START, write_events
from tests.support.logs import save, write


@pytest.fixture
def logs(logs):
    write_events(logs / "events", {"step": range(1500), "loss": range(1500)}, {"lr": 0.5})
    save(logs / "long[1]" / "metrics.csv", {"step": range(30_000), "loss": range(30_000)})
    files = {
        "a/log.csv": "step,loss,acc\n2,3,\n4,1,0.5\n6,nan,\n",
        "a/val/log.csv": "step,acc\n1,1\n",
    }
    return write(logs, {**files, "a/args.yaml": "lr: 0.1\nstatus: odd"})


def test_every_point_of_logs_and_event_files(logs):
    frame = read_scalars(logs)
    assert list(frame) == ["run", "tag", "step", "wall_time", "value"]
    assert frame.groupby("run").size().to_dict() == {
        "a": 4,
        "a/val": 1,
        "events": 1500,
        "long[1]": 30_000,
    }
    assert frame[frame.run == "events"].iloc[-1].tolist() == [
        "events",
        "loss",
        1499,
        START + 1499,
        1499,
    ]
    assert [str(kind) for kind in frame.dtypes[2:]] == ["int64", "float64", "float64"]


def test_filters_take_names_and_globs(logs):
    assert set(read_scalars(logs, runs="long[1]").run) == {"long[1]"}
    assert read_scalars(logs, runs=["a*"], tags=["acc"]).value.tolist() == [0.5, 1]
    assert list(read_scalars(logs, tags=[])) == ["run", "tag", "step", "wall_time", "value"]
    assert set(read_scalars({"x": logs / "a"}).run) == {"x/.", "x/val"}


def test_a_row_a_run(logs):
    table = summarize(logs).set_index("run")
    row = table.loc["a"]
    assert math.isnan(row["loss.last"])
    assert row.filter(like="loss.").dropna().to_dict() == {
        "loss.first": 3,
        "loss.first_step": 2,
        "loss.last_step": 6,
        "loss.mean": 2,
        "loss.min": 1,
        "loss.min_step": 4,
        "loss.max": 3,
        "loss.max_step": 2,
        "loss.count": 3,
    }
    assert table["hparams.lr"].tolist()[:3] == [0.1, 0.1, 0.5]
    assert row["hparams.status"] == "odd"
    assert pd.isna(row["status"])
    assert table["acc.count"].tolist() == [1, 1, 0, 0]
    assert table.loc["long[1]", "loss.mean"] == 14_999.5


def test_an_empty_logdir_is_empty_and_a_missing_one_is_an_error(tmp_path):
    (tmp_path / "empty").mkdir()
    assert read_scalars(tmp_path / "empty").empty
    assert summarize(tmp_path / "empty").empty
    with pytest.raises(FileNotFoundError, match="absent"):
        summarize(tmp_path / "absent")
