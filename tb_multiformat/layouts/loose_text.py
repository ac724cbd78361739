"""Which files of a folder are tried by their content, although no format lists their ending."""

from __future__ import annotations

import re

from tb_multiformat.formats.base import HEAD_BYTES
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.tables.scores import names_a_score
from tb_multiformat.tables.vocabulary import LOG_STEMS, split_name, suggests_log

_ENDINGS = frozenset({"", ".txt", ".log", ".out", ".err", ".dat", ".stdout", ".stderr"})
_NUMBERED_ENDING = re.compile(r"\.[oe]\d+|\.\d[\w=,+-]*")
"""A scheduler's `job.o1234`, or no ending at all, as in `lr0.01_seed1`."""
_MOST_TRIED_UNSEEN = 24
_WORD = re.compile(r"[A-Za-z_]{2,40}")
_FRACTION = re.compile(r"\d[.,]\d")


def is_loose_text(name: str) -> bool:
    suffix = split_name(name)[1]
    is_possible = suffix in _ENDINGS or bool(_NUMBERED_ENDING.fullmatch(suffix))
    return is_possible and not name.startswith(".") and "tfevents" not in name


def stem_of(name: str) -> str:
    """A numbered ending stays, for it tells one job from another."""
    stem, suffix = split_name(name)
    return name[: len(stem) + len(suffix)] if _NUMBERED_ENDING.fullmatch(suffix) else stem


def worth_trying(folder: Folder, names: list[str]) -> list[str]:
    """Where many files have one ending, three speak for all: a data set may have a million."""
    tried: list[str] = []
    by_ending: dict[str, list[str]] = {}
    for name in sorted(names):
        stem, suffix = split_name(name)
        if stem.lower() in LOG_STEMS:
            tried.append(name)
        else:
            by_ending.setdefault(suffix if suffix in _ENDINGS else "", []).append(name)
    for alike in by_ending.values():
        samples = alike[0], alike[len(alike) // 2], alike[-1]
        if len(alike) <= _MOST_TRIED_UNSEEN or any(_may_be_log(folder, each) for each in samples):
            tried += alike
        else:
            tried += [name for name in alike if _is_named_as_log(name)][:_MOST_TRIED_UNSEEN]
    return tried


def _is_named_as_log(name: str) -> bool:
    return any(word in name.lower() for word in ("log", "loss", "hist", "metric", "reward", "acc"))


def _may_be_log(folder: Folder, name: str) -> bool:
    """Whether it has fractions, and a step or a score in its name or its text."""
    if name.lower().endswith(".gz"):
        return _is_named_as_log(name)
    text = folder.read(name, HEAD_BYTES).decode("utf-8", "replace")
    if "\0" in text or sum(bool(_FRACTION.search(line)) for line in text.splitlines()) < 2:
        return False
    return any(suggests_log(w) or names_a_score(w) for w in {name, *_WORD.findall(text)})
