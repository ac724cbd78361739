"""What goes into the reading of one file, and what comes out. Both are plain, picklable data."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import Any

from tb_multiformat.files.disk import Disk, Stamp
from tb_multiformat.formats.base import Format
from tb_multiformat.infer.cohorts import Example
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import ColumnRole, LineShape, Run

Stamps = tuple[Stamp | None, ...]
"""Of a file, then of each of its companions. None stands for one that does not exist."""


class Outcome(enum.Enum):
    """How the reading of a file ended."""

    READ = "read"
    REFUSED = "refused"
    """The file is sound, but it is not a log."""
    FAILED = "failed"
    """The file is broken or past a limit. The same bytes would fail again."""
    INTERRUPTED = "interrupted"
    """The disk failed, or the file was rewritten meanwhile. Another attempt may succeed."""


@dataclass(frozen=True)
class ParsedFile:
    """What one version of a file holds."""

    runs: list[Run] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    reader: str = ""
    step: str = ""
    tail: Any = None
    """What the format's reading code needs to read on from here, or None to start over.

    Nothing else looks inside it. It must pickle. Only that of a log of lines is cached.
    """
    has_open_line: bool = False
    """The file ends in a line that may count once it has been quiet for a moment."""
    by_lines: bool = False
    """Its format is line-based, so a writer at work never leaves it unreadable."""
    outcome: Outcome = Outcome.READ
    stamp: Stamp | None = None
    """The version that `tail` belongs to. `read_file` fills it in."""
    columns: tuple[ColumnRole, ...] = ()
    """What each column of its tables was taken for."""
    shapes: tuple[LineShape, ...] = ()
    """The kinds of line that gave curves, in a console log."""
    example: Example | None = None
    """What its siblings may learn from it."""


@dataclass(frozen=True)
class ReadRequest:
    """One reading of one file."""

    disk: Disk
    path: str
    stamp: Stamp
    options: ReadOptions
    capacity: int | None = None
    """How many evenly spaced points a series keeps at least. None keeps them all."""
    quiet: bool = True
    """The file has stood still long enough for a last line without a newline to be believed."""
    format: Format | None = None
    """The one that a layout chose. With None, the first of `candidates` to recognize the file."""
    candidates: tuple[Format, ...] = ()
    companion_stamps: Stamps = ()
    """In the order of `format.companions`."""
    cached_tail: str = ""
    """The path of the cache's entry that may say where to read on."""

    @property
    def formats(self) -> tuple[Format, ...]:
        return (self.format,) if self.format else self.candidates

    @property
    def is_gzipped(self) -> bool:
        return self.path.lower().endswith(".gz")

    def has_changed(self) -> bool:
        """Whether the file is no longer as `stamp` says."""
        return self.disk.stamp(self.path) != self.stamp
