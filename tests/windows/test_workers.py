"""Workers end when they should, though a virtual environment's `python.exe` is only a launcher."""

import _winapi
import subprocess
import sys
from functools import partial

import pytest

from tb_multiformat.reading.workers import pool
from tests.windows import stuck


def has_ended(pid):
    try:
        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(pid))
    except OSError:
        return True
    return _winapi.WaitForSingleObject(process, 10_000) == _winapi.WAIT_OBJECT_0


def test_a_worker_has_the_virtual_environment():
    assert sys.prefix != sys.base_prefix
    assert pool.shared_pool().submit(lambda: sys.prefix).result() == sys.prefix


def test_a_worker_that_outlasts_its_time_is_ended(tmp_path):
    submit = pool.shared_pool().submit_within
    submit(stuck.PATIENCE, partial(stuck.noted_pid, tmp_path)).result()  # Its start takes time.
    with pytest.raises(pool.WorkerDiedError, match="did not finish"):
        submit(5, partial(stuck.hang, tmp_path)).result()
    assert has_ended(stuck.noted_pid(tmp_path))


@pytest.mark.parametrize(
    ("waiting", "ending"), [("call", "killed"), ("call", "interrupted"), ("load", "interrupted")]
)
def test_a_stuck_worker_ends_with_its_caller(tmp_path, waiting, ending):
    arguments = [sys.executable, stuck.__file__, tmp_path, waiting, ending]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=stuck.PATIENCE / 2)
    assert stuck.noted_pid(tmp_path), done.stderr
    assert ("KeyboardInterrupt" in done.stderr) == (ending == "interrupted")
    assert has_ended(stuck.noted_pid(tmp_path))
