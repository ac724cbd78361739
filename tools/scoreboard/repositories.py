"""Gets the files of a commit, from a folder of clones or from a remote. None of them is run."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

GITHUB = "https://github.com"
LARGEST_FILE = 4 * 2**20
"""The labels were made from copies without larger files, and do not cover them."""
MODIFIED = 1_700_000_000
"""Every file gets this time, so that no result depends on when or in what order it was written."""

_GIT_SECONDS = 600


class UnavailableError(Exception):
    """A repository's commit cannot be had."""


@dataclass(frozen=True)
class Repositories:
    """Where commits come from, and the cache folder in which each is extracted once."""

    clones: Path
    cache: Path
    remote: str = GITHUB

    def files(self, repo: str, commit: str) -> Path:
        """The folder that holds the commit's plain files, less its event files."""
        root = self.cache.resolve() / commit
        if root.is_dir():
            return root
        clone = self.clones / repo.replace("/", "+") / "repo"
        if not clone.is_dir():
            _clone(f"{self.remote}/{repo}", commit, clone)
        root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
            partial = Path(scratch, "files")
            partial.mkdir()
            for name, content in _blobs(
                clone / ".git" if (clone / ".git").is_dir() else clone, commit
            ):
                path = partial / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                os.utime(path, (MODIFIED, MODIFIED))
            try:
                partial.rename(root)
            except OSError:
                if not root.is_dir():  # Else another scoreboard has just extracted it.
                    raise
        return root


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    command = ["git", "--git-dir", str(folder), *arguments]
    quiet = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"}
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, env=quiet, timeout=_GIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"git {arguments[0]} took over {_GIT_SECONDS} s") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UnavailableError(f"git {arguments[0]} in {folder}: {reason}")
    return done.stdout


def _clone(url: str, commit: str, clone: Path) -> None:
    """Fetches the one commit into a bare repository. A failure leaves no clone behind."""
    clone.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=clone.parent) as scratch:
        partial = Path(scratch, "repo")
        _git(partial, "init", "--bare")
        _git(partial, "fetch", "--depth=1", "--", url, f"{commit}:refs/heads/labelled")
        partial.rename(clone)


def _blobs(folder: Path, commit: str) -> Iterator[tuple[Path, bytes]]:
    """The path and content of each file to extract. A partial clone may lack some."""
    rows = (row.split(b"\t", 1) for row in _git(folder, "ls-tree", "-rz", commit).split(b"\0")[:-1])
    listed = [(Path(os.fsdecode(name)), about[-40:]) for about, name in rows if about[:3] == b"100"]
    headers = _git(folder, "cat-file", "--batch-check", given=_ids(listed)).splitlines()
    sizes = {fields[0]: int(fields[2]) for fields in map(bytes.split, headers) if len(fields) == 3}
    wanted = [
        (path, blob)
        for path, blob in listed
        if sizes.get(blob, LARGEST_FILE) < LARGEST_FILE
        and "tfevents" not in path.name
        and ".." not in path.parts
        and not path.is_absolute()
    ]
    contents, end = _git(folder, "cat-file", "--batch", given=_ids(wanted)), -1
    for path, blob in wanted:
        start = contents.index(b"\n", end + 1) + 1
        end = start + sizes[blob]
        yield path, contents[start:end]


def _ids(files: list[tuple[Path, bytes]]) -> bytes:
    return b"".join(blob + b"\n" for _, blob in files)
