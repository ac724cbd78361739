"""The benchmark's two workloads with media, through a real TensorBoard."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode

from tools.board import Board
from tools.workloads import LAYERS, PICTURES, TAGS, WEIGHTS_A_LAYER, Workload

SIDES = {"images": ["csv", "csv-images"], "weights": ["hdf5-weights"]}
"""Each side is a form of the workload's folder."""


def measure(side: str, work: Workload, data: Path, patience: float) -> dict[str, float]:
    """Ready is when every run has its curves, and its pictures or its histograms."""
    logdir, last = work.folder(data, side), work.run_name(work.runs - 1, side)
    with Board(f"--logdir={logdir}") as board:

        def has_curves() -> bool:
            tags = board.get("/data/plugin/timeseries/tags")
            pictured = tags["images"]["tagRunSampledInfo"].get("samples/epoch_*.png", ())
            charted = [run for run, own in tags["scalars"]["runTagInfo"].items() if TAGS[0] in own]
            return len(charted) == work.runs and (
                side != "csv-images" or len(pictured) == work.runs
            )

        def ask(route: str, tag: str) -> list:
            return board.get(f"/data/plugin/{route}?{urlencode({'run': last, 'tag': tag})}")

        def has_pictures() -> bool:
            newest = ask("images/images", "samples/epoch_*.png")[-1]
            picture = board.fetch(f"/data/plugin/images/individualImage?{newest['query']}")
            return newest["step"] == PICTURES - 1 and picture.startswith(b"\x89PNG")

        def has_histograms() -> bool:
            drawn = [ask("histograms/histograms", layer) for layer in LAYERS]
            counts = [sum(count for *_, count in buckets) for each in drawn for *_, buckets in each]
            return counts == [WEIGHTS_A_LAYER] * (len(LAYERS) * min(work.steps, 51))

        request: Callable[[], bool] = {
            "csv-images": has_pictures,
            "hdf5-weights": has_histograms,
        }.get(side, has_curves)
        if not board.wait(lambda: has_curves() and request(), patience):
            raise TimeoutError(f"{side}: not ready in {patience:.0f} s")
        ready, cpu = time.perf_counter() - board.started, board.cpu_seconds()
        start = time.perf_counter()
        request()
        query = time.perf_counter() - start
        return {"ready": ready, "query": query, "megabytes": board.peak_megabytes(), "cpu": cpu}
