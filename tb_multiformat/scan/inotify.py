"""Change events on Linux, for just the folders that the scan has looked at.

A watch there covers one folder. watchdog can only put one on every folder of a tree, which in a
project means its environment and its data sets, or spend a thread on each.
"""

from __future__ import annotations

import ctypes
import errno
import logging
import os
import select
import struct
import threading
from collections.abc import Iterator

from tb_multiformat.model.run import escape_controls

logger = logging.getLogger("tb_multiformat")

# As in <sys/inotify.h>.
_MODIFY, _ATTRIB, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
_MOVE_SELF, _OVERFLOW, _IGNORED = 0x800, 0x4000, 0x8000
_ONLY_FOLDER, _IS_FOLDER = 0x0100_0000, 0x4000_0000
_CHANGES = _MODIFY | _ATTRIB | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE | _MOVE_SELF
_EVENT = struct.Struct("iIII")
_READ_BYTES = 64 << 10
_MOST_CHECKED_SINGLY = 100

_libc = ctypes.CDLL(None, use_errno=True)


class InotifyWatcher:
    """Collects the paths that changed in some folders, and sets `wake` when there are any."""

    def __init__(self, wake: threading.Event) -> None:
        """Raises OSError if the user has no inotify instance left."""
        self._wake = wake
        self._descriptor = _checked(_libc.inotify_init1(os.O_CLOEXEC))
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
        for descriptor in (self._descriptor, *self._closing):
            os.close(descriptor)

    def _add(self, folder: str) -> bool:
        try:
            watch = add_watch(self._descriptor, folder)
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
            _libc.inotify_rm_watch(self._descriptor, watch)

    def _listen(self) -> None:
        waiting = select.poll()
        for descriptor in (self._descriptor, self._closing[0]):
            waiting.register(descriptor, select.POLLIN)
        while all(ready == self._descriptor for ready, _ in waiting.poll()):
            data = os.read(self._descriptor, _READ_BYTES)
            with self._lock:
                for event in _events(data):
                    self._note(*event)
            self._wake.set()

    def _note(self, watch: int, mask: int, name: str) -> None:
        self._has_lost_events |= bool(mask & _OVERFLOW)
        self._has_stale_watches |= bool(mask & _IS_FOLDER)
        for folder in list(self._folders.get(watch, ())):
            self._changed.add(f"{folder}/{name}" if name else folder)
            if mask & (_MOVE_SELF | _IGNORED):  # Its path no longer leads to what is watched.
                self._has_stale_watches = True
                inside = self._watches if mask & _MOVE_SELF else [folder]
                for each in [f for f in inside if f"{f}/".startswith(f"{folder}/")]:
                    self._remove(each)


def add_watch(descriptor: int, folder: str) -> int:
    mask = _CHANGES | _ONLY_FOLDER
    return _checked(_libc.inotify_add_watch(descriptor, os.fsencode(folder), mask))


def _identity(root: str) -> tuple[int, int] | None:
    try:
        facts = os.stat(root if os.path.isdir(root) else os.path.dirname(root) or ".")
    except OSError:
        return None
    return (facts.st_dev, facts.st_ino) if os.path.exists(root) else None


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result


def _events(data: bytes) -> Iterator[tuple[int, int, str]]:
    """Each one's watch, mask and file name."""
    end = 0
    while end < len(data):
        watch, mask, _, length = _EVENT.unpack_from(data, end)
        end += _EVENT.size + length
        yield watch, mask, os.fsdecode(data[end - length : end].rstrip(b"\0"))
