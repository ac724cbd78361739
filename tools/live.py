"""Measures what following a logdir costs, and what the plugin adds to TensorBoard's start.

python -m tools.live [start] [latency] [burst] [append] [idle]
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tb_multiformat import MultiformatDataProvider
from tools.board import Board
from tools.workloads import DATA, TAGS, Workload

GIGABYTE = 10**9


def _append(path: Path, text: str) -> None:
    with path.open("a") as file:
        file.write(text)


def _seconds_until(board: Board, ready: Callable[[], object]) -> float:
    started = time.perf_counter()
    if not board.wait(ready, pause=0.005):
        raise TimeoutError
    return time.perf_counter() - started


def _spread(seconds: list[float]) -> str:
    return f"median {statistics.median(seconds) * 1e3:,.0f} ms, most {max(seconds) * 1e3:,.0f} ms"


def _share_of_a_core(board: Board, seconds: float, meanwhile: Callable[[], None]) -> str:
    cpu, started = board.cpu_seconds(), time.perf_counter()
    while time.perf_counter() < started + seconds:
        meanwhile()
    return f"{(board.cpu_seconds() - cpu) / (time.perf_counter() - started):.1%} of a core"


def start(_: Path) -> Iterator[str]:
    logdir = Workload("start", 20, 100, with_hparams=False).folder(DATA, "events")
    taken: dict[bool, list[float]] = {True: [], False: []}
    for stock in [True, False] * 15:
        with Board(f"--logdir={logdir}", stock=stock) as board:
            board.wait(lambda: len(board.tags()) == 20, pause=0.01)
            taken[stock].append(time.perf_counter() - board.started)
    stock, ours = map(statistics.median, taken.values())
    yield f"start over event files alone: {stock:.2f} s stock, {ours:.2f} s with the package"


def latency(logdir: Path) -> Iterator[str]:
    (log := logdir / "metrics.csv").write_text("step,x\n0,0\n")
    rows, runs = [], []
    with Board(f"--logdir={logdir}", "--reload_interval=60") as board:
        _seconds_until(board, board.tags)
        for step in range(1, 31):
            time.sleep(0.01 * step)
            _append(log, f"{step},0\n")
            rows.append(_seconds_until(board, lambda n=step: len(board.series(".", "x")) > n))
            (logdir / str(step)).mkdir()
            (logdir / str(step) / "metrics.csv").write_text("step,x\n0,0\n")
            runs.append(_seconds_until(board, lambda n=step: board.series(str(n), "x")))
    yield f"an appended row is served in: {_spread(rows)}"
    yield f"a new run is served in: {_spread(runs)}"


def burst(logdir: Path) -> Iterator[str]:
    (log := logdir / "metrics.csv").write_text("step,x\n0,0\n")
    steps = itertools.count(1)

    def write() -> None:
        _append(log, f"{next(steps)},0.123456789\n")
        time.sleep(0.001)

    with Board(f"--logdir={logdir}") as board:
        _seconds_until(board, board.tags)
        yield f"a row every millisecond: {_share_of_a_core(board, 20, write)}"


def append(logdir: Path) -> Iterator[str]:
    values = {tag: 1 / (3 + number) for number, tag in enumerate(TAGS)}
    forms = {
        "csv": (f"step,{','.join(TAGS)}\n", "%d," + ",".join(map(repr, values.values())) + "\n"),
        "jsonl": ("", '{"step": %d, ' + repr(values)[1:].replace("'", '"') + "\n"),
    }
    for suffix, (header, row) in forms.items():
        log, steps = logdir / f"metrics.{suffix}", itertools.count()
        log.write_text(header)
        while log.stat().st_size < GIGABYTE:
            _append(log, "".join(row % step for step in itertools.islice(steps, 50_000)))
        data, taken = MultiformatDataProvider(log, max_points=1000).reload(), []
        for step in itertools.islice(steps, 30):
            _append(log, row % step)
            started = time.perf_counter()
            data.reload()
            taken.append(time.perf_counter() - started)
            lasts = data.read_last_scalars(experiment_id="", plugin_name="scalars")
            assert lasts["."]["loss"].step == step
        log.unlink()
        yield f"one more row of a 1 GB {suffix} log is read in: {_spread(taken)}"


def idle(_: Path) -> Iterator[str]:
    work = Workload("sweep", 2000, 100, with_hparams=True)
    for form in ("csv", "guild"):
        logdir = work.folder(DATA, form)
        with Board(f"--logdir={logdir}") as board, Board(f"--logdir={logdir}", stock=True) as stock:
            board.wait(lambda: len(board.tags()) == work.runs, pause=1)
            time.sleep(15)
            before = stock.cpu_seconds()
            share = _share_of_a_core(board, 60, lambda: time.sleep(1))
            own = (stock.cpu_seconds() - before) / 60
            yield f"idle over 2,000 {form} runs: {share}, of which stock TensorBoard's is {own:.1%}"


def main() -> None:
    measures = {each.__name__: each for each in (start, latency, burst, append, idle)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(measures)}; all by default")
    for name in parser.parse_args().names or measures:
        with tempfile.TemporaryDirectory() as logdir:
            for line in measures[name](Path(logdir)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
