"""One job is one run, and each of its tags comes from its best record."""

import json
import logging.handlers
import os
import time

import pytest
from tensorboard.plugins.scalar.summary import scalar_pb as v1_scalar_pb
from tensorboard.plugins.scalar.summary_v2 import scalar_pb

from tb_multiformat import read_scalars, summarize
from tb_multiformat.files.spliced import END_BYTES
from tb_multiformat.formats.event_sample import sample_scalars
from tests.support.events import as_file, event_pb2, point, write_events
from tests.support.logs import append, csv_text, kinds, points, read, store_of, write

STEPS = range(10, 81, 10)
SETTINGS = "Namespace(lr=0.003, batch_size=64)\n"
TRACEBACK = 'Traceback (most recent call last):\n  File "fit.py", line 3\nMemoryError\n'


def loss(step, shift=0.0):
    return round(2 / (1 + step / 250) + shift, 4)


def curve(steps=STEPS, shift=0.0):
    return [(step, loss(step, shift)) for step in steps]


def printed(steps=STEPS, shift=0.0):
    return "".join(f"step {step} loss {value}\n" for step, value in curve(steps, shift))


def columns(tag="loss", steps=STEPS, shift=0.0):
    return {"step": [*steps], tag: [loss(step, shift) for step in steps]}


WITH_ACC = "".join(f"step {step} loss {loss(step):.2f} acc {step / 100}\n" for step in STEPS)
ACC = [(step, step / 100) for step in STEPS]


def tags(logs):
    """Of logs and event files together."""
    return {run: set(each.tag) for run, each in read_scalars(logs).groupby("run", observed=True)}


def rows(logs):
    return {name: dict(run.hparams) for name, run in read(logs).runs.items() if run.is_row}


@pytest.mark.parametrize("tag", ["loss", "train/loss", "criterion"])
@pytest.mark.parametrize(
    ("log", "table", "run"),
    [
        ("job/train.log", "job/metrics.csv", "job"),
        ("job/slurm-7.out", "job/metrics.csv", "job"),
        ("job/logs/fit.log", "job/metrics.csv", "job"),
        ("job/fit.log", "job/fit.csv", "job/fit"),
        ("nohup.out", "a/b/metrics.csv", "a/b"),
    ],
)
def test_a_table_beats_the_console_only_for_the_metrics_that_it_has(logs, log, table, run, tag):
    write(logs, {log: WITH_ACC, table: csv_text(columns(tag))})
    assert points(read(logs)) == {run: {tag: curve(), "acc": ACC}}


@pytest.mark.parametrize("tag", ["loss", "Loss/train", "criterion"])
@pytest.mark.parametrize("run", ["job", "job/tb", "job/runs/Jan05_09-30-00_host"])
def test_so_do_event_files(logs, run, tag):
    write_events(logs / run, columns(tag, range(1, 81)))
    assert not read(write(logs, {"job/fit.log": printed()})).runs
    assert tags(write(logs, {"job/fit.log": WITH_ACC})) == {run: {tag, "acc"}}


@pytest.mark.filterwarnings("error")
def test_values_agree_through_zeros_and_a_divergence(logs):
    values = [0.5123, 0.0, 0.2567, 0.0, float("inf"), float("nan")]
    log = "".join(f"step {step} loss {value:.2f}\n" for step, value in enumerate(values))
    write(logs, {"a.log": log, "b.csv": csv_text({"step": range(6), "criterion": values})})
    assert list(points(read(logs))) == ["b"]


def test_a_running_mean_yields_by_its_name_but_not_to_another_split(logs):
    write(logs, {"a/train.log": printed(shift=0.1), "a/log.csv": csv_text(columns("train_loss"))})
    write(logs, {"b/train.log": printed(shift=0.1), "b/val.csv": csv_text(columns())})
    assert points(read(logs)) == {
        "a": {"train_loss": curve()},
        "b": {"loss": curve(shift=0.1)},
        "b/val": {"loss": curve()},
    }


@pytest.mark.parametrize("run", ["lightning_logs/version_0", "runs/Jan05_09-30-00_host", "csv"])
def test_a_logger_s_folder_is_the_job_s_whatever_its_values(logs, run):
    write(logs, {"fit.log": printed(shift=0.1), f"{run}/metrics.csv": csv_text(columns())})
    assert points(read(logs)) == {run: {"loss": curve()}}


def test_of_several_jobs_only_the_one_that_wrote_the_table_yields(logs):
    write(logs, {f"slurm-{n}.out": printed(shift=n) for n in range(3)})
    found = points(read(write(logs, {"metrics.csv": csv_text(columns(shift=1))})))
    assert found == {
        run: {"loss": curve(shift=n)} for n, run in enumerate(["slurm-0", ".", "slurm-2"])
    }


def test_each_log_of_a_sweep_finds_its_event_files(logs):
    for n in range(30):
        write(logs, {f"logs/slurm-{n}.out": printed(shift=n / 7)})
        write_events(logs / f"out/{30 - n}", columns(shift=n / 7))
    assert list(read(write(logs, {"logs/slurm-99.out": printed(shift=9)})).runs) == [
        "logs/slurm-99"
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"lr_schedule.csv": csv_text({"step": STEPS, "lr": [1 / step for step in STEPS]})},
        {"summary.csv": "job,lr,final_loss\n700,0.1,0.5\n701,0.2,0.4\n702,0.3,0.3\n"},
        {"baseline/metrics.csv": csv_text(columns(shift=0.5))},
        {"runs/baseline/metrics.csv": csv_text(columns(shift=0.5))},
        {"best.csv": csv_text(columns("best_loss", STEPS[:4]))},
    ],
)
def test_a_file_of_other_numbers_takes_nothing_from_a_log(logs, files):
    write(logs / "vit", {"train.log": printed(), **files})
    assert points(read(logs))["vit"]["loss"] == curve()


def test_a_log_that_yields_still_gives_its_settings_and_its_crash(logs):
    files = {"train.log": SETTINGS + printed() + TRACEBACK, "metrics.csv": csv_text(columns())}
    [run] = read(write(logs, {**files, "config.yaml": "lr: 1\n"})).runs.values()
    assert (run.hparams, run.status) == ({"lr": 1, "batch_size": 64}, "failure")


@pytest.mark.parametrize(("files", "row"), [({}, "job/csv"), ({"config.yaml": "k: 1\n"}, "job")])
def test_printed_settings_make_no_run_of_their_own(logs, files, row):
    saved = {"csv/metrics.csv": csv_text(columns()), **files}
    write(logs / "job", {"train.log": SETTINGS + printed(), **saved})
    assert (set(read(logs).runs), list(rows(logs))) == ({"job/csv", row}, [row])
    assert rows(logs)[row]["lr"] == 0.003


def test_event_files_that_catch_up_are_noticed(logs):
    events = "events.out.tfevents.1.host"
    store = store_of(write(logs, {"train.log": printed(), events: b""}))
    assert points(store.load()) == {".": {"loss": curve()}}
    logged = [point("train/loss", *each) for each in curve()]
    for each in logged:
        each.wall_time = time.time()
    append(logs / events, as_file(logged))
    assert points(store.load()) == {}


@pytest.mark.parametrize("summary_of", [scalar_pb, v1_scalar_pb])
def test_the_scalars_in_a_stretch_of_an_event_file(summary_of):
    summaries = {step: summary_of("a/é", step / 4).SerializeToString() for step in (0, 7, 70_000)}
    events = [event_pb2.Event(wall_time=1.7e9, step=step) for step in summaries]
    for event in events:
        event.summary.ParseFromString(summaries[event.step])
    [(tag, series)] = sample_scalars(as_file(events)[5:-2]).items()
    assert tag == events[0].summary.value[0].tag
    assert (series.steps.tolist(), series.values.tolist()) == ([0, 7, 70_000], [0, 1.75, 17_500])


def test_a_long_log_beside_event_files_is_read_whole_only_if_it_has_more(logs):
    steps = range(1, 17 * END_BYTES // 120)
    text = printed(steps).replace("\n", " " * 100 + "\n")
    write_events(logs, columns(steps=steps[:50]))
    store = store_of(write(logs, {"train.log": text}))
    assert not store.load().runs
    [source] = store.snapshot.logdirs[0].inventory.sources.values()
    assert source.parsed.runs[0].series["loss"].count < len(steps) / 2
    lines = text.splitlines(keepends=True)
    evaluated = steps[::1000]
    for step in evaluated:
        lines[step - 1] += f"step {step} val_acc {step / 1e5}\n"
    write(logs, {"train.log": "".join(lines)})
    expected = {".": {"val_acc": [(step, step / 1e5) for step in evaluated]}}
    assert points(store.load()) == points(read(logs)) == expected


def test_a_log_stays_one_run_as_a_logger_rotates_it(logs):
    logs.mkdir(exist_ok=True)
    handler = logging.handlers.RotatingFileHandler(logs / "train.log", "a", 150, 99)
    store, steps = store_of(logs), range(10, 401, 10)
    for count, line in enumerate([SETTINGS, *printed(steps).splitlines()]):
        handler.emit(logging.makeLogRecord({"msg": line.strip()}))
        if count > 4:
            assert points(store.load()) == {".": {"loss": curve(steps[:count])}}
    handler.close()
    assert (logs / "train.log.3").exists()
    assert rows(logs) == {".": {"lr": 0.003, "batch_size": 64}}


def test_pieces_with_dates_go_by_date(logs):
    names = ["fit.log.2026-01-09", "fit.log.2026-01-10", "fit.log"]
    write(logs, {name: printed(STEPS[3 * n : 3 * n + 3]) for n, name in enumerate(names)})
    assert points(read(logs)) == {"fit": {"loss": curve()}}


@pytest.mark.parametrize("names", [("a.log.1", "a.log.2"), ("a.log.1", "a.log")])
def test_numbered_logs_that_each_start_from_the_beginning_are_all_shown(logs, names):
    write(logs, {name: printed(shift=n) for n, name in enumerate(names)})
    assert sorted(run["loss"] for run in points(read(logs)).values()) == [curve(), curve(shift=1)]


@pytest.mark.parametrize(("out", "err"), [("j7.out", "j7.err"), ("j.o7", "j.e7")])
def test_a_job_s_two_streams_are_one_run(logs, out, err):
    [run] = read(write(logs, {out: printed(), err: WITH_ACC})).runs.values()
    assert (run.series["loss"].values[0], sorted(run.series)) == (loss(10), ["acc", "loss"])
    assert run.status is None
    [run] = read(write(logs, {err: TRACEBACK})).runs.values()
    assert run.status == "failure"
    os.utime(logs / err, (time.time() - 3600,) * 2)  # The job was requeued, and went on.
    assert [run.status for run in read(logs).runs.values()] == [None]


def test_many_small_files_take_no_score_and_no_setting_away(logs):
    files = {"test_results.json": '{"acc": 0.913}', "input.json": '{"lr": 0.01}'}
    write(logs, {"log.csv": csv_text(columns()), **files})
    write(logs, {f"vocab_{n}.json": '{"unknown": "?"}' for n in range(30)})
    assert (tags(logs), rows(logs)) == ({".": {"loss", "acc"}}, {".": {"lr": 0.01}})


def test_an_event_file_run_below_a_job_keeps_its_own_hparams(logs):
    write_events(logs / "baseline", {"step": [1], "loss": [0.75]}, {"lr": 0.5})
    write(logs, {"metrics.csv": "step,loss\n1,0.5\n2,0.25\n", "config.yaml": "lr: 0.1\n"})
    table = summarize(logs)
    assert sorted(table[["hparams.lr", "loss.last"]].values.tolist()) == [[0.1, 0.25], [0.5, 0.75]]


@pytest.mark.parametrize("name", ["summary.json", "test_results.json", "config.json"])
def test_settings_are_hparams_and_final_scores_are_tags_in_any_file(logs, name):
    content = json.dumps({"seed": 5, "lr": 0.02, "test_accuracy": 0.8989})
    write(logs, {"history.csv": csv_text(columns()), name: content})
    assert tags(logs) == {".": {"loss", "test_accuracy"}}
    assert rows(logs) == {".": {"seed": 5, "lr": 0.02}}


def test_a_config_beside_the_code_describes_each_job_and_is_no_run(logs):
    files = {"logs/a.out": printed(), "logs/b.out": printed(shift=1), "config.yaml": "lr: 1\n"}
    write(logs, {"train.py": "", **files})
    assert rows(logs) == {"logs/a": {"lr": 1}, "logs/b": {"lr": 1}}


def test_a_column_that_varies_in_one_split_is_no_setting_of_the_other(logs):
    train = {**columns(), "epsilon": [1 / step for step in STEPS]}
    held_out = {**columns(shift=1), "epsilon": [0.05] * len(STEPS)}
    found = read(write(logs, {"a/train.csv": csv_text(train), "a/eval.csv": csv_text(held_out)}))
    assert sorted(found.runs) == ["a/eval", "a/train"]
    assert "logs-disagree" not in kinds(found)


def test_a_log_with_settings_of_its_name_takes_none_that_end_like_it(logs):
    files = {"args_aug.yaml": "aug: true\nstrength: 3", "args_no_aug.yaml": "aug: false"}
    write(logs, {**files, "no_aug.csv": csv_text(columns()), "aug.csv": csv_text(columns(shift=1))})
    assert rows(logs) == {"aug": {"aug": True, "strength": 3}, "no_aug": {"aug": False}}


@pytest.mark.parametrize("logged", [{"optimizer": "sgd"}, {"amp": False}, {"lr": 0.5}])
def test_a_projects_defaults_do_not_overrule_the_event_files_below(logs, logged):
    write(logs, {"train.py": "", "config.yaml": "lr: 0.1\noptimizer: adam\namp: true"})
    write_events(logs / "runs/a", columns(), logged)
    [row] = summarize(logs, runs="runs/a").to_dict("records")
    assert {name: row[f"hparams.{name}"] for name in logged} == logged
