"""Optuna's SQLite storage. Optuna names neither trials nor values, so these names are ours."""

from __future__ import annotations

import json
import math
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tb_multiformat.layouts.databases.schema import Schema, pairs_by_run, series_by_run
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.run import Run, status_named
from tb_multiformat.tables.times import ISO, parse_date

_POINTS = """
    SELECT trial_id, tag, step,
           CASE kind WHEN 'INF_POS' THEN 9e999 WHEN 'INF_NEG' THEN -9e999 ELSE value END, 0
    FROM (
        SELECT trial_id, 0 AS step, value, value_type AS kind,
               CASE WHEN count(*) OVER (PARTITION BY trial_id) > 1
                    THEN 'value/' || objective ELSE 'value' END AS tag
        FROM trial_values
        UNION ALL
        SELECT trial_id, step, intermediate_value, intermediate_value_type, 'intermediate_value'
        FROM trial_intermediate_values
    ) ORDER BY trial_id, tag
"""
_PARAMS = "SELECT trial_id, param_name, param_value, distribution_json FROM trial_params"
_TRIALS = """
    SELECT trial_id, study_name, number, state, datetime_start, datetime_complete
    FROM trials JOIN studies USING (study_id) ORDER BY trial_id
"""


def _param(stored: float, distribution_json: str) -> Any:
    distribution = json.loads(distribution_json)
    if choices := distribution.get("attributes", {}).get("choices"):
        return choices[int(stored)]
    return int(stored) if distribution.get("name", "").startswith("Int") else stored


def _time(text: str | None) -> float | None:
    seconds = parse_date(text or "", ISO)
    return None if math.isnan(seconds) else seconds


def _read(database: sqlite3.Connection) -> Iterator[Run]:
    series = series_by_run(database.execute(_POINTS))
    params = pairs_by_run((t, name, _param(v, d)) for t, name, v, d in database.execute(_PARAMS))
    for trial, study, number, state, started, ended in database.execute(_TRIALS):
        time = _time(ended) or _time(started) or 0.0
        yield Run(
            name=f"{study}/{number}",
            series={t: replace(s, wall_times=time) for t, s in series.get(trial, {}).items()},
            hparams=flatten_hparams(params.get(trial, {})),
            status=status_named(state),
            start_time=_time(started),
            end_time=_time(ended),
            id=str(trial),
        )


SCHEMA = Schema(
    tool="Optuna",
    columns={
        "studies": "study_id study_name",
        "trials": "trial_id study_id number state datetime_start datetime_complete",
        "trial_params": "trial_id param_name param_value distribution_json",
        "trial_values": "trial_id objective value value_type",
        "trial_intermediate_values": "trial_id step intermediate_value intermediate_value_type",
    },
    read=_read,
    known_revisions=frozenset({"v3.0.0.c", "v3.0.0.d", "v3.2.0.a"}),
)
