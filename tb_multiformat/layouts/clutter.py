"""Folders that hold no logs, however large they are."""

from __future__ import annotations

from tb_multiformat.layouts.base import Claim, Layout
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.file_names import EXPORT_FOLDER

_NEVER_ENTERED = frozenset(
    {".git", ".hg", ".svn", ".dvc", "node_modules", "__pycache__", "site-packages", "__MACOSX"}
    | {".ipynb_checkpoints", ".mypy_cache", ".tox", EXPORT_FOLDER}
)


class Clutter(Layout):
    """Keeps the scan out of environments, packages and other tools' private folders."""

    name = "clutter"
    rank = -1

    def claim(self, folder: Folder) -> Claim | None:
        if "pyvenv.cfg" in folder.files or "conda-meta" in folder.folders:
            # A virtual environment can hold a Guild home.
            return Claim(takes=(folder.files | folder.folders) - {".guild"})
        clutter = folder.folders & _NEVER_ENTERED
        return Claim(takes=clutter) if clutter else None
