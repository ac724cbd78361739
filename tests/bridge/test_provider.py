import math
import threading

import pytest
from tensorboard import context
from tensorboard.data import provider

from tb_multiformat import MultiformatDataProvider
from tests.support.events import START, write_events
from tests.support.logs import append, eventually, save, write

SCALARS = {"experiment_id": "", "plugin_name": "scalars"}


def only(runs=None, tags=None):
    return {**SCALARS, "run_tag_filter": provider.RunTagFilter(runs, tags)}


def shape(answer):
    return {run: sorted(tags) for run, tags in answer.items()}


@pytest.fixture
def data(logs):
    write(logs, {"a/metrics.csv": "step,timestamp,x,y\n1,1600000001,0.1,1\n7,1600000009,nan,2\n"})
    write_events(logs / "b", {"step": [1, 2], "x": [1, 2]})
    with MultiformatDataProvider(logs) as data:
        yield data


@pytest.mark.parametrize("method", ["list_scalars", "read_scalars", "read_last_scalars"])
def test_filters(data, method):
    ask = getattr(data, method)
    assert shape(ask(**SCALARS)) == {"a": ["x", "y"], "b": ["x"]}
    assert shape(ask(**only(["a", "absent"]))) == {"a": ["x", "y"]}
    assert shape(ask(**only(tags=["y"]))) == {"a": ["y"]}
    assert ask(**only([])) == ask(**only(tags=[])) == ask(**only(["b"], ["y"])) == {}
    assert ask(experiment_id="", plugin_name="other") == {}


def test_listings_and_last_points(data):
    series = data.list_scalars(**SCALARS)["a"]["y"]
    assert (series.max_step, series.max_wall_time) == (7, 1600000009)
    lasts = data.read_last_scalars(**SCALARS)["a"]
    assert lasts["y"] == provider.ScalarDatum(step=7, wall_time=1600000009, value=2)
    assert math.isnan(lasts["x"].value)
    starts = {run.run_name: run.start_time for run in data.list_runs(experiment_id="")}
    assert starts["a"] == 1600000001
    assert starts["b"] > START
    assert data.list_plugins(experiment_id="") == ["scalars"]


@pytest.mark.parametrize("max_points", [None, 100])
def test_downsampling_keeps_the_last_point(logs, max_points):
    save(logs / "metrics.csv", {"step": range(5000), "x": range(5000)})
    data = MultiformatDataProvider(logs, max_points=max_points)
    for most in (1, 2, 100):
        steps = [point.step for point in data.read_scalars(**SCALARS, downsample=most)["."]["x"]]
        assert (len(steps), steps[-1], steps) == (most, 4999, sorted(set(steps)))
    kept = len(data.read_scalars(**SCALARS, downsample=10**6)["."]["x"])
    assert kept == 5000 if max_points is None else kept < 500


def test_named_logdirs_and_reload(tmp_path):
    write(tmp_path, {"one/metrics.csv": "step,x\n1,1\n"})
    data = MultiformatDataProvider({"a": tmp_path / "one", "b": tmp_path / "two"}).reload()
    assert shape(data.list_scalars(**SCALARS)) == {"a/.": ["x"]}
    write_events(tmp_path / "two/run", {"step": [1], "y": [1]})
    assert shape(data.reload().list_scalars(**SCALARS)) == {"a/.": ["x"], "b/run": ["y"]}


def test_start_follows_and_close_ends_its_threads(logs):
    write(logs, {"metrics.csv": "step,x\n1,1\n"})
    before = set(threading.enumerate())
    with MultiformatDataProvider(logs).start(reload_interval=3600) as data:
        eventually(lambda: data.list_scalars(**SCALARS))
        append(logs / "metrics.csv", "2,5\n")
        eventually(lambda: data.read_last_scalars(**SCALARS)["."]["x"].value == 5)
    eventually(lambda: set(threading.enumerate()) <= before)
    append(logs / "metrics.csv", "3,6\n")
    assert data.reload().read_last_scalars(**SCALARS)["."]["x"].value == 6


class Tenant(provider.DataProvider):
    """A deployment's provider, which implements only what it must."""

    def __init__(self):
        self.asked = set()

    def list_runs(self, ctx=None, *, experiment_id):
        self.asked.add((ctx, experiment_id))
        return [provider.Run("id-1", "theirs", 1.0)]

    def list_scalars(self, ctx=None, *, experiment_id, plugin_name, run_tag_filter=None):
        self.asked.add((ctx, experiment_id))
        return {}

    def read_scalars(self, ctx=None, *, experiment_id, plugin_name, **_):
        self.asked.add((ctx, experiment_id))
        return {"theirs": {"x": [provider.ScalarDatum(0, 1.0, 2.0)]}}

    def read_last_scalars(self, ctx=None, *, experiment_id, **_):
        self.asked.add((ctx, experiment_id))
        return {}


def test_a_native_provider_gets_the_context_and_experiment(logs):
    write_events(
        write(logs, {"metrics.csv": "step,x\n1,1\n", "args.json": '{"a": 1}'}) / "e",
        {"step": [1], "x": [1]},
    )
    tenant, ctx = Tenant(), context.RequestContext(remote_ip=None)
    data = MultiformatDataProvider(logs, tenant)
    request = {"experiment_id": "7", "plugin_name": "scalars"}
    assert {run.run_id for run in data.list_runs(ctx, experiment_id="7")} == {"id-1", "."}
    assert set(data.read_scalars(ctx, **request, downsample=5)) == {".", "theirs"}
    assert set(data.read_last_scalars(ctx, **request)) == {"."}
    assert set(data.list_tensors(ctx, experiment_id="7", plugin_name="hparams")) == {"."}
    assert data.list_plugins(ctx, experiment_id="7") == ["text", "scalars", "hparams"]
    assert tenant.asked == {(ctx, "7")}


def test_wrong_arguments():
    with pytest.raises(ValueError, match="empty"):
        MultiformatDataProvider("")
    with pytest.raises(ValueError, match="negative"):
        MultiformatDataProvider(".", max_points=-1)
