"""Every point of chosen tags in event files, of which TensorBoard's loaders keep only a sample."""

from __future__ import annotations

import os
import posixpath
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tb_multiformat.bridge.events.whole import FollowedScalars
from tb_multiformat.bridge.provider.masked_events import tags_to_read
from tb_multiformat.bridge.provider.renaming import ByRunAndTag, Names
from tb_multiformat.files.disks import is_url
from tb_multiformat.model.series import Series
from tb_multiformat.model.tags import renamed_tags
from tb_multiformat.store.snapshot import Snapshot
from tb_multiformat.store.store import Entry

_PATIENCE_SECONDS = 1.0
"""A request waits this long for the reading that it caused, which is enough to catch up."""
_PATIENCE_FOR_CURVES = 20.0
"""A chart asks only once, so its request waits for a first reading too."""


@dataclass
class _Run:
    """What has been read of one run. Only the reading thread changes it."""

    readers: dict[str, FollowedScalars] = field(default_factory=dict)
    """By folder."""
    read: dict[str, tuple[str, Series | None]] = field(default_factory=dict)
    """For each tag, the last point that caused its latest reading, and what that found."""


class ExactEvents:
    """Reads on a thread of its own, and only the runs and tags that requests have asked for."""

    def __init__(self, entries: Sequence[Entry], names: Callable[[Snapshot], Names]) -> None:
        self._entries, self._names = entries, names
        self._runs: dict[str, _Run] = {}
        self._asked: dict[str, tuple[Snapshot, dict[str, str]]] = {}
        self._changed = threading.Condition()
        self._is_reading = False

    def series(self, snapshot: Snapshot, lasts: ByRunAndTag) -> dict[str, dict[str, Series | None]]:
        """The series that have been read since they got the given last points.

        A tag that is still awaited is left out. One that the files do not hold is None.
        """
        states = {name: _as_text(by_tag) for name, by_tag in lasts.items()}
        with self._changed:
            if self._ask(snapshot, states):
                self._changed.wait_for(lambda: not self._is_reading, _PATIENCE_SECONDS)
            return {name: self._ready(name, state) for name, state in states.items()}

    def latest(self, snapshot: Snapshot, lasts: ByRunAndTag) -> dict[str, dict[str, Series | None]]:
        """As `series`, but it waits longer, and then makes do with an earlier reading."""
        with self._changed:
            self._ask(snapshot, {name: _as_text(by_tag) for name, by_tag in lasts.items()})
            self._changed.wait_for(
                lambda: self._asked.keys().isdisjoint(lasts), _PATIENCE_FOR_CURVES
            )
            return {
                name: {tag: read[tag][1] for tag in read.keys() & by_tag}
                for name, by_tag in lasts.items()
                for read in [self._runs.get(name, _Run()).read]
            }

    def _ask(self, snapshot: Snapshot, states: Mapping[str, dict[str, str]]) -> bool:
        """Has what is not ready read, and says whether that queued a run. It needs the lock."""
        is_new = False
        for name, state in states.items():
            if len(self._ready(name, state)) < len(state):
                is_new |= name not in self._asked
                _, earlier = self._asked.get(name, (snapshot, {}))
                self._asked[name] = snapshot, earlier | state
        if self._asked and not self._is_reading:
            self._is_reading = True
            threading.Thread(target=self._read_asked, daemon=True).start()
        return is_new

    def _ready(self, name: str, state: Mapping[str, str]) -> dict[str, Series | None]:
        read = self._runs[name].read if name in self._runs else {}
        return {tag: read[tag][1] for tag in read.keys() & state if read[tag][0] == state[tag]}

    def _read_asked(self) -> None:
        while True:
            with self._changed:
                if not self._asked:
                    self._is_reading = False
                    self._changed.notify_all()
                    return
                name, asked = next(iter(self._asked.items()))
                run = self._runs.setdefault(name, _Run())
            snapshot, state = asked
            names = self._names(snapshot)
            tags = tags_to_read(names.related_tags({*run.read, *state}))
            found = self._read(run, list(self._folders(snapshot, name)), tags)
            found = found and names.masker(name).tags(renamed_tags(found, names.tags(name)))
            with self._changed:
                if found is not None:  # Else the next request tries again.
                    run.read |= {tag: (last, found.get(tag)) for tag, last in state.items()}
                if (again := self._asked.pop(name)) != asked:
                    self._asked[name] = again
                self._changed.notify_all()

    def _read(
        self, run: _Run, folders: list[str], tags: Collection[str] | None
    ) -> dict[str, Series] | None:
        known = {folder: each for folder, each in run.readers.items() if each.tags == tags}
        run.readers = {each: known.get(each) or FollowedScalars(each, tags) for each in folders}
        found: dict[str, Series] = {}
        for reader in run.readers.values():
            if (series := reader.reload()) is None:
                return None
            found |= series
        return found

    def _folders(self, snapshot: Snapshot, name: str) -> Iterator[str]:
        """Where the run's event files may lie. The last folder that has a tag wins it."""
        names = self._names(snapshot)
        for native in sorted(names.origins(name), key=names.precedence):
            for entry, location in self._entries:
                if native.startswith(prefix := posixpath.join(entry or "", "")):
                    within = native.removeprefix(prefix)
                    if is_url(top := location.removeprefix("file://")):
                        yield top if within == "." else posixpath.join(top, within)
                    else:
                        yield os.path.join(os.path.expanduser(top), within)


def _as_text(lasts: Mapping[str, Any]) -> dict[str, str]:
    """As text, in which NaN equals itself."""
    return {tag: repr(last) for tag, last in lasts.items()}
