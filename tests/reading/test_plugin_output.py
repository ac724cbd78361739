"""What a plugin gives is converted or refused where it enters, and never harms another run."""

import numpy as np
import pytest

from tb_multiformat.bridge.provider.hparams_table import build_table
from tb_multiformat.plugins import Claim, Format, Layout, Log, Media, Notice, Run, Series, Table
from tb_multiformat.reading import registry
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Store
from tests.support.logs import points, write
from tests.support.media import contents, picture, recording

ODD = {"sizes": [1, 2], "day": np.datetime64("2024-03-03"), "n": np.int8(3), "id": "7", 5: None}
PLAIN = {"sizes": "[1, 2]", "day": "2024-03-03", "n": 3, "id": "7"}
CURVE = Series.of([0], [1.0], 0.0)


def format_giving(item):
    class Theirs(Format):
        name, suffixes = "theirs", (".theirs",)

        def read(self, file, context):
            yield item

    return Theirs()


def layout_giving(claim):
    class Theirs(Layout):
        name = "theirs"

        def claim(self, folder):
            return claim if folder.name == "theirs" else None

    return Theirs()


def load(logs, plugin):
    write(
        logs,
        {"theirs/log.theirs": "x", "ours/log.csv": "step,x\n1,2\n", "ours/hparams.yaml": "a: 1"},
    )
    plugins = registry.installed().with_plugin(plugin)
    snapshot = Store([(None, str(logs))], StoreOptions(), plugins=plugins, warns=False).load()
    assert points(snapshot)["ours"] == {"x": [(1, 2)]}
    assert "ours" in build_table(snapshot.runs, {}, {}).rows
    return snapshot


@pytest.mark.parametrize(
    "plugin",
    [
        format_giving(Table.of({"step": [0, 1], "loss": [2, 1]}, hparams=ODD)),
        format_giving(Run(series={"loss": CURVE}, hparams=ODD, start_time=float("nan"))),
        layout_giving(Claim(runs=[Run(hparams=ODD, status="FINISHED")])),
    ],
    ids=["table", "run", "claim"],
)
def test_odd_hparams_become_plain(logs, plugin):
    snapshot = load(logs, plugin)
    assert (snapshot.runs["theirs"].hparams, snapshot.notices) == (PLAIN, [])


@pytest.mark.parametrize(
    "plugin",
    [
        format_giving({"loss": [1]}),
        format_giving(Run(name=3, series={"loss": CURVE})),
        format_giving(Run(series={"loss": [1, 2]})),
        format_giving(Run(series={"loss": Series(np.arange(3), np.ones(2), 0.0)})),
        format_giving(Notice("odd", level="fatal")),
        layout_giving(True),
        layout_giving(Claim(runs=["run"])),
        layout_giving(Claim(name=3)),
        layout_giving(Claim(logs=[Log("log.theirs", format="csv")])),
    ],
)
def test_what_makes_no_sense_is_one_notice(logs, plugin):
    snapshot = load(logs, plugin)
    assert list(snapshot.runs) == ["ours"]
    assert ["theirs" in notice.path for notice in snapshot.notices] == [True]


MEDIA = {
    "sample": Media.images([2, 1], [picture(2), picture(1)], 5.0),
    "speech": Media.audio([1], [recording(1)], [5.0]),
    "weights": Media.histograms([1], [np.ones((2, 2))], 5.0),
    "note": Media.text([1], ["password: hunter2"], 5.0),
    "page": Media.images([1], [b"<svg/>"], 5.0),
    "nothing": Media.text([], [], 5.0),
}


@pytest.mark.parametrize(
    "plugin",
    [format_giving(Run(media=MEDIA)), layout_giving(Claim(runs=[Run(media=MEDIA)]))],
    ids=["format", "layout"],
)
def test_a_plugin_can_give_media(logs, plugin):
    (run,) = (run for name, run in load(logs, plugin).runs.items() if name != "ours")
    assert {tag: contents(each) for tag, each in run.media.items()} == {
        "sample": {1: picture(1), 2: picture(2)},
        "speech": {1: recording(1)},
        "weights": {1: [[1, 1, 0]] * 29 + [[1, 1, 4]]},
        "note": {1: b"password: ***"},
        "page": {},
    }
