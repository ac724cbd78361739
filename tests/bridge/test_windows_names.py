"""Windows' run names, simulated: TensorBoard's own code joins them with `ntpath`."""

import json
import ntpath
from types import SimpleNamespace

import pytest
from tensorboard.backend.event_processing import plugin_event_multiplexer
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import hparams_plugin, metrics
from tensorboard.plugins.scalar import scalars_plugin
from werkzeug.test import Client

from tb_multiformat import MultiformatDataProvider
from tb_multiformat.bridge.provider import run_names
from tests.support.events import write_events
from tests.support.logs import write

RUN = {"hparams.yaml": "lr: 0.1", "metrics.csv": "step,loss\n1,0.5\n2,0.25\n"}


@pytest.fixture(autouse=True)
def _windows(monkeypatch):
    monkeypatch.setattr(run_names, "sep", "\\")
    monkeypatch.setattr(metrics, "os", SimpleNamespace(path=ntpath))


def provider_of(logs, entry=None):
    """The event files have the names that TensorBoard's loader gives them on Windows."""
    multiplexer = plugin_event_multiplexer.EventMultiplexer()
    for folder in {path.parent for path in logs.rglob("*tfevents*")}:
        name = ntpath.join(entry or "", *folder.relative_to(logs).parts or ["."])
        multiplexer.AddRun(str(folder), name)
    native = MultiplexerDataProvider(multiplexer.Reload(), str(logs))
    return MultiformatDataProvider({entry: logs} if entry else logs, native).reload()


def ask(data, route, **request):
    context = base_plugin.TBContext(data_provider=data, plugin_name_to_instance={})
    context.plugin_name_to_instance["scalars"] = scalars_plugin.ScalarsPlugin(context)
    plugin = hparams_plugin.HParamsPlugin(context)
    return Client(plugin.get_plugin_apps()[route]).post(data=json.dumps(request)).json


def run_names_of(data):
    return sorted(run.run_name for run in data.list_runs(experiment_id=""))


@pytest.mark.parametrize(
    ("entry", "folder", "session"),
    [(None, "a/b", "a/b"), (None, ".", "."), ("x", ".", "x/."), ("x/y", "a", "x/y/a")],
)
def test_hparams_has_the_metrics_of_logs_and_event_files(logs, entry, folder, session):
    write(logs / folder, RUN)
    write_events(logs / folder, {"step": [1], "own": [2]})
    write_events(logs / folder / "eval/last", {"step": [1], "acc": [3]})
    data = provider_of(logs, entry)
    assert run_names_of(data) == [session, f"{session}/eval/last".replace("./", "")]

    found = ask(data, "/session_groups", allowedStatuses=["STATUS_UNKNOWN"], sliceSize=9)
    [group] = found["sessionGroups"]
    values = {(v["name"]["group"], v["name"]["tag"]): v["value"] for v in group["metricValues"]}
    assert values.items() >= {("", "loss"): 0.25, ("", "own"): 2, ("eval/last", "acc"): 3}.items()
    curve = ask(data, "/metric_evals", sessionName=session, metricName={"tag": "loss"})
    assert [point[1:] for point in curve] == [[1, 0.5], [2, 0.25]]


def test_event_files_alone_keep_their_names(logs):
    write_events(logs / "a/b", {"step": [1], "acc": [3]})
    assert run_names_of(provider_of(logs)) == ["a\\b"]
