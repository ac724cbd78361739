"""The benchmark's rows that need no server: each side is one call, in a process of its own.

A side first reads one small run, so that no import is timed. Its answer is checked afterwards.
"""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tools.workloads import TAGS, Workload

Count = Callable[[], int]
"""How many points, or files, a side has found."""


def _accumulators(module: str, sizes: dict[str, int], method: str) -> Callable[..., Count]:
    accumulator = importlib.import_module(module).EventAccumulator

    def read(logdir: Path) -> Count:
        loaded = [accumulator(str(run), sizes).Reload() for run in sorted(logdir.iterdir())]
        series = [getattr(each, method)(tag) for each in loaded for tag in TAGS]
        return lambda: sum(map(len, series))

    return read


def _read_scalars() -> Callable[..., Count]:
    from tb_multiformat import read_scalars

    def read(logdir: Path) -> Count:
        frame = read_scalars(logdir)
        return lambda: len(frame)

    return read


def _walk() -> Callable[..., Count]:
    def walk(logdir: Path) -> Count:
        sizes = [os.stat(f"{top}/{n}").st_size for top, _, names in os.walk(logdir) for n in names]
        return lambda: len(sizes)

    return walk


def _provider() -> Callable[..., Count]:
    from tb_multiformat import MultiformatDataProvider

    def load(logdir: Path) -> Count:
        with MultiformatDataProvider(logdir, max_points=1000) as data:
            found = data.reload().read_scalars(
                None, experiment_id="", plugin_name="scalars", downsample=1000
            )
        return lambda: sum(len(points) for run in found.values() for points in run.values())

    return load


_STOCK = "tensorboard.backend.event_processing"
_CLASSIC, _PLUGIN = ({"scalars": 0}, "Scalars"), ({"tensors": 0}, "Tensors")
SIDES: dict[str, dict[str, Callable[[], Callable[..., Count]]]] = {
    "events": {
        "stock": lambda: _accumulators(f"{_STOCK}.event_accumulator", *_CLASSIC),
        "read_scalars": _read_scalars,
        "drop-in": lambda: _accumulators("tb_multiformat.event_accumulator", *_CLASSIC),
        "stock-plugin": lambda: _accumulators(f"{_STOCK}.plugin_event_accumulator", *_PLUGIN),
        "drop-in-plugin": lambda: _accumulators(
            "tb_multiformat.plugin_event_accumulator", *_PLUGIN
        ),
    },
    "data-set": {"walk": _walk, "provider": _provider},
}


def measure(side: str, work: Workload, data: Path) -> dict[str, float]:
    form = "csv" if work.annotations else "events"
    small = Workload("small", 1, 100, with_hparams=False).folder(data, form)
    command = [sys.executable, "-m", __name__, work.name, side, small, work.folder(data, form)]
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "XDG_CACHE_HOME": cache}
        row = json.loads(subprocess.check_output(command, env=environment))
    wanted = work.annotations + work.runs if side == "walk" else work.points
    if (count := row.pop("count")) != wanted:
        raise ValueError(f"{side}: found {count:,}, and not {wanted:,}")
    return row


def main(workload: str, side: str, small: str, logdir: str) -> None:
    call = SIDES[workload][side]()
    call(Path(small))
    began, cpu = time.perf_counter(), time.process_time()
    count = call(Path(logdir))
    times = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - cpu}
    print(json.dumps({**times, "count": count()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
