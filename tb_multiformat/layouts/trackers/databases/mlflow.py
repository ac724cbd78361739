"""MLflow's SQLite store."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from tb_multiformat.files.rewrites import RewrittenError
from tb_multiformat.formats.resumable import Curves, series_of
from tb_multiformat.layouts.trackers.databases.tracker import Query, Row, Tracker, pairs_by_run
from tb_multiformat.layouts.trackers.mlflow import hparams_of, seconds
from tb_multiformat.layouts.trackers.mlflow_metrics import NO_DATASET, Dataset, Metrics
from tb_multiformat.model.run import Hparam, Run, join, status_named

# NaN is stored as 0 with a flag, and an infinity as the largest double.
_VALUE = "CASE WHEN abs({0}) >= 1.797e308 THEN {0} * 9e999 ELSE {0} END"
_POINT = f"""
    run_uuid, key, step, CASE WHEN NOT is_nan THEN {_VALUE.format("value")} END, timestamp / 1000.0
"""
_MODEL_METRICS = "logged_model_metrics"
_MODEL_POINT = f"""
    run_id, metric_name, metric_step, {_VALUE.format("metric_value")}, metric_timestamp_ms / 1000.0,
    dataset_name, dataset_digest
"""
_TAGS = """
    SELECT run_uuid, key, value FROM tags WHERE key IN ('mlflow.runName', 'mlflow.parentRunId')
"""
_RUNS = """
    SELECT run_uuid, experiments.name, runs.name, status, start_time, end_time
    FROM runs JOIN experiments USING (experiment_id)
    WHERE 'deleted' NOT IN (runs.lifecycle_stage, experiments.lifecycle_stage)
    ORDER BY start_time, run_uuid
"""


def _identity(row: Row) -> Row:
    """The same for a value in `metrics` and among a model's, where NaN is 0 without a flag."""
    _, run, key, step, value, time, *_ = row
    return run, key, step, value or 0, time


@dataclass
class MLflowStore(Tracker):
    """MLflow never changes a metric or a param. It deletes a run by marking it in `runs`."""

    tool = "MLflow"
    columns: ClassVar[Mapping[str, str]] = {
        "experiments": "experiment_id name lifecycle_stage",
        "runs": "run_uuid name status start_time end_time lifecycle_stage experiment_id",
        "metrics": "run_uuid key step value is_nan timestamp",
        "params": "run_uuid key value",
        "tags": "run_uuid key value",
    }
    optional_tables = (_MODEL_METRICS,)

    hparams: dict[str, dict[str, Hparam]] = field(default_factory=dict)
    metrics: Metrics = field(default_factory=Metrics)
    awaited: dict[Row, Dataset] = field(default_factory=dict)
    """The data sets of values that `metrics` has yet to bring. Only a model's values have one."""
    read_until: dict[tuple[str, str], float] = field(default_factory=dict)
    """For each run and key, the latest time of a value that came without a data set."""

    def growing(self) -> dict[str, str]:
        models = {_MODEL_METRICS: _MODEL_POINT} if _MODEL_METRICS in self.schema else {}
        return {"params": "run_uuid, key, value", **models, "metrics": _POINT}

    def add(self, table: str, run: str, rows: list[Row], curves: Curves) -> None:
        if table == "params":
            params = {key: value for _, _, key, value in rows}
            self.hparams.setdefault(run, {}).update(hparams_of(params, None))
        elif table == _MODEL_METRICS:
            self._await_values(run, rows)
        else:
            self._add_values(run, rows, curves)

    def _await_values(self, run: str, rows: list[Row]) -> None:
        for row in rows:
            _, _, key, _, _, time, name, digest = row
            if name is None:
                continue
            # The two tables are written in two commits, and we may have looked between them.
            if time <= self.read_until.get((run, key), -1):
                raise RewrittenError
            self.awaited[_identity(row)] = Dataset(name, digest or "")

    def _add_values(self, run: str, rows: list[Row], curves: Curves) -> None:
        points: defaultdict[tuple[Dataset, str], list[Row]] = defaultdict(list)
        for row in rows:
            dataset = self.awaited.pop(_identity(row), NO_DATASET) if self.awaited else NO_DATASET
            points[dataset, row[2]].append(row)
        for (dataset, key), its_points in points.items():
            series = series_of(its_points)
            self.metrics.add(run, dataset, key, series, curves)
            if dataset == NO_DATASET:
                self.read_until[run, key] = float(series.times.max())

    def runs(self, query: Query, curves: Curves) -> Iterator[Run]:
        tags = pairs_by_run(query(_TAGS))
        for run_id, experiment, name, status, started, ended in query(_RUNS):
            own_tags = tags.get(run_id, {})
            parent = hparams_of({}, own_tags.get("mlflow.parentRunId"))
            yield Run(
                name=join(experiment, name or own_tags.get("mlflow.runName") or run_id[:8]),
                series=self.metrics.series(run_id, curves),
                hparams={**parent, **self.hparams.get(run_id, {})},
                status=status_named(status),
                start_time=seconds(started),
                end_time=seconds(ended),
                id=run_id,
            )
