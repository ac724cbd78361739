"""Twenty jobs write logs while four clients query one TensorBoard. Exits with 1 on any fault.

python -m tools.soak [--minutes 10]
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import random
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import h5py
import pyarrow
import pyarrow.parquet

from tools.board import Board

WRITERS, READERS = 20, 4
_PAUSE_SECONDS = 0.2
_ALLOWED_GROWTH = {"MB": 1.15, "threads": 1.25, "open files": 1.25}


def loss(step: int) -> float:
    return 1 / (3 + step)


def _append_in_pieces(path: Path, line: str) -> None:
    cut = random.randrange(len(line))
    with path.open("a") as file:
        file.write(line[:cut])
        file.flush()
        time.sleep(0.01)
        file.write(line[cut:])


def _csv(folder: Path, step: int) -> None:
    header = "" if step else "step,loss,note\n"
    _append_in_pieces(folder / "metrics.csv", f"{header}{step},{loss(step)},{'x' * 60}\n")


def _jsonl(folder: Path, step: int) -> None:
    line = json.dumps({"step": step, "loss": loss(step), "norm": float("nan")})
    _append_in_pieces(folder / "metrics.jsonl", line + "\n")


def _widening_csv(folder: Path, step: int) -> None:
    """As Lightning does, rewrites the file in place whenever a column appears."""
    extra = step // 100
    if step % 100:
        _append_in_pieces(folder / "metrics.csv", f"{'0,' * extra}{loss(step)},{step}\n")
        return
    header = "".join(f"extra{n}," for n in range(extra)) + "loss,step\n"
    rows = (f"{'0,' * extra}{loss(each)},{each}\n" for each in range(step + 1))
    (folder / "metrics.csv").write_text(header + "".join(rows))


def _columns(step: int) -> dict[str, list[float]]:
    return {"step": [*range(step + 1)], "loss": [*map(loss, range(step + 1))]}


def _json(folder: Path, step: int) -> None:
    (folder / "history.json").write_text(json.dumps(_columns(step)))


def _parquet(folder: Path, step: int) -> None:
    pyarrow.parquet.write_table(pyarrow.table(_columns(step)), folder / "metrics.parquet")


def _hdf5(folder: Path, step: int) -> None:
    with h5py.File(folder / "metrics.h5", "a") as file:
        for name, value in {"step": step, "loss": loss(step)}.items():
            dataset = file.require_dataset(name, (step,), "f8", maxshape=(None,))
            dataset.resize((step + 1,))
            dataset[step] = value


_KINDS: list[Callable[[Path, int], None]] = [_csv, _jsonl, _widening_csv, _json, _parquet, _hdf5]


def write(logdir: Path, job: int, until: float) -> tuple[str, int]:
    """Gives the run's name and its number of points."""
    kind = _KINDS[job % len(_KINDS)]
    folder = logdir / f"{job}{kind.__name__}"
    folder.mkdir()
    (folder / "hparams.yaml").write_text(f"job: {job}\n")
    step = 0
    while time.time() < until:
        kind(folder, step)
        step += 1
        time.sleep(_PAUSE_SECONDS)
    return folder.name, step


def read(board: Board, until: float) -> tuple[int, list[str]]:
    """Gives the number of requests, and the faults in their answers."""
    requests, faults = 0, []
    while time.time() < until:
        try:
            run = random.choice([*board.tags(), "none yet"])
            wrong = [(step, y) for step, y in board.series(run, "loss") if y != loss(step)]
            faults += [f"{run} showed {point}, which was not logged" for point in wrong]
            board.sessions()
            board.get("/data/plugin/multiformat/sources")
            requests += 4
        except OSError as error:
            faults.append(f"a request failed: {error}")
        time.sleep(_PAUSE_SECONDS)
    return requests, faults


def usage(board: Board) -> dict[str, float]:
    """The least of several looks, so that requests under way do not count."""
    looks = []
    for _ in range(20):
        looks.append((board.status("VmRSS") / 1024, board.status("Threads"), board.open_files()))
        time.sleep(0.05)
    return dict(zip(_ALLOWED_GROWTH, map(min, zip(*looks, strict=True)), strict=True))


def soak(logdir: Path, minutes: int) -> list[str]:
    with (
        Board(f"--logdir={logdir}", "--samples_per_plugin=scalars=0") as board,
        ProcessPoolExecutor(WRITERS, multiprocessing.get_context("spawn")) as jobs,
        ThreadPoolExecutor(READERS) as clients,
    ):
        board.expect(board.tags, {})
        until = time.time() + 60 * minutes + 5
        writers = [jobs.submit(write, logdir, job, until) for job in range(WRITERS)]
        readers = [clients.submit(read, board, until) for _ in range(READERS)]
        usages = []
        for minute in range(1, minutes + 1):
            time.sleep(max(until - 5 - 60 * (minutes - minute) - time.time(), 0))
            usages.append(usage(board))
            print(f"minute {minute}:", ", ".join(f"{n:.0f} {k}" for k, n in usages[-1].items()))
        logged = dict(writer.result() for writer in writers)
        requests, found = zip(*(reader.result() for reader in readers), strict=True)
        print(f"{sum(logged.values()):,} rows written, {sum(requests):,} requests answered")
        faults = [fault for each in found for fault in each]
        for run, count in logged.items():
            expected = [(step, loss(step)) for step in range(count)]
            if not board.wait(lambda r=run, e=expected: board.series(r, "loss") == e, 10):
                faults.append(f"{run} does not end with its {count} points")
    grown = [k for k, most in _ALLOWED_GROWTH.items() if usages[-1][k] > most * usages[0][k]]
    return faults + [f"{name} grew" for name in grown]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    with tempfile.TemporaryDirectory() as logdir:
        faults = soak(Path(logdir), parser.parse_args().minutes)
    print("\n".join(faults[:50]) or "Every point is present, and no answer was wrong.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
