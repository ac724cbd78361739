"""Files of final scores cost little each: like ones share a plan, and breakdowns are shortened."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tb_multiformat.reading import like_records, tables
from tests.support.logs import everything, kinds, points, read, said, write

CELLS = [0.25, 0.7, 3, 20, 45_000, 1.7e9, float("nan"), None, True, "0:00:27", "11:10:05"]
CELLS += ["2026-01-05 10:00:00", "2026-41-05 10:00:00", "85%", "test", "5/20", [0.1, 0.2]]
NAMES = ["test_loss", "time", "date", "epoch", "epochs", "best_epoch", "split", "seed", "support"]


def described(snapshot):
    runs = sorted(snapshot.runs.items())
    series = [(s.times.tolist(), s.fills_only, s.unit) for _, r in runs for s in r.series.values()]
    roles = [(each.step, each.columns) for _, run in runs for each in run.sources]
    return everything(snapshot), said(snapshot), series, roles


@settings(max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(NAMES), max_size=2, unique=True), st.data())
def test_a_record_reads_the_same_after_its_like(tmp_path_factory, names, data):
    record = st.fixed_dictionaries(dict.fromkeys(names, st.sampled_from(CELLS)))
    records = data.draw(st.lists(record, min_size=6, max_size=6))
    files = {f"r{n}/stats.json": {"acc": n / 7, **each} for n, each in enumerate(records)}
    logs = write(tmp_path_factory.mktemp("logs"), {n: json.dumps(f) for n, f in files.items()})
    alike, form_of = read(logs), like_records.form_of
    like_records.form_of = lambda *_: None
    try:
        assert described(alike) == described(read(logs))
    finally:
        like_records.form_of = form_of


def test_like_records_are_planned_once(logs, monkeypatch):
    planned, read_table = [], tables.read_table
    monkeypatch.setattr(like_records, "_known", {})
    monkeypatch.setattr(tables, "read_table", lambda *a: planned.append(a) or read_table(*a))
    records = [
        {"test": {"acc": n / 31}, "best_epoch": n, "time": f"0:00:{n}"} for n in range(10, 30)
    ]
    write(logs, {f"r{n}/stats.json": json.dumps(each) for n, each in enumerate(records)})
    assert points(read(logs))["r7"]["test/acc"] == [(0, 17 / 31)]
    assert len(planned) == 1


def report(classes):
    rows = [*classes[:100], "macro avg", *classes[100:]]
    return {row: {"precision": 0.25, "recall": 0.75} for row in rows} | {"accuracy": 0.625}


def test_a_report_on_a_thousand_classes_keeps_its_summaries_and_says_so(logs):
    by_class = {f"f1_class_{n}": n / 1001 for n in range(1000)}
    results = {"test": report([f"class {n}" for n in range(1000)]), **by_class, "f1": 0.125}
    snapshot = read(write(logs, {"a/results.json": json.dumps(results)}))
    tags = points(snapshot)["a"].keys()
    assert {"test/accuracy", "test/macro avg/recall", "f1", "f1_class_0"} <= tags
    assert len(tags) < 60
    assert "breakdown" in kinds(snapshot)
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "results.json"\nlog = true\n'})
    assert len(points(read(logs))["a"]) == 2 * 1001 + 1 + 1000 + 1


def test_a_hundred_classes_and_a_thousand_epochs_stay_whole(logs):
    epochs = {f"epoch_{n}": {"loss": 1 / (n + 1)} for n in range(1000)}
    files = {"a/results.json": {"test": report([*map(str, range(100))])}, "b/history.json": epochs}
    shown = points(read(write(logs, {name: json.dumps(each) for name, each in files.items()})))
    assert (len(shown["a"]), len(shown["b"]["loss"])) == (2 * 101 + 1, 1000)
