"""What W&B's default calls log, offline."""

import pytest

from tests.support.logs import points, read

pytestmark = pytest.mark.trackers

JOB = """
import json, time, numpy, wandb

with wandb.init(name="axes", config={"lr": 0.1, "model": {"depth": 2}}) as run:
    run.define_metric("val/*", step_metric="epoch")
    run.define_metric("acc", summary="max")
    for epoch, loss in ((10, 0.9), (20, 0.4), (30, 0.6)):
        run.log({"epoch": epoch, "loss": loss, "acc": 1 - loss})
        run.log({"val/loss": loss + 1})
    run.summary["test"] = {"acc": 0.91, "f1": 0.7}
    run.summary.update({"loss": 0.4, "auc": numpy.float32(0.5), "note": "text", "gone": 1})
    del run.summary["gone"]
    summary = {
        "test/acc": run.summary["test"]["acc"],
        "test/f1": run.summary["test"]["f1"],
        "auc": run.summary["auc"],
        "acc/max": run.summary["acc"]["max"],
        "summary/loss": run.summary["loss"],
    }

run = wandb.init(id="abc", name="resumed", config={"lr": 0.2})
run.log({"loss": 3})
run.log({"loss": 2})
run.finish(exit_code=1)
time.sleep(1)  # A folder is named by the second in which it is made.
with wandb.init(id="abc", resume="allow") as run:
    run.log({"loss": 1})
print(json.dumps(summary))
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory, run_job):
    logs = tmp_path_factory.mktemp("logs")
    return run_job(logs, JOB), read(logs)


def test_curves_are_on_their_axes_and_the_summary_is_as_wandb_reports_it(job):
    summary, found = job
    assert points(found)["wandb/axes"] == {
        "epoch": [(0, 10), (1, 10), (2, 20), (3, 20), (4, 30), (5, 30)],
        "loss": [(0, 0.9), (2, 0.4), (4, 0.6)],
        "acc": [(0, 1 - 0.9), (2, 1 - 0.4), (4, 1 - 0.6)],
        "val/loss": [(10, 1.9), (20, 1.4), (30, 1.6)],
        **{tag: [(5, value)] for tag, value in summary.items()},
    }
    assert found.runs["wandb/axes"].hparams == {"lr": 0.1, "model.depth": 2}


def test_a_resumed_run_is_one(job):
    _, found = job
    assert sorted(found.runs) == ["wandb/axes", "wandb/resumed"]
    assert points(found)["wandb/resumed"] == {"loss": [(0, 3), (1, 2), (2, 1)]}
    run = found.runs["wandb/resumed"]
    assert (run.hparams, run.status) == ({"lr": 0.2}, "success")


SHARED_JOB = """
import http.server, json, multiprocessing, os, threading, wandb

class Service(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        data = {}
        if b"upsertBucket" in asked:
            project = {"id": "p", "name": "p", "entity": {"id": "e", "name": "e"}}
            bucket = {"id": "b", "name": "abc", "displayName": "together", "project": project}
            data = {"upsertBucket": {"bucket": bucket, "inserted": True}}
        elif b"viewer" in asked:
            data = {"viewer": {"id": "u", "entity": "e", "username": "u", "flags": "{}"}}
        body = json.dumps({"data": data}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Service)
threading.Thread(target=server.serve_forever, daemon=True).start()
def work(rank, turn, both):
    if rank:
        turn.wait(60)
    settings = wandb.Settings(x_primary=not rank, x_update_finish_state=not rank)
    run = wandb.init(id="abc", name="shared", project="p", settings=settings, config={"lr": 0.1})
    if not rank:
        run.define_metric("val", step_metric="epoch")
    turn.set()
    for count in range(3):
        both.wait(60)
        run.log({"loss": 10 * rank + count, f"own{rank}": count})
    if rank:
        run.log({"epoch": 7, "val": 0.5})
    run.finish()

os.environ.update(WANDB_BASE_URL=f"http://127.0.0.1:{server.server_port}", WANDB_API_KEY="0" * 40)
forks = multiprocessing.get_context("fork")
signals = forks.Event(), forks.Barrier(2)
ranks = [forks.Process(target=work, args=(rank, *signals)) for rank in range(2)]
for rank in ranks:
    rank.start()
for rank in ranks:
    rank.join()
"""


def test_processes_that_share_a_run_lose_no_value(tmp_path, run_job):
    """Shared mode is never offline, so the job has a stand-in for W&B's service on loopback."""
    run_job(tmp_path, SHARED_JOB, WANDB_MODE="shared")
    found = read(tmp_path)
    assert points(found) == {
        "wandb/shared": {
            **{key: [(0, 0), (1, 1), (2, 2)] for key in ["loss", "own0", "own1"]},
            "loss/process_2": [(0, 10), (1, 11), (2, 12)],
            "epoch": [(3, 7)],
            "val": [(7, 0.5)],
        }
    }
    assert not [notice for notice in found.notices if notice.level == "dropped"]
