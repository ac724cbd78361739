"""Programs that some tests need, and that a machine may lack."""

import shutil

import pytest


def require(program):
    if not shutil.which(program):
        pytest.skip(f"needs `{program}` on the path")
