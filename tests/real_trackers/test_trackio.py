"""What Trackio's default calls log, on a local disk and as on a network file system."""

import pytest

from tests.support.logs import points, read

pytestmark = pytest.mark.trackers

JOB = """
import trackio

trackio.init("my.project", name="job", config={"lr": 0.1}, auto_log_gpu=False, auto_log_cpu=False)
for loss in (0.5, float("nan")):
    trackio.log({"loss": loss, "time": 7})
trackio.log({"acc": 0.75}, step=10)
trackio.finish()
print("null")
"""


@pytest.mark.parametrize(("mode", "pattern"), [("sqlite", "*.db"), ("jsonl", "inbox/*/*.jsonl")])
def test_a_run_is_as_it_was_logged(logs, run_job, mode, pattern):
    run_job(logs, JOB, TRACKIO_DIR=str(logs), TRACKIO_STORAGE_MODE=mode)
    assert any(logs.glob(pattern))
    found = read(logs)
    curves = {"loss": [(0, 0.5), (1, "nan")], "time": [(0, 7), (1, 7)], "acc": [(10, 0.75)]}
    assert points(found) == {"myproject/job": curves}
    assert (found.runs["myproject/job"].hparams, found.notices) == ({"lr": 0.1}, [])
