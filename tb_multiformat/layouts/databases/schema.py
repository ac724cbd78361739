"""What each tracker's database module provides, and the queries that they share."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from tb_multiformat.formats import sqlite
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series

_UPGRADE = "a newer tb-multiformat may know it"


@dataclass(frozen=True)
class Schema:
    tool: str
    columns: Mapping[str, str]
    """Each table that is read, with the columns that it must have."""
    read: Callable[[sqlite3.Connection], Iterable[Run | Notice]]
    known_revisions: frozenset[str] = frozenset()
    """Of its `alembic_version` table, if it keeps one."""

    def read_checked(self, database: sqlite3.Connection) -> list[Run | Notice]:
        revision = ""
        if "alembic_version" in sqlite.tables(database):
            revision = str(
                database.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
            )
        unknown = f"is a {self.tool} store of an unknown version {revision}".strip()
        for table, names in self.columns.items():
            if missing := set(names.split()) - sqlite.columns(database, table):
                raise UnreadableError(f"{unknown}: {table} lacks {min(missing)}", _UPGRADE)
        found: list[Run | Notice] = []
        if revision and revision not in self.known_revisions:
            found.append(Notice(f"{unknown}, and was read as the last known", _UPGRADE, "guessed"))
        for item in self.read(database):
            found.append(item)
            limits.RUNS_PER_FILE.enforce(len(found))
        return found


def pairs_by_run(rows: Iterable[tuple[Any, str, Any]]) -> dict[Any, dict[str, Any]]:
    found: dict[Any, dict[str, Any]] = {}
    for run, key, value in rows:
        found.setdefault(run, {})[key] = value
    return found


def series_by_run(rows: Iterable[tuple[Any, ...]]) -> dict[Any, dict[str, Series]]:
    """From rows of run, tag, step, value and time, sorted by run and tag. A null value is NaN."""

    def series() -> Iterator[tuple[Any, str, Series]]:
        for (run, tag), points in groupby(rows, itemgetter(0, 1)):
            yield run, tag, Series.of(*np.array([point[2:] for point in points], np.float64).T)

    return pairs_by_run(series())
