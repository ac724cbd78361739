"""Change events on Linux, for just the folders that the scan has looked at.

A watch there covers one folder. watchdog can only put one on every folder of a tree, which in a
project means its environment and its data sets, or spend a thread on each.
"""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import select
import threading

from inotify_simple import INotify, flags

from tb_multiformat.model.run import escape_controls

logger = logging.getLogger("tb_multiformat")

_CHANGES = flags.MODIFY | flags.ATTRIB | flags.MOVED_FROM | flags.MOVED_TO
_CHANGES |= flags.CREATE | flags.DELETE | flags.MOVE_SELF
_MOST_CHECKED_SINGLY = 100


class InotifyWatcher:
    """Collects the paths that changed in some folders, and sets `wake` when there are any."""

    def __init__(self, wake: threading.Event) -> None:
        """Raises OSError if the user has no inotify instance left."""
        self._wake = wake
        self._inotify = INotify()
        self._closing = os.pipe()
        self._lock = threading.Lock()
        self._changed: set[str] = set()
        self._watches: dict[str, int] = {}
        self._folders: dict[int, set[str]] = {}
        """Links can lead to one folder by several paths."""
        self._wanted: frozenset[str] = frozenset()
        self._roots: list[tuple[int, int] | None] = []
        """Which folder each logdir was at the last look, if any."""
        self._has_stale_watches = self._has_lost_events = self._has_warned = False
        self._thread = threading.Thread(
            target=self._listen, name="tb-multiformat-watch", daemon=True
        )
        self._thread.start()

    def take_changes(self) -> set[str]:
        with self._lock:
            changed, self._changed = self._changed, set()
        return changed

    def watch(self, roots: list[str], folders: frozenset[str]) -> bool:
        """True if anything at all may have changed unseen till now."""
        earlier, self._roots = self._roots, [*map(_identity, roots)]
        with self._lock:
            if self._roots != earlier:
                self._has_stale_watches = True
                for folder in list(self._watches):
                    self._remove(folder)
            added = []
            if folders is not self._wanted or self._has_stale_watches:
                self._wanted, self._has_stale_watches = folders, False
                for folder in self._watches.keys() - folders:
                    self._remove(folder)
                added = [f for f in sorted(folders - self._watches.keys()) if self._add(f)]
            has_lost_events, self._has_lost_events = self._has_lost_events, False
            if len(added) > _MOST_CHECKED_SINGLY:
                return True
            if added:  # A file may have come between the folder's listing and its watch.
                self._changed.update(f"{folder}/." for folder in added)
                self._wake.set()
        return has_lost_events or self._roots != earlier

    def close(self) -> None:
        os.write(self._closing[1], b".")
        self._thread.join()
        self._inotify.close()
        for descriptor in self._closing:
            os.close(descriptor)

    def _add(self, folder: str) -> bool:
        try:
            watch = self._inotify.add_watch(folder, _CHANGES | flags.ONLYDIR)
        except OSError as error:
            if error.errno == errno.ENOSPC and not self._has_warned:
                self._has_warned = True
                cause = "cannot be watched (inotify watch limit reached), so it is polled"
                logger.warning("%s: %s, as others may be", escape_controls(folder), cause)
            return False
        self._watches[folder] = watch
        self._folders.setdefault(watch, set()).add(folder)
        return True

    def _remove(self, folder: str) -> None:
        watch = self._watches.pop(folder)
        self._folders[watch].remove(folder)
        if not self._folders[watch]:
            del self._folders[watch]
            with contextlib.suppress(OSError):  # A deleted folder's watch is gone already.
                self._inotify.rm_watch(watch)

    def _listen(self) -> None:
        waiting = select.poll()
        for descriptor in (self._inotify.fd, self._closing[0]):
            waiting.register(descriptor, select.POLLIN)
        while all(ready == self._inotify.fd for ready, _ in waiting.poll()):
            events = self._inotify.read(timeout=0)
            with self._lock:
                for event in events:
                    self._note(event.wd, event.mask, event.name)
            self._wake.set()

    def _note(self, watch: int, mask: int, name: str) -> None:
        self._has_lost_events |= bool(mask & flags.Q_OVERFLOW)
        self._has_stale_watches |= bool(mask & flags.ISDIR)
        for folder in list(self._folders.get(watch, ())):
            self._changed.add(f"{folder}/{name}" if name else folder)
            if mask & (flags.MOVE_SELF | flags.IGNORED):  # Its path now leads elsewhere.
                self._has_stale_watches = True
                inside = self._watches if mask & flags.MOVE_SELF else [folder]
                for each in [f for f in inside if f"{f}/".startswith(f"{folder}/")]:
                    self._remove(each)


def _identity(root: str) -> tuple[int, int] | None:
    try:
        facts = os.stat(root if os.path.isdir(root) else os.path.dirname(root) or ".")
    except OSError:
        return None
    return (facts.st_dev, facts.st_ino) if os.path.exists(root) else None
