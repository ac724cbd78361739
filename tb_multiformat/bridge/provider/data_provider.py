"""The provider that deployments and scripts construct."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.data import provider
from typing_extensions import Self

from tb_multiformat.bridge.events.multiplexer import FastMultiplexer, new_multiplexer
from tb_multiformat.bridge.media import answers
from tb_multiformat.bridge.provider.python_events import PythonEvents
from tb_multiformat.bridge.provider.store_provider import StoreProvider
from tb_multiformat.reading.cache import cache_folder
from tb_multiformat.scan.options import LIVE_PATIENCE, StoreOptions
from tb_multiformat.store.follower import DEFAULT_INTERVAL, Follower
from tb_multiformat.store.store import Entry, Snapshot, Store

Logdirs = str | os.PathLike[str] | Mapping[str, str | os.PathLike[str]]


def as_entries(logdir: Logdirs) -> list[Entry]:
    named = logdir.items() if isinstance(logdir, Mapping) else [(None, logdir)]
    entries: list[Entry] = [(name, os.fspath(path)) for name, path in named]
    if not all(path for _, path in entries):
        raise ValueError("a logdir cannot be an empty path")
    return entries


def _checked(method: Callable[..., Any]) -> Any:
    """The method, after a check of access to each experiment that the call names."""

    @wraps(method)
    def checked(self: MultiformatDataProvider, ctx: Any = None, **query: Any) -> Any:
        named = (
            [query["experiment_id"]]
            if "experiment_id" in query
            else query.get("experiment_ids", ())
        )
        for experiment_id in named:
            self._check_access(ctx, experiment_id)
        return method(self, ctx, **query)

    return checked


class MultiformatDataProvider(StoreProvider):
    """The logs under a logdir, or under each of `{name: logdir}`, for `TensorBoardWSGIApp`.

    It serves them beside the runs of `native`, which gets each request's context and experiment
    id. Whatever `native` refuses is refused for the logs too. Without `native`, it loads the
    logdirs' event files itself.

    `max_points` bounds the memory of each series: requests for up to that many points are
    answered in full, and parsed logs are cached between starts. By default every point is kept.

    Call `start` to follow the logs, or `reload` to read them when you choose. If you call
    neither, the first request reads them once.
    """

    def __init__(
        self,
        logdir: Logdirs,
        native: provider.DataProvider | None = None,
        *,
        max_points: int | None = None,
    ) -> None:
        if max_points is not None and max_points < 0:
            raise ValueError(f"max_points cannot be negative: {max_points}")
        entries = as_entries(logdir)
        cache = cache_folder() if max_points else None
        options = StoreOptions(
            max_points or None, cache, patience=LIVE_PATIENCE, is_capacity_fixed=True
        )
        store = Store(entries, options)
        self._location = ",".join(f"{name}:{path}" if name else path for name, path in entries)
        self._own_events: PythonEvents | None = None
        if native is None:
            multiplexer = new_multiplexer({"scalars": max_points or 0})
            self._own_events = PythonEvents(store, FastMultiplexer(multiplexer))
            native = MultiplexerDataProvider(multiplexer, self._location)
        super().__init__(store, native, is_foreign=self._own_events is None)
        self._follower: Follower | None = None
        self._has_begun = False
        self._lock = threading.RLock()

    def __str__(self) -> str:
        return f"MultiformatDataProvider({self._location!r})"

    def reload(self) -> Self:
        """Reads what has changed. When it returns, requests see it."""
        self._store.load()
        if self._own_events:
            self._own_events.reload()
        self._has_begun = True
        return self

    def start(self, reload_interval: float = DEFAULT_INTERVAL) -> Self:
        """Loads in the background, then follows. An interval of 0 loads once."""
        with self._lock:
            if self._follower is None:
                self._follower = Follower(self._store, reload_interval)
                self._follower.start()
                if self._own_events:
                    self._own_events.start(reload_interval)
            self._has_begun = True
        return self

    def close(self) -> None:
        """Stops following. What was loaded can still be read."""
        with self._lock:
            if self._follower:
                self._follower.stop()
            self._follower = None
            if self._own_events:
                self._own_events.stop()
            self._store.flush_cache()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_access(self, ctx: Any, experiment_id: str) -> None:
        """Raises what `native` raises for the experiment.

        A provider without tensors or blobs checks nothing in those methods, but each lists runs.
        """
        if self._own_events is None:
            self._forward("experiment_metadata", ctx, experiment_id=experiment_id)
            self._forward("list_runs", ctx, experiment_id=experiment_id)

    experiment_metadata = _checked(StoreProvider.experiment_metadata)
    list_plugins = _checked(StoreProvider.list_plugins)
    list_runs = _checked(StoreProvider.list_runs)
    list_scalars = _checked(StoreProvider.list_scalars)
    read_scalars = _checked(StoreProvider.read_scalars)
    read_last_scalars = _checked(StoreProvider.read_last_scalars)
    list_tensors = _checked(StoreProvider.list_tensors)
    read_tensors = _checked(StoreProvider.read_tensors)
    list_blob_sequences = _checked(StoreProvider.list_blob_sequences)
    read_blob_sequences = _checked(StoreProvider.read_blob_sequences)
    list_hyperparameters = _checked(StoreProvider.list_hyperparameters)
    read_hyperparameters = _checked(StoreProvider.read_hyperparameters)

    def read_blob(self, ctx: Any = None, **query: Any) -> bytes:
        if answers.is_our_key(query["blob_key"]):
            self._check_access(ctx, answers.experiment_of(query["blob_key"]))
        return super().read_blob(ctx, **query)

    def _snapshot(self) -> Snapshot:
        if not self._has_begun:
            with self._lock:
                if not self._has_begun:
                    self.reload()
        return self._store.snapshot
