"""Chooses a page's rows, and has TensorBoard's handler build just those."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from tensorboard.data import provider
from tensorboard.plugins.hparams import api_pb2, backend_context, list_session_groups, metadata

from tb_multiformat.bridge.hparams_page import selection
from tb_multiformat.bridge.hparams_page.selection import LeftToTensorBoardError, Row, Start
from tb_multiformat.bridge.provider import best
from tb_multiformat.bridge.provider.sessions import END_TAG, EXPERIMENT_TAG, START_TAG, HparamTags


class _PageContext(backend_context.Context):
    """Shows TensorBoard's handler only the sessions of one page."""

    def __init__(self, tb_context: Any, listing: Mapping[str, HparamTags]) -> None:
        super().__init__(tb_context)
        self._listing = listing

    def hparams_metadata(self, *_: Any, **__: Any) -> Mapping[str, HparamTags]:
        return self._listing


class Pages:
    """Gives the answers of `list_session_groups.Handler`, over any provider."""

    def __init__(self, tb_context: Any) -> None:
        self._backend = backend_context.Context(tb_context)
        self._starts: Mapping[bytes, Start] = {}
        """The start tags that the last request met. It is replaced whole, so it needs no lock."""

    def answer(self, ctx: Any, experiment_id: str, request: Any) -> Any:
        """Raises `LeftToTensorBoardError` for what it cannot be sure to answer alike."""
        selection.check_known(request)
        listing = self._backend.hparams_metadata(ctx, experiment_id)
        holder = next((name for name, tags in listing.items() if EXPERIMENT_TAG in tags), None)
        if holder is None:  # The columns would then follow from the page's sessions alone.
            raise LeftToTensorBoardError
        experiment = listing[holder][EXPERIMENT_TAG]

        def read_lasts(runs: set[str], tags: set[str]) -> Any:
            wanted = provider.RunTagFilter(runs, tags)
            return self._backend.read_last_scalars(ctx, experiment_id, wanted)

        rows = self._rows(listing, set(request.allowed_statuses))
        cells = selection.MetricCells(rows, _metrics_needed(request, experiment), read_lasts)
        try:
            rows = selection.select(rows, request.col_params, cells)
        except (TypeError, re.error):
            raise LeftToTensorBoardError from None
        page = rows[request.start_index : request.start_index + request.slice_size]
        if rows and not page:
            return api_pb2.ListSessionGroupsResponse(total_size=len(rows))
        shown: dict[str, HparamTags] = {holder: {EXPERIMENT_TAG: experiment}}
        for session in (session for row in page for session in row.sessions):
            shown.pop(session, None)  # A group's first session has to stay its first.
            shown[session] = listing[session]
        context = _PageContext(self._backend.tb_context, shown)
        if not rows:  # The handler goes on to ask the provider for hparams of its own.
            return list_session_groups.Handler(ctx, context, experiment_id, request).run()
        built = list_session_groups.Handler(ctx, context, experiment_id, _plain(request)).run()
        by_name = {group.name: group for group in built.session_groups}
        return api_pb2.ListSessionGroupsResponse(
            session_groups=[by_name[row.name] for row in page], total_size=len(rows)
        )

    def _rows(self, listing: Mapping[str, HparamTags], statuses: set[int]) -> list[Row]:
        known, starts, rows = self._starts, {}, dict[str, Row]()
        for name, tags in listing.items():
            if (content := tags.get(START_TAG)) is None:
                continue
            start = starts[content] = known.get(content) or Start(content)
            status = api_pb2.STATUS_UNKNOWN
            if END_TAG in tags:
                status = metadata.parse_session_end_info_plugin_data(tags[END_TAG]).status
            if status in statuses:
                group = start.group or name
                if group not in rows:
                    rows[group] = Row(group, start)
                rows[group].sessions.append(name)
        self._starts = starts
        return list(rows.values())


def _metrics_needed(request: Any, experiment: bytes) -> list[tuple[str, str]]:
    """The table's columns that filter or sort. Whether a group has a best depends on the others."""
    if request.HasField("include_metrics") and not request.include_metrics:
        return []
    columns = [c for c in request.col_params if c.HasField("metric") and selection.is_decisive(c)]
    decisive = {(column.metric.group, column.metric.tag) for column in columns}
    has_best = any(best.names_a_best(tag) for _, tag in decisive)
    infos = metadata.parse_experiment_plugin_data(experiment).metric_infos if decisive else ()
    names = [(info.name.group, info.name.tag) for info in infos]
    return names if has_best else [name for name in names if name in decisive]


def _plain(request: Any) -> Any:
    """Without filters, order and paging, so that a value that has just changed loses no row."""
    plain = api_pb2.ListSessionGroupsRequest()
    plain.CopyFrom(request)
    plain.start_index, plain.slice_size = 0, 2**31 - 1
    for column in plain.col_params:
        for name in ("order", "filter", "exclude_missing_values"):
            column.ClearField(name)
    return plain
