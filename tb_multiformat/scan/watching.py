"""Change events on systems other than Linux. They only hasten what polling would find."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
from typing import Any

from watchdog import events
from watchdog.observers import Observer

logger = logging.getLogger("tb_multiformat")

_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class Watcher(events.FileSystemEventHandler):
    """Collects the paths that changed below the logdirs, and sets `wake` when there are any."""

    def __init__(self, wake: threading.Event) -> None:
        self._wake = wake
        self._changed: set[str] = set()
        self._lock = threading.Lock()
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[tuple[str, int], Any] = {}

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [
            os.fsdecode(path).replace(os.sep, "/") for path in (event.src_path, event.dest_path)
        ]
        with self._lock:
            self._changed.update(filter(None, paths))
        self._wake.set()

    def take_changes(self) -> set[str]:
        with self._lock:
            changed, self._changed = self._changed, set()
        return changed

    def watch(self, roots: list[str], folders: frozenset[str]) -> bool:
        """Watch the roots that exist. True if any is new, for it may have changed unseen till now.

        One watch covers a whole tree at no cost here, so `folders` need none of their own.
        """
        present = {}
        for root in roots:
            with contextlib.suppress(OSError):
                real = os.path.realpath(root)
                folder = real if os.path.isdir(real) else os.path.dirname(real)
                if os.path.exists(real):
                    present[folder, os.stat(folder).st_ino] = folder == real
        for key, watch in list(self._watches.items()):
            if key not in present or (watch and not self._is_alive(watch)):
                del self._watches[key]
                with contextlib.suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
        new = present.keys() - self._watches.keys()
        for key in new:
            self._watches[key] = self._schedule(key[0], recursive=present[key])
        return bool(new)

    def _is_alive(self, watch: Any) -> bool:
        """A watch ends with its folder, and a new folder may get the old one's inode."""
        return any(e.watch == watch and e.is_alive() for e in list(self._observer.emitters))

    def _schedule(self, folder: str, *, recursive: bool) -> Any:
        try:
            return self._observer.schedule(self, folder, recursive=recursive, event_filter=_CHANGES)
        except OSError as error:
            logger.warning("%s: cannot be watched (%s), so it is polled", folder, error)
            return None

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
