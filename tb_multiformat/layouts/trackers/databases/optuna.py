"""Optuna's SQLite storage."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from tb_multiformat.formats.resumable import Curves, series_of
from tb_multiformat.infer.clocks import utc_seconds
from tb_multiformat.layouts.trackers.databases.tracker import Query, Row, Tracker, pairs_by_run
from tb_multiformat.layouts.trackers.optuna.trial import (
    INTERMEDIATE,
    METRIC_NAMES,
    Trial,
    hparam,
    local_seconds,
)
from tb_multiformat.model.run import Hparam, Run

_NUMBER = "CASE {0}_type WHEN 'INF_POS' THEN 9e999 WHEN 'INF_NEG' THEN -9e999 ELSE {0} END"
_VALUES = f"SELECT trial_id, objective, {_NUMBER.format('value')} FROM trial_values"  # noqa: S608
_TRIALS = """
    SELECT trial_id, study_id, study_name, number, state, datetime_start, datetime_complete
    FROM trials JOIN studies USING (study_id) ORDER BY trial_id
"""
_FIRST_VERSION_IN_UTC = 5


@dataclass
class OptunaStorage(Tracker):
    """A run for each trial."""

    tool = "Optuna"
    columns: ClassVar[Mapping[str, str]] = {
        "studies": "study_id study_name",
        "trials": "trial_id study_id number state datetime_start datetime_complete",
        "trial_params": "trial_id param_name param_value distribution_json",
        "trial_values": "trial_id objective value value_type",
        "trial_intermediate_values": "trial_id step intermediate_value intermediate_value_type",
    }
    optional_tables = ("study_system_attributes", "trial_user_attributes", "version_info")

    hparams: dict[str, dict[str, Hparam]] = field(default_factory=dict)

    def growing(self) -> dict[str, str]:
        return {
            "trial_params": "trial_id, param_name, param_value, distribution_json",
            "trial_intermediate_values": f"trial_id, step, {_NUMBER.format(INTERMEDIATE)}, 0",
        }

    def add(self, table: str, run: str, rows: list[Row], curves: Curves) -> None:
        if table == "trial_params":
            for _, _, name, stored, distribution in rows:
                self.hparams.setdefault(run, {}).update(hparam(name, stored, distribution))
        else:
            curves.add(run, INTERMEDIATE, series_of(rows))

    def runs(self, query: Query, curves: Curves) -> Iterator[Run]:
        values = pairs_by_run(query(_VALUES))
        of_studies = self._attributes(query, "study_system_attributes", "study_id")
        of_trials = self._attributes(query, "trial_user_attributes", "trial_id")
        seconds = utc_seconds if self._is_in_utc(query) else local_seconds
        for trial_id, study_id, study, number, state, started, ended in query(_TRIALS):
            trial = Trial(
                trial_id,
                number,
                state,
                seconds(started),
                seconds(ended),
                self.hparams.get(str(trial_id), {}),
                [value for _, value in sorted(values.get(trial_id, {}).items())],
                of_trials.get(trial_id, {}),
            )
            objectives = of_studies.get(study_id, {}).get(METRIC_NAMES, ())
            yield trial.as_run(study, objectives, curves.of(str(trial_id)))

    def _attributes(self, query: Query, table: str, owner: str) -> dict[int, dict[str, Any]]:
        """They can be set again, so all are read each time, but for texts, which may be long."""
        if table not in self.schema:
            return {}
        sql = f"""SELECT {owner}, key, value_json FROM {table} WHERE value_json NOT LIKE '"%'"""  # noqa: S608
        return pairs_by_run((each, key, json.loads(text)) for each, key, text in query(sql))

    def _is_in_utc(self, query: Query) -> bool:
        """Times have no zone, and only the version that made the database tells which is meant."""
        major = "SELECT max(CAST(library_version AS INTEGER)) FROM version_info"
        return "version_info" in self.schema and (query(major)[0][0] or 0) >= _FIRST_VERSION_IN_UTC
