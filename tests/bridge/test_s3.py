"""A real S3 server on loopback, behind a switch that counts requests and can refuse them."""

import collections
import logging
import sys
import threading
import uuid

import botocore.session
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from tb_multiformat import MultiformatDataProvider, read_scalars
from tb_multiformat.files.disks import RemoteDisk
from tests.support.events import write_events
from tests.support.logs import command, csv_text, points, save, store_of
from tools.board import Board

SCALARS = {"experiment_id": "", "plugin_name": "scalars"}


class Bucket:
    def __init__(self):
        self.name, self.is_down = uuid.uuid4().hex, False
        self.url = f"s3://{self.name}/runs"
        self.requests = collections.Counter()
        self._s3 = DomainDispatcherApplication(create_backend_app)

    def __call__(self, environ, respond):
        self.requests[
            "list" if "list-type" in environ["QUERY_STRING"] else environ["PATH_INFO"]
        ] += 1
        if self.is_down:
            respond("403 Forbidden", [("Content-Length", "0")])
            return []
        return self._s3(environ, respond)

    def put(self, key, body):
        self.client.put_object(Bucket=self.name, Key=f"runs/{key}", Body=body)


@pytest.fixture
def bucket(monkeypatch, caplog):
    caplog.set_level(logging.ERROR, "werkzeug")
    bucket = Bucket()
    server = make_server("127.0.0.1", 0, bucket, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.port}"
    for name in ("AWS_ENDPOINT_URL", "FSSPEC_S3_ENDPOINT_URL", "S3_ENDPOINT"):
        monkeypatch.setenv(name, endpoint)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "dummy")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    bucket.client = botocore.session.get_session().create_client("s3", endpoint_url=endpoint)
    bucket.client.create_bucket(Bucket=bucket.name)
    yield bucket
    server.shutdown()


def test_a_reload_lists_once_and_fetches_only_what_changed(bucket):
    for number in range(1010):
        bucket.put(f"a/checkpoints/{number}.pt", "")
    for run in ("a", "z"):
        bucket.put(f"{run}/metrics.csv", "step,loss\n1,0.5\n")
        bucket.put(f"{run}/hparams.yaml", "lr: 0.1")
    data = MultiformatDataProvider(bucket.url).reload()

    def lasts():
        found = data.reload().read_last_scalars(**SCALARS)
        return {run: tags["loss"].value for run, tags in found.items()}

    bucket.put("z/metrics.csv", "step,loss\n1,0.7\n")
    bucket.requests.clear()
    assert lasts() == {"a": 0.5, "z": 0.7}
    assert bucket.requests == {"list": 2, f"/{bucket.name}/runs/z/metrics.csv": 1}  # Two pages.

    bucket.put("a/metrics.csv", "step,loss\n1,0.5\n2,0.1\n")
    bucket.is_down = True
    assert lasts() == {"a": 0.5, "z": 0.7}
    bucket.is_down = False
    assert lasts() == {"a": 0.1, "z": 0.7}


@pytest.mark.parametrize("rows", [3, 60_000])
def test_an_object_replaced_after_the_listing_is_never_read_in_part(bucket, monkeypatch, rows):
    def log(value):
        return csv_text({"step": range(rows), "loss": [value] * rows})

    bucket.put("metrics.csv", log(0.5))
    store = store_of(bucket.url)
    refresh = RemoteDisk.refresh

    def refresh_and_replace(disk, excludes):
        refresh(disk, excludes)
        if not excludes:
            bucket.put("metrics.csv", log(0.125))

    with monkeypatch.context() as patch:
        patch.setattr(RemoteDisk, "refresh", refresh_and_replace)
        first = points(store.reload())
    assert bucket.requests[f"/{bucket.name}/runs/metrics.csv"] <= 4  # Two uploads, head and body.
    whole = {".": {"loss": [(step, 0.125) for step in range(rows)]}}
    assert first == whole
    assert points(store.reload()) == whole
    assert not store.snapshot.notices


@pytest.mark.parametrize(("flag", "prefix"), [("--logdir=", ""), ("--logdir_spec=s:", "s/")])
def test_tensorboard_serves_a_bucket(bucket, tmp_path, flag, prefix):
    write_events(tmp_path / "events", {"step": [1], "x": [1]})
    for name in ("h5/metrics.h5", "parquet/metrics.parquet"):
        save(tmp_path / name, {"step": [1], "x": [2]})
    for file in tmp_path.glob("*/*"):
        bucket.put(str(file.relative_to(tmp_path)), file.read_bytes())
    with Board(flag + bucket.url) as board:
        board.expect(board.tags, {prefix + run: ["x"] for run in ("events", "h5", "parquet")})
    assert list(read_scalars(bucket.url).value) == [1, 2, 2]


def test_a_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(OSError, match=r"tb-multiformat\[gcs\]"):
        read_scalars("gs://bucket/runs")


def test_a_missing_prefix_is_one_line(bucket):
    done = command("inspect", f"{bucket.url}/absent")
    assert done.stderr == f"tb-multiformat: {bucket.url}/absent: No such file or directory\n"
