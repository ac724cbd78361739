"""What a store publishes. It is all that the dashboards, reports and exports see of a logdir."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run
from tb_multiformat.store.event_names import EventNames


@dataclass(frozen=True)
class LogdirView:
    """The folders of one logdir, as its last scan found them."""

    trouble: Notice | None
    """Why the logdir itself cannot be read just now."""
    lacks_driver: bool
    """The trouble is that no package for its URL is installed."""
    run_names: Mapping[str, str]
    """For each folder's path, the name of its own run below the logdir."""
    log_folders: frozenset[str]
    """The paths of the folders that hold a log."""
    event_folders: Mapping[str, str]
    """For a URL, the folders that hold event files, by TensorBoard's names for their runs."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Everything that a store knew at one moment. Any thread may read it without a lock."""

    runs: Mapping[str, Run] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    event_names: EventNames = field(default_factory=EventNames)
    group_over: tuple[str, ...] = ()
    best: Mapping[str, str] = field(default_factory=dict)
    logdirs: Sequence[LogdirView] = ()
    """One for each of the store's entries, or none before the first scan."""
