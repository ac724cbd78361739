"""Stable-Baselines3's logger and monitors."""

from __future__ import annotations

from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.options import ReadOptions

# The CSV is rewritten in place whenever a key appears; the JSON lines only ever grow.
_COPIES = ("progress.json", "progress.csv")
# Their values are in the progress too: the logger gets the mean of each evaluation.
_REPEATS = ("log.txt", "evaluations.npz")
_MONITORS = ("monitor.csv", "monitor.csv.gz")
_MONITOR_OPTIONS = ReadOptions(start_key="t_start")


class StableBaselines(Layout):
    """A folder with the logger's progress, or with a monitor's row for each episode."""

    name = "stable-baselines3"
    rank = -40

    def claim(self, folder: Folder) -> Claim | None:
        monitors = sorted(name for name in folder.files if name.endswith(_MONITORS))
        logs = [Log(name, split_name(name)[0], options=_MONITOR_OPTIONS) for name in monitors]
        for name in _COPIES:
            if name in folder.files and b"time/total_timesteps" in folder.read(name, HEAD_BYTES):
                return Claim(logs=[Log(name), *logs], takes={*_COPIES, *_REPEATS})
        return Claim(logs=logs) if logs else None
