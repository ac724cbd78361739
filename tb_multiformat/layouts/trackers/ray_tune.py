"""Ray Tune's experiments and trials."""

from __future__ import annotations

import re

from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.formats.json.lines import JsonLines
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.plain import read_hparams
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run

_PLUMBING = re.compile(r"(experiment_state|basic-variant-state|search_gen_state)-.*\.json")
_STEP = "training_iteration"
_NO_METRICS = ("config", "config/*", "pid", "trial_id", "experiment_tag", "date", "*_since_restore")
_SAMPLES = ("hist_stats/*", "*/hist_stats/*")
"""RLlib lists the latest episodes there. A place in such a list is no curve."""
_OPTIONS = ReadOptions(conventional=True, step=_STEP, labels=(), drop=(*_NO_METRICS, *_SAMPLES))


class RayTune(Layout):
    """An experiment's folder, whose state files are no logs, or a trial's, which is a run."""

    name = "ray-tune"
    rank = -42

    def claim(self, folder: Folder) -> Claim | None:
        if "params.json" not in folder.files:
            plumbing = [name for name in folder.files if "state-" in name and _PLUMBING.match(name)]
            return Claim(takes=plumbing) if plumbing else None
        # The CSV's columns are frozen by its first row, so it is only the second choice.
        copies = [
            Log("result.json", "", JsonLines(), _OPTIONS),
            Log("progress.csv", options=_OPTIONS),
        ]
        logs = [log for log in copies if log.file in folder.files]
        counted = [log for log in logs if _STEP.encode() in folder.read(log.file, HEAD_BYTES)]
        failed = "error.txt" in folder.files
        if not (counted or "params.pkl" in folder.files or (failed and logs)):
            return None
        hparams = read_hparams(folder, "params.json")
        run = Run(hparams=hparams, status="failure" if failed else "unknown", id=folder.name)
        checkpoints = {name for name in folder.folders if name.startswith("checkpoint_")}
        taken = {"params.json", *(log.file for log in copies), *checkpoints}
        return Claim(logs=(counted or logs)[:1], runs=[run], takes=taken, console="error.txt")
