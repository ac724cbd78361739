"""Guild's dependencies, pipelines and exports, and what `tb-multiformat guild` hands to it."""

import json
import os
import shutil
import time
import zipfile

import pytest

from tb_multiformat import read_scalars, summarize
from tb_multiformat.reports.guild_scalars import ScalarSource, with_logs
from tests.support.events import write_events
from tests.support.logs import append, command, points, read, store_of, write

TRAIN, TEST, REPORT = (digit * 32 for digit in "abc")
LOSS = "epoch,loss\n1,0.5\n2,0.25\n"
STARTED = time.time() - 100


def guild_run(folder, operation, files=None, *, after=(), **meta):
    sources = {f"d{n}": {"uri": "operation:x", "config": each} for n, each in enumerate(after)}
    records = {
        "opref": f"guildfile:. 1 '' {operation}",
        "attrs/id": folder.name,
        "attrs/initialized": str(int(STARTED * 1e6)),
        "attrs/deps": json.dumps({name: {name: each} for name, each in sources.items()}),
        **{name if name == "manifest" else f"attrs/{name}": text for name, text in meta.items()},
    }
    write(folder / ".guild", records)
    return write(folder, files or {})


def hparams_of(logs):
    return {run.id: run.hparams for run in read(logs).runs.values()}


def values(logs, tag):
    frame = read_scalars(logs)
    return list(frame[frame.tag == tag].value)


@pytest.mark.parametrize("log", ["metrics.csv", "my_log.csv", "out/metrics.csv"])
def test_a_log_beats_the_output_scalar_of_its_name(logs, log):
    run = guild_run(logs / TRAIN, "train", {log: LOSS})
    write_events(run / ".guild", {"step": [0], "loss": [9], "printed": [3]})
    assert (values(logs, "loss"), values(logs, "printed")) == ([0.5, 0.25], [3])


def test_a_printed_curve_beats_a_lone_score_and_own_event_files_beat_both(logs):
    run = guild_run(logs / TRAIN, "train", {"results.json": '{"accuracy": 0.75}', "log.csv": LOSS})
    write_events(run / ".guild", {"step": [1, 2], "accuracy": [0.25, 0.5], "loss": [9, 9]})
    write_events(run, {"step": [1], "loss": [4]})
    assert (values(logs, "accuracy"), values(logs, "loss")) == ([0.25, 0.5], [4])


def test_flags_do_not_replace_the_operation_or_the_label(logs):
    guild_run(logs / TRAIN, "train", flags="operation: add\nlabel: cat", label="first")
    flags = {"flags.operation": "add", "flags.label": "cat"}
    assert hparams_of(logs)[TRAIN] == {"operation": "train", "label": "first", **flags}


def test_a_secret_flag_stays_out_of_the_name(logs):
    guild_run(logs / TRAIN, "train", label="api_key=hunter2 lr=0.1")
    assert list(read(logs).runs) == ["aaaaaaaa train api_key=*** lr=0.1"]
    write(logs, {"tb-multiformat.toml": 'mask = ["lr"]\nunmask = ["api_key"]'})
    assert list(read(logs).runs) == ["aaaaaaaa train api_key=hunter2 lr=***"]


def test_a_run_inherits_the_flags_of_all_that_came_before(logs):
    guild_run(logs / TRAIN, "train", flags="lr: 0.1", after=[REPORT])  # Even in a circle.
    guild_run(logs / TEST, "test", flags=f"k: 5\nd0: {TRAIN}", after=[TRAIN, "d" * 32])
    guild_run(logs / REPORT, "report", flags="lr: 7", after=[TEST])
    expected = {"operation": "report", "lr": 7, "d0": TEST, "test.k": 5, "train.lr": 0.1}
    assert hparams_of(logs)[REPORT] == hparams_of(logs / REPORT)[REPORT] == expected


def test_two_upstream_runs_of_one_operation_stay_apart(logs):
    guild_run(logs / TRAIN, "train", flags="lr: 0.1")
    guild_run(logs / TEST, "train", flags="lr: 0.2")
    guild_run(logs / REPORT, "ensemble", after=[TRAIN, TEST])
    row = summarize(logs).set_index("run").loc["cccccccc ensemble"]
    assert (row["hparams.train.lr"], row["hparams.train#2.lr"]) == (0.1, 0.2)


def test_a_log_that_appears_in_a_copied_folder_is_the_runs_own(logs):
    run = guild_run(logs / TEST, "test", {"out/old/log.csv": LOSS}, manifest="d out - file:out")
    os.utime(run / "out/old/log.csv", (STARTED - 50,) * 2)
    store = store_of(logs)
    assert not points(store.load())
    write(run, {"out/new/log.csv": "epoch,f1\n1,0.5\n"})
    assert list(points(store.load()).values()) == [{"f1": [(1, 0.5)]}]


def test_an_upstream_log_counts_once_although_its_copy_has_a_new_time(logs):
    guild_run(logs / TRAIN, "train", {"out/a/log.csv": LOSS, "out/b/log.csv": LOSS})
    files = {"up/out/a/log.csv": LOSS, "up/out/b/log.csv": LOSS.replace("25", "75")}
    guild_run(logs / TEST, "tune", files, after=[TRAIN], manifest="d up/out - operation:train")
    assert sorted(values(logs, "loss")) == [0.25, 0.25, 0.5, 0.5, 0.5, 0.75]


def test_a_copied_project_folder_is_no_run_whatever_its_times(logs, tmp_path):
    origin = write(tmp_path / "project/pretrained", {"log.csv": LOSS})
    paths = [os.path.relpath(origin, logs / TEST)]
    files = {"pretrained/log.csv": LOSS, "pretrained/tuned/log.csv": "epoch,f1\n1,0.5\n"}
    meta = {
        "manifest": "d pretrained - file:pretrained",
        "deps": json.dumps({"r": {"r": {"uri": "file:pretrained", "paths": paths}}}),
    }
    guild_run(logs / TEST, "test", files, **meta)
    assert list(points(read(logs)).values()) == [{"f1": [(1, 0.5)]}]


def test_a_linked_folder_is_never_the_runs_own(logs, tmp_path):
    run = guild_run(logs / TEST, "test", manifest="d out - file:out")
    (run / "out").symlink_to(write(tmp_path / "shared", {"log.csv": LOSS}))
    assert not points(read(logs))


@pytest.mark.parametrize("exported_alone", [False, True])
def test_each_step_of_an_exported_pipeline_shows_once(logs, exported_alone):
    pipeline = guild_run(logs / REPORT, "pipeline", steps="[train, test]")
    guild_run(logs / TRAIN, "train", {"metrics.csv": LOSS}, flags="lr: 0.1")
    guild_run(logs / TEST, "test", after=[TRAIN])
    for step, run_id in (("train", TRAIN), ("test", TEST)):
        (shutil.move if exported_alone else shutil.copytree)(logs / run_id, pipeline / step)
    runs = read(logs).runs
    assert sorted(runs) == ["aaaaaaaa train", "bbbbbbbb test", "cccccccc pipeline"]
    assert runs["bbbbbbbb test"].hparams["train.lr"] == 0.1


def test_a_zipped_export_is_noticed(logs, tmp_path):
    run = guild_run(tmp_path / TRAIN, "train", {"metrics.csv": LOSS})
    logs.mkdir(exist_ok=True)
    with zipfile.ZipFile(logs / "runs.zip", "w") as archive:
        for path in (run, *run.rglob("*")):
            archive.write(path, path.relative_to(tmp_path))
    with zipfile.ZipFile(logs / "model.zip", "w") as archive:
        archive.writestr("policy.pth", "x" * 100)
    for logdir in (logs, logs / "runs.zip"):
        (notice,) = read(logdir).notices
        assert (notice.kind, notice.level) == ("zipped-export", "dropped")
    shutil.unpack_archive(logs / "runs.zip", logs)
    snapshot = read(logs)
    assert (list(snapshot.runs), snapshot.notices[0].level) == (["aaaaaaaa train"], "skipped")


def guild_sees(run, **events):
    theirs = [ScalarSource(str(run / folder), "1", each) for folder, each in events.items()]
    return {os.path.relpath(s.path, run): list(s.scalars) for s in with_logs(str(run), theirs)}


def test_guild_gets_each_tag_from_the_source_that_the_dashboards_show(logs):
    files = {"metrics.csv": "epoch,loss,acc\n1,0.5,1\n", "val/metrics.csv": "epoch,f1\n3,0.75\n"}
    run = guild_run(logs / TRAIN, "train", {**files, "results.json": '{"auc": 0.875}'})
    events = {
        ".": [("acc", 2.0, 1)],
        ".guild": [("loss", 9.0, 0), ("f1", 9.0, 0), ("printed", 3.0, 0)],
        ".tb-multiformat": [("loss", 8.0, 0)],
    }
    assert {folder: sorted(each) for folder, each in guild_sees(run, **events).items()} == {
        ".": [("acc", 2, 1), ("auc", 0.875, 3), ("loss", 0.5, 1)],
        ".guild": [("printed", 3, 0)],
        "val": [("f1", 0.75, 3)],
    }


def test_guild_gets_the_runs_of_one_file_apart_and_a_pipelines_steps(logs):
    log = "seed,step,loss\n1,0,0.5\n1,1,0.25\n2,0,4\n2,1,2\n"
    guild_run(logs / TRAIN, "train", {"metrics.csv": log})
    pipeline = guild_run(logs / REPORT, "pipeline")
    (pipeline / "train").symlink_to(f"../{TRAIN}")
    seen = guild_sees(pipeline)["train"]
    assert {tag: value for tag, value, _ in seen} == {"seed=1/loss": 0.25, "seed=2/loss": 2}


def test_guilds_digest_follows_a_log_and_its_settings_without_reading_it(logs, monkeypatch):
    run = guild_run(logs / "runs" / TRAIN, "train", {"metrics.csv": LOSS})
    monkeypatch.delattr("tb_multiformat.reports.guild_scalars.load_once")

    def digest():
        (source,) = with_logs(str(run), [])
        return source.digest

    time.sleep(0.1)  # A file this new could change without its stamp changing.
    first = digest()
    assert digest() == first
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "*.csv"\ndrop = ["x"]'})
    second = digest()
    append(run / "metrics.csv", "3,0.125\n")
    assert len({first, second, digest()}) == 3


def test_the_command_says_what_to_install():
    done = command("guild", "compare", "--help")
    assert (done.returncode, "pip install guildai" in done.stderr) == (2, True)
