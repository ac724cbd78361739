"""Helper processes share the first load of a large sweep, and never change its result."""

import os
import sys

import pytest

from tb_multiformat.reading import helpers
from tb_multiformat.reading.cache import Cache
from tests.support.logs import eventually, everything, read, store_of, tree, write


@pytest.fixture
def sweep(logs, monkeypatch):
    monkeypatch.setattr(helpers, "WORTH_HELP", 3)
    monkeypatch.setattr(helpers, "usable_cores", lambda: 3)
    monkeypatch.chdir(logs)
    files = {f"{n}/metrics.csv": f"step,loss\n1,{n}\n" for n in range(9)}
    return write(logs, {**files, "bad/metrics.h5": "garbage", "numpy.py": "open('ran', 'w')"})


def test_helpers_fill_the_cache_ahead_of_the_store(sweep, tmp_path):
    before, cache = tree(sweep), Cache(tmp_path / "cache")

    def wait_for_the_helpers(_done, _total):
        eventually(lambda: sum("draft" not in path for path, _ in cache.entries()) == 9)

    store = store_of(sweep, capacity=10, cache=cache.folder, has_helpers=True)
    helped, alone = store.reload(report=wait_for_the_helpers), read(sweep)
    assert (everything(helped), helped.notices) == (everything(alone), alone.notices)
    assert not store._cache._unwritten, "the store parsed what was cached"
    assert tree(sweep) == before


@pytest.mark.parametrize("interpreter", ["/bin/false", os.devnull])
def test_a_helper_that_fails_costs_nothing(sweep, tmp_path, monkeypatch, interpreter):
    monkeypatch.setattr(sys, "executable", interpreter)
    helped = read(sweep, capacity=10, cache=tmp_path / "cache", has_helpers=True)
    assert everything(helped) == everything(read(sweep))
