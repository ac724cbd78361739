"""A job writes at the worst moment: between two reads of one reading."""

import io
import json

import pytest

from tb_multiformat.files.local import LocalDisk
from tests.support.logs import append, csv_text, points, said, store_of, write


@pytest.fixture
def interrupt(monkeypatch):
    """Runs `job` after those reads of a log, counted from 1, that `when` picks."""

    def interrupt(job, when):
        reads = []

        class Interrupted(io.FileIO):
            def readinto(self, buffer):
                reads.append(size := super().readinto(buffer))
                if when(len(reads)):
                    job()
                return size

        monkeypatch.setattr(LocalDisk, "open", lambda _, path: io.BufferedReader(Interrupted(path)))
        return reads

    return interrupt


@pytest.mark.parametrize("moment", range(1, 6))
@pytest.mark.parametrize(("name", "text_of"), [("log.json", json.dumps), ("log.csv", csv_text)])
def test_two_versions_are_never_read_as_one(logs, interrupt, name, text_of, moment):
    steps = list(range(100_000, 120_000))
    old = text_of({"x": [0.25] * len(steps), "y": [0.75] * len(steps), "step": steps})
    new = text_of({"y": [0.75] * len(steps), "x": [0.25] * len(steps), "step": steps})
    store = store_of(write(logs, {name: old}))
    reads = interrupt(lambda: (logs / name).write_text(new), lambda count: count == moment)
    shown = points(store.reload())["."]
    assert len(reads) >= min(moment, 4)
    assert {tag: {value for _, value in shown[tag]} for tag in shown} == {"x": {0.25}, "y": {0.75}}
    assert not store.snapshot.notices


def test_half_a_line_added_to_a_file_that_had_been_quiet_does_not_count(logs, interrupt):
    store = store_of(write(logs, {"log.csv": "step,x\n1,0.5\n"}))
    interrupt(lambda: append(logs / "log.csv", "2,0.1"), lambda count: count == 1)
    assert points(store.reload()) == {".": {"x": [(1, 0.5)]}}


def test_a_document_that_never_rests_keeps_the_last_good_data(logs, interrupt):
    def rewrite():
        (logs / "log.json").write_text(json.dumps({"step": [1, 2], "x": [next(values)] * 2}))

    values = iter(range(100, 1000))
    rewrite()
    store = store_of(logs)
    good = points(store.reload())
    rewrite()
    interrupt(rewrite, lambda count: True)
    assert points(store.reload()) == good
    assert "rewritten while it was read" in said(store.snapshot)
