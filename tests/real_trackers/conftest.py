"""Real trackers write runs, each in a process of its own. Run with `tox -e trackers`."""

import json
import os
import subprocess
import sys

import pytest

OFFLINE = {
    "DO_NOT_TRACK": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "WANDB_BASE_URL": "http://127.0.0.1:9",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_MODE": "offline",
    # Its look at the machine may ask a cloud's metadata service.
    "WANDB_X_DISABLE_MACHINE_INFO": "true",
    "WANDB_X_DISABLE_META": "true",
    "WANDB_X_DISABLE_STATS": "true",
}


@pytest.fixture(scope="session")
def run_job(tmp_path_factory):
    """Runs a script in a folder, with no telemetry. Gives what it last printed, as JSON."""

    def run_job(folder, script, *arguments, **variables):
        home = tmp_path_factory.mktemp("home")
        (home / "job.py").write_text(script)
        done = subprocess.run(
            [sys.executable, home / "job.py", *arguments],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(home), **OFFLINE, **variables},
            capture_output=True,
            text=True,
            timeout=100,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1]) if done.stdout else None

    return run_job
