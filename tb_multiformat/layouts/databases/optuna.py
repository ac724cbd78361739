"""Optuna's SQLite storage. Optuna names neither trials nor values, so these names are ours."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from tb_multiformat.formats.resumable import Curves, series_of
from tb_multiformat.layouts.databases.tracker import Query, Row, Tracker, pairs_by_run
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.run import Hparam, Run, status_named
from tb_multiformat.tables.times import ISO, parse_date

_NUMBER = "CASE {0}_type WHEN 'INF_POS' THEN 9e999 WHEN 'INF_NEG' THEN -9e999 ELSE {0} END"
_VALUES = f"SELECT trial_id, objective, {_NUMBER.format('value')} FROM trial_values"  # noqa: S608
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


@dataclass
class OptunaStorage(Tracker):
    """A run for each trial. Its values have no times of their own, and take the trial's."""

    tool = "Optuna"
    columns: ClassVar[Mapping[str, str]] = {
        "studies": "study_id study_name",
        "trials": "trial_id study_id number state datetime_start datetime_complete",
        "trial_params": "trial_id param_name param_value distribution_json",
        "trial_values": "trial_id objective value value_type",
        "trial_intermediate_values": "trial_id step intermediate_value intermediate_value_type",
    }
    growing: ClassVar[Mapping[str, str]] = {
        "trial_params": "trial_id, param_name, param_value, distribution_json",
        "trial_intermediate_values": f"trial_id, step, {_NUMBER.format('intermediate_value')}, 0",
    }
    known_revisions = frozenset({"v3.0.0.c", "v3.0.0.d", "v3.2.0.a"})

    hparams: dict[str, dict[str, Hparam]] = field(default_factory=dict)

    def add(self, table: str, run: str, rows: list[Row], curves: Curves) -> None:
        if table == "trial_params":
            params = {name: _param(stored, spec) for _, _, name, stored, spec in rows}
            self.hparams.setdefault(run, {}).update(flatten_hparams(params))
        else:
            curves.add(run, "intermediate_value", series_of(rows))

    def runs(self, query: Query, curves: Curves) -> Iterator[Run]:
        values = pairs_by_run(query(_VALUES))
        for trial, study, number, state, started, ended in query(_TRIALS):
            series, objectives = curves.of(str(trial)), values.get(trial, {})
            for objective, value in sorted(objectives.items()):
                tag = f"value/{objective}" if len(objectives) > 1 else "value"
                series[tag] = series_of([(0, value, 0)])
            time = _time(ended) or _time(started) or 0.0
            yield Run(
                name=f"{study}/{number}",
                series={tag: replace(each, wall_times=time) for tag, each in series.items()},
                hparams=self.hparams.get(str(trial), {}),
                status=status_named(state),
                start_time=_time(started),
                end_time=_time(ended),
                id=str(trial),
            )
