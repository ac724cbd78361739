"""Stable-Baselines3's logger. Its `monitor.csv` is plain enough for the general rules."""

from __future__ import annotations

from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder

# The CSV is rewritten in place whenever a key appears; the JSON lines only ever grow.
_COPIES = ("progress.json", "progress.csv")


class StableBaselines(Layout):
    name = "stable-baselines3"
    rank = -40

    def claim(self, folder: Folder) -> Claim | None:
        for name in _COPIES:
            if name in folder.files and b"time/total_timesteps" in folder.read(name, HEAD_BYTES):
                return Claim(logs=[Log(name)], takes={*_COPIES, "log.txt"})
        return None
