"""The installed command, on a code page and a file system that refuse much."""

import csv
import io
import subprocess

import pytest

from tb_multiformat import read_scalars
from tests.support.logs import COMMAND, command, write


@pytest.mark.parametrize("arguments", [["inspect"], ["compare"], ["compare", "--csv"]])
def test_a_pipe_gets_utf_8(logs, arguments):
    write(logs, {"模型/metrics.csv": "step,λ_loss\n1,0.5\n"})
    done = subprocess.run([COMMAND, *arguments, logs], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "模型" in (text := done.stdout.decode())
    assert "λ_loss" in text
    assert "\r\r" not in text


def test_any_run_name_can_be_exported(logs, tmp_path):
    names = [
        "12:30",
        "a*b",
        "why?",
        'a "b"',
        "a|<b>",
        "end.",
        "end",
        "NUL",
        "aux.1",
        "Adam",
        "adam",
    ]
    csv.writer(text := io.StringIO()).writerows(
        [("step", "run", "loss"), *((1, name, n) for n, name in enumerate(names))]
    )
    write(logs, {"metrics.csv": text.getvalue()})
    for _ in ("first", "again"):
        done = command("export", logs, "--to", tmp_path / "out")
        assert (done.returncode, done.stderr) == (0, "")
    assert sorted(read_scalars(tmp_path / "out").value) == [*range(len(names))]
