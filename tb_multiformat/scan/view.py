"""What a snapshot keeps of one logdir's scan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tb_multiformat.model.masking import Masker
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import join
from tb_multiformat.scan.edits import Edits
from tb_multiformat.scan.inventory import Inventory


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
    entry: str | None = None
    """The name that its runs go under."""
    group_over: tuple[str, ...] = ()
    best: Mapping[str, str] = field(default_factory=dict)
    with_events: frozenset[str] = frozenset()
    """The paths of the folders that have event files of their own."""
    secrets: Masker = field(default_factory=Masker)
    inventory: Inventory = field(default_factory=Inventory, compare=False)

    def edited(self, edits: Edits) -> LogdirView:
        """With the names that the settings give its folders' runs."""
        if not edits.moved:
            return self
        names = {
            path: edits.within(edits.renamed(join(edits.entry, name)))
            for path, name in self.run_names.items()
        }
        return replace(self, run_names=names)
