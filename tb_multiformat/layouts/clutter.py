"""Folders that hold no logs, however large they are."""

from __future__ import annotations

from tb_multiformat.layouts.base import Claim, Layout
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.file_names import EXPORT_FOLDER

_NEVER_ENTERED = frozenset(
    {".git", ".hg", ".svn", ".dvc", "node_modules", "__pycache__", "site-packages", "__MACOSX"}
    | {".ipynb_checkpoints", ".mypy_cache", ".tox", EXPORT_FOLDER}
)
_OF_A_VENV = "bin etc include lib lib64 libexec man scripts share src".split()


class Clutter(Layout):
    """Keeps the scan out of environments, packages and other tools' private folders."""

    name = "clutter"
    rank = -1

    def claim(self, folder: Folder) -> Claim | None:
        if "conda-meta" in folder.folders:  # An environment can hold a Guild home.
            return Claim(takes=(folder.files | folder.folders) - {".guild"})
        clutter = folder.folders & _NEVER_ENTERED
        if "pyvenv.cfg" in folder.files:  # `python -m venv .` makes one of a project's own folder.
            clutter |= {name for name in folder.folders if name.lower() in _OF_A_VENV}
        return Claim(takes=clutter) if clutter else None
