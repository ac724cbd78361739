"""From what was sent to a terminal to the lines that a person saw on it."""

from __future__ import annotations

import re

_ESCAPE = re.compile(rb"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\(B)?")
_UNSEEN = (b"\0", b"\1", b"\2", b"\xef\xbb\xbf")
_MINUS_SIGN = "\N{MINUS SIGN}".encode()
_GLUED_BAR = re.compile(rb"\[[0-9:]{4,20}<[^\]\r\n]{0,400}\](?= {0,200}[^\s\]])")
_INSET = re.compile(rb"(?<!\x08)\x08+(?= ?[0-9]{1,9}/[0-9]{1,9} ?[\r\n])")
"""Backspaces that only go back to write a count into a bar."""
_WHOLE_JOB = re.compile(rb"(?i)(?:epoch|episode|step)s?: +[0-9]{1,3}%\|[^\]]{0,400}=")
"""A bar that counts the job's epochs, with values. Each of its states is a point."""
_TITLE = re.compile(rb"\s{0,200}(?:[A-Za-z]{1,40}(?:[ \[]{0,3}[0-9]{1,9}(?=[^%]{0,40}%\|))?)?")


def visible(block: bytes) -> bytes:
    """The lines without colours. One that is redrawn is kept in its last state."""
    if b"\x1b" in block:
        block = _ESCAPE.sub(b"", block)
    for mark in _UNSEEN:
        if mark[:1] in block:
            block = block.replace(mark, b"")
    if _MINUS_SIGN[:1] in block:
        block = block.replace(_MINUS_SIGN, b"-")
    if b"\b" in block:
        block = _INSET.sub(b" ", block).replace(b"\b", b"\r")
    if b"<" in block:  # Output that follows a progress bar on its line is a line of its own.
        block = _GLUED_BAR.sub(rb"\g<0>\r \r", block)
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n")
    if b"\r" in block:
        block = b"\n".join(
            _last_states(line) if b"\r" in line else line for line in block.split(b"\n")
        )
    return block


def _last_states(line: bytes) -> bytes:
    """The states that no redrawing follows: the last, and each before a wipe or another title."""
    kept: list[bytes] = []
    title: bytes | None = None
    for state in filter(None, line.split(b"\r")):
        previous, title = title, None if state.isspace() else _title_of(state)
        if title is not None and title == previous and not _WHOLE_JOB.match(state):
            kept[-1] = state
        elif title is not None:
            kept.append(state)
    return b"\n".join(kept)


def _title_of(state: bytes) -> bytes:
    found = _TITLE.match(state)
    return found[0].strip() if found else b""
