import logging
import sys

import pytest

from tb_multiformat.cli import main
from tests.support.study import write_benchmark


@pytest.fixture(scope="package")
def benchmark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    return folder, write_benchmark(folder)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command in this process, and gives its exit code, output and complaints."""
    logger = logging.getLogger("tb_multiformat")  # The command changes these two.
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", True)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tb-multiformat", *map(str, arguments)])
        return main(), *capsys.readouterr()

    return run
