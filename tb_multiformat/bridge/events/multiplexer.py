"""Fills TensorBoard's own multiplexer through our reader, which changes no answer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tensorboard.backend.event_processing import (
    data_ingester,
    plugin_event_accumulator,
    plugin_event_multiplexer,
)

from tb_multiformat.bridge.events.batches import BatchLoader
from tb_multiformat.bridge.events.loaders import tensor_events_at
from tb_multiformat.bridge.internals import BatchShortcut, MultiplexerState, set_loader


def new_multiplexer(samples: Mapping[str, int]) -> plugin_event_multiplexer.EventMultiplexer:
    """Sized as TensorBoard's own, but for the plugins that `samples` names.

    It follows all of a folder's files, since several writers may share one.
    """
    return plugin_event_multiplexer.EventMultiplexer(
        size_guidance=data_ingester.DEFAULT_SIZE_GUIDANCE,
        tensor_size_guidance={**data_ingester.DEFAULT_TENSOR_SIZE_GUIDANCE, **samples},
        event_file_active_filter=lambda _: True,
    )


class _Accumulator(BatchShortcut, plugin_event_accumulator.EventAccumulator):
    """TensorBoard's accumulator, which also takes scalars in batches."""


class FastMultiplexer:
    """Adds runs to a stock multiplexer. They keep its options, its sampling and its purging."""

    def __init__(self, multiplexer: Any) -> None:
        self._multiplexer, self._state = multiplexer, MultiplexerState(multiplexer)

    def AddRun(self, path: str, name: str) -> None:
        state = self._state
        if name in state.accumulators and state.paths[name] == path:
            return
        options = state.plugin_accumulator_options
        accumulator = _Accumulator(
            path,
            state.size_guidance,
            purge_orphaned_data=self._multiplexer.purge_orphaned_data,
            **options,
        )
        loader = tensor_events_at(
            path,
            options["event_file_active_filter"],
            options["detect_file_replacement"],
            BatchLoader,
        )
        set_loader(accumulator, loader)
        with state.lock:
            state.accumulators[name], state.paths[name] = accumulator, path

    def Reload(self) -> None:
        self._multiplexer.Reload()
