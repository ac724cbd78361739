import contextlib
import signal
import subprocess

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tensorboard import errors
from tensorboard.data import grpc_provider

from tests.bridge.test_beside_events import assert_media
from tests.support.events import write_events
from tests.support.logs import COMMAND, append, command, eventually, write
from tests.support.programs import require
from tools.board import Board


@pytest.fixture
def logs(logs):
    write_events(logs / "events", {"step": [1], "loss": [1]}, {"lr": 2}, media=True)
    return write(logs, {"log/log.csv": "step,val_loss\n1,0.25\n2,0.5\n", "log/args.yaml": "lr: 1"})


@contextlib.contextmanager
def server(*arguments):
    started = [COMMAND, "serve", "--port=0", *map(str, arguments)]
    with subprocess.Popen(started, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(word for word in process.stdout.readline().split() if "localhost:" in word)
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 0


def test_a_tensorboard_without_the_package_shows_everything(logs):
    with (
        server(f"--logdir_spec=a:{logs}") as address,
        Board(f"--grpc_data_provider={address}", stock=True) as board,
    ):
        board.expect(board.tags, {"a/events": ["loss"], "a/log": ["val_loss"]})
        assert board.wait(lambda: board.get("/data/plugin/graphs/info"))
        rows = board.sessions()
        assert rows["a/events"]["hparams"] == {"lr": 2}
        assert rows["a/log"]["metrics"] == {
            "val_loss": 0.5,
            "best/val_loss": 0.25,
            "best_step/val_loss": 1,
        }
        assert_media(board, "a/events")
        append(logs / "log/log.csv", "3,1e300\n")
        board.expect(lambda: board.series("a/log", "val_loss")[-1], (3, float("inf")))
        assert board.get("/data/plugins_listing")["hparams"]["enabled"]


def test_health_errors_and_a_taken_port(logs):
    with server("--logdir", logs) as address, grpc.insecure_channel(address) as channel:
        health, serving = (
            health_pb2_grpc.HealthStub(channel),
            health_pb2.HealthCheckResponse.SERVING,
        )
        for name in ("", "tensorboard.data.TensorBoardDataProvider"):
            assert health.Check(health_pb2.HealthCheckRequest(service=name)).status == serving
        assert next(health.Watch(health_pb2.HealthCheckRequest())).status == serving
        with pytest.raises(grpc.RpcError) as unknown:
            health.Check(health_pb2.HealthCheckRequest(service="other"))
        assert unknown.value.code() == grpc.StatusCode.NOT_FOUND
        data = grpc_provider.GrpcDataProvider(address, grpc_provider.make_stub(channel))
        with pytest.raises(errors.InvalidArgumentError):
            data.read_blob(None, "nonsense")
        second = command("serve", "--logdir", logs, "--port", address.split(":")[1], timeout=60)
        assert (second.returncode, len(second.stderr.splitlines())) == (1, 1)
        assert "cannot listen" in second.stderr


def test_tls(logs, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    require("openssl")
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*making, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with server("--logdir", logs, "--tls-cert", certificate, "--tls-key", key) as address:
        trusting = grpc.secure_channel(
            address, grpc.ssl_channel_credentials(certificate.read_bytes())
        )
        with trusting as channel:
            data = grpc_provider.GrpcDataProvider(address, grpc_provider.make_stub(channel))
            eventually(lambda: len(data.list_runs(None, experiment_id="")) == 2)
        with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError):
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
    swapped = command("serve", "--logdir", logs, "--tls-cert", key, "--tls-key", certificate)
    assert "not a PEM certificate and its key" in swapped.stderr
