"""Runs pytest on a Windows CPython under Wine, with tox's wheel in a virtual environment.

`tox -e windows` calls it with a folder, which keeps Python and the dependencies for the next run,
and then pytest's arguments. It needs `wine` and `micromamba`.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

_PYTHON = "3.11"


def _windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A Wine prefix of its own in `folder`, beside Python and the virtual environment."""

    def __init__(self, folder: Path) -> None:
        self._base, self._venv = folder / "python", folder / "venv"
        self._variables = os.environ | {
            "LC_ALL": "C.UTF-8",
            "WINEDEBUG": "-all",
            # Wine's own C runtime lacks functions that NumPy calls.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
            "WINEPATH": ";".join(map(_windows_path, [self._base, self._base / "Library/bin"])),
            "WINEPREFIX": str(folder / "prefix"),
        }

    def install(self, wheel: Path) -> None:
        if not self._venv.exists():
            conda = ["micromamba", "create", "-qy", "--platform=win-64", "-c", "conda-forge"]
            subprocess.run([*conda, "-p", self._base, f"python={_PYTHON}"], check=True)
            self._run("winecfg", "-v", "win10")
            venv = ["-m", "venv", "--without-pip", _windows_path(self._venv)]
            self._run(self._base / "python.exe", *venv)
        uv = ["uv", "pip", "install", "-q", "--target", self._venv / "Lib/site-packages"]
        platform = ["--python-platform=windows", f"--python-version={_PYTHON}"]
        subprocess.run([*uv, *platform, wheel, "pip", "pytest", "scipy"], check=True)
        # Only pip, on Windows, makes the command's `.exe`.
        pip = ["-m", "pip", "install", "-q", "--no-index", "--no-deps", "--force-reinstall"]
        self.python(*pip, "--no-compile", _windows_path(wheel))

    def python(self, *arguments: str) -> None:
        self._run(self._venv / "Scripts/python.exe", *arguments)

    def _run(self, *command: str | Path) -> None:
        """Through pipes, since Python cannot use a file or a device as a standard stream there."""
        with subprocess.Popen(
            ["wine", *command],
            env=self._variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        ) as process:
            shutil.copyfileobj(process.stdout, sys.stdout.buffer.raw)  # type: ignore[misc,union-attr]
        if process.returncode:
            sys.exit(process.returncode)


def main(folder: str, *arguments: str) -> None:
    wine = Wine(Path(folder).resolve())
    wine.install(Path(os.environ["TOX_PACKAGE"]))
    wine.python("-m", "pytest", *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
