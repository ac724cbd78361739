"""Guessing cannot always be right, but it must be consistent. These hold over simulated jobs."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.support.logs import append, csv_text, points, read, store_of, write
from tools.simulate.script import FILES, Script

SEEDS = range(30)
COUNTERS = {"epoch", "step"}


def curves(logdir):
    """Every curve but the counters', whatever it is called."""
    found = points(read(logdir)).values()
    return sorted(repr(each) for tags in found for tag, each in tags.items() if tag not in COUNTERS)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_form_does_not_matter(tmp_path, seed):
    """The same numbers give the same curves: printed, or as CSV, JSON lines, JSON or arrays."""
    form = ["first", "last", "block"][seed % 3]
    script = Script(seed, form=form, counter="epoch-step", validation="at-step")
    trouble = ["none", "requeue", "relaunch", "young", "nan", "echo", "ranks"][seed % 7]
    launches, _ = script.job(trouble)
    for fmt in FILES:
        script.write(tmp_path / fmt, launches, fmt)
    rows = [json.loads(line) for line in script.pieces(launches, "jsonl")]
    write(tmp_path, {"json/history.json": json.dumps(rows)})
    if trouble == "none":
        arrays = {
            name: np.array([(row["step"], row[name]) for row in rows if name in row])
            for name in {name for row in rows for name in row} - COUNTERS
        }
        (tmp_path / "npz").mkdir()
        np.savez(tmp_path / "npz/history.npz", **arrays)
    expected = curves(tmp_path / "csv")
    assert len(expected) >= 3
    assert {each.name: curves(each) for each in tmp_path.iterdir()} == {
        each.name: expected for each in tmp_path.iterdir()
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_what_was_shown_stays(logs, seed):
    """From the third record on, more records take no run, tag, axis or point away."""
    script = Script(seed)
    launches, _ = script.job()
    path = script.write(logs, launches)
    pieces = script.pieces(launches)
    start = len(pieces) - len(launches[0].records) + 3
    path.write_text("".join(pieces[:start]), encoding="utf-8")
    store, before = store_of(logs), {}
    for piece in pieces[start:][:25]:
        append(path, piece)
        now = points(store.reload())
        for run, tags in before.items():
            for tag, shown in tags.items():
                assert now[run][tag][: len(shown)] == shown, (run, tag)
        before = now
    assert before


@pytest.mark.parametrize("seed", SEEDS)
def test_siblings_agree(logs, seed):
    """A job of one record, of two, or with flat curves has the tags and axes of a whole one."""
    script = Script(seed)
    (whole,), _ = script.job()
    firsts = {each.is_training: each.values for each in reversed(whole.records)}
    flat = [replace(each, values=firsts[each.is_training]) for each in whole.records]
    jobs = {
        "one": whole.records[:1],
        "two": whole.records[:2],
        "flat": flat,
        "whole": whole.records,
    }
    for name, records in jobs.items():
        script.write(logs / name, [replace(whole, records=records)])
    runs = read(logs).runs
    assert set(runs) == set(jobs)
    for name, records in jobs.items():
        tags = runs[name].series.keys() - COUNTERS
        assert len(tags) == len({(r.is_training, tag) for r in records for tag in r.values}), name
        for tag in tags:
            own, theirs = runs[name].series[tag], runs["whole"].series[tag]
            assert own.unit == theirs.unit
            assert own.steps.tolist() == theirs.steps[: own.count].tolist(), (name, tag)


def test_a_short_table_takes_its_siblings_step_and_keeps_it_in_the_cache(logs, tmp_path):
    long = csv_text({"tour": [5, 10, 15, 20], "energy": [0.9, 0.5, 0.4, 0.35]})
    write(logs, {"a/metrics.csv": long, "b/metrics.csv": "tour,energy\n5,0.8\n"})
    assert points(read(logs / "b"))["."]["energy"] == [(0, 0.8)]
    for _ in ("cold", "warm"):
        store = store_of(logs, cache=tmp_path / "cache")
        assert points(store.load())["b"]["energy"] == [(5, 0.8)]
        store.close()


def test_a_file_that_contradicts_its_siblings_keeps_its_own_plan(logs):
    by_epoch = csv_text({"epoch": range(9), "loss": [1 / n for n in range(1, 10)]})
    by_batch = csv_text({"epoch": [0, 0, 0, 1, 1, 1], "loss": [6, 5, 4, 3, 2, 1]})
    found = points(read(write(logs, {"a/log.csv": by_epoch, "b/log.csv": by_batch})))
    assert [value for _, value in found["b"]["loss"]] == [6, 5, 4, 3, 2, 1]
