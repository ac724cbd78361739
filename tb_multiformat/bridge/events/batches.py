"""Scalars in batches, so that a sampled point costs little until it is asked for."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from tensorboard.backend.event_processing import event_util
from tensorboard.compat.proto import tensor_pb2, types_pb2

from tb_multiformat.bridge.events.loaders import EventLoader, TensorEventLoader

_MOST_EVENTS = 10_000


class _Point:
    """Stands in for a `TensorEvent`. A plain number becomes a tensor when it is read."""

    __slots__ = ("_value", "step", "wall_time")

    def __init__(self, wall_time: float, step: int, value: Any) -> None:
        self.wall_time, self.step, self._value = wall_time, step, value

    @property
    def tensor_proto(self) -> Any:
        if isinstance(number := self._value, float):
            return tensor_pb2.TensorProto(
                dtype=types_pb2.DT_FLOAT, tensor_shape={}, float_val=[number]
            )
        return self._value


class ScalarBatch:
    """The points of consecutive events, by tag, with the step and time of the last."""

    def __init__(self) -> None:
        self.points: defaultdict[str, list[_Point]] = defaultdict(list)
        self.step, self.wall_time = 0, 0.0


class BatchLoader(TensorEventLoader):
    """Gives a `ScalarBatch` in place of the events that each hold one point of a known scalar.

    From file version 2 on, such an event can do nothing but add its point.
    """

    def __init__(self, path: str, detect_file_replacement: bool | None = None) -> None:
        super().__init__(path, detect_file_replacement)
        self._is_old = True
        self._ready: deque[Any] = deque()
        """They wait here, for a caller may take just the first."""

    def Load(self) -> Iterator[Any]:
        events, has_more = EventLoader.Load(self), True
        while has_more:
            has_more = self._read_some(events)
            while self._ready:
                yield self._ready.popleft()

    def _read_some(self, events: Iterator[Any]) -> bool:
        """Reads a batch and the event that ends it. False at the end of the file."""
        batch, count = ScalarBatch(), 0
        points, known = batch.points, () if self._is_old else self._scalar_tags
        for event in events:
            values = event.summary.value
            if len(values) != 1 or (tag := (value := values[0]).tag) not in known:
                break
            # 0 is also what a value of another kind gives.
            if not (number := value.simple_value) and not value.HasField("simple_value"):
                if not value.HasField("tensor"):
                    break
                number = value.tensor
            if not count:
                self._ready.append(batch)
            batch.wall_time, batch.step = time, step = event.wall_time, event.step
            points[tag].append(_Point(time, step, number))
            if (count := count + 1) == _MOST_EVENTS:
                return True
        else:
            return False
        if event.HasField("file_version"):
            self._is_old = event_util.ParseFileVersion(event.file_version) < 2
        self._ready.extend(self._converted(event))
        return True
