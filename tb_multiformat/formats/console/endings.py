"""Whether a log ends in the death of its job."""

from __future__ import annotations

import re

from tb_multiformat.formats.console.terminal import visible

MOST_LINES_AFTER = 60
"""Launchers and schedulers add their own account. After more lines than this, the job went on."""

_FATAL = re.compile(
    r"Traceback \(most recent call last\)|\*\*\* (?:JOB|STEP) .{1,200} CANCELLED AT"
    r"|oom[-_]kill|Out Of Memory|OutOfMemoryError|Segmentation fault|^Killed\s*$|[0-9] Killed\b"
    r'|^\s+File "[^"]{1,400}", line [0-9]'
)


def is_fatal(line: str) -> bool:
    return bool(_FATAL.search(line))


def lines_since_error(since: int | None, line: str) -> int | None:
    """The count after one more line. A traceback's indented lines are still a part of it."""
    if is_fatal(line) or (since == 0 and line[:1].isspace()):
        return 0
    return None if since is None else since + 1


def ends_in_error(since: int | None) -> bool:
    return since is not None and since <= MOST_LINES_AFTER


def final_error(tail: bytes) -> str:
    """The lines from a fatal error to the end of a log, or `""` if it does not end in one."""
    lines = visible(tail).decode("utf-8", "replace").splitlines()
    since, start = None, 0
    for row, line in enumerate(lines):
        if is_fatal(line) and not ends_in_error(since):
            start = row
        since = lines_since_error(since, line)
    return "\n".join(lines[start:]).strip() if ends_in_error(since) else ""
