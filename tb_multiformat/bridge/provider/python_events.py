"""Event files under a store's logdirs, through TensorBoard's Python loader.

It is slow, but unlike the Rust server it reads URLs, and a reload is over when it returns.
"""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Mapping
from typing import Protocol

from tensorboard.backend.event_processing import data_ingester, plugin_event_multiplexer

from tb_multiformat.files.disks import is_url
from tb_multiformat.model.run import escape_controls
from tb_multiformat.store.store import Store

logger = logging.getLogger("tb_multiformat")

_WAIT_FOR_LISTING_SECONDS = 0.1


def new_multiplexer(samples: Mapping[str, int]) -> plugin_event_multiplexer.EventMultiplexer:
    """Sized as TensorBoard's own, but for the plugins that `samples` names."""
    return plugin_event_multiplexer.EventMultiplexer(
        size_guidance=data_ingester.DEFAULT_SIZE_GUIDANCE,
        tensor_size_guidance={**data_ingester.DEFAULT_TENSOR_SIZE_GUIDANCE, **samples},
    )


class Multiplexer(Protocol):
    """What takes the folders of event files, and reads them."""

    def AddRun(self, path: str, name: str) -> object: ...

    def AddRunsFromDirectory(self, path: str, name: str | None) -> object: ...

    def Reload(self) -> object: ...


class PythonEvents:
    """Keeps a multiplexer loaded with the event files under a store's logdirs."""

    def __init__(self, store: Store, multiplexer: Multiplexer) -> None:
        self._store, self._multiplexer = store, multiplexer
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._reported: set[tuple[str, type]] = set()

    def reload(self) -> None:
        """An entry that fails costs only itself."""
        with self._lock:
            for index, (name, location) in enumerate(self._store.entries):
                try:
                    self._find_runs(index, name, location)
                except Exception as error:  # noqa: BLE001 - file systems raise what they like
                    self._report(location, error)
            try:
                self._multiplexer.Reload()
            except Exception as error:  # noqa: BLE001 - the next reload goes on from here
                self._report("event files", error)

    def _find_runs(self, index: int, name: str | None, location: str) -> None:
        if not is_url(location := location.removeprefix("file://")):
            # As `AddRunsFromDirectory` does, but that asks the disk about each file by itself.
            for folder, _, files in os.walk(top := os.path.expanduser(location), followlinks=True):
                if any("tfevents" in file for file in files):
                    run = os.path.join(name or "", os.path.relpath(folder, top))
                    self._multiplexer.AddRun(folder, run)
            return
        logdir = self._store.snapshot.logdirs[index]
        if logdir.lacks_driver:  # TensorFlow may have one of its own.
            self._multiplexer.AddRunsFromDirectory(location, name)
        for run, folder in logdir.event_folders.items():  # This spares a second listing.
            self._multiplexer.AddRun(folder, run)

    def _report(self, location: str, error: Exception) -> None:
        if (key := (location, type(error))) not in self._reported:
            self._reported.add(key)
            logger.warning(
                "%s", escape_controls(f"{location}: event files cannot be loaded: {error}")
            )

    def start(self, interval: float) -> None:
        self._stop = threading.Event()
        threading.Thread(target=self._follow, args=(interval, self._stop), daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def _follow(self, interval: float, stop: threading.Event) -> None:
        is_remote = any(is_url(location) for _, location in self._store.entries)
        while is_remote and not self._store.has_loaded:
            if stop.wait(_WAIT_FOR_LISTING_SECONDS):
                return
        self.reload()
        while interval > 0 and not stop.wait(interval):
            self.reload()
