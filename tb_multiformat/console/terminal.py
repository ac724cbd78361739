"""From what was sent to a terminal to what stayed on it."""

from __future__ import annotations

import re

_ESCAPE = re.compile(rb"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\(B)?")
_UNSEEN = (b"\0", b"\1", b"\2", b"\xef\xbb\xbf")


def visible(block: bytes) -> bytes:
    """The same number of lines, without colours, and each in its last state."""
    if b"\x1b" in block:
        block = _ESCAPE.sub(b"", block)
    for mark in _UNSEEN:
        if mark[:1] in block:
            block = block.replace(mark, b"")
    if b"\b" in block:
        block = block.replace(b"\b", b"\r")
    if b"\r" in block:
        block = b"\n".join(map(_last_state, block.split(b"\n")))
    return block


def _last_state(line: bytes) -> bytes:
    """A bar that wipes itself out at the end leaves the state before."""
    return line.rstrip().rpartition(b"\r")[2]
