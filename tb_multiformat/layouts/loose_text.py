"""Which files of a folder are tried by their content, although no format lists their ending."""

from __future__ import annotations

import re

from tb_multiformat.model.file_names import split_name

_ENDINGS = frozenset({"", ".txt", ".log", ".out", ".err", ".dat", ".stdout", ".stderr"})
_NUMBERED_ENDING = re.compile(r"\.[oe]\d+|\.\d[\w=,+-]*")
"""A scheduler's `job.o1234`, or no ending at all, as in `lr0.01_seed1`."""


def is_loose_text(name: str) -> bool:
    suffix = split_name(name)[1]
    is_possible = suffix in _ENDINGS or bool(_NUMBERED_ENDING.fullmatch(suffix))
    return is_possible and not name.startswith(".") and "tfevents" not in name


def stem_of(name: str) -> str:
    """A numbered ending stays, for it tells one job from another."""
    stem, suffix = split_name(name)
    return name[: len(stem) + len(suffix)] if _NUMBERED_ENDING.fullmatch(suffix) else stem
