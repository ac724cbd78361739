"""Finds the event files under a store's logdirs, and has our reader load them.

Unlike the Rust server it reads URLs, and a reload is over when it returns.
"""

from __future__ import annotations

import logging
import os
import threading
from typing import Protocol

from tensorboard.backend.event_processing import io_wrapper

from tb_multiformat.bridge.events.folders import event_folders
from tb_multiformat.files.disks import is_url
from tb_multiformat.model.run import escape_controls
from tb_multiformat.store.store import Store

logger = logging.getLogger("tb_multiformat")

_WAIT_FOR_LISTING_SECONDS = 0.1


class Multiplexer(Protocol):
    """What takes the folders of event files, and reads them."""

    def AddRun(self, path: str, name: str) -> object: ...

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
            folders: dict[str, str] = {}  # Of the entries that give one name, the last wins.
            for index, (name, location) in enumerate(self._store.entries):
                try:
                    folders |= self._find_runs(index, name, location)
                except Exception as error:  # noqa: BLE001 - file systems raise what they like
                    self._report(location, error)
            try:
                for run, folder in folders.items():
                    self._multiplexer.AddRun(folder, run)
                self._multiplexer.Reload()
            except Exception as error:  # noqa: BLE001 - the next reload goes on from here
                self._report("event files", error)

    def _find_runs(self, index: int, name: str | None, location: str) -> dict[str, str]:
        """Each run's folder, by TensorBoard's name for the run."""
        if not is_url(top := location.removeprefix("file://")):
            folders = event_folders(top := os.path.expanduser(top))
        elif (logdir := self._store.snapshot.logdirs[index]).lacks_driver:
            folders = io_wrapper.GetLogdirSubdirectories(top)  # TensorFlow may have a driver.
        else:
            return dict(logdir.event_folders)  # This spares a second listing.
        return {os.path.join(name or "", os.path.relpath(each, top)): each for each in folders}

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
