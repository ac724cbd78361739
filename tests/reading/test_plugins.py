"""Plugins installed as packages, good and bad."""

import json
import os

from tests.support.logs import command, write

PLUGINS = """
from tb_multiformat.plugins import *

class Rival(Format):
    name, suffixes = "rival", (".csv",)
    def recognizes(self, head, suffix, options):
        return head.startswith(b"RIVAL")
    def read(self, file, context):
        yield Run(series={"mine": Series.of([2, 1], [20, 10], context.modified)})

class Outranked(Rival):
    name, rank = "outranked", -1

class Picky(Rival):
    name, rank = "picky", 5
    def recognizes(self, head, suffix, options):
        raise RuntimeError("cannot tell")

class Raising(Layout):
    name = "raising"
    def claim(self, folder):
        raise RuntimeError(folder.name)
"""
ENTRY_POINTS = """
[tb_multiformat.formats]
outranked = theirs:Outranked
rival = theirs:Rival
picky = theirs:Picky
unimportable = absent_module:Format
[tb_multiformat.layouts]
raising = theirs:Raising
"""


def test_the_highest_rank_wins_and_each_broken_plugin_gets_one_notice(logs, tmp_path):
    metadata = {"METADATA": "Name: theirs\nVersion: 1\n", "entry_points.txt": ENTRY_POINTS}
    write(write(tmp_path / "site", {"theirs.py": PLUGINS}) / "theirs-1.dist-info", metadata)
    write(logs, {"a/log.csv": "step,x\n1,2\n", "b/log.csv": "RIVAL", "c/log.csv": "step,x\n1,2\n"})
    done = command(
        "inspect", logs, "--json", env={**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    )
    report = json.loads(done.stdout)
    assert [run["files"][0]["reader"] for run in report["runs"]] == ["csv", "rival", "csv"]
    assert report["runs"][1]["tags"]["mine"]["last"] == 20
    blamed = [notice["path"] for notice in report["notices"]]
    assert blamed == ["plugin picky", "plugin raising", "plugin unimportable"]
