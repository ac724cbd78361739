"""JSON documents, HDF5 and Parquet share their rules, and are refused before they are decoded."""

import json

import h5py
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from tb_multiformat.formats.base import HEAD_BYTES, ReadContext
from tb_multiformat.formats.json.document import JsonDocument
from tests.support.logs import everything, kinds, points, read, said, write

LOSS = [(0, 0.9), (1, 0.8)]


def test_json_and_hdf5_give_the_same_run(logs):
    content = {
        "step": [10, 20, 30],
        "train/loss": [3.5, 2.5, 1.5],
        "val/loss": [[10, 4.5], [30, 2.5]],
        "other": [1.5, 2.5],
        "best_acc": 0.75,
        "width": 64,
    }
    write(logs, {"a/history.json": json.dumps(content), "b/history.h5": ""})
    with h5py.File(logs / "b/history.h5", "w") as file:
        file.update(content)
    a, b = read(logs / "a"), read(logs / "b")
    assert everything(a) == everything(b)
    assert points(a)["."]["val/loss"] == [(10, 4.5), (30, 2.5)]
    assert a.runs["."].hparams == {"width": 64}
    assert kinds(a) == kinds(b) == ["no-step-array"]


@pytest.mark.parametrize(("name", "shown"), [("history", True), ("wandb-summary", False)])
def test_only_in_wandb_files_does_a_type_mark_media(logs, name, shown):
    document = {"loss": [0.9, 0.8], "head": {"_type": "linear", "loss": [0.9, 0.8]}}
    found = points(read(write(logs, {f"{name}.json": json.dumps(document)})))
    assert found["."] == {"loss": LOSS} | ({"head/loss": LOSS} if shown else {})


@pytest.mark.parametrize(
    "start", ['[{"image_id": 1, "loss": 0.5}, ', '{"tokens": ["a,]", "b\\"{", ', "[[0.5, 0.25], "]
)
def test_a_large_document_is_refused_by_its_head(logs, start):
    """What follows the head is no JSON, so parsing it would give another notice."""
    found = read(write(logs, {"data.json": start + '"x", ' * 20_000 + "?" * 2_000_000}))
    assert kinds(found) == ["not-a-log"]


def test_a_head_may_end_anywhere(tmp_path):
    tail = json.dumps({'a"\\]': [1.5, {"é,": None}, [], "{"], "b": {}}, ensure_ascii=False).encode()
    for cut in range(len(tail)):
        (tmp_path / "log.json").write_bytes(b"[0," + b" " * (HEAD_BYTES - 3 - cut) + tail + b"]")
        with (tmp_path / "log.json").open("rb") as file:
            head, whole = JsonDocument().read(file, ReadContext(size=2 << 20))
        assert head.is_head
        assert head.root[0] == 0
        assert whole.root == [0, json.loads(tail)]


def test_large_triples_pass_the_head(logs):
    triples = [[1.7e9 + step, step, 1 / (step + 1)] for step in range(40_000)]
    found = read(write(logs, {"download.json": json.dumps(triples)}))
    assert [series.count for series in found.runs["download"].series.values()] == [40_000]


def save_with_broken_column(path, columns, broken):
    """Decoding that column would fail."""
    parquet.write_table(pa.table(columns), path)
    group = parquet.read_metadata(path).row_group(0)
    (chunk,) = (
        column
        for column in map(group.column, range(group.num_columns))
        if column.path_in_schema.startswith(broken)
    )
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)


BLOBS = {
    "sample.bytes": [{"bytes": b"RIFF", "path": "a.wav"}, {"bytes": b"RIFF", "path": "b.wav"}],
    "sample.list": [np.zeros(100_000), np.zeros(100_000)],
    "sample": ["a" * 1_000_000, "b" * 1_000_000],
}


@pytest.mark.parametrize("broken", BLOBS)
def test_parquet_blobs_are_never_decoded(logs, broken):
    log = {"step": [0, 1], "loss": [0.9, 0.8], "sample": BLOBS[broken]}
    save_with_broken_column(logs / "log.parquet", log, broken)
    save_with_broken_column(logs / "shard.parquet", {"n": [7, 3], "sample": BLOBS[broken]}, broken)
    found = read(logs)
    assert points(found) == {".": {"loss": LOSS}}
    assert sorted(kinds(found)) == ["blob-column", "not-a-log"], said(found)


def test_a_data_set_named_like_a_log_is_refused_by_its_first_rows(logs):
    with h5py.File(logs / "results.h5", "w") as file:
        for name in ("id", "label"):  # Reading either whole would pass a limit.
            column = file.create_dataset(name, (200_000_000,), "i4", chunks=(1000,))
            column[:2000] = range(1, 2001)
    assert kinds(read(logs)) == ["not-a-log"]


@pytest.mark.parametrize(
    "summary", [{"best_acc": 0.9, "test_acc": 0.7}, {"final_acc": 0.8, "seed": 1}], ids=str
)
def test_a_history_beside_summary_values(logs, summary):
    found = read(write(logs, {"a.json": json.dumps({"val_acc": [0.9, 0.8], **summary})}))
    assert points(found)["a"]["val_acc"] == LOSS


def test_numbers_saved_as_text_change_nothing(logs):
    found = read(write(logs, {"a.json": '{"acc": ["0.9", "0.8"], "best_acc": "0.9"}'}))
    assert points(found) == {"a": {"acc": LOSS, "best_acc": [(0, 0.9)]}}


def test_scores_for_each_class_are_no_history(logs):
    document = {"accuracy": 0.9, "per_class_accuracy": [0.9, 0.8]}
    tags = points(read(write(logs, {"results.json": json.dumps(document)})))["."]
    assert tags["per_class_accuracy/1"] == [(0, 0.8)]


@pytest.mark.parametrize(
    "document",
    [
        {"loss_weights": [1.0, 0.5]},
        {"mass_map": [1.008, 15.999], "models": 3},
        {"losses": ["ce", "dice"], "lr": 0.1},
        {"losses": [{"gamma": 2}, {"gamma": 1}], "lr": 0.1},
        {"schedule": [{"epoch": 30, "lr": 0.1}, {"epoch": 60, "lr": 0.01}], "model": "vit"},
        {"epoch": 100, "batch": 32, "loss": "mse"},
        {"cat": {"precision": 0.9123, "recall": 0.8}, "accuracy": 0.85},
        {"label_map": [0, 1, 2]},
    ],
    ids=str,
)
def test_configs_reports_and_labels_are_no_runs(logs, document):
    found = read(write(logs, {"a.json": json.dumps(document)}))
    assert (points(found), kinds(found)) == ({}, ["not-a-log"])


@pytest.mark.parametrize(
    "document",
    [{"loss": [0.9, 0.8]}, {"step": [1, 2, 3], "x": [1, 2, 4]}, {"step": [5, 9], "x": [0.1234, 1]}],
    ids=["a score's name", "even steps", "many digits"],
)
def test_measurements_beside_settings_are_a_run(logs, document):
    assert "a" in points(read(write(logs, {"a.json": json.dumps(document | {"seed": 1})})))
