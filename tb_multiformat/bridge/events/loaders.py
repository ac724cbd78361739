"""Stand-ins for the loaders that feed TensorBoard's accumulators."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tensorboard import data_compat, dataclass_compat
from tensorboard.backend.event_processing import directory_loader, directory_watcher, io_wrapper
from tensorboard.compat.proto import event_pb2, types_pb2

from tb_multiformat.bridge.events.records import open_records

SCALARS_PLUGIN = "scalars"


class EventLoader:
    """The events of one file, as they were written."""

    def __init__(self, path: str, detect_file_replacement: bool | None = None) -> None:
        self._records = open_records(path, detect_file_replacement)

    def Load(self) -> Iterator[Any]:
        return map(event_pb2.Event.FromString, self._records.Load())


class TensorEventLoader(EventLoader):
    """The events of one file, with every summary a tensor, as the plugin accumulator needs.

    TensorBoard converts a tag's first value, which settles its metadata. An accumulator
    ignores the metadata of later ones, so of a scalar's only the number is converted.
    """

    def __init__(self, path: str, detect_file_replacement: bool | None = None) -> None:
        super().__init__(path, detect_file_replacement)
        self._first_metadata: dict[str, Any] = {}
        self._scalar_tags: set[str] = set()

    def Load(self) -> Iterator[Any]:
        for event in super().Load():
            yield from self._converted(event)

    def _converted(self, event: Any) -> tuple[Any, ...]:
        if self._convert_scalars(event.summary.value):
            return (event,)
        events = as_tensors(event, self._first_metadata)
        self._scalar_tags.update(
            value.tag
            for each in events
            for value in each.summary.value
            if value.HasField("tensor") and self._plugin_of(value.tag) == SCALARS_PLUGIN
        )
        return events

    def _plugin_of(self, tag: str) -> str | None:
        metadata = self._first_metadata.get(tag)
        return None if metadata is None else metadata.plugin_data.plugin_name

    def _convert_scalars(self, values: Any) -> bool:
        """Whether they all belong to known scalar tags, and are now tensors."""
        values = values[:]
        for value in values:
            kind = value.WhichOneof("value")
            if value.tag not in self._scalar_tags or kind not in ("simple_value", "tensor"):
                return False
        for value in values:
            if value.HasField("simple_value"):
                number, tensor = value.simple_value, value.tensor
                tensor.dtype = types_pb2.DT_FLOAT
                tensor.tensor_shape.SetInParent()
                tensor.float_val.append(number)
        return bool(values)


class _TimedLoader:
    """Gives each event with its time, by which a `DirectoryLoader` tells the active files."""

    def __init__(self, loader: EventLoader) -> None:
        self._loader = loader

    def Load(self) -> Iterator[Any]:
        return ((event.wall_time, event) for event in self._loader.Load())


def as_tensors(event: Any, first_metadata: dict[str, Any]) -> tuple[Any, ...]:
    """TensorBoard's own conversion. It keeps each tag's metadata in `first_metadata`."""
    return tuple(dataclass_compat.migrate_event(data_compat.migrate_event(event), first_metadata))


def events_at(path: str, loader: Callable[[str], EventLoader] = EventLoader) -> Any:
    """A loader for one event file, or for those of a folder in the order of their names."""
    if io_wrapper.IsSummaryEventsFile(path):
        return loader(path)
    return directory_watcher.DirectoryWatcher(path, loader, io_wrapper.IsSummaryEventsFile)


def tensor_events_at(
    path: str,
    is_active: Callable[[float], bool] | None,
    detect_file_replacement: bool | None,
    kind: type[TensorEventLoader] = TensorEventLoader,
) -> Any:
    """With `is_active`, a folder's files are followed side by side for as long as it holds."""
    loader = partial(kind, detect_file_replacement=detect_file_replacement)
    if is_active and not io_wrapper.IsSummaryEventsFile(path):
        return directory_loader.DirectoryLoader(
            path,
            lambda file: _TimedLoader(loader(file)),
            path_filter=io_wrapper.IsSummaryEventsFile,
            active_filter=is_active,
        )
    return events_at(path, loader)
