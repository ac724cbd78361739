"""Installed as users install it, outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.corpus import faults
from tests.support.logs import ROOT, TESTDATA, save, write
from tests.support.programs import require
from tools.board import Board

UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*arguments, **options):
    subprocess.run([*map(str, arguments)], check=True, **options)


@pytest.fixture
def source(tmp_path):
    ignored = shutil.ignore_patterns(".*", "testdata", "build", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)


def install(folder, *requirements):
    run(*UV, "venv", "--python", sys.executable, folder)
    run(*UV, "pip", "install", "--python", folder, *requirements, cwd=folder)
    return folder / "bin"


def assert_main_job(programs):
    cases = {"keras/": "formats/keras-plain", "lightning/": "formats/lightning-sweep"}
    spec = ",".join(f"{name[:-1]}:{TESTDATA / case / 'logs'}" for name, case in cases.items())
    with Board(f"--logdir_spec={spec}", program=[programs / "tensorboard"]) as board:
        board.expect(lambda: faults(board, cases), [])
        assert b"render" in board.fetch("/data/plugin/multiformat/sources/main.js")
    run(programs / "tb-multiformat", "compare", TESTDATA / cases["keras/"] / "logs")


def test_a_wheel_with_the_example_plugin(source, tmp_path, logs):
    run(*UV, "build", "--out-dir", tmp_path / "dist", source)
    (wheel,) = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "tb_multiformat/py.typed" in archive.namelist()
    example = source / "examples/xlsx"
    programs = install(tmp_path / "env", f"{wheel}[testing]", f"{example}[test]")
    assert_main_job(programs)

    frame = "pandas.DataFrame({'step': [1, 2], 'loss': [0.5, 0.25]})"
    run(programs / "python", "-c", f"import pandas; {frame}.to_excel('metrics.xlsx')", cwd=logs)
    with Board(f"--logdir={logs}", program=[programs / "tensorboard"]) as board:
        board.expect(lambda: board.series(".", "loss"), [(1, 0.5), (2, 0.25)])
    run(programs / "pytest", "-q", shutil.copy(example / "test_xlsx.py", logs), cwd=logs)
    assert len((example / "tb_multiformat_xlsx.py").read_text().splitlines()) < 40


def test_a_git_url(source, tmp_path):
    require("git")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        run(*git, *arguments)
    assert_main_job(install(tmp_path / "env", f"git+{source.as_uri()}"))


def test_installing_upgrades_neither_tensorboard_nor_protobuf(source, tmp_path):
    pinned = ["tensorboard==2.15.2", "protobuf==4.25.3"]
    resolved = subprocess.check_output(
        [*UV[:-1], "pip", "compile", "--python-version=3.11", "-"],
        input="\n".join([*pinned, str(source)]),
        text=True,
    )
    assert set(pinned) <= set(resolved.split())


@pytest.mark.tensorflow
def test_installing_beside_tensorflow_changes_no_version_and_serves_logs(source, tmp_path):
    # TensorBoard 2.15 itself imports pkg_resources, which later setuptools lack.
    programs = install(tmp_path / "env", "tensorflow==2.15.*", "setuptools<81", "pip")

    def versions():
        listed = subprocess.check_output([programs / "pip", "freeze", "--all"], text=True)
        return set(listed.splitlines())

    before = versions()
    run(programs / "pip", "install", "--quiet", "--no-compile", source)  # uv resolves otherwise.
    assert before < versions()
    assert "tensorboard==2.15.2" in before

    logs = write(tmp_path / "logs", {"run/metrics.csv": "step,loss\n1,0.5\n"})
    save(logs / "run/more.h5", {"step": [1], "hdf5": [2.0]})
    save(logs / "run/more.parquet", {"step": [1], "parquet": [3.0]})
    job = """
import tensorflow as tf, tb_multiformat
with tf.summary.create_file_writer("run").as_default():
    tf.summary.scalar("events", 4.0, step=1)
    tf.summary.flush()
print(sorted(tb_multiformat.read_scalars(".").value))
"""
    printed = subprocess.check_output([programs / "python", "-c", job], cwd=logs, text=True)
    assert printed.strip() == "[0.5, 2.0, 3.0, 4.0]"
    assert_main_job(programs)  # Now that TensorFlow's slow first import is over.
