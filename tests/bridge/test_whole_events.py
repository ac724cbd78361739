"""What this package adds about event files is true of all their points."""

import threading
import time

import pytest
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.data import provider

from tb_multiformat import MultiformatDataProvider, read_scalars, summarize
from tb_multiformat.bridge.events.folders import event_folders
from tb_multiformat.bridge.events.whole import FollowedScalars
from tests.support.events import as_file, point, session_start, write_launches
from tests.support.logs import write
from tools.board import Board

CONFIG = "width: 8\n"


def write_dip(folder, dip, low=0.125, count=3000):
    events = [point("val_loss", step, low if step == dip else 0.5) for step in range(count)]
    paths = write_launches(folder, events)
    write(folder, {"config.yaml": CONFIG})
    return paths[0]


def bests(data, tags=("best/val_loss", "best_step/val_loss")):
    found = data.read_last_scalars(
        experiment_id="", plugin_name="scalars", run_tag_filter=provider.RunTagFilter(tags=tags)
    )
    return {run: [row[tag].value for tag in tags] for run, row in found.items() if row}


def expect_bests(data, expected):
    deadline = time.monotonic() + 30
    while bests(data) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert bests(data) == expected


@pytest.mark.parametrize(("flag", "prefix"), [("--logdir=", ""), ("--logdir_spec=s:", "s/")])
def test_the_table_has_the_true_best_of_a_long_run(logs, flag, prefix):
    dips = {"a": 150, "b": 1217, "c": 2640}
    for run, dip in dips.items():
        write_dip(logs / run, dip)
    expected = {
        prefix + run: {"val_loss": 0.5, "best/val_loss": 0.125, "best_step/val_loss": dip}
        for run, dip in dips.items()
    }
    with Board(f"{flag}{logs}", "--samples_per_plugin=scalars=10") as board:
        board.expect(lambda: {n: row["metrics"] for n, row in board.sessions().items()}, expected)
        curve = board.series(f"{prefix}b", "best/val_loss")
    assert curve[-1] == (2999, 0.125)


def test_the_best_follows_every_file_of_a_live_run(logs):
    earlier, _ = write_launches(logs / "a", [point("val_loss", 1, 0.5)], [point("lr", 1, 0.5)])
    write(logs, {"a/config.yaml": CONFIG})
    with MultiformatDataProvider(logs, max_points=5) as data:
        expect_bests(data, {"a": [0.5, 1]})
        with earlier.open("ab") as file:
            file.write(as_file(point("val_loss", s, abs(s - 77) / 8) for s in range(2, 500)))
        expect_bests(data.reload(), {"a": [0, 77]})


def test_a_best_is_empty_until_it_is_known_and_so_is_its_groups(logs, monkeypatch):
    for seed in (1, 2):
        write_dip(logs / f"s{seed}", 7, seed / 8, count=50)
        write(logs, {f"s{seed}/config.yaml": f"width: 8\nseed: {seed}\n"})
    write(logs, {"tb-multiformat.toml": 'group_over = ["seed"]'})
    write(logs, {"s2/metrics.csv": "step,val_loss\n1,0.9\n2,0.01\n"})  # The event files win.
    gate, reload, read = threading.Event(), FollowedScalars.reload, set()

    def slow(self):
        read.update(self.tags)
        if "s2" in self._folder:
            gate.wait(30)
        return reload(self)

    monkeypatch.setattr(FollowedScalars, "reload", slow)
    with MultiformatDataProvider(logs, max_points=5) as data:
        assert bests(data) == {}
        gate.set()
        expect_bests(data, {"s1": [0.125, 7], "s2": [0.25, 7]})
    assert read == {"val_loss"}


@pytest.mark.parametrize("place", ["logs", "elsewhere"])
def test_another_providers_best_comes_from_files_only_if_they_are_its_own(logs, tmp_path, place):
    write_dip(logs / "a", 1217)
    write_dip(tmp_path / "elsewhere" / "a", 3, 0.25, count=5)
    theirs = EventMultiplexer(tensor_size_guidance={"scalars": 10})
    theirs.AddRunsFromDirectory(str(tmp_path / place)).Reload()
    if place == "elsewhere":  # At another time than the run of that name in the logdir.
        with next((tmp_path / place / "a").glob("events.*")).open("ab") as file:
            file.write(as_file([point("val_loss", 5, 0.5)]))
        theirs.Reload()
    with MultiformatDataProvider(logs, MultiplexerDataProvider(theirs, "")) as data:
        expect_bests(data, {"a": [0.125, 1217] if place == "logs" else [0.25, 3]})


def test_every_view_leaves_out_the_steps_that_purge_step_voided(logs):
    first = [point("val_loss", step, 0.125 if step == 8 else 0.75) for step in range(10)]
    second = [session_start(5), *(point("val_loss", step, 0.5) for step in range(5, 12))]
    write_launches(logs / "job", first, second)
    write(logs, {"job/config.yaml": CONFIG})
    expected = [(step, 0.75 if step < 5 else 0.5) for step in range(12)]
    with Board(f"--logdir={logs}") as board:
        board.expect(lambda: board.series("job", "val_loss"), expected)
        board.expect(
            lambda: board.sessions().get("job", {}).get("metrics", {}).get("best/val_loss"), 0.5
        )
    frame = read_scalars(logs)
    assert list(zip(frame.step, frame.value, strict=True)) == expected
    assert summarize(logs).iloc[0]["val_loss.min"] == 0.5


def test_a_resume_where_the_job_stopped_and_a_first_session_start_void_nothing(logs):
    first = [point("loss", 0, 1), session_start(0), point("loss", 1, 1)]
    write_launches(logs / "job", first, [session_start(2), point("loss", 2, 0.5)])
    assert read_scalars(logs).step.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("links", "more"),
    [
        ({"a/top": "..", "b/top": ".."}, []),
        ({"a/other": "../b", "b/other": "../a"}, []),
        ({"a/self": ".", "a/up": "../..", "a/torn": "torn"}, ["a/up/far"]),
        ({"latest": "b", "a/top": ".."}, ["latest"]),
        ({"far": "../far"}, ["far"]),
    ],
)
def test_links_are_followed_but_not_round_a_loop(logs, links, more):
    for folder in (logs / "a", logs / "b", logs.parent / "far"):
        write_launches(folder, [point("loss", 1, 0.5)])
    for link, target in links.items():
        (logs / link).symlink_to(target)
    expected = sorted(["a", "b", *more])
    assert sorted(event_folders(str(logs))) == [str(logs / run) for run in expected]
    assert read_scalars(logs).run.tolist() == expected
