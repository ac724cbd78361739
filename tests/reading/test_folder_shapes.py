"""Folders with one listing share a layout's refusal only if it looked at nothing else."""

import pytest

from tb_multiformat.plugins import Claim, Layout, Run
from tb_multiformat.reading import registry
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Store
from tests.support.logs import write

FILES = {f"{name}/mark": name for name in "abc"}


def load(logs, is_meant):
    asked = []

    class Marked(Layout):
        name = "marked"

        def claim(self, folder):
            asked.append(folder.files.copy())
            return Claim(runs=[Run(status="success")]) if is_meant(folder) else None

    plugins = registry.installed().with_plugin(Marked())
    store = Store([(None, str(write(logs, FILES)))], StoreOptions(), plugins=plugins)
    return [*store.load().runs], asked


@pytest.mark.parametrize(
    "is_meant",
    [
        lambda folder: folder.name == "b",
        lambda folder: folder.within == "b",
        lambda folder: folder.text("mark") == "b",
    ],
)
def test_a_layout_that_looks_further_is_asked_about_each(logs, is_meant):
    assert load(logs, is_meant)[0] == ["b"]


def test_a_layout_that_goes_by_the_listing_is_asked_once(logs):
    runs, asked = load(logs, lambda folder: "other" in folder.files)
    assert (runs, asked.count({"mark"})) == ([], 1)
