"""`.wandb` files and MLflow's metric files are read by what is new."""

import random

import pytest

from tb_multiformat.layouts.trackers.mlflow import Metric
from tb_multiformat.layouts.trackers.wandb import RunFile
from tests.support.logs import append
from tests.support.trackers import Follower, wandb_exit, wandb_file, wandb_history, wandb_run


def wandb_bytes(steps, plus=0.5):
    rows = (wandb_history(step, {"x": step + plus, "_timestamp": 1}) for step in steps)
    return wandb_file([wandb_run("id"), *rows])


def mlflow_bytes(steps, plus=0.5):
    return "".join(f"1700000000000 {step + plus} {step}\n" for step in steps).encode()


each_format = pytest.mark.parametrize(
    ("form", "encode"),
    [(RunFile(), wandb_bytes), (Metric(), mlflow_bytes)],
    ids=["wandb", "mlflow"],
)


def only_curve(follower):
    (tags,) = follower.read().values()
    return tags["x"]


@each_format
def test_an_append_costs_only_its_own_bytes(logs, form, encode):
    data, follower = encode(range(30_000)), Follower(logs / "log", form, capacity=50)
    append(logs / "log", data[:-500])
    follower.read()
    append(logs / "log", data[-500:])
    assert only_curve(follower)[-1] == (29_999, 29_999.5)
    assert follower.bytes_read < len(data) / 3


@each_format
def test_a_file_that_arrives_in_torn_pieces_shows_only_whole_rows(logs, form, encode):
    data, follower = encode(range(5000)), Follower(logs / "log", form)
    cuts = sorted([98304, 98307, *random.Random(0).sample(range(70_000, len(data)), 10), len(data)])
    for cut in cuts:
        append(logs / "log", data[follower.parsed.stamp.size if follower.parsed else 0 : cut])
        shown = only_curve(follower)
        assert shown == [(step, step + 0.5) for step in range(len(shown))]
        is_torn = isinstance(form, Metric) and not data[:cut].endswith(b"\n")
        assert [n.kind for n in follower.parsed.notices] == ["unfinished-line"] * is_torn
    assert len(shown) == 5000


@each_format
@pytest.mark.parametrize("steps", [4000, 5000, 6000])
def test_a_file_that_is_rewritten_in_place_is_read_anew(logs, form, encode, steps):
    follower = Follower(logs / "log", form)
    append(logs / "log", encode(range(5000), plus=0.25))
    follower.read()
    (logs / "log").write_bytes(encode(range(steps), plus=0.75))
    assert only_curve(follower) == [(step, step + 0.75) for step in range(steps)]


@each_format
def test_steps_that_reach_back_into_the_sample_are_sorted_in(logs, form, encode):
    steps, follower = list(range(0, 10_000, 2)), Follower(logs / "log", form, capacity=20)
    for more in ([], [11], [13, 12], [20_000]):
        (logs / "log").write_bytes(encode(steps := steps + more))
        assert follower.agrees_with_a_fresh_reading()
        assert follower.parsed.runs[0].series["x"].count == len(set(steps))


def test_a_wandb_run_keeps_its_story_across_readings(logs):
    records = [
        wandb_run("id"),
        wandb_history(0, {"note": "x" * 200_000}),
        wandb_history(1, {"answer": "cat", "photo": {"_type": "image-file", "size": 9}}),
        wandb_history(2, {"answer": "dog", "x": 1}),
        wandb_history(3, {"answer": "7", "x": 2, "photo": {"_type": "image-file", "size": 9}}),
        wandb_exit(1),
    ]
    follower = Follower(logs / "log", RunFile())
    for count in range(2, len(records) + 1):
        (logs / "log").write_bytes(wandb_file(records[:count]))
        assert follower.agrees_with_a_fresh_reading()
    assert follower.read() == {"id": {"x": [(2, 1), (3, 2)]}}
    assert follower.parsed.runs[0].status == "failure"
    assert [(n.kind, n.count) for n in follower.parsed.notices] == [("media", 2)]


@pytest.mark.parametrize(
    ("form", "encode", "kind"),
    [(RunFile(), wandb_bytes, "damaged-block"), (Metric(), mlflow_bytes, "bad-line")],
)
def test_damage_is_counted_once_and_reading_goes_on(logs, form, encode, kind):
    data, follower = bytearray(encode(range(6000))), Follower(logs / "log", form)
    data[70_010:70_012] = b"??"
    for end in (70_100, 70_200, 100_000, len(data)):
        (logs / "log").write_bytes(data[:end])
        assert follower.agrees_with_a_fresh_reading()
    assert only_curve(follower)[-1][0] == 5999
    assert [(n.kind, n.count) for n in follower.parsed.notices] == [(kind, 1)]
