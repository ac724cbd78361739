"""What was read from one file, and what is needed to read on from there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tb_multiformat.files.disk import Stamp
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run
from tb_multiformat.tables.plan import Plan


@dataclass(frozen=True)
class Tail:
    """A line-based log as far as its last finished row."""

    offset: int
    line: int
    dialect: Any
    plan: Plan
    marks: list[list[int]]
    """Position, length and checksum of some bytes that were read, to notice a rewrite."""
    runs: list[Run]
    notices: list[Notice]


@dataclass(frozen=True)
class ParsedFile:
    runs: list[Run] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    reader: str = ""
    step: str = ""
    tail: Tail | None = None
    has_open_line: bool = False
    """The file ends in a line that may count once it has been quiet for a moment."""
    by_lines: bool = False


@dataclass(frozen=True)
class ReadRequest:
    """One reading of one file."""

    stamp: Stamp
    options: ReadOptions
    capacity: int | None
    quiet: bool
    has_changed: Callable[[], bool]
    """Whether the file is no longer as `stamp` says."""
