"""A console log gives one answer however it arrives, at a cost in line with its length."""

import random
import subprocess
import sys
import time
from itertools import pairwise

import pytest

from tb_multiformat.formats.console import format as console
from tb_multiformat.formats.console.format import Console
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.reading import lines
from tests.support.logs import TESTDATA, append, everything, points, read, store_of, write

SCRIPT = r"""
import argparse, logging, random, sys
random.seed(sys.argv[1])
logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
print(argparse.Namespace(lr=float(sys.argv[1]), epochs=4), flush=True)
print("batch_size: 8", flush=True)
for epoch in range(1, 5):
    logging.info("Epoch %d/4", epoch)
    for batch in range(1, 301):
        scores = random.random(), random.gauss(0, 1)
        logging.info("batch %d/300 loss: %.4g gain: %.3f", batch, *scores)
    for done in range(1, 6):
        sys.stderr.write(f"\r{20 * done}%|{'#' * done}| {done}/5 [00:01<00:01,  2.00it/s]")
    logging.info("Validation")
    logging.info("loss: %.4f", random.random())
raise RuntimeError("out of patience")
"""


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    """Two launches of a script, both redirected to one file."""
    path = tmp_path_factory.mktemp("job") / "nohup.out"
    for lr in ("0.1", "0.2"):
        with path.open("ab") as file:
            subprocess.run([sys.executable, "-c", SCRIPT, lr], stdout=file, stderr=file)
    return path.read_bytes()


def test_the_live_view_equals_a_fresh_read(logs, output, monkeypatch):
    decoded, decode = [], console.decode_block
    monkeypatch.setattr(console, "decode_block", lambda b, d: decoded.append(b) or decode(b, d))
    path, live, rng = logs / "nohup.out", store_of(logs, capacity=100), random.Random(0)
    cuts = [0, *sorted(rng.sample(range(len(output)), 30)), len(output)]
    for start, end in pairwise(cuts):
        append(path, output[start:end])
        decoded.clear()
        followed, cost = everything(live.reload()), sum(map(len, decoded))
        assert followed == everything(store_of(logs, capacity=100).reload())
        if start > 2 * lines.FOLLOWED_FROM_BYTES:
            assert cost < end - start + 500, "only what was appended is read"
    runs = live.snapshot.runs
    rows = {name: (run.hparams["lr"], run.status) for name, run in runs.items()}
    assert rows == {"pass=1": (0.1, "failure"), ".": (0.2, "failure")}
    for run in runs.values():
        counts = {tag: series.count for tag, series in run.series.items()}
        assert counts == {"loss": 1200, "gain": 1200, "val/loss": 4}


@pytest.mark.parametrize("case", sorted(path.name for path in (TESTDATA / "console").iterdir()))
def test_any_block_size_gives_the_same_runs(case, monkeypatch):
    logdir = TESTDATA / "console" / case / "logs"
    whole = everything(read(logdir))
    for name in ("FIRST_BLOCK_BYTES", "BLOCK_BYTES", "_LARGEST_BLOCK_BYTES"):
        monkeypatch.setattr(lines, name, 50)
    assert everything(read(logdir)) == whole


def test_a_long_log_is_read_exactly(logs):
    rng = random.Random(1)
    losses = [float(f"{rng.gauss(0, 1) * 10 ** rng.randint(-7, 3):.6g}") for _ in range(5000)]
    write(logs, {"job.out": "".join(f"step {n} | loss: {v}\n" for n, v in enumerate(losses))})
    assert points(read(logs)) == {"job": {"loss": list(enumerate(losses))}}


@pytest.mark.parametrize(
    "piece", ["1", "1,", "a", "a ", "a: 1 ", "loss 0.5 ", "[", "1:", " ", "a=b,", "1%|", "'", "a-1"]
)
def test_a_line_costs_in_line_with_its_length(piece):
    """Sixteen times the length would cost 256 times as much if the cost were quadratic."""

    def seconds(length, attempt):
        line = f"epoch 1 {'x' * attempt} " + piece * (length // len(piece))
        dialect = Console().sniff(b"", ReadOptions())[0]
        started = time.thread_time()
        Console().decode(f"{line}\n{line[8:]}\n".encode(), dialect, 1)
        return time.thread_time() - started

    short, long = (min(seconds(length, n) for n in (1, 2, 3)) for length in (1000, 16_000))
    assert long < 64 * short
