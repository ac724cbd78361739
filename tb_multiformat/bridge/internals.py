"""Every private name of TensorBoard's that we rely on. Look here first when a release breaks us."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


def parse_logdir_spec(spec: str) -> dict[str, str | None]:
    """For each path of a `--logdir_spec`, its name."""
    from tensorboard.backend.event_processing import data_ingester

    return dict(data_ingester._parse_event_files_spec(spec))


def multiplexer_of(provider: Any) -> Any:
    """The one behind a `MultiplexerDataProvider`."""
    return provider._multiplexer


def set_loader(accumulator: Any, loader: Any) -> None:
    """Has either `EventAccumulator` take its events from `loader.Load()`."""
    accumulator._generator = loader


class ScalarShortcut:
    """Comes before the older `EventAccumulator` among the bases.

    That class asks each event a dozen questions. From file version 2 on, none of them matters
    to a lone plain number, which most events are.
    """

    file_version: float | None
    _ProcessScalar: Callable[[str, float, int, float], None]

    def _ProcessEvent(self, event: Any) -> None:
        values = event.summary.value
        if len(values) == 1 and (self.file_version or 0) >= 2:
            value = values[0]
            if value.HasField("simple_value") and not (
                value.HasField("metadata") or event.HasField("source_metadata")
            ):
                self._ProcessScalar(value.tag, event.wall_time, event.step, value.simple_value)
                return
        super()._ProcessEvent(event)  # type: ignore[misc]


class BatchShortcut:
    """Comes before the plugin `EventAccumulator` among the bases, and takes a `ScalarBatch` too."""

    purge_orphaned_data: bool
    tensors_by_tag: dict[str, Any]

    def _ProcessEvent(self, event: Any) -> None:
        if not hasattr(event, "points"):
            super()._ProcessEvent(event)  # type: ignore[misc]
            return
        if self.purge_orphaned_data:
            self.most_recent_step, self.most_recent_wall_time = event.step, event.wall_time
        for tag, points in event.points.items():
            reservoir = self.tensors_by_tag[tag]
            [key] = reservoir.Keys()
            add = reservoir._buckets[key].AddItem
            for point in points:
                add(point)


@dataclass(frozen=True)
class MultiplexerState:
    """The inside of either `EventMultiplexer`, for our subclasses of them."""

    _multiplexer: Any

    @property
    def accumulators(self) -> dict[str, Any]:
        """By run name. Change it only under `lock`."""
        return self._multiplexer._accumulators  # type: ignore[no-any-return]

    @property
    def paths(self) -> dict[str, str]:
        return self._multiplexer._paths  # type: ignore[no-any-return]

    @property
    def lock(self) -> threading.Lock:
        return self._multiplexer._accumulators_mutex  # type: ignore[no-any-return]

    @property
    def has_reloaded(self) -> bool:
        return bool(self._multiplexer._reload_called)

    @property
    def size_guidance(self) -> Any:
        return self._multiplexer._size_guidance

    @property
    def plugin_accumulator_options(self) -> dict[str, Any]:
        """The further arguments that the plugin multiplexer gives its accumulators."""
        return {
            "tensor_size_guidance": self._multiplexer._tensor_size_guidance,
            "event_file_active_filter": self._multiplexer._event_file_active_filter,
            "detect_file_replacement": self._multiplexer._detect_file_replacement,
        }
