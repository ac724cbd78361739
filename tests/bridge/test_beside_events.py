"""A stock `tensorboard` command, over logs and event files together."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.events import PNG, as_float32, write_events
from tests.support.logs import append, csv_text, save, tree, write
from tools.board import Board

COLUMNS = {"step": [0, 5, 10], "loss": [1 / 3, 0.2, 0.1], "acc": [0.1, 0.7, 0.9]}
HPARAMS = {"lr": 0.01, "optimizer": "adam", "augment": True}
YAML = "lr: 0.01\noptimizer: adam\naugment: true\n"
ROUTES = [
    "/data/runs",
    "/data/logdir",
    "/data/plugin/timeseries/tags",
    "/data/plugin/scalars/tags",
    "/data/plugin/scalars/scalars?run=a&tag=loss",
    "/data/plugin/images/tags",
    "/data/plugin/histograms/histograms?run=a&tag=weights",
    "/data/plugin/text/text?run=a&tag=notes",
    "/data/plugin/graphs/info",
]


def assert_media(board, run):
    (image,) = board.get(f"/data/plugin/images/images?run={run}&tag=sample")
    assert board.fetch(f"/data/plugin/images/individualImage?{image['query']}") == PNG
    assert board.get(f"/data/plugin/histograms/histograms?run={run}&tag=weights")
    assert "hello" in board.get(f"/data/plugin/text/text?run={run}&tag=notes")[0]["text"]
    assert b"Const" in board.fetch(f"/data/plugin/graphs/graph?run={run}")


@pytest.mark.parametrize("load_fast", ["true", "false"])
def test_event_files_alone_are_answered_exactly_as_stock(logs, load_fast):
    write_events(logs / "a", COLUMNS, HPARAMS, media=True)
    write_events(logs / "b" / "train", COLUMNS)
    answers = []
    for stock in (True, False):
        with Board(f"--logdir={logs}", f"--load_fast={load_fast}", stock=stock) as board:
            board.expect(lambda: [len(board.series(r, "acc")) for r in ("a", "b/train")], [3, 3])
            assert board.wait(lambda: board.get("/data/plugin/graphs/info"))
            active = {
                n for n, each in board.get("/data/plugins_listing").items() if each["enabled"]
            }
            tables = [board.experiment(), board.session_groups()]
            assert ("multiformat_compare" in active) != stock
            answers.append([active - {"multiformat_compare"}, tables, *map(board.get, ROUTES)])
    assert answers[0] == answers[1]


def test_each_format_answers_as_event_files_do(logs):
    suffixes = [".csv", ".tsv", ".csv.gz", ".json", ".jsonl", ".h5", ".parquet"]
    write_events(logs / "events", COLUMNS, HPARAMS, media=True)
    for suffix in suffixes:
        save(logs / suffix[1:] / f"metrics{suffix}", COLUMNS)
        write(logs / suffix[1:], {"hparams.yaml": YAML})
    before = tree(logs)
    with Board(f"--logdir={logs}") as board:
        board.expect(
            board.tags, {run.lstrip("."): ["acc", "loss"] for run in [*suffixes, "events"]}
        )
        assert board.wait(lambda: board.get("/data/plugin/graphs/info"))
        rows = board.sessions()
        for run in (suffix[1:] for suffix in suffixes):
            assert board.series(run, "loss") == [(0, 1 / 3), (5, 0.2), (10, 0.1)]
            rounded = [(step, as_float32(value)) for step, value in board.series(run, "acc")]
            assert rounded == board.series("events", "acc")
            assert rows[run]["hparams"] == rows["events"]["hparams"] == HPARAMS
            assert rows[run]["metrics"] == pytest.approx(rows["events"]["metrics"], rel=1e-7)
        assert_media(board, "events")
    assert tree(logs) == before


@pytest.mark.parametrize("load_fast", ["auto", "true", "false"])
def test_a_spec_keeps_tensorboards_run_names(tmp_path, load_fast):
    for folder, loss in [("one", 1.0), ("one/train", 2.0), ("two/train", 3.0), ("three/x", 4.0)]:
        write_events(tmp_path / folder, {"step": [1], "loss": [loss]}, media=True)
    write(tmp_path, {"one/train/metrics.csv": "step,loss,acc\n1,9,0.5\n", "f.csv": "step,a\n1,2\n"})
    spec = (
        f"a:{tmp_path}/one,file:{tmp_path}/f.csv,a:{tmp_path}/two,{tmp_path}/three,no:{tmp_path}/0"
    )
    with Board(f"--logdir_spec={spec}", f"--load_fast={load_fast}") as board:
        expected = {"a/.": ["loss"], "a/train": ["acc", "loss"], "x": ["loss"], "file/f": ["a"]}
        board.expect(board.tags, expected)
        board.expect(lambda: board.series("a/train", "loss"), [(1, 3.0)])
        board.expect(lambda: set(board.get("/data/plugin/graphs/info")), {"a/.", "a/train", "x"})
        assert_media(board, "a/.")
        assert board.get("/data/environment")["data_location"] == spec
        assert board.get("/data/logdir") == {"logdir": spec}
        assert len(board.family()) == (2 if load_fast == "true" else 1)
        assert "Traceback" not in board.output()


def test_an_unknown_scheme_costs_only_its_entry(logs):
    write_events(logs / "run", COLUMNS)
    with Board(f"--logdir_spec=odd:nosuch://bucket/x,a:{logs}") as board:
        board.expect(board.tags, {"a/run": ["acc", "loss"]})
        assert board.wait(lambda: "no driver for this URL" in board.output())
        assert "Traceback" not in board.output()


def test_one_file_is_a_logdir(logs):
    write(logs, {"metrics.csv": csv_text(COLUMNS), "other.csv": csv_text(COLUMNS)})
    with Board(f"--logdir={logs}/metrics.csv", "--load_fast=false") as board:
        board.expect(board.tags, {".": ["acc", "loss"]})
        assert "Traceback" not in board.output()


def test_polling_alone_brings_new_rows_and_runs(logs):
    write(logs, {"a/metrics.csv": "step,loss\n1,0.5\n", "bad/metrics.parquet": "junk"})
    flags = f"--logdir={logs}", "--reload_interval=1", "--path_prefix=/tb"
    with Board(*flags, env={"TB_MULTIFORMAT_WATCH": "off"}) as board:
        board.url += "/tb"
        board.expect(board.tags, {"a": ["loss"]})
        append(logs / "a/metrics.csv", "2,0.25\n")
        write(logs, {"b/metrics.jsonl": '{"step": 1, "loss": 3}\n'})
        board.expect(board.tags, {"a": ["loss"], "b": ["loss"]})
        board.expect(lambda: board.series("a", "loss"), [(1, 0.5), (2, 0.25)])
        assert board.output().count("metrics.parquet") == 1
        assert "Traceback" not in board.output()


@pytest.mark.parametrize(
    ("samples", "count"), [("", 1000), ("scalars=50", 50), ("scalars=0", 3000)]
)
def test_samples_per_plugin(logs, samples, count):
    columns = {"step": range(3000), "loss": range(3000)}
    save(logs / "log" / "metrics.csv", columns)
    write_events(logs / "events", columns)
    with Board(f"--logdir={logs}", f"--samples_per_plugin={samples}") as board:
        board.expect(lambda: [len(line) for line in board.chart("loss").values()], [count, count])


@pytest.mark.parametrize(
    ("flags", "env"), [(["--multiformat=off"], {}), ([], {"TB_MULTIFORMAT": "off"})]
)
def test_it_can_be_switched_off(logs, flags, env):
    write_events(write(logs, {"log/metrics.csv": csv_text(COLUMNS)}) / "events", COLUMNS)
    with Board(f"--logdir={logs}", *flags, env=env) as board:
        board.expect(board.tags, {"events": ["acc", "loss"]})
        assert "multiformat" not in board.get("/data/plugins_listing")


def test_the_config_and_cache_flags(logs, tmp_path):
    write(
        tmp_path,
        {"logs/metrics.csv": csv_text(COLUMNS), "s.toml": '[[files]]\nglob="*"\ndrop="acc"'},
    )
    flags = f"--multiformat_config={tmp_path}/s.toml", f"--multiformat_cache={tmp_path}/kept"
    with Board(f"--logdir={logs}", *flags) as board:
        board.expect(board.tags, {".": ["loss"]})
        assert board.wait(lambda: list(tmp_path.glob("kept/*.tbmf")))


@pytest.mark.parametrize("flags", [["--version"], ["--inspect", "--logdir=."]])
def test_it_stays_off_when_tensorboard_will_not_serve(logs, flags):
    write(logs, {"metrics.parquet": "junk"})
    program = Path(sys.executable).with_name("tensorboard")
    done = subprocess.run([program, *flags], cwd=logs, capture_output=True, text=True, check=True)
    assert "metrics.parquet" not in done.stderr


def test_event_files_alone_import_no_heavy_library(logs):
    write_events(logs / "a", COLUMNS)
    script = (
        "import sys; from tensorboard import program; tb = program.TensorBoard();"
        "tb.configure(['', '--logdir=.', '--host=127.0.0.1', '--port=0', '--load_fast=false',"
        "'--reload_interval=0', '--reload_task=blocking']); tb.launch();"
        "print(sorted({'pandas', 'pyarrow', 'h5py', 'yaml', 'tb_multiformat.store'}"
        " & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=logs, text=True)
    assert printed.strip() == "['tb_multiformat.store']"
