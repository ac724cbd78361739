"""Trackio's project database."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from tb_multiformat.layouts.databases.schema import Schema
from tb_multiformat.layouts.records import series_of_records
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.run import Run
from tb_multiformat.tables.times import utc_seconds

_ROWS = "SELECT run_id, run_name, step, timestamp, metrics FROM metrics ORDER BY run_id, rowid"


def _read(database: sqlite3.Connection) -> Iterator[Run]:
    names, hparams, series = {}, {}, {}
    for run_id, name, config in database.execute("SELECT run_id, run_name, config FROM configs"):
        names[run_id] = name
        settings = {key: v for key, v in json.loads(config).items() if not key.startswith("_")}
        hparams[run_id] = flatten_hparams(settings)
    for run_id, rows in groupby(database.execute(_ROWS), itemgetter(0)):
        _, run_names, steps, times, records = zip(*rows, strict=True)
        names[run_id] = run_names[-1]
        seconds = [utc_seconds(time) or 0.0 for time in times]
        series[run_id] = series_of_records([*map(json.loads, records)], steps, seconds)
    for run_id, name in names.items():
        yield Run(name, series.get(run_id, {}), hparams.get(run_id, {}), id=str(run_id))


SCHEMA = Schema(
    tool="Trackio",
    columns={
        "metrics": "run_id run_name step timestamp metrics",
        "configs": "run_id run_name config",
    },
    read=_read,
)
