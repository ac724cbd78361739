"""Fuzzes the parsers that this package has of its own. It needs `pip install atheris`.

    python -m tools.fuzz csv -max_total_time=600

Options go to libFuzzer. It prints each finding: an error that does not name its cause, a series
out of order, or a block that Arrow and the line-by-line parser read differently.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import io
import pickle
import shutil
import struct
import sys
import tempfile
import traceback
import warnings
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import atheris
import numpy as np

with atheris.instrument_imports(include=["tb_multiformat"]):
    from tb_multiformat.files.local import LocalDisk
    from tb_multiformat.formats import (
        documents,
        yaml_reader,  # noqa: F401 - to instrument it
    )
    from tb_multiformat.formats.base import Format, ReadContext
    from tb_multiformat.formats.console.format import Console
    from tb_multiformat.formats.csv.format import Delimited
    from tb_multiformat.formats.json.document import JsonDocument
    from tb_multiformat.formats.json.lines import JsonLines
    from tb_multiformat.formats.lines import LineFormat, count_lines
    from tb_multiformat.formats.pickle import values  # noqa: F401 - to instrument it
    from tb_multiformat.formats.pickle.format import Pickle
    from tb_multiformat.layouts.trackers import wandb
    from tb_multiformat.layouts.trackers.hydra import Interpolator
    from tb_multiformat.layouts.trackers.record_log import Position
    from tb_multiformat.layouts.trackers.wandb.transaction_log import LOG
    from tb_multiformat.model.hparams import flatten_hparams, settle_types
    from tb_multiformat.model.notice import NotALogError, UnreadableError
    from tb_multiformat.model.options import ReadOptions
    from tb_multiformat.model.table import Table
    from tb_multiformat.reading import lines as line_reading
    from tb_multiformat.reading.lines import read_lines
    from tb_multiformat.reading.parsed import ParsedFile, ReadRequest
    from tb_multiformat.reading.tables import contents_of
    from tb_multiformat.scan.settings import parse_settings

TESTDATA = Path(__file__).parents[1] / "testdata"
_SEED_BYTES = 768
_OPTIONS = ReadOptions(conventional=True)
_JOB = ReadRequest(LocalDisk(), __file__, LocalDisk().stamp(__file__), _OPTIONS, capacity=4)
_WANDB_START = b":W&B\xe1\xbe\0"
_SETTINGS = b"""group_over = ["seed"]
include = "a/**/*.csv"
best = {loss = "min"}
[[files]]
glob = "*.csv"
delimiter = "tab"
encoding = "cp1252"
drop = ["x*"]
replace_rewinds = false
"""


def _check(contents: ParsedFile) -> None:
    for run in contents.runs:
        for tag, series in run.series.items():
            f"{run.name}{tag}{[*run.hparams, *run.hparams.values()]}".encode()  # As protobuf will.
            assert len(series.steps) == len(series.values) == len(series.times) > 0
            assert (np.diff(series.steps) > 0).all()


def _cells(table: Table) -> list[dict[str, str]]:
    rows = (
        {n: repr(c.cell(row)) for n, c in table.columns.items() if c.cell(row) is not None}
        for row in range(table.rows)
    )
    return [row for row in rows if row]


def _lines(form: LineFormat[Any], data: bytes) -> None:
    _check(read_lines(form, _JOB, io.BytesIO(data), None))
    dialect, start = form.sniff(data, _OPTIONS)
    block = data[start:][: form.end_of_rows(data[start:])]
    lines = count_lines(block) if form.suits_fast_parser(block, dialect) else 0
    if lines and (fast := form.decode_regular(block, dialect, lines)):
        careful = form.decode_carefully(block, dialect, 1)[0]
        if careful.notices and isinstance(form, JsonLines):  # Arrow also takes `+1` and `nan`.
            return
        assert _cells(fast) == _cells(careful), f"{_cells(fast)}\n{_cells(careful)}"


def _console(data: bytes) -> None:
    """In one block and in several, which must agree."""
    Console().recognizes(data, ".log", _OPTIONS)
    job, found = replace(_JOB, options=ReadOptions(log=True)), []
    for size in (len(data) + 1, len(data) // 3 + 1):
        line_reading.FIRST_BLOCK_BYTES = line_reading.BLOCK_BYTES = size
        line_reading.ROWS_A_BLOCK = 0
        _check(parsed := read_lines(Console(), job, io.BytesIO(data), None))
        found.append([*map(_facts, parsed.runs)])
    assert found[0] == found[1], f"{found[0]}\n{found[1]}"


def _facts(run: Any) -> str:
    curves = sorted((tag, *series.points()) for tag, series in run.series.items())
    return repr((run.name, run.hparams, run.status, curves))


def _whole(form: Format, data: bytes) -> None:
    context = ReadContext(_OPTIONS, len(data))
    _check(contents_of(form.read(io.BytesIO(data), context), form.name, _JOB))


def _yaml(data: bytes) -> None:
    if isinstance(config := documents.parse(data, ".yaml"), dict):
        settle_types([flatten_hparams(config)])
        settle_types([flatten_hparams(Interpolator(config).resolve(config, ()))])


def _wandb(data: bytes) -> None:
    """As a file, and as one record: no mutation would get past the checksums."""
    with contextlib.suppress(UnreadableError):
        _whole(wandb.RunFile(), data)
    body = b"\1" + data
    fragment = struct.pack("<IH", zlib.crc32(body), len(data)) + body
    _whole(wandb.RunFile(), _WANDB_START + fragment)


def _pickle(data: bytes) -> None:
    """As a whole file, and as the head of a large one, under a log's name and under another."""
    for options in (_OPTIONS, ReadOptions(stem="losses")):
        for size in (len(data), 1 << 20):
            with contextlib.suppress(NotALogError, UnreadableError):
                items = Pickle().read(io.BytesIO(data), ReadContext(options, size))
                _check(contents_of(items, "pickle", replace(_JOB, options=options)))


def _pickle_seeds() -> list[bytes]:
    histories = [
        {"step": [1, 2], "loss": (0.5, 0.25), "args": argparse.Namespace(lr=0.1), "best": None},
        collections.OrderedDict(loss=[np.float32(0.5), np.array(2)], acc=np.ones((2, 2), "f2")),
        [{"epoch": 1, "val": collections.defaultdict(list, loss=0.5)}, {"epoch": 2}],
        {"columns": ["loss"], "index": [0, 1], "data": [[0.5], [1]]},
        np.array({"timesteps": np.arange(2), "results": np.eye(2), "name": np.array(["a"])}),
        [[1, 0.5], [2, 0.25], [3, 0.125]],
    ]
    return [pickle.dumps(each, protocol) for each in histories for protocol in (0, 2, 4, 5)]


def _settings(data: bytes) -> None:
    settings = parse_settings(data, "tb-multiformat.toml")
    settings.admits_log("a/metrics.csv")
    settings.options_for("a/metrics.csv", _OPTIONS)


TARGETS: dict[str, tuple[Callable[[bytes], None], tuple[str, ...]]] = {
    "console": (_console, ("*.log", "*.out", "*log.txt", "nvlog.json", "testrun_*")),
    "csv": (lambda data: _lines(Delimited(), data), ("*.csv", "*.tsv", "progress.txt")),
    "jsonl": (lambda data: _lines(JsonLines(), data), ("*.jsonl", "*.log.json", "scalars.json")),
    "json": (lambda data: _whole(JsonDocument(), data), ("*.json",)),
    "pickle": (_pickle, ("*.pkl",)),
    "yaml": (_yaml, ("*.yaml",)),
    "wandb": (_wandb, ("*.wandb",)),
    "settings": (_settings, ()),
}


def _seeds(target: str) -> list[bytes]:
    files = [path for pattern in TARGETS[target][1] for path in TESTDATA.rglob(pattern)]
    if target == "pickle":
        return [*_pickle_seeds(), *map(Path.read_bytes, files)]
    if target == "wandb":
        records = (LOG.payloads(io.BytesIO(path.read_bytes()), Position()) for path in files)
        return [*map(Path.read_bytes, files), *(each for found in records for each in found)]
    return [path.read_bytes() for path in files if path.name != "expected.json"] or [_SETTINGS]


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    target = sys.argv[1]
    corpus = Path(tempfile.gettempdir(), "tb-multiformat-fuzz", target)
    shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True)
    for number, seed in enumerate(_seeds(target)):
        (corpus / str(number)).write_bytes(seed[:_SEED_BYTES])
    warnings.simplefilter("error", RuntimeWarning)  # NumPy's would reach the user's terminal.

    shortest: dict[str, int] = {}

    def test(data: bytes) -> None:
        """Goes on after a finding, and prints the shortest input for each place that raises."""
        try:
            TARGETS[target][0](data)
        except (NotALogError, UnreadableError):
            pass
        except Exception as error:  # noqa: BLE001 - a finding
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            if len(data) < shortest.get(place, sys.maxsize):
                shortest[place] = len(data)
                print(f"FINDING {place}: {str(error)[:400]!r} for {data!r}", flush=True)

    options = [f"-artifact_prefix={corpus}-", f"-max_len={_SEED_BYTES}", "-timeout=10"]
    atheris.Setup([sys.argv[0], str(corpus), *options, *sys.argv[2:]], test)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
