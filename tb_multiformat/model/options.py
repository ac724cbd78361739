"""What a layout or the settings file says about one log."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Rewinds = Literal["replace", "sort", "keep"]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """None leaves a choice to the reading rules."""

    step: str | None = None
    """The step column; `""` is the row number."""
    time: str | None = None
    """The wall time column; `""` is the file's modification time."""
    labels: tuple[str, ...] | None = None
    drop: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_format: str | None = None
    log: bool | None = None
    rewinds: Rewinds = "replace"
    """When a step falls: replace later points, sort by step, or keep the order of the file."""
    conventional: bool = False
    """The file is named as logs are, so its content need not prove that it is one."""
    tag: str | None = None
    """The tag of a file that holds a single series."""
    first_row: int | None = None
    """The step of the first row, where the file's name gives it and no column does."""
    fills_only: bool = False
    media_key: str | None = None
    """An object that has this key describes an image or the like, and is left out."""
    start_key: str | None = None
    """The hparam that holds the job's start time, to which a column of elapsed time is added."""
    stem: str = ""
    """The file's name less its ending, which names values that have no name of their own.

    It is empty where a tracker's layout describes the run, whose columns are then no settings.
    """
    columns: tuple[str, ...] = ()
    """The names of a table's columns, in place of any that it has."""
    pattern: tuple[str, ...] = ()
    """Regular expressions for the lines of a console log. Their named groups are columns."""
    precedent: tuple[tuple[str, str], ...] = ()
    """What was chosen for the file's siblings, if that is not what it would choose alone."""
    step_scale: float | None = None
    """Steps are multiplied by it and rounded, so a `step` column may then hold fractions."""
    is_among_results: bool = False
    """Its folder, or the one above, is named as a folder of curves or results is."""

    @property
    def trusted(self) -> bool:
        return self.conventional or bool(self.log or self.columns) or self.step is not None
