"""What is particular to one tracker's database."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from tb_multiformat.formats.resumable import Curves
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import Run

Row = tuple[Any, ...]
Query = Callable[[str], list[Row]]
"""From SQL to its rows. All the calls of one such function see the same commit."""

Schema = Mapping[str, frozenset[str]]
"""Tables, with the names of their columns."""


@dataclass
class Tracker(abc.ABC):
    """The class knows a tracker's tables. An instance is what one database has told so far."""

    tool: ClassVar[str]
    columns: ClassVar[Mapping[str, str]]
    """The tables by which it is known, each with the columns that it must have."""
    optional_tables: ClassVar[tuple[str, ...]] = ()
    """Those that are read if the tracker's version has them."""

    schema: Schema
    """Of the tables above that the database has."""

    @classmethod
    def recognizes(cls, schema: Schema) -> bool:
        return cls.columns.keys() <= schema.keys()

    @abc.abstractmethod
    def growing(self) -> dict[str, str]:
        """The tables whose rows are read only once, each with what to select: the run's id first.

        They are read in this order.
        """

    @abc.abstractmethod
    def add(self, table: str, run: str, rows: list[Row], curves: Curves) -> None:
        """Takes one run's further rows of a growing table, in the order of their logging.

        Each is the rowid, then what `growing` selects.
        """

    @abc.abstractmethod
    def runs(self, query: Query, curves: Curves) -> Iterable[Run | Notice]:
        """The runs as they are now. It may be called again, so it changes nothing."""

    def check_schema(self) -> None:
        """Raises if a column is missing. The store's version number says nothing of that."""
        for table, names in self.columns.items():
            if missing := set(names.split()) - self.schema[table]:
                cause = (
                    f"is a {self.tool} store of an unknown version: {table} lacks {min(missing)}"
                )
                raise UnreadableError(cause, "a newer tb-multiformat may know it")


def tables(query: Query) -> set[str]:
    """Stored tables only: a view would run its author's query."""
    stored = query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
    return {name for (name,) in stored}


def schema_of(query: Query, wanted: Iterable[str]) -> Schema:
    return {
        table: frozenset(column[1] for column in query(f"PRAGMA table_info({table})"))
        for table in tables(query).intersection(wanted)
    }


def pairs_by_run(rows: Iterable[Row]) -> dict[Any, dict[Any, Any]]:
    found: dict[Any, dict[Any, Any]] = {}
    for run, key, value in rows:
        found.setdefault(run, {})[key] = value
    return found
