"""Trackers that keep their runs in SQLite, told apart by their tables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import BinaryIO

from tb_multiformat.formats import sqlite
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.databases import mlflow, optuna, trackio
from tb_multiformat.layouts.databases.schema import Schema
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.run import Run
from tb_multiformat.tables.vocabulary import LOG_STEMS, split_name

_SCHEMAS = (mlflow.SCHEMA, optuna.SCHEMA, trackio.SCHEMA)
_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3")
_OTHER_SUFFIXES = frozenset(
    ".py .pyc .ipynb .sh .md .txt .log .out .err .yaml .yml .toml .cfg .html .pdf .png .jpg .jpeg "
    ".gif .svg .wav .mp4 .pt .pth .ckpt .bin .safetensors .pkl .npy .npz .zip .tar .lock".split()
)
_MOST_FILES_SNIFFED = 16


class Database(Format):
    name = "sqlite"
    companions = sqlite.COMPANIONS
    grows_in_place = True
    needs_worker = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Run | Notice]:
        if (tables := sqlite.peek_tables(context)) is not None:
            _schema_of(tables)
        with sqlite.snapshot(file, context) as database:
            return _schema_of(sqlite.tables(database)).read_checked(database)


def _schema_of(tables: set[str]) -> Schema:
    for schema in _SCHEMAS:
        if schema.columns.keys() <= tables:
            return schema
    raise NotALogError("it is no database of MLflow, Optuna or Trackio")


class Databases(Layout):
    name = "databases"
    rank = -50

    def claim(self, folder: Folder) -> Claim | None:
        named = [name for name in folder.files if split_name(name)[1] in _SUFFIXES]
        # A store may have any name, but opening every file of a data set would cost too much.
        odd = [name for name in folder.files if name not in named and _is_odd(folder, name)]
        if len(odd) <= _MOST_FILES_SNIFFED:
            named += [name for name in odd if folder.read(name, len(sqlite.MAGIC)) == sqlite.MAGIC]
        logs = [Log(name, split_name(name)[0], Database()) for name in sorted(named)]
        return Claim(logs=logs) if logs else None


def _is_odd(folder: Folder, name: str) -> bool:
    stem, suffix = split_name(name)
    if suffix in _OTHER_SUFFIXES or stem in LOG_STEMS or name.startswith(".") or "tfevents" in name:
        return False
    return folder.is_candidate(name) is False and not name.endswith(("-wal", "-shm", "-journal"))
