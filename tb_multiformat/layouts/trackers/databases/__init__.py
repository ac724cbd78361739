"""Trackers that keep their runs in SQLite, told apart by their tables."""

from __future__ import annotations

from tb_multiformat.formats import sqlite
from tb_multiformat.infer.names import listed
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.databases.format import Database
from tb_multiformat.model.file_names import split_name

_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3")
_OTHER_SUFFIXES = frozenset(
    ".py .pyc .ipynb .sh .md .txt .log .out .err .yaml .yml .toml .cfg .html .pdf .png .jpg .jpeg "
    ".gif .svg .wav .mp4 .pt .pth .ckpt .bin .safetensors .pkl .npy .npz .zip .tar .lock".split()
)
_MOST_FILES_SNIFFED = 16


class Databases(Layout):
    """The SQLite files of any folder, known by their suffix or their first bytes."""

    name = "databases"
    rank = -50

    def claim(self, folder: Folder) -> Claim | None:
        named = [name for name in folder.files if split_name(name)[1] in _SUFFIXES]
        # A store may have any name, but opening every file of a data set would cost too much.
        odd = [name for name in folder.files if name not in named and _is_odd(folder, name)]
        if len(odd) <= _MOST_FILES_SNIFFED:
            named += [name for name in odd if folder.read(name, len(sqlite.MAGIC)) == sqlite.MAGIC]
        logs = [Log(name, split_name(name)[0], Database()) for name in sorted(named)]
        return Claim(logs=logs) if logs else None


def _is_odd(folder: Folder, name: str) -> bool:
    stem, suffix = split_name(name)
    if (
        suffix in _OTHER_SUFFIXES
        or stem in listed("log_stem")
        or name.startswith(".")
        or "tfevents" in name
    ):
        return False
    return folder.is_candidate(name) is False and not name.endswith(("-wal", "-shm", "-journal"))
