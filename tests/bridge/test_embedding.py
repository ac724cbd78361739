"""TensorBoard inside other programs."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest
from tensorboard import default, program
from tensorboard.backend import application
from tensorboard.backend.event_processing import data_ingester
from werkzeug.test import Client as WsgiClient

from tb_multiformat.bridge.startup import takeover
from tb_multiformat.bridge.startup.loader import MultiformatLoader
from tests.bridge.test_provider import Tenant
from tests.support.events import write_events
from tests.support.logs import ROOT, append, eventually, write
from tools.board import Client, free_port

BOTH = {"events": ["x"], "log": ["x"]}
BLOCKING = ["--reload_interval=0", "--reload_task=blocking", "--load_fast=false"]


@pytest.fixture
def logs(logs):
    write_events(logs / "events", {"step": [1], "x": [1]})
    return write(logs, {"log/metrics.csv": "step,x\n1,2\n"})


@contextlib.contextmanager
def serving(arguments, port, **env):
    with subprocess.Popen(arguments, env={**os.environ, **env}, start_new_session=True) as process:
        client = Client(f"http://127.0.0.1:{port}")

        def is_up():
            assert process.poll() is None
            with contextlib.suppress(OSError):
                return client.tags() == BOTH

        try:
            eventually(is_up, 60)
            yield client
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def test_the_gunicorn_example(logs):
    port = free_port()
    options = ["--chdir", ROOT / "examples", "--threads=4", f"--bind=127.0.0.1:{port}"]
    gunicorn = [sys.executable, "-m", "gunicorn", *options, "wsgi:application"]
    with serving(gunicorn, port, LOGDIR=str(logs), HOME=str(logs.parent)) as client:
        append(logs / "log/metrics.csv", "2,3\n")
        eventually(lambda: client.series("log", "x") == [(1, 2), (2, 3)])
        assert b"<tb-webapp" in client.fetch("/")


def test_launch(logs):
    port = free_port()
    script = (
        "import time; from tensorboard import program; tb = program.TensorBoard();"
        f"tb.configure(logdir={str(logs)!r}, host='127.0.0.1', port={port});"
        "tb.launch(); time.sleep(99)"
    )
    with serving([sys.executable, "-c", script], port) as client:
        assert client.series("log", "x") == [(1, 2)]


def test_the_notebook_magic(logs, tmp_path):
    port = free_port()
    cell = (
        "%load_ext tensorboard\n"
        f"%tensorboard --logdir {logs} --host 127.0.0.1 --port {port}\n"
        "import time; time.sleep(99)"
    )
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    ipython = [sys.executable, "-m", "IPython", "-c", cell]
    with serving(
        ipython, port, PATH=path, IPYTHONDIR=str(tmp_path), TMPDIR=str(tmp_path)
    ) as client:
        assert client.series("log", "x") == [(1, 2)]


def app_of(configured_with, loaded_with, *flags, data=None):
    board = program.TensorBoard(configured_with)
    board.configure(["", *flags, *BLOCKING])
    ingester = data_ingester.LocalDataIngester(board.flags)
    ingester.start()
    app = application.TensorBoardWSGIApp(board.flags, loaded_with, data or ingester.data_provider)
    return WsgiClient(app), board.flags


@pytest.mark.parametrize("order", ["first", "last", "twice", "without its flags"])
def test_the_plugin_works_in_any_order(logs, order):
    ours, stock = MultiformatLoader(), default.get_static_plugins()
    plugins = {"first": [ours, *stock], "twice": [ours, *stock, MultiformatLoader()]}.get(
        order, [*stock, ours]
    )
    client, flags = app_of(
        stock if "without" in order else plugins, plugins, f"--logdir_spec=a:{logs}"
    )
    assert sorted(client.get("/data/runs").json) == ["a/events", "a/log"]
    assert flags.logdir_spec.split(",") == [f"a:{logs}"]


def test_a_deployments_provider_is_not_altered(logs):
    plugins = [*default.get_static_plugins(), MultiformatLoader()]
    client, _ = app_of(plugins, plugins, f"--logdir={logs}", data=Tenant())
    assert client.get("/data/runs").json == ["theirs"]


@pytest.mark.parametrize("flag", ["--logdir=", "--logdir_spec="])
def test_a_failed_takeover_leaves_tensorboard_working(logs, monkeypatch, caplog, flag):
    monkeypatch.setattr(takeover, "_METHODS", ["list_runs", "from_a_later_tensorboard"])
    plugins = [*default.get_static_plugins(), MultiformatLoader()]
    client, _ = app_of(plugins, plugins, f"{flag}{logs}")
    assert client.get("/data/runs").json == ["events"]
    assert caplog.text.count("tb-multiformat is off") == 1
