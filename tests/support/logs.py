"""Writing small logs, and reading them back through the store."""

import gzip
import json
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Store

ROOT = Path(__file__).parents[2]
TESTDATA = ROOT / "testdata"


def write(folder, files, *, finished=True):
    """`finished` dates the files back, so that their last lines count at once."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if finished:
            os.utime(path, (time.time() - 10,) * 2)
    return folder


def append(path, content):
    with path.open("ab") as file:
        file.write(content if isinstance(content, bytes) else content.encode())


def csv_text(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def jsonl_text(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def save(path, columns):
    """In the format that the suffix names, with the library that users would use."""
    import h5py
    import numpy as np
    import pyarrow.parquet

    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(columns)
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.table(dict(columns)), path)
    elif path.suffix == ".npy":
        np.save(path, np.rec.fromarrays(list(columns.values()), names=list(columns)))
    elif path.suffix == ".npz":
        np.savez(path, **columns)
    elif path.suffix == ".pkl":
        path.write_bytes(pickle.dumps(dict(columns)))
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(csv_text(columns).encode()))
    elif path.suffix == ".json":
        path.write_text(json.dumps(records(columns), indent=1))
    elif path.suffix == ".jsonl":
        path.write_text(jsonl_text(records(columns)))
    else:
        path.write_text(csv_text(columns).replace(",", "\t" if path.suffix == ".tsv" else ","))


def wait_till_cacheable():
    """A file that changed within the clock's last tick could change again unseen."""
    time.sleep(0.03)


def store_of(logdir, **scope):
    return Store([(None, str(logdir))], StoreOptions(**scope), warns=False)


def read(logdir, **scope):
    return store_of(logdir, **scope).load()


def points(snapshot):
    """`{run: {tag: [(step, value)]}}`, with NaN as text so that it equals itself."""
    return {
        name: {
            tag: [(step, value if value == value else "nan") for step, _, value in each.points()]
            for tag, each in run.series.items()
        }
        for name, run in snapshot.runs.items()
        if run.series
    }


def everything(snapshot):
    rows = {name: (dict(run.hparams), run.status) for name, run in snapshot.runs.items()}
    return points(snapshot), repr(sorted(rows.items()))


def said(snapshot):
    return "\n".join(map(str, snapshot.notices))


def kinds(snapshot):
    return [notice.kind for notice in snapshot.notices]


def tree(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.read_bytes() if path.is_file() else None)
        for path in (folder, *folder.rglob("*"))
    }


def eventually(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


COMMAND = str(Path(sys.executable).with_name("tb-multiformat"))


def command(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )
