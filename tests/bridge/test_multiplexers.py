"""The same numbers as event files through TensorBoard's classes, and as logs through ours."""

import importlib
import inspect
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from tensorboard import default, program
from tensorboard.backend import application
from tensorboard.backend.event_processing import directory_watcher
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.util import tensor_util
from werkzeug.test import Client as WsgiClient

from tb_multiformat import event_accumulator, event_multiplexer, plugin_event_multiplexer
from tests.support.corpus import stage
from tests.support.events import START, write_events
from tests.support.logs import append, csv_text, write
from tools.board import Client

COLUMNS = {"step": list(range(40)), "loss": [n / 8 for n in range(40)], "acc": [0.5] * 40}
MULTIPLEXERS = ["event_multiplexer", "plugin_event_multiplexer"]
ACCUMULATORS = ["event_accumulator", "plugin_event_accumulator"]


def classes(module):
    name = "EventMultiplexer" if "multiplexer" in module else "EventAccumulator"
    packages = "tensorboard.backend.event_processing", "tb_multiformat"
    return [getattr(importlib.import_module(f"{package}.{module}"), name) for package in packages]


@pytest.fixture
def twins(tmp_path):
    for run, lr in [("a", 0.5), ("deep/b", 0.25)]:
        table = text_pb("hparams", f"| Name | Value |\n|---|---|\n| lr | {lr} |")
        write_events(tmp_path / "events" / run, COLUMNS, {"lr": lr}, summaries=[table])
        timed = {**COLUMNS, "timestamp": [START + step for step in COLUMNS["step"]]}
        write(
            tmp_path / "logs" / run, {"metrics.csv": csv_text(timed), "hparams.yaml": f"lr: {lr}"}
        )
    return str(tmp_path / "events"), str(tmp_path / "logs")


def scalars(reader, *key):
    if hasattr(reader, "Scalars"):
        return reader.Scalars(*key)
    events = reader.Tensors(*key)
    return [(e.wall_time, e.step, tensor_util.make_ndarray(e.tensor_proto).item()) for e in events]


def ordered(tags):
    return {kind: sorted(each) if isinstance(each, list) else each for kind, each in tags.items()}


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except (KeyError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("module", MULTIPLEXERS + ACCUMULATORS)
def test_same_methods_and_arguments(module):
    theirs, ours = classes(module)
    assert issubclass(ours, theirs)
    for name, method in inspect.getmembers(theirs, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            signatures = map(inspect.signature, (method, getattr(ours, name)))
            stock, own = ([(p.name, p.default) for p in s.parameters.values()] for s in signatures)
            assert own == stock, name


def test_constants_are_tensorboards():
    assert event_accumulator.STORE_EVERYTHING_SIZE_GUIDANCE[event_accumulator.SCALARS] == 0


@pytest.mark.parametrize("name", [None, "top"])
@pytest.mark.parametrize("module", MULTIPLEXERS)
def test_multiplexers_agree(twins, module, name):
    seen = []
    for kind, logdir in zip(classes(module), twins, strict=True):
        reader = kind().AddRunsFromDirectory(logdir, name)
        before = {run: ordered(tags) for run, tags in reader.Runs().items()}
        assert reader.Reload() is reader
        run = "top/a" if name else "a"
        assert reader.FirstEventTimestamp(run) >= START
        seen.append(
            [
                before,
                {run: ordered(tags) for run, tags in reader.Runs().items()},
                {run: path.removeprefix(logdir) for run, path in reader.RunPaths().items()},
                scalars(reader, run, "loss"),
                scalars(reader.GetAccumulator(run), "acc"),
                {r: sorted(t) for r, t in reader.PluginRunToTagToContent("hparams").items()},
                reader.PluginRunToTagToContent("images"),
                reader.PluginAssets("projector"),
                reader.SummaryMetadata(run, "_hparams_/session_start_info").plugin_data.plugin_name,
                outcome(scalars, reader, run, "absent"),
                outcome(scalars, reader, "absent", "loss"),
                outcome(reader.SummaryMetadata, run, "absent"),
                outcome(reader.Graph, run),
                outcome(reader.RunMetadata, run, "loss"),
                outcome(reader.AddRunsFromDirectory, __file__),
                reader.AddRunsFromDirectory(f"{logdir}/absent") is reader,
            ]
        )
    assert seen[1] == seen[0]


@pytest.mark.parametrize("module", MULTIPLEXERS)
def test_runs_come_when_added_and_go_when_deleted(twins, module):
    for kind, logdir in zip(classes(module), twins, strict=True):
        reader = kind().AddRunsFromDirectory(logdir).Reload()
        shutil.move(f"{logdir}/a", f"{logdir}/c")
        assert list(reader.Reload().Runs()) == ["deep/b"]
        assert len(scalars(reader.AddRunsFromDirectory(logdir), "c", "loss")) == 40
        assert len(scalars(kind({"x": f"{logdir}/c"}).Reload(), "x", "loss")) == 40
        single = kind().AddRun(f"{logdir}/c").Reload()
        assert list(single.Runs()) == [f"{logdir}/c"]
        shutil.rmtree(f"{logdir}/c")
        assert single.Reload().Runs() == {}


@pytest.mark.parametrize("size", [0, 7])
@pytest.mark.parametrize("module", ACCUMULATORS)
def test_accumulators_agree_on_sizes(twins, module, size):
    for kind, logdir in zip(classes(module), twins, strict=True):
        reader = kind(f"{logdir}/a", {"scalars": size, "tensors": size}).Reload()
        whole = scalars(kind(f"{logdir}/a").Reload(), "loss")
        kept = scalars(reader, "loss")
        assert (len(kept), kept[-1]) == (size or 40, whole[-1])
        assert set(kept) <= set(whole)
        assert outcome(reader.PluginTagToContent, "absent") is KeyError
        assert outcome(kind(logdir).Reload().FirstEventTimestamp) is ValueError
        assert outcome(kind, "") is ValueError


@pytest.mark.parametrize("module", MULTIPLEXERS)
def test_one_file_is_a_run_and_is_followed(logs, module):
    log = write(logs, {"mine.csv": "step,x\n1,0.1\n", "other.csv": "step,y\n1,2\n"}) / "mine.csv"
    reader = classes(module)[1]().AddRun(log, "run").Reload()
    assert list(reader.Runs()) == ["run"]
    append(log, "2,0.2\n")
    assert len(scalars(reader.GetAccumulator("run").Reload(), "x")) == 2
    assert reader.PluginRunToTagToContent("scalars") == {"run": {"x": b""}}
    assert reader.PluginAssets("projector") == {"run": []}
    alone = event_accumulator.EventAccumulator(log).Reload()
    assert [event.value for event in alone.Scalars("x")] == [0.1, 0.2]
    log.unlink()
    assert reader.Reload().Runs() == {}
    with pytest.raises(directory_watcher.DirectoryDeletedError):
        alone.Reload()


@pytest.mark.parametrize(("purge", "steps"), [(True, [1, 2]), (False, [1, 2, 3, 2])])
def test_purge_orphaned_data(logs, purge, steps):
    write(logs, {"metrics.csv": "step,x\n1,1\n2,2\n3,3\n2,4\n"})
    reader = event_multiplexer.EventMultiplexer(purge_orphaned_data=purge)
    assert [e.step for e in reader.AddRunsFromDirectory(logs).Reload().Scalars(".", "x")] == steps


def test_event_files_keep_their_names_and_win_a_tag(tmp_path):
    logs = stage("tools/guild-grid", tmp_path)
    write_events(
        write(logs / "both", {"log.csv": "step,x,y\n1,1,1\n"}), {"step": [1], "x": [2]}, media=True
    )
    theirs, ours = (
        k().AddRunsFromDirectory(str(logs)).Reload() for k in classes("event_multiplexer")
    )
    assert set(theirs.Runs()) < set(ours.Runs())
    assert [ours.Scalars("both", tag)[0].value for tag in "xy"] == [2, 1]
    assert ours.Images("both", "sample") == theirs.Images("both", "sample")


@pytest.mark.parametrize("module", MULTIPLEXERS)
def test_threads_see_whole_answers(logs, module):
    log = write(logs, {"a/metrics.csv": "step,x\n0,0\n"}) / "a/metrics.csv"
    reader = classes(module)[1]().AddRunsFromDirectory(logs).Reload()

    def use(_):
        events = reader.AddRunsFromDirectory(logs).Reload().Tensors("a", "x")
        assert [event.step for event in events] == list(range(len(events)))
        return reader.Runs()

    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(use, range(60))
        for step in range(1, 200):
            append(log, f"{step},{step}\n")
        assert all(list(runs) == ["a"] for runs in answers)
    assert len(reader.Reload().Tensors("a", "x")) == 200


class InProcess(Client):
    def __init__(self, reader):
        board = program.TensorBoard(default.get_static_plugins())
        board.configure(logdir="unused")
        data = MultiplexerDataProvider(reader, "unused")
        self._app = WsgiClient(
            application.TensorBoardWSGIApp(board.flags, board.plugin_loaders, data)
        )

    def fetch(self, route, body=None, kind="text/plain"):
        return self._app.open(
            route, method="POST" if body else "GET", data=body, content_type=kind
        ).data


def test_tensorboards_provider_over_ours_drives_the_plugins(twins):
    evals = b'{"sessionName": "a", "metricName": {"tag": "loss"}}'
    answers = []
    for kind, logdir in zip(classes("plugin_event_multiplexer"), twins, strict=True):
        client = InProcess(kind().AddRunsFromDirectory(logdir).Reload())
        drawn = client.get("/data/plugin/hparams/metric_evals", evals)
        answers.append(
            [client.tags(), client.chart("loss"), client.experiment(), client.sessions(), drawn]
        )
    assert answers[1] == answers[0]
    assert answers[1][3]["a"]["metrics"] == {"acc": 0.5, "loss": 39 / 8}


def test_a_root_run_keeps_its_metrics_under_tensorboards_provider(twins):
    reader = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(f"{twins[1]}/a")
    assert InProcess(reader.Reload()).sessions()["."]["metrics"]["acc"] == 0.5
