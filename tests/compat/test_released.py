"""What a release offered keeps working. The files in released/ are its own, and never change."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from tb_multiformat import read_scalars, summarize
from tests.compat import surface
from tests.support.logs import command, write
from tools.board import Board

RELEASED = Path(__file__).with_name("released")
SURFACE = json.loads((RELEASED / "surface.json").read_text())
POINTS = {
    ("a", "loss"): [(1, 0.5), (2, 0.25)],
    ("a", "val_acc"): [(1, 0.25), (2, 0.75)],
    ("b", "loss"): [(1, 1.5), (2, 0.125)],
    ("sim/out/arm=x", "énergie"): [(100, 3.5), (200, 2.5), (300, 1.5)],
}
RUN_KEYS = {"name", "status", "files", "hparams", "tags"}
FILE_KEYS = {"path", "reader", "step", "modified"}
NOTICE_KEYS = {"level", "path", "line", "cause", "remedy"}


def points_in(logdir):
    groups = read_scalars(logdir).groupby(["run", "tag"])
    return {key: list(zip(rows.step, rows.value, strict=True)) for key, rows in groups}


@pytest.mark.parametrize("name", SURFACE["signatures"])
def test_a_call_that_worked_still_does(name):
    before, now = SURFACE["signatures"][name], surface.signatures()[name]
    by_place = [each for each in before if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert now[: len(by_place)] == by_place
    assert [each for each in before if each not in now] == []
    assert [each for each in now if each not in before and each[2] == "required"] == []


@pytest.mark.parametrize("program", SURFACE["flags"])
def test_flags(program):
    assert set(SURFACE["flags"][program]) <= set(surface.flags()[program])


def test_every_settings_key_applies():
    assert points_in(RELEASED / "logs") == POINTS
    assert read_scalars(RELEASED / "logs", tags="énergie").wall_time[0] == 1704067200
    report = json.loads(command("inspect", RELEASED / "logs", "--json").stdout)
    assert [each for each in report["notices"] if each["path"].endswith(".toml")] == []


def test_the_keys_of_inspect():
    report = json.loads(command("inspect", RELEASED / "logs", "--json").stdout)
    run, tag_keys = report["runs"][0], {"points", "first_step", "last_step"}
    assert run.keys() >= RUN_KEYS
    assert run["files"][0].keys() >= FILE_KEYS
    assert run["tags"]["loss"].keys() >= tag_keys | {"first", "last", "min", "max"}
    assert report["notices"][0].keys() >= NOTICE_KEYS


def test_the_columns_of_compare_and_the_frames():
    statistics = "first first_step last last_step min min_step max max_step mean count".split()
    columns = {"run", "status", "hparams.lr", *(f"loss.{each}" for each in statistics)}
    rows = json.loads(command("compare", RELEASED / "logs", "--json").stdout)
    assert rows[0].keys() >= columns
    assert set(summarize(RELEASED / "logs")) >= columns
    assert list(read_scalars(RELEASED / "logs")) == ["run", "tag", "step", "wall_time", "value"]


def test_the_sources_route_and_the_dashboard_settings():
    with Board(f"--logdir={RELEASED / 'logs'}") as board:
        board.expect(lambda: board.get("/data/plugin/multiformat/sources")["progress"]["loaded"], 1)
        answer = board.get("/data/plugin/multiformat/sources?filter=jsonl&runs=0&notices=0")
        groups, metrics = board.session_groups()["sessionGroups"], board.sessions()["a"]["metrics"]
    assert answer["progress"].keys() >= {"read", "total", "loaded"}
    for page in (answer["runs"], answer["notices"]):
        assert page.keys() >= {"total", "start", "size", "items"}
    (run,), (notice,) = answer["runs"]["items"], answer["notices"]["items"]
    assert run.keys() >= RUN_KEYS | {"points"}
    assert (run["name"], run["tags"], run["points"], run["hparams"]) == ("b", 1, 2, 3)
    assert run["files"][0].keys() >= FILE_KEYS
    assert run["files"][0]["path"] == str(RELEASED / "logs/b/metrics.jsonl")
    assert notice.keys() >= NOTICE_KEYS
    assert ["a", "b"] in [[session["name"] for session in each["sessions"]] for each in groups]
    assert (metrics["best/loss"], "best/val_acc" in metrics) == (0.25, False)


def test_a_stored_export_opens():
    assert points_in(RELEASED / "export") == POINTS
    row = summarize(RELEASED / "export").set_index("run").loc["a"]
    assert (row["hparams.lr"], row["hparams.opt"]) == (0.5, "adam")


def test_a_stored_export_in_place_is_ignored_and_replaced(logs):
    shutil.copytree(RELEASED / "in-place", logs, dirs_exist_ok=True)
    assert points_in(logs) == {key: points for key, points in POINTS.items() if key[0] == "a"}
    write(logs, {"a/metrics.csv": "step,loss\n1,4\n"})
    assert command("export", logs, "--in-place").returncode == 0
    (stored,) = logs.glob("a/.tb-multiformat/events*")
    copy = write(logs.with_name("copy"), {stored.name: stored.read_bytes()})
    assert points_in(copy) == {(".", "loss"): [(1, 4)]}


def test_the_plugins_of_the_guide(logs, tmp_path):
    entry_points = (
        "[tb_multiformat.formats]\nnpz = npz_plugin:Npz\n"
        "[tb_multiformat.layouts]\njobs = jobs_layout:Jobs\n"
    )
    metadata = {"METADATA": "Name: guide\nVersion: 1\n", "entry_points.txt": entry_points}
    site = write(tmp_path / "site/guide-1.dist-info", metadata).parent
    for plugin in RELEASED.glob("*.py"):
        shutil.copy(plugin, site)
    write(logs, {"job/job.yaml": "model: {depth: 2}", "job/curve.csv": "step,x\n1,2\n"})
    (logs / "arrays").mkdir()
    np.savez(logs / "arrays/metrics.npz", step=[1, 2], loss=[0.5, 0.25], lr=0.1)
    done = command("inspect", logs, "--json", env={**os.environ, "PYTHONPATH": str(site)})
    arrays, job = json.loads(done.stdout)["runs"]
    assert (arrays["name"], arrays["files"][0]["reader"]) == ("arrays", "npz")
    assert (arrays["hparams"], arrays["tags"]["loss"]["last"]) == ({"lr": 0.1}, 0.25)
    assert (job["name"], job["status"], job["hparams"]) == ("job", "unknown", {"model.depth": 2})
    assert job["tags"]["x"]["last"] == 2
