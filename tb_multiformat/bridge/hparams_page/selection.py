"""Which rows a request's filters leave, and in what order, by the rules of TensorBoard's handler.

That handler builds a protocol buffer for every cell first. Here a column is a list of values.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from tensorboard.plugins.hparams import api_pb2, metadata, metrics

from tb_multiformat.model.run import Hparam

_REQUEST_FIELDS = frozenset(
    "experiment_name allowed_statuses col_params aggregation_type aggregation_metric "
    "start_index slice_size include_metrics".split()
)
_COLUMN_FIELDS = frozenset(
    "metric hparam order missing_values_first filter_regexp filter_interval filter_discrete "
    "exclude_missing_values include_in_result".split()
)
_ORDERS = (api_pb2.ORDER_UNSPECIFIED, api_pb2.ORDER_ASC, api_pb2.ORDER_DESC)
_PLAIN_KINDS = ("number_value", "string_value", "bool_value")

Cell = Hparam | None
"""None is a missing value."""


class LeftToTensorBoardError(Exception):
    """Only TensorBoard's handler knows the answer, or the error, for this request."""


class Start:
    """What a session's start tag says of its row."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.group: str = metadata.parse_session_start_info_plugin_data(content).group_name
        self._hparams: dict[str, Hparam] | None = None

    def hparams(self) -> Mapping[str, Hparam]:
        if self._hparams is None:
            found = {}
            info = metadata.parse_session_start_info_plugin_data(self._content)
            for name, stored in info.hparams.items():
                if (kind := stored.WhichOneof("kind")) not in _PLAIN_KINDS:
                    raise LeftToTensorBoardError
                value = getattr(stored, kind)
                if kind != "number_value" or math.isfinite(value):
                    found[name] = value
            self._hparams = found
        return self._hparams


@dataclass(slots=True)
class Row:
    """A session group."""

    name: str
    start: Start
    """Of its first session, whose hparams it has."""
    sessions: list[str] = field(default_factory=list)
    """In the order of the listing."""


class MetricCells:
    """The last value of each metric, averaged over a row's sessions."""

    def __init__(
        self,
        rows: Collection[Row],
        columns: Collection[tuple[str, str]],
        read_lasts: Callable[[set[str], set[str]], Mapping[str, Mapping[str, Any]]],
    ) -> None:
        """`columns` are the table's groups and tags. `read_lasts` takes runs and tags."""
        self._columns = set(columns)
        if len(self._columns) < len(columns):
            raise LeftToTensorBoardError
        runs = {}
        for group in {group for group, _ in columns}:
            name, run_of = api_pb2.MetricName(group=group), metrics.run_tag_from_session_and_metric
            runs[group] = {s: run_of(s, name)[0] for row in rows for s in row.sessions}
        every_run = {run for by_session in runs.values() for run in by_session.values()}
        lasts = read_lasts(every_run, {tag for _, tag in columns}) if columns else {}
        self._lasts = {
            group: {session: lasts.get(run, {}) for session, run in by_session.items()}
            for group, by_session in runs.items()
        }

    def column(self, rows: Collection[Row], group: str, tag: str) -> list[Cell]:
        if (group, tag) not in self._columns:
            return [None] * len(rows)
        lasts = self._lasts[group]

        def mean(sessions: list[str]) -> Cell:
            total, count = 0.0, 0
            for session in sorted(sessions):  # Rounding depends on the order, and may decide a tie.
                if last := lasts[session].get(tag):
                    total, count = total + last.value, count + 1
            return total / count if count else None

        return [
            mean(row.sessions)
            if len(row.sessions) > 1
            else (last := lasts[row.sessions[0]].get(tag)) and last.value
            for row in rows
        ]


def check_known(request: Any) -> None:
    is_known = (
        _has_only(request, _REQUEST_FIELDS)
        and request.aggregation_type in (api_pb2.AGGREGATION_UNSET, api_pb2.AGGREGATION_AVG)
        and all(
            _has_only(column, _COLUMN_FIELDS)
            and column.WhichOneof("name")
            and column.order in _ORDERS
            for column in request.col_params
        )
    )
    if not is_known:
        raise LeftToTensorBoardError


def _has_only(message: Any, names: frozenset[str]) -> bool:
    return names.issuperset(described.name for described, _ in message.ListFields())


def is_decisive(column: Any) -> bool:
    """Whether it filters or sorts."""
    return bool(column.order or column.exclude_missing_values or column.WhichOneof("filter"))


def select(rows: list[Row], columns: Collection[Any], cells: MetricCells) -> list[Row]:
    """A filter or a sort that does not fit a column's type raises TypeError."""

    def cells_of(column: Any) -> list[Cell]:
        if column.HasField("metric"):
            return cells.column(rows, column.metric.group, column.metric.tag)
        name = column.hparam
        return [row.start.hparams().get(name) for row in rows]

    for column in columns:
        if column.exclude_missing_values or column.WhichOneof("filter"):
            passes, keeps_missing = _filter_of(column), not column.exclude_missing_values
            rows = [
                row
                for row, cell in zip(rows, cells_of(column), strict=True)
                if (keeps_missing if cell is None else passes(cell))
            ]
    rows = sorted(rows, key=lambda row: row.name)
    for column in reversed([column for column in columns if column.order]):
        descends = column.order == api_pb2.ORDER_DESC
        missing_is_least = column.missing_values_first != descends
        keys = [((cell is None) != missing_is_least, cell) for cell in cells_of(column)]
        rows = [rows[i] for i in sorted(range(len(rows)), key=keys.__getitem__, reverse=descends)]
    return rows


def _filter_of(column: Any) -> Callable[[Any], object]:
    if column.HasField("filter_regexp"):
        return re.compile(column.filter_regexp).search
    if column.HasField("filter_interval"):
        least, most = column.filter_interval.min_value, column.filter_interval.max_value
        return lambda cell: least <= cell <= most
    if column.HasField("filter_discrete"):
        return frozenset(column.filter_discrete.items()).__contains__
    return lambda _: True
