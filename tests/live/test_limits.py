"""Past a limit a file is refused by name, within a memory cap, and its neighbour is served."""

import gzip
import json
import resource

import h5py
import pyarrow
import pyarrow.parquet
import pytest

from tests.support.logs import command, write

MEMORY_CAP = 1 << 30
ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
REFERENCES = "a0: x\n" + "".join(f"a{n + 1}: ${{a{n}}}${{a{n}}}\n" for n in range(60))


def declared_size(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("loss", (10**12,), "f8", chunks=(1024,))


def declared_rows(path):
    table = pyarrow.table({"loss": pyarrow.repeat(0.0, 10**7)})
    with pyarrow.parquet.ParquetWriter(path, table.schema) as writer:
        for _ in range(26):
            writer.write_table(table)


def decompressed_size(path):
    path.write_bytes(gzip.compress(b"step,loss\n") + gzip.compress(b"1,1\n" * (16 << 20)) * 40)


CASES = {
    "line.csv": (lambda: "step,loss\n1," + "9" * (17 << 20) + "\n", "bytes in a line"),
    "line.jsonl": (lambda: '{"step": 1, "a": "' + "x" * (17 << 20), "bytes in a line"),
    "nested.json": (lambda: "[" * 200_000, "levels of nesting"),
    "nested.jsonl": (lambda: '{"step": 1}\n' + '{"a":' * 200_000 + "\n", "levels of nesting"),
    "config.yaml": (lambda: "[" * 200_000, "nesting"),
    "args.yaml": (lambda: "- " * 200_000, "nesting"),
    "hparams.yaml": (lambda: ALIASES, "expanding"),
    ".hydra/config.yaml": (lambda: REFERENCES, "expanding"),
    "wide.csv": (
        lambda: "step," + ",".join(f"c{n}" for n in range(30_000)) + "\n1" + ",1" * 30_000 + "\n",
        "columns",
    ),
    "wide.jsonl": (
        lambda: "".join(f'{{"step": {n}, "c{n}": 1}}\n' for n in range(30_000)),
        "limit of",
    ),
    "runs.csv": (
        lambda: "step,seed,loss\n" + "".join(f"0,{n},1\n" for n in range(30_000)),
        "runs from one file",
    ),
    "log.h5": (declared_size, "declared values"),
    "log.parquet": (declared_rows, "limit of"),
    "log.csv.gz": (decompressed_size, "decompressed bytes"),
}


@pytest.mark.parametrize("name", CASES)
def test_refusal(logs, name):
    make, cause = CASES[name]
    write(logs, {"good/log.csv": "step,x\n1,2\n", f"bad/{name}": ""})
    if make.__name__ == "<lambda>":
        write(logs, {f"bad/{name}": make()})
    else:
        make(logs / "bad" / name)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    report = json.loads(command("inspect", logs, "--json", preexec_fn=cap, timeout=120).stdout)
    assert [run["name"] for run in report["runs"] if run["tags"]] == ["good"]
    assert [cause in notice["cause"] for notice in report["notices"]] == [True], report["notices"]
