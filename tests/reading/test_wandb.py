"""W&B's axes, summaries and resumed runs, in the cases that a real job does not readily give."""

import gc
import os
import shutil

import pytest

from tb_multiformat.layouts.trackers.wandb import RunFile
from tests.support.logs import append, kinds, points, read, store_of, write
from tests.support.trackers import (
    Follower,
    wandb_axis,
    wandb_exit,
    wandb_file,
    wandb_history,
    wandb_run,
    wandb_summary,
)


def rows(steps, plus=0.5):
    return [wandb_history(step, {"x": step + plus, "_timestamp": 1}) for step in steps]


def save(logs, second, *records, mode="offline-"):
    path = f"{mode}run-20260101_0000{second:02}-id/run-id.wandb"
    return write(logs, {path: wandb_file(records)}) / path


@pytest.mark.parametrize(
    ("epochs", "steps", "notices"),
    [
        ([5, 6, 7], [5, 6, 7], []),
        ([5, None, 7], [5, 7], ["shared-step"]),
        ([5, 5, 5], [0, 1, 2], ["unfit-axis"]),
        ([1, 1.5, 2], [0, 1, 2], ["unfit-axis"]),
        ([1, float("nan"), 1e30], [0, 1, 2], ["unfit-axis"]),
    ],
)
def test_an_axis_gives_the_steps_if_it_can(logs, epochs, steps, notices):
    logged = [wandb_history(n, {"x": n, "epoch": epoch}) for n, epoch in enumerate(epochs)]
    save(logs, 0, wandb_run("id"), wandb_axis("*", "epoch"), *logged)
    found = read(logs)
    assert ([step for step, _ in points(found)["id"]["x"]], kinds(found)) == (steps, notices)


def test_axes_and_summaries_are_followed(logs):
    records = [
        wandb_run("id"),
        wandb_history(0, {"note": "x" * 100_000, "early": 1}),
        wandb_axis("*", "batch"),
        wandb_axis("val.*", "epoch"),
        wandb_axis("own", ""),
        wandb_summary({"x": 9, "best": 1}),
        wandb_history(1, {"batch": 50, "epoch": 3, "x": 1, "own": 1, "early": 2}),
        wandb_history(2, {"val": {"x": 2}}),
        wandb_summary({"best": 2, "own": 1}),
    ]
    follower = Follower(logs / "log", RunFile())
    for count in range(2, len(records) + 1):
        (logs / "log").write_bytes(wandb_file(records[:count]))
        assert follower.agrees_with_a_fresh_reading()
    assert follower.read()["id"] == {
        "batch": [(1, 50)],
        "epoch": [(50, 3)],
        "x": [(50, 1)],
        "val/x": [(3, 2)],
        "own": [(1, 1)],
        "early": [(0, 1), (1, 2)],
        "best": [(2, 2)],
    }


@pytest.mark.parametrize(
    ("later", "values", "notices"),
    [
        ([3, 4], [0.5, 1.5, 2.5, 3.25, 4.25], []),
        ([2, 3], [0.5, 1.5, 2.25, 3.25], ["shared-step"]),
        ([0, 1], [0.5, 1.5, 2.5, 0.25, 1.25], ["renumbered"]),
    ],
)
def test_a_resumed_run_goes_on(logs, later, values, notices):
    save(logs, 0, wandb_run("id", name="job"), *rows(range(3)), wandb_exit(1), mode="")
    save(logs, 1, wandb_run("id"), *rows(later, plus=0.25))
    archive = shutil.make_archive(logs.parent / "bucket", "zip", logs.parent, logs.name)
    for found in (read(logs), read(f"zip://{logs.name}::{archive}")):
        assert (points(found), kinds(found)) == ({"job": {"x": [*enumerate(values)]}}, notices)
        assert found.runs["job"].status == "unknown"


def test_each_file_of_a_resumed_run_is_followed(logs):
    def count():
        return {name: run.series["x"].count for name, run in store.reload().runs.items()}

    store = store_of(logs)
    save(logs, 1, wandb_run("id"), *rows(range(3000)))
    assert count() == {"id": 3000}
    last = save(logs, 2)
    last.write_bytes(b"")
    assert count() == {"id": 3000}
    append(last, wandb_file([wandb_run("id"), *rows(range(5))]))
    assert count() == {"id": 3005}
    save(logs, 1, wandb_run("id"), *rows(range(3010)))
    assert count() == {"id": 3015}
    first = save(logs, 0, wandb_run("id"), *rows(range(100)))
    assert count() == {"id": 3115}
    first.write_bytes(b"something else")
    assert count() == {"id": 3015}
    assert kinds(store.snapshot) == ["renumbered", "unreadable"]


def test_shared_processes_are_followed_and_resumed(logs):
    def process(second, count):
        times = range(second + 1, second + 1 + count)
        logged = [wandb_history(None, {"x": 100 * second + t, "_timestamp": t}) for t in times]
        save(logs, second, wandb_run("id", shared_since=second), *logged, mode="")
        return {tag: [v for _, v in each] for tag, each in points(store.reload())["id"].items()}

    store = store_of(logs)
    assert process(0, 3) == {"x": [1, 2, 3]}
    assert process(1, 2) == {"x": [1, 2, 3], "x/process_2": [102, 103]}
    assert process(0, 4) == {"x": [1, 2, 3, 4], "x/process_2": [102, 103]}
    process(10, 2)
    assert process(11, 1) == {"x": [1, 2, 3, 4, 1011, 1012], "x/process_2": [102, 103, 1112]}


def test_a_folder_of_the_same_second_is_the_same_run(logs):
    first = save(logs, 0, wandb_run("id"), *rows([0]))
    write(logs, {f"{first.parent.name}-1/run-id.wandb": wandb_file([wandb_run("id"), *rows([1])])})
    assert points(read(logs)) == {"id": {"x": [(0, 0.5), (1, 1.5)]}}


def test_a_run_is_read_after_garbage_is_collected(logs):
    """protobuf 4.23 and 4.24 crash if a message's class has been collected."""
    save(logs, 0, wandb_run("id"), *rows([0]))
    read(logs)
    gc.collect()
    assert points(read(logs)) == {"id": {"x": [(0, 0.5)]}}


def test_one_id_in_two_projects_is_two_runs(logs):
    for second, project in enumerate("ab"):
        save(logs, second, wandb_run("id", project, project), *rows([0], plus=second))
    assert points(read(logs)) == {"a": {"x": [(0, 0)]}, "b": {"x": [(0, 1)]}}


@pytest.mark.parametrize("folders", [1, 2])
@pytest.mark.parametrize("duplicate", [os.symlink, shutil.copytree])
def test_the_latest_run_shows_once(logs, duplicate, folders):
    files = [save(logs, second, wandb_run("id"), *rows([second])) for second in range(folders)]
    duplicate(files[-1].parent, logs / "latest-run")
    assert list(read(logs).runs) == ["id"]


def test_w_and_b_s_own_diagnostics_are_not_tried(logs):
    save(logs, 0, wandb_run("id"), *rows([0, 1]))
    write(logs, {"debug.log": "started\n", "debug-internal.log": '{"level": "INFO", "id": 1}\n'})
    assert kinds(read(logs)) == []
