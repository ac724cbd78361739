"""`EventAccumulator.scalars`, which published scripts read in place of `Tags` and `Scalars`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorboard.backend.event_processing import reservoir


class ScalarReservoir(reservoir.Reservoir):
    """Stores the event files' points as TensorBoard's does, and also answers for the logs'."""

    def __init__(
        self, size: int, log_tags: Callable[[], list[str]], log_points: Callable[[str], list[Any]]
    ) -> None:
        super().__init__(size)
        self._log_tags, self._log_points = log_tags, log_points

    def event_keys(self) -> list[str]:
        return list(super().Keys())

    def Keys(self) -> list[str]:
        return [*self.event_keys(), *self._log_tags()]

    def Items(self, key: str) -> list[Any]:
        return self._log_points(key) if key in self._log_tags() else list(super().Items(key))
