"""Printed lines as the console format hands them over: a table for each kind of line."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tb_multiformat.model.table import Table

TIME = "\0time"
"""The column of a line's wall time."""
TOTAL = "\0total"
"""After a field's place, the column of the 50 in `3/50`."""
BRACKET = "\0bracket"
"""The name of a word in brackets that opens a line, such as `[baseline]`."""


class Field(NamedTuple):
    """One number of a line, or one word that labels it."""

    name: str
    """Empty for a number that nothing names."""
    context: tuple[str, ...] = ()
    """The words since the previous field that name nothing, such as `Test set`."""
    is_assigned: bool = False
    """It follows a `:` or a `=`."""


class Kind(NamedTuple):
    """Lines that have the same fields. In their table, a field's column is named by its place."""

    fields: tuple[Field, ...] = ()
    split: str = ""
    """Such as `train` or `val`, if the words after the last field say so."""
    setting: str = ""
    """If the line is nothing but settings, the name of the first."""
    bar: str | None = None
    """For a progress bar, its total, which tells the training's bar from the validation's."""
    is_prose: bool = False
    has_tail: bool = False
    """Words follow the last field."""
    mark: Literal["rule", "fatal", ""] = ""
    """A line of dashes or the like, or one that reports the job's death."""


@dataclass(frozen=True, slots=True, eq=False)
class Printout(Table):
    """A block of a console log. It has no columns of its own, and `rows` counts its lines."""

    kinds: Mapping[Kind, Table] = field(default_factory=dict)
    """Each table has the `lines` of its rows."""
    text: Callable[[int], str] = str
    """Gives a line by its number."""
