"""Which files of a folder are tried by their content, although no format lists their ending."""

from __future__ import annotations

import re
from collections.abc import Collection

from tb_multiformat.model.file_names import split_name

_ENDINGS = frozenset({"", ".txt", ".log", ".out", ".err", ".dat", ".stdout", ".stderr"})
_NUMBERED_ENDING = re.compile(r"\.[oe]\d+|\.\d[\w=,+-]*")
"""A scheduler's `job.o1234`, or no ending at all, as in `lr0.01_seed1`."""
_ROTATED = re.compile(r"(.+\.(?:log|out|txt))\.(?:([1-9]\d{0,2})|(\d{4}-\d\d-\d\d[\d_-]*))")


def rotated_pieces(names: Collection[str]) -> dict[str, list[str]]:
    """For each log that was rotated, its earlier pieces: `train.log.2`, then `train.log.1`."""
    pieces = (found for found in map(_ROTATED.fullmatch, names) if found and found[1] in names)
    logs: dict[str, list[str]] = {}
    for piece in sorted(pieces, key=lambda piece: (-int(piece[2] or 0), piece[3] or "")):
        logs.setdefault(piece[1], []).append(piece[0])
    # With a `train.log.0`, the numbers are ranks or seeds.
    return {log: earlier for log, earlier in logs.items() if f"{log}.0" not in names}


def is_loose_text(name: str) -> bool:
    suffix = split_name(name)[1]
    is_possible = suffix in _ENDINGS or bool(_NUMBERED_ENDING.fullmatch(suffix))
    return is_possible and not name.startswith(".") and "tfevents" not in name


def stem_of(name: str) -> str:
    """A numbered ending stays, for it tells one job from another."""
    stem, suffix = split_name(name)
    return name[: len(stem) + len(suffix)] if _NUMBERED_ENDING.fullmatch(suffix) else stem
