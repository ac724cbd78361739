"""How far a plan has been applied: all that the next block must know of the rows before it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from tb_multiformat.model.table import Table
from tb_multiformat.tables.cell_counts import CellCounts
from tb_multiformat.tables.epochs import EpochCursor

Lane = tuple[float | str | None, ...]
"""A row's cells in the plan's lanes."""


@dataclass(frozen=True)
class FirstRow:
    """The first row of a sub-run. When one like it comes again, the job has started over."""

    step: int
    tags: frozenset[str]
    """The columns in which it has numbers."""
    lanes: Lane


@dataclass(frozen=True)
class RunCursor:
    """How far one sub-run has got."""

    rows: int = 0
    step: int = 0
    """The latest, for a row that has none."""
    epochs: EpochCursor = field(default_factory=EpochCursor)
    first_row: FirstRow | None = None
    """None before any row, and where passes are not told apart."""
    has_advanced: bool = False
    """The latest row like the first had a later step."""


RUN_START = RunCursor()


@dataclass(frozen=True)
class Cursor:
    """How far a whole table has got."""

    rows: int = 0
    latest_time: float | None = None
    """For a row that has none. None before any row that has."""
    runs: Mapping[str, RunCursor] = field(default_factory=dict)
    numbered: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """In a long table without a counter, how many points each tag of each sub-run has had."""
    cells: CellCounts = field(default_factory=CellCounts)
    waiting: Table | None = None
    """A last row at step 0, until the next one shows whether the job started over."""
    lanes_under_way: frozenset[Lane] = frozenset()
    """The splits, or the names of a long table, that have had a row past step 0."""
