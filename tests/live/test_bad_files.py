import errno
import gzip
import os
import pickle
import random

import h5py
import numpy as np
import pandas as pd
import pytest

from tb_multiformat import MultiformatDataProvider
from tb_multiformat.files.local import LocalDisk
from tests.support.logs import append, command, points, read, said, store_of, write

LOG = "step,x\n1,0.5\n"
GOOD = {"good": {"x": [(1, 0.5)]}}
NOISE = random.Random(0).randbytes(3000)
BAD = {
    "log.csv": lambda path: path.write_bytes(NOISE),
    "log.jsonl": lambda path: path.write_bytes(NOISE),
    "log.json": lambda path: path.write_bytes(b'{"a": ['),
    "log.csv.gz": lambda path: path.write_bytes(b"\x1f\x8b\x08" + NOISE),
    "log.h5": lambda path: path.write_bytes(b"\x89HDF\r\n\x1a\n" + NOISE),
    "log.parquet": lambda path: path.write_bytes(b"PAR1" + NOISE + b"PAR1"),
    "mlflow.db": lambda path: path.write_bytes(b"SQLite format 3\0" + NOISE),
    "fifo.csv": os.mkfifo,
    "dangling.csv": lambda path: path.symlink_to("absent"),
    "looping.csv": lambda path: path.symlink_to("looping.csv"),
    "hparams.yaml": lambda path: path.write_text("a: [1"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_costs_only_itself_and_warns_once(logs, caplog, name):
    write(logs, {"good/metrics.csv": LOG})
    BAD[name](logs / "good" / name)
    data = MultiformatDataProvider(logs)
    for _ in range(3):
        write(logs, {"good/touched": ""})
        found = data.reload().list_scalars(experiment_id="", plugin_name="scalars")
    assert list(found) == ["good"]
    assert [name in record.message for record in caplog.records] == [True]
    assert not caplog.records[0].exc_info


def test_a_failed_file_is_tried_again_when_it_changes(logs):
    store = store_of(write(logs, {"good/log.json": "[{"}))
    assert "half written" in said(store.reload())
    append(logs / "good/log.json", '"step": 1, "x": 0.5}]')
    assert (points(store.reload()), said(store.snapshot)) == (GOOD, "")


def test_an_unreadable_file_is_read_once_it_can_be(logs, monkeypatch):
    def refuse(_disk, path):
        raise PermissionError(errno.EACCES, "Permission denied")  # Modes do not stop root.

    store = store_of(write(logs, {"good/log.csv": LOG}))
    with monkeypatch.context() as patch:
        patch.setattr(LocalDisk, "open", refuse)
        assert "good/log.csv: cannot be read: Permission denied" in said(store.reload())
    assert points(store.reload()) == GOOD


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", "step,x\n1,1\n2,2" + "\0" * 5000 + "\n3,3\n"),
        ("log.csv", "step,x\n1,1\n2,2,2\n3,3\n"),
        ("log.csv", "step,x\n1,1\n2,oops\n3,3\n"),
        ("log.jsonl", '{"step":1,"x":1}\n{"step":2,' + "\0" * 5000 + '{"step":3,"x":3}\n'),
        ("log.jsonl", '{"step":1,"x":1}\n{"step":2,"x"\n{"step":3,"x":3}\n'),
    ],
    ids=["csv nul", "ragged", "cell", "jsonl nul", "jsonl cut"],
)
def test_a_bad_row_costs_only_itself(logs, name, content):
    snapshot = read(write(logs, {name: content}))
    assert points(snapshot) == {".": {"x": [(1, 1), (3, 3)]}}
    assert [notice.line for notice in snapshot.notices] == [3 if name == "log.csv" else 2]


def test_names_that_are_not_utf8(logs):
    write(
        logs,
        {
            "caf\udce9/log.csv": LOG,
            "caf\udce9/args.json": '{"\\ud800": "\\ud800"}',
            "\udcff.json": "[",
        },
    )
    data = MultiformatDataProvider(logs)
    (name,) = data.list_tensors(experiment_id="", plugin_name="hparams")
    assert name.encode().startswith(b"caf")
    for arguments in (["inspect"], ["inspect", "--json"], ["compare"]):
        done = command(*arguments, logs)
        assert (done.returncode, "Traceback" in done.stderr) == (0, False)


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_executed(logs, tmp_path):
    mark = tmp_path / "mark"
    write(logs, {"log.csv": LOG, "hparams.yaml": f"a: !!python/object/apply:os.mkdir ['{mark}']"})
    pd.DataFrame({"step": [1], "x": [2.0]}).to_hdf(logs / "frame.h5", key="t", format="table")
    with h5py.File(logs / "frame.h5", "a") as file:
        for holder in (file["t"], file["t/table"]):
            for name in {"non_index_axes", "values_cols", "values_block_0_kind"} & set(
                holder.attrs
            ):
                holder.attrs[name] = np.bytes_(pickle.dumps(MakesAFolder(mark), 0))
    snapshot = read(logs)
    assert not mark.exists()
    assert snapshot.runs["."].hparams == {"a": str(mark)}
    assert "frame.h5" in said(snapshot)


def test_hdf5_does_not_lead_out_of_the_file(logs, tmp_path):
    with h5py.File(tmp_path / "outside.h5", "w") as file:
        file["secret"] = [7.0, 7.0]
    np.array([7.0, 7.0]).tofile(tmp_path / "raw")
    with h5py.File(logs / "log.h5", "w") as file:
        file["x"] = [1.0, 2.0]
        file["linked"] = h5py.ExternalLink(str(tmp_path / "outside.h5"), "secret")
        file["softly"] = h5py.SoftLink("linked")
        file.create_dataset("stored", (2,), "f8", external=[(str(tmp_path / "raw"), 0, 16)])
        layout = h5py.VirtualLayout((2,), "f8")
        layout[:] = h5py.VirtualSource(str(tmp_path / "outside.h5"), "secret", (2,))
        file.create_virtual_dataset("virtual", layout)
    snapshot = read(logs)
    assert points(snapshot) == {".": {"x": [(0, 1), (1, 2)]}}
    assert "another file (3 times" in said(snapshot)


def test_a_cut_gzip_stream_shows_its_whole_rows_and_says_so(logs):
    stored = gzip.compress(b"step,x\n1,0.5\n2,0.125\n", compresslevel=0)
    snapshot = read(write(logs, {"good/log.csv.gz": stored[: stored.index(b"25\n")]}))
    assert points(snapshot) == GOOD
    assert "cut short" in said(snapshot)
