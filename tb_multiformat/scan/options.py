"""What a caller wants of a store."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from tb_multiformat.model.options import Rewinds

SETTINGS_VARIABLE = "TB_MULTIFORMAT_CONFIG"
DEFAULT_CAPACITY = 1000
CAPACITIES_FOR_GROUPS = 4000, 100_000
"""A mean over seeds needs their points at the same steps. Samples of evenly spaced steps have
those, and get the first. Any others get the second."""
LIVE_PATIENCE = 600.0


@dataclass(frozen=True)
class StoreOptions:
    """How much a store keeps, and where it finds its cache and its settings."""

    capacity: int | None = None
    """How many evenly spaced points a series keeps at least. None keeps them all."""
    cache: Path | None = None
    settings_file: str | None = field(default_factory=lambda: os.environ.get(SETTINGS_VARIABLE))
    """Read in place of each logdir's own settings file."""
    rewinds: Rewinds | None = None
    """Overrides the settings."""
    recursive: bool = True
    patience: float = 0.0
    """For how many seconds the runs of a logdir that has vanished stay on show."""
    has_helpers: bool = False
    """Whether workers may also share a large sweep of text logs, as suits a command of our own."""
    is_capacity_fixed: bool = False
    """Whether the capacity is a caller's bound on memory, which no logdir's settings may lift."""

    def capacities_for(self, group_over: tuple[str, ...]) -> tuple[int | None, int | None]:
        """That of a logdir's files, and that of those with uneven steps, if they get their own."""
        if group_over and self.capacity and not self.is_capacity_fixed:
            even, uneven = (max(self.capacity, each) for each in CAPACITIES_FOR_GROUPS)
            return even, uneven
        return self.capacity, None
