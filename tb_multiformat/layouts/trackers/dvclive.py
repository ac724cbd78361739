"""DVCLive: a TSV for each metric."""

from __future__ import annotations

from tb_multiformat.layouts.base import Claim, Layout, Log, MediaFolder
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.plain import read_hparams
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run

_METRICS = "plots/metrics"
_IMAGES = MediaFolder("plots/images")
_LATEST = ReadOptions(conventional=True, labels=(), fills_only=True)


class DvcLive(Layout):
    """A folder that DVCLive wrote, as one run with its params and its metrics."""

    name = "dvclive"
    rank = -44

    def claim(self, folder: Folder) -> Claim | None:
        if "plots" not in folder.folders:
            return None
        logs = [
            Log(
                f"{_METRICS}/{path}",
                options=ReadOptions(step="step", labels=(), tag=path.removesuffix(".tsv")),
            )
            for path in folder.child(_METRICS).walk()
            if path.endswith(".tsv")
        ]
        if not logs:
            return None
        if "metrics.json" in folder.files:
            logs.append(Log("metrics.json", options=_LATEST))
        run = Run(hparams=read_hparams(folder, "params.yaml"), id=folder.name)
        return Claim(logs=logs, runs=[run], takes={"plots", "params.yaml"}, media=[_IMAGES])
