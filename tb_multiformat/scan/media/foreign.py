"""The evidence that a file in a run's folder is the job's, and not an input or a private file.

Paths are relative to the run's folder.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from tb_multiformat.infer.names import classify
from tb_multiformat.scan.media.numbering import names_a_step

_FOREIGN = re.compile(
    r"\..*|(.*[-_])?data_?sets?([-_].*)?|data|raw|inputs?|downloads?|jpegimages"
    r"|(train|val|valid|test|raw)[-_]?(data|set|20\d\d)"
    r"|docs?|assets|static|src|source(code)?|code|vendor|third[-_]?party|externals?|deps"
    r"|node_modules|site-packages"
)
_OUTPUT_WORDS = frozenset(
    "sample plot curve output result vis viz visualization pred prediction generated fake "
    "reconstruction recon render eval confusion".split()
)
_MEDIA_WORDS = frozenset(
    "image img figure fig frame media audio wav artifact report summary chart graph log".split()
)
"""A job's own folder has these for its outputs, but anybody else's has them too."""
_FILLER_WORDS = frozenset(
    "matrix history final best last grid batch step iter epoch and vs".split()
)
_PERSONAL_FOLDERS = frozenset(
    {"Desktop", "Documents", "Downloads", "Pictures", "Photos", "Music", "Movies", "OneDrive"}
)
_PERSONAL_FILES = frozenset(
    ".bashrc .bash_profile .bash_history .profile .zshrc .zsh_history .ssh NTUSER.DAT".split()
)
_HOME = re.compile(r"(?:/home|/Users|[A-Za-z]:/Users)/[^/]+/?|/root/?")
_MOST_IN_A_CLASS = 20
_MOST_UNEXPLAINED = 1000


class Use(NamedTuple):
    """What a run's folder is for."""

    kind: Literal["job", "project", "shared", "personal"]
    """One job, a project that a job logs in, nothing that is known, or a person's own things."""
    logs: frozenset[str] = frozenset()
    """The names of its runs. A folder named for one is that run's."""


def is_personal(path: str, entries: Collection[str]) -> bool:
    """Whether a folder is somebody's home, or one of the folders that a desktop makes in it."""
    if _HOME.fullmatch(path) or path.rstrip("/").rpartition("/")[2] in _PERSONAL_FOLDERS:
        return True
    return any(name in entries for name in (*_PERSONAL_FILES, *_PERSONAL_FOLDERS))


def is_foreign_name(name: str) -> bool:
    """Whether a folder's name says that it holds inputs, sources or documents."""
    return bool(_FOREIGN.fullmatch(name.lower()))


def is_data_set(folder: str, names: Collection[str], *, is_labelled: bool) -> bool:
    """Many pictures or recordings, with no word in their paths that a training loop would use."""
    if _OUTPUT_WORDS & classify(folder).words or names_a_step(f"{folder}/{min(names)}"):
        return False
    *above, name = folder.lower().split("/")
    if is_labelled or any(classify(each).is_split for each in above):  # As in `train/cats/`.
        return True
    return len(names) > (
        _MOST_IN_A_CLASS if above or classify(name).is_split else _MOST_UNEXPLAINED
    )


def is_the_jobs(path: str, use: Use, *, is_text: bool) -> bool:
    """Whether a file's path is evidence enough. The more a folder is shared, the more it takes."""
    first, _, rest = path.partition("/")
    stem = first if rest else first.rpartition(".")[0]
    if rest and first in use.logs and use.kind in ("job", "shared"):
        return is_the_jobs(rest, Use("job"), is_text=is_text)
    if use.kind == "job":
        if not rest or _names_an_output(path):
            return True
        is_numbered = path.rpartition("/")[2].partition(".")[0].isdecimal()
        return not is_text and (
            is_numbered or bool(_MEDIA_WORDS & classify(first).words or classify(first).split)
        )
    if is_text:
        return use.kind == "project" and not rest and "note" in classify(stem).words
    if use.kind == "project":
        return _names_an_output(stem) or names_a_step(path)
    return _is_only_an_outputs_name(stem) or (
        use.kind == "shared"
        and names_a_step(stem if rest else path)
        and not _may_be_by_chance(stem)
    )


def _names_an_output(path: str) -> bool:
    return (
        bool(_OUTPUT_WORDS & classify(path).words) or names_a_step(path) or classify(path).is_score
    )


def _is_only_an_outputs_name(name: str) -> bool:
    """As `val_loss` and `samples_epoch3` are, but not `hair_loss` or `exam_results`."""
    words = re.findall(r"[A-Za-z]+\d*", name)
    known = _OUTPUT_WORDS | _MEDIA_WORDS | _FILLER_WORDS
    is_plain = all(
        known & classify(word).words or classify(word).split or classify(word).is_score
        for word in words
    )
    return is_plain and _names_an_output(name)


def _may_be_by_chance(name: str) -> bool:
    """Whether it lacks a training loop's own counter: `e1` is also hex, and shows have episodes."""
    return not re.search(r"step|iter|epoch|ckpt|checkpoint", name.lower())
