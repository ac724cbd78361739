"""Lays a snapshot's media under another provider's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorboard.data import provider

from tb_multiformat.bridge.media import answers
from tb_multiformat.bridge.media.summaries import BLOB_KINDS, TENSOR_KINDS
from tb_multiformat.bridge.provider.renaming import ByRunAndTag, RenamingProvider
from tb_multiformat.bridge.provider.run_names import event_names
from tb_multiformat.store.snapshot import Snapshot


class EventsAndMedia(RenamingProvider):
    """The event files under our runs' names, and the media of those runs."""

    def __init__(self, native: provider.DataProvider, snapshot: Callable[[], Snapshot]) -> None:
        super().__init__(native, lambda: event_names(snapshot()))
        self._published = snapshot

    def list_plugins(self, ctx: Any = None, *, experiment_id: str) -> list[str]:
        native = super().list_plugins(ctx, experiment_id=experiment_id) or ()
        return list(dict.fromkeys([*native, *answers.plugins_of(self._published().runs)]))

    def list_tensors(self, ctx: Any = None, **request: Any) -> ByRunAndTag:
        native = super().list_tensors(ctx, **request)
        return answers.listing(self._runs(request, TENSOR_KINDS), request, native)

    def read_tensors(self, ctx: Any = None, **request: Any) -> ByRunAndTag:
        native = super().read_tensors(ctx, **request)
        return answers.tensors(self._runs(request, TENSOR_KINDS), request, native)

    def list_blob_sequences(
        self, ctx: Any = None, *, run_tag_filter: Any = None, **query: Any
    ) -> ByRunAndTag:
        request = {"run_tag_filter": run_tag_filter, **query}
        native = super().list_blob_sequences(ctx, **request)
        return answers.listing(self._runs(request, BLOB_KINDS), request, native)

    def read_blob_sequences(
        self, ctx: Any = None, *, downsample: int | None = None, **query: Any
    ) -> ByRunAndTag:
        request = {"downsample": downsample, **query}
        native = super().read_blob_sequences(ctx, **request)
        return answers.blob_sequences(self._runs(request, BLOB_KINDS), request, native)

    def read_blob(self, ctx: Any = None, **query: Any) -> bytes:
        if answers.is_our_key(query["blob_key"]):
            return answers.blob(self._published().runs, query["blob_key"])
        return bytes(super().read_blob(ctx, **query))

    def _runs(self, request: answers.Request, kinds: tuple[str, ...]) -> answers.Runs:
        return self._published().runs if request["plugin_name"] in kinds else {}
