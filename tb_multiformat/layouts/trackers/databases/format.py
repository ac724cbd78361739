"""Reads a tracker's database by what is new in it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO, NamedTuple

from tb_multiformat.files.rewrites import RewrittenError
from tb_multiformat.formats import sqlite
from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.resumable import Curves, ResumableFormat
from tb_multiformat.formats.sqlite.pages import Pages
from tb_multiformat.layouts.trackers.databases.mlflow import MLflowStore
from tb_multiformat.layouts.trackers.databases.optuna import OptunaStorage
from tb_multiformat.layouts.trackers.databases.tracker import Query, Row, Tracker, schema_of
from tb_multiformat.layouts.trackers.databases.trackio import TrackioProject
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.run import Run

_TRACKERS: tuple[type[Tracker], ...] = (MLflowStore, OptunaStorage, TrackioProject)
_ROWS_AT_ONCE = 10_000
FOLLOWED_FROM_ROWS = 5_000
"""A smaller database is simply read again: that is cheap, and shows even an edited row."""


class Mark(NamedTuple):
    """A row that has been read, to notice when it is gone or has changed."""

    rowid: int
    checksum: int

    @classmethod
    def of(cls, row: Row) -> Mark:
        return cls(row[0], zlib.crc32(ascii(row).encode()))


@dataclass
class TableCursor:
    """How far a growing table has been read. New rows get higher rowids."""

    select: str
    """The query for all its rows, with the rowid and the run's id first."""
    rows: int = 0
    marks: dict[str, Mark] = field(default_factory=dict)
    """The last row of each run. A tracker deletes or renames a run with all of its rows."""

    def check(self, query: Query, marks: Iterable[Mark] | None = None) -> None:
        expected = set(self.marks.values() if marks is None else marks)
        rowids = ", ".join(str(mark.rowid) for mark in expected)
        if set(map(Mark.of, query(f"{self.select} WHERE rowid IN ({rowids})"))) != expected:
            raise RewrittenError

    def next_rows(self, query: Query) -> list[Row]:
        after = ""
        if last := max(self.marks.values(), default=None):
            self.check(query, [last])
            after = f"WHERE rowid > {last.rowid}"
        return query(f"{self.select} {after} ORDER BY rowid LIMIT {_ROWS_AT_ONCE}")

    def advance(self, rows: list[Row]) -> dict[str, list[Row]]:
        """Moves past the rows, and gives them by run."""
        by_run: dict[str, list[Row]] = {}
        for row in rows:
            by_run.setdefault(str(row[1]), []).append(row)
        self.rows += len(rows)
        self.marks.update({run: Mark.of(its_rows[-1]) for run, its_rows in by_run.items()})
        return by_run


@dataclass
class DatabaseSoFar:
    """What a database has told so far, and how far each growing table has been read."""

    tracker: Tracker
    cursors: dict[str, TableCursor]

    @classmethod
    def at_start(cls, tracker: Tracker) -> DatabaseSoFar:
        cursors = {
            table: TableCursor(f"SELECT rowid, {columns} FROM {table}")  # noqa: S608 - our constants
            for table, columns in tracker.growing().items()
        }
        return cls(tracker, cursors)


class Database(ResumableFormat[DatabaseSoFar]):
    """A SQLite file of MLflow, Optuna or Trackio. Any other is refused from its schema alone."""

    name = "sqlite"
    version = 2
    companions = sqlite.COMPANIONS
    needs_worker = True
    only_appends = False
    latest_time_wins = True

    def read_on(
        self, file: BinaryIO, context: ReadContext, bookmark: DatabaseSoFar | None, curves: Curves
    ) -> tuple[list[Run | Notice], DatabaseSoFar | None]:
        from tb_multiformat.formats.sqlite import engine

        is_local = context.local_path is not None
        with closing(Pages(context.open_companion, may_change=is_local)) as pages:
            blank = engine.read(pages, _recognize)
            so_far = bookmark or DatabaseSoFar.at_start(blank)
            tracker = so_far.tracker
            if tracker.schema != blank.schema:
                raise RewrittenError
            for table, cursor in so_far.cursors.items():
                engine.read(pages, cursor.check)
                is_behind = True
                while is_behind:
                    rows = engine.read(pages, cursor.next_rows)
                    for run, its_rows in cursor.advance(rows).items():
                        tracker.add(table, run, its_rows, curves)
                    is_behind = len(rows) == _ROWS_AT_ONCE
            # The runs come last, so that every row that was read has its run.
            found = engine.read(pages, partial(_runs, tracker, curves))
        is_large = sum(cursor.rows for cursor in so_far.cursors.values()) >= FOLLOWED_FROM_ROWS
        return found, so_far if is_large else None


def _recognize(query: Query) -> Tracker:
    """The tracker has been told nothing yet."""
    for kind in _TRACKERS:
        schema = schema_of(query, [*kind.columns, *kind.optional_tables])
        if kind.recognizes(schema):
            tracker = kind(schema)
            tracker.check_schema()
            return tracker
    raise NotALogError("it is no database of MLflow, Optuna or Trackio", "")


def _runs(tracker: Tracker, curves: Curves, query: Query) -> list[Run | Notice]:
    found = []
    for item in tracker.runs(query, curves):
        found.append(item)
        limits.RUNS_PER_FILE.enforce(len(found))
    return found
