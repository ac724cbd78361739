"""Every scalar of event files as arrays, without an object for each point."""

from __future__ import annotations

import logging
import struct
from array import array
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.backend.event_processing import directory_watcher, event_util, io_wrapper
from tensorboard.compat import tf
from tensorboard.compat.proto import event_pb2, summary_pb2, types_pb2
from tensorboard.data import provider
from tensorboard.util import tensor_util

from tb_multiformat.bridge.events.loaders import SCALARS_PLUGIN, EventLoader, as_tensors, events_at
from tb_multiformat.model.run import escape_controls
from tb_multiformat.model.series import Series

logger = logging.getLogger("tb_multiformat")

_FLOAT32 = struct.Struct("<f")


class _Points:
    """One tag's points, in the order in which they were logged."""

    def __init__(self) -> None:
        self.steps, self.times, self.values = array("q"), array("d"), array("d")
        self.highest = -np.inf
        """No step before `checked` is above this."""
        self.checked = 0

    def drop_from(self, step: int) -> None:
        """An old file may ask at every event, so only the points since the last time are seen."""
        self.highest = max(self.highest, max(self.steps[self.checked :], default=-np.inf))
        if self.highest >= step:
            kept = np.array(self.steps) < step
            for column in (self.steps, self.times, self.values):
                column[:] = array(column.typecode, np.array(column)[kept].tobytes())
            self.highest = step - 1
        self.checked = len(self.steps)

    def series(self) -> Series:
        return Series(np.array(self.steps), np.array(self.values), np.array(self.times))


class RunScalars:
    """One run's scalars and each tag's metadata. With `tags`, the others are left out.

    A step that comes again is kept beside its first point, unless the file says that the job
    was resumed: by a session start or, before file version 2, by the step going back.
    TensorBoard's plugin accumulator has the same, but it ignores a run's first session start
    even in a later file, which is where PyTorch's `purge_step` puts it.
    """

    def __init__(self, tags: Collection[str] | None = None) -> None:
        self._tags = tags
        self.metadata: dict[str, Any] = {}
        self._points: dict[str, _Points] = {}
        self._other_tags: set[str] = set()
        self._first_metadata: dict[str, Any] = {}
        self._is_old = True
        self._has_version = self._has_started = False
        self._last_step = -1

    def series(self) -> dict[str, Series]:
        return {
            tag: points.series()
            for tag, points in self._points.items()
            if points.steps and _is_scalar(self.metadata.get(tag))
        }

    def add(self, events: Iterable[Any]) -> None:
        for event in events:
            if not (values := event.summary.value[:]):
                self._add_other(event)
                continue
            step, time = event.step, event.wall_time
            if self._is_old and step < self._last_step:
                self._drop_from(step, [value.tag for value in values])
            self._last_step = step
            for value in values:
                tag = value.tag
                if tag not in self.metadata:
                    if self._tags is not None and tag not in self._tags:
                        continue
                    self._describe(value)
                if tag in self._other_tags:
                    continue
                # 0 is also what a value of another kind gives.
                if not (number := value.simple_value) and (number := _number(value)) is None:
                    continue
                points = self._points[tag]
                points.steps.append(step)
                points.times.append(time)
                points.values.append(number)

    def _describe(self, value: Any) -> None:
        [event] = as_tensors(event_pb2.Event(summary={"value": [value]}), self._first_metadata)
        [converted] = event.summary.value
        if converted.HasField("metadata"):
            metadata = self.metadata[value.tag] = summary_pb2.SummaryMetadata()
            metadata.CopyFrom(converted.metadata)  # A reference would hold the whole event.
            if not _is_scalar(metadata):
                self._other_tags.add(value.tag)
        self._points.setdefault(value.tag, _Points())

    def _add_other(self, event: Any) -> None:
        kind = event.WhichOneof("what")
        if kind == "file_version":
            self._is_old = event_util.ParseFileVersion(event.file_version) < 2
            self._first_metadata = {}  # TensorBoard converts each file by itself.
            self._has_started |= self._has_version
            self._has_version = True
        elif kind in ("summary", "graph_def", "tagged_run_metadata"):
            self._last_step = event.step  # TensorBoard makes a summary of each.
        elif not self._is_old and event.session_log.status == event_pb2.SessionLog.START:
            if self._has_started:
                self._drop_from(event.step, self._points)
            self._has_started = True

    def _drop_from(self, step: int, tags: Iterable[str]) -> None:
        for tag in tags:
            if tag in self._points:
                self._points[tag].drop_from(step)


class FollowedScalars:
    """Every point of some or all tags in one folder's event files, any of which may grow."""

    def __init__(self, folder: str, tags: Collection[str] | None) -> None:
        self._folder, self.tags = folder, tags
        self._start_again()

    def _start_again(self) -> None:
        self._run = RunScalars(self.tags)
        self._files: dict[str, tuple[EventLoader, int]] = {}

    def reload(self) -> dict[str, Series] | None:
        """Reads what the files have gained, or all again if one has gone or shrunk.

        None if they cannot be read just now.
        """
        try:
            sizes = self._sizes()
            if any(sizes.get(path, -1) < size for path, (_, size) in self._files.items()):
                self._start_again()
            for path, size in sizes.items():
                loader = self._files[path][0] if path in self._files else EventLoader(path)
                self._files[path] = loader, size
                self._run.add(loader.Load())
        except DecodeError as error:
            _report(self._folder, error)
        except Exception as error:  # noqa: BLE001 - file systems raise what they like
            _report(self._folder, error)
            self._start_again()
            return None
        return self._run.series()

    def _sizes(self) -> dict[str, int]:
        if not tf.io.gfile.isdir(self._folder):
            return {}
        paths = filter(
            io_wrapper.IsSummaryEventsFile, io_wrapper.ListDirectoryAbsolute(self._folder)
        )
        return {path: tf.io.gfile.stat(path).length for path in sorted(paths)}


class WholeEvents:
    """The runs of event files, read once. It is filled as a multiplexer is.

    It answers the requests for scalars and tags as a `DataProvider` does, but that
    `read_scalars` gives a `Series` for each list of points.
    """

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}
        self._runs: dict[str, RunScalars] = {}

    def AddRun(self, path: str, name: str) -> None:
        self._folders[name] = path

    def Reload(self) -> None:
        for name, folder in self._folders.items():
            run = self._runs[name] = RunScalars()
            try:
                run.add(events_at(folder).Load())
            except directory_watcher.DirectoryDeletedError:
                del self._runs[name]
            except (OSError, DecodeError, tf.errors.OpError) as error:
                _report(folder, error)

    def tags(self) -> dict[str, list[str]]:
        """Of every kind."""
        return {name: list(run.metadata) for name, run in self._runs.items()}

    def list_scalars(self, ctx: Any = None, **request: Any) -> dict[str, dict[str, Any]]:
        return self._listed(provider.ScalarTimeSeries, summary_pb2.DATA_CLASS_SCALAR, **request)

    def list_tensors(self, ctx: Any = None, **request: Any) -> dict[str, dict[str, Any]]:
        return self._listed(provider.TensorTimeSeries, summary_pb2.DATA_CLASS_TENSOR, **request)

    def read_scalars(self, ctx: Any = None, **request: Any) -> dict[str, dict[str, Series]]:
        return {
            name: {tag: each for tag, each in self._runs[name].series().items() if tag in tags}
            for name, tags in self.list_scalars(ctx, **request).items()
        }

    def _listed(
        self, kind: Any, data_class: int, plugin_name: str, run_tag_filter: Any = None, **_: Any
    ) -> dict[str, dict[str, Any]]:
        wanted = run_tag_filter or provider.RunTagFilter()
        listed: dict[str, dict[str, Any]] = {}
        for name, run in self._runs.items():
            for tag, metadata in run.metadata.items():
                if (
                    (metadata.data_class, metadata.plugin_data.plugin_name)
                    == (data_class, plugin_name)
                    and (wanted.runs is None or name in wanted.runs)
                    and (wanted.tags is None or tag in wanted.tags)
                ):
                    listed.setdefault(name, {})[tag] = kind(
                        max_step=None,
                        max_wall_time=None,
                        plugin_content=metadata.plugin_data.content,
                        description=metadata.summary_description,
                        display_name=metadata.display_name,
                    )
        return listed


def _report(folder: str, error: Exception) -> None:
    logger.warning("%s", escape_controls(f"{folder}: event files cannot be loaded: {error}"))


def _is_scalar(metadata: Any) -> bool:
    return (
        metadata is not None
        and metadata.data_class == summary_pb2.DATA_CLASS_SCALAR
        and metadata.plugin_data.plugin_name == SCALARS_PLUGIN
    )


def _number(value: Any) -> float | None:
    """None for anything but a single number."""
    if not value.HasField("tensor"):
        return float(value.simple_value) if value.HasField("simple_value") else None
    tensor = value.tensor
    if tensor.dtype == types_pb2.DT_FLOAT and not tensor.tensor_shape.dim:
        if len(content := tensor.tensor_content) == _FLOAT32.size:  # As TensorFlow 2 writes.
            return float(_FLOAT32.unpack(content)[0])
        if not content and len(numbers := tensor.float_val) == 1:
            return float(numbers[0])
    try:
        return float(tensor_util.make_ndarray(tensor).item())
    except (KeyError, TypeError, ValueError):
        return None
