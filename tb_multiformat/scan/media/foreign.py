"""The evidence that a file in a run's folder is the job's, and not an input or a private file.

Paths are relative to the run's folder.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.scan.media.numbering import are_steps, names_a_step

_FOREIGN = re.compile(
    r"\..*|(.*[-_])?data_?sets?([-_].*)?|data|raw|inputs?|downloads?|jpegimages"
    r"|(train|val|valid|test|raw)[-_]?(data|set|20\d\d)"
    r"|docs?|assets|static|src|source(code)?|code|vendor|third[-_]?party|externals?|deps"
    r"|node_modules|site-packages"
)
_OUTPUT_WORDS = frozenset(listed("job_output"))
_DRAWING_WORDS = frozenset(listed("drawing"))
_MEDIA_WORDS = _DRAWING_WORDS | frozenset(listed("medium"))
"""A job's own folder has these for its outputs, but anybody else's has them too."""
_FILLER_WORDS = frozenset(listed("media_filler"))
_PERSONAL_FOLDERS = frozenset(
    {"Desktop", "Documents", "Downloads", "Pictures", "Photos", "Music", "Movies", "OneDrive"}
)
_PERSONAL_FILES = frozenset(
    ".bashrc .bash_profile .bash_history .profile .zshrc .zsh_history .ssh NTUSER.DAT".split()
)
_HOME = re.compile(r"(?:/home|/Users|[A-Za-z]:/Users)/[^/]+/?|/root/?")
_PHOTOS = (".jpg", ".jpeg")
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


def is_data_set(
    folder: str, names: Collection[str], reach: int, *, is_labelled: bool, is_trackers: bool
) -> bool:
    """Whether a folder's pictures or recordings are inputs. `reach` is `reach_of` the run.

    It goes by their names, and hardly by their number, or a job's next picture could hide all.
    """
    words = classify(folder).words
    if _OUTPUT_WORDS & words or names_a_step(f"{folder}/{min(names)}"):
        return False
    *above, name = folder.split("/")
    if is_labelled or any(classify(each).is_split for each in above):  # As in `train/cats/`.
        return True
    are_photos = all(each.lower().endswith(_PHOTOS) for each in names)
    if is_trackers or _DRAWING_WORDS & words:
        is_class = False
    elif above:  # As in `flowers/rose/`.
        is_class = are_photos or not _MEDIA_WORDS & words
    else:
        is_class = are_photos and classify(name).is_split
    return (is_class or len(names) > _MOST_UNEXPLAINED) and not are_steps(names, reach)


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
    return is_only_an_outputs_name(stem) or (
        use.kind == "shared"
        and names_a_step(stem if rest else path)
        and not _may_be_by_chance(stem)
    )


def _names_an_output(path: str) -> bool:
    return (
        bool(_OUTPUT_WORDS & classify(path).words) or names_a_step(path) or classify(path).is_score
    )


def is_only_an_outputs_name(name: str) -> bool:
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
