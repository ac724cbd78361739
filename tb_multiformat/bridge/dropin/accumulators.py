"""TensorBoard's two accumulators, each with one run of a store laid under its event files."""

from __future__ import annotations

import contextlib
import logging
import os
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from tensorboard.backend.event_processing import (
    directory_watcher,
    event_accumulator,
    io_wrapper,
    plugin_event_accumulator,
)
from tensorboard.compat.proto import summary_pb2, tensor_pb2, types_pb2
from tensorboard.util import tensor_util
from typing_extensions import Self

from tb_multiformat.bridge.dropin.media import MediaUnderEvents, TypedMediaUnderEvents
from tb_multiformat.bridge.dropin.reservoir import ScalarReservoir
from tb_multiformat.bridge.events.loaders import events_at, tensor_events_at
from tb_multiformat.bridge.internals import ScalarShortcut, set_loader
from tb_multiformat.bridge.provider import sessions
from tb_multiformat.bridge.provider.masked_events import masked_content
from tb_multiformat.files.disks import is_url
from tb_multiformat.model.masking import Masker
from tb_multiformat.model.options import Rewinds
from tb_multiformat.model.run import Run, ancestors, as_path, escape_controls
from tb_multiformat.reading.sampling import thinned
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Store

logger = logging.getLogger("tb_multiformat")

_MASKER = Masker()

_SCALARS = "scalars"


@dataclass(frozen=True)
class View:
    """What the logs add to one accumulator. It is replaced whole, so readers need no lock."""

    run: Run = field(default_factory=Run)
    hparams: sessions.HparamTags | None = None
    """Stands in for the HParams tags of the event files."""
    events: dict[tuple[str, str], list[Any]] = field(default_factory=dict)


def runs_as_one(runs: Mapping[str, Run]) -> dict[str, Run]:
    """For a path that its caller takes for one run: that run is `""`, and the others lie below."""
    paths = {as_path(name): run for name, run in runs.items()}
    logged = [path for path, run in paths.items() if run.series] or [*paths] or [""]
    folders = (posixpath.join(above, "") for above in (logged[0], *ancestors(logged[0])))
    below = next(each for each in folders if all(f"{path}/".startswith(each) for path in logged))
    return {p[len(below) :]: run for p, run in paths.items() if f"{p}/".startswith(below)}


def is_log_file(path: str) -> bool:
    if io_wrapper.IsSummaryEventsFile(path):
        return False
    return bool(posixpath.splitext(path)[1]) if is_url(path) else os.path.isfile(path)


class LogsUnderEvents:
    """Comes before TensorBoard's class among the bases. Event files win a tag that both have."""

    path: str
    purge_orphaned_data: bool
    summary_metadata: dict[str, Any]
    _tensor_event: Callable[..., Any]
    _scalar_kind: str
    """The key of `Tags()` that lists scalars."""

    def _begin(self, most_points: int) -> None:
        self._events: Any = super()
        self._most_points = most_points
        self._view = View()
        self._reads_events = not is_log_file(self.path)
        self._refresh: Callable[[], None] = self._refresh_alone
        self._store: Store | None = None

    def _new_store(self, name: str | None, path: str, *, recursive: bool) -> Store:
        rewinds: Rewinds | None = None if self.purge_orphaned_data else "keep"
        options = StoreOptions(self._most_points or None, rewinds=rewinds, recursive=recursive)
        return Store([(name, path)], options)

    def _refresh_alone(self) -> None:
        is_first = self._store is None
        store = self._store = self._store or self._new_store(None, self.path, recursive=False)
        runs = runs_as_one(store.load().runs)
        if not (self._reads_events or is_url(self.path) or os.path.exists(self.path)):
            raise directory_watcher.DirectoryDeletedError(f"{self.path} has been deleted")
        if runs and "" not in runs and is_first:
            logger.warning(
                "%s holds several runs: use an EventMultiplexer", escape_controls(self.path)
            )
        self._show(runs.get(""))

    def _show(self, run: Run | None, hparams: sessions.HparamTags | None = None) -> None:
        run = run or Run()
        if hparams is None and run.is_row:
            hparams = sessions.sessions_of({"": run}, {"": self._event_hparams()})[""].encode()
        is_same = run.series is self._view.run.series and hparams == self._view.hparams
        self._view = replace(self._view, run=run) if is_same else View(run, hparams)
        self._events._show_media(run)

    def _event_hparams(self) -> dict[str, bytes]:
        described = dict(self.summary_metadata)
        return {
            tag: masked_content(each.plugin_data.content, _MASKER)
            for tag, each in described.items()
            if each.plugin_data.plugin_name == sessions.PLUGIN
        }

    def _event_scalar_tags(self) -> list[str]:
        described = dict(self.summary_metadata)
        return [tag for tag, each in described.items() if each.plugin_data.plugin_name == _SCALARS]

    def _event_tags(self) -> set[str]:
        return set(self._events.Tags()["tensors"])

    def _log_tags(self) -> list[str]:
        taken = self._event_tags()
        return [tag for tag in self._view.run.series if tag not in taken]

    def _points(self, kind: str, tag: str, make: Callable[[float, int, float], Any]) -> list[Any]:
        view = self._view
        if (kind, tag) not in view.events:
            points = thinned(view.run.series[tag], self._most_points).points()
            view.events[kind, tag] = [make(time, step, value) for step, time, value in points]
        return list(view.events[kind, tag])

    def _replaces(self, tag: str) -> bool:
        return self._view.hparams is not None and tag.startswith("_hparams_/")

    def Reload(self) -> Self:
        if self._reads_events:
            self._events.Reload()
        self._refresh()
        return self

    def Tags(self) -> dict[str, Any]:
        tags: dict[str, Any] = self._events.Tags()
        kept = [tag for tag in tags["tensors"] if not self._replaces(tag)]
        tags["tensors"] = [*kept, *(self._view.hparams or ())]
        tags[self._scalar_kind] = [*dict.fromkeys([*tags[self._scalar_kind], *self._log_tags()])]
        return tags

    def Tensors(self, tag: str) -> list[Any]:
        if self._replaces(tag):
            self.SummaryMetadata(tag)  # Raises KeyError for a tag that it has not.
            placeholder = tensor_util.make_tensor_proto(np.zeros((), np.float32))
            return [self._tensor_event(self._view.run.first_time() or 0.0, 0, placeholder)]
        if tag not in self._view.run.series or tag not in self._log_tags():
            return list(self._events.Tensors(tag))

        def make(time: float, step: int, value: float) -> Any:
            tensor = tensor_pb2.TensorProto(dtype=types_pb2.DT_DOUBLE, double_val=[value])
            return self._tensor_event(time, step, tensor)

        return self._points("tensors", tag, make)

    def SummaryMetadata(self, tag: str) -> Any:
        if self._replaces(tag):
            return sessions.summary_metadata((self._view.hparams or {})[tag])
        if tag in self._view.run.series and tag not in self.summary_metadata:
            return _scalar_metadata()
        return self._events.SummaryMetadata(tag)

    def PluginTagToContent(self, plugin_name: str) -> dict[str, bytes]:
        if plugin_name == sessions.PLUGIN and self._view.hparams is not None:
            contents = dict(self._view.hparams)
        elif plugin_name == _SCALARS and (tags := self._log_tags()):
            native = self._events.PluginTagToContent(_SCALARS) if self._event_scalar_tags() else {}
            contents = {**native, **dict.fromkeys(tags, b"")}
        else:
            return dict(self._events.PluginTagToContent(plugin_name))
        if not contents:
            raise KeyError(f"Plugin {plugin_name!r} could not be found.")
        return contents

    def FirstEventTimestamp(self) -> float:
        times = []
        if self._reads_events:
            with contextlib.suppress(ValueError):
                times.append(self._events.FirstEventTimestamp())
        if not (times or self._view.run.series or self._view.run.is_row):
            self._refresh()  # TensorBoard's also reads ahead, for a caller who has not reloaded.
        times.append(self._view.run.first_time())
        if not (known := [time for time in times if time is not None]):
            raise ValueError("No event timestamp could be found")
        return float(min(known))

    def GetSourceWriter(self) -> str | None:
        return self._events.GetSourceWriter() if self._reads_events else None

    def PluginAssets(self, plugin_name: str) -> list[str]:
        return self._events.PluginAssets(plugin_name) if self._reads_events else []


class EventAccumulator(
    LogsUnderEvents, TypedMediaUnderEvents, ScalarShortcut, event_accumulator.EventAccumulator
):
    """TensorBoard's `EventAccumulator`, for a folder of logs and event files or for one log."""

    _tensor_event = event_accumulator.TensorEvent
    _scalar_kind = event_accumulator.SCALARS

    def __init__(
        self,
        path: str | os.PathLike[str],
        size_guidance: Mapping[str, int] | None = None,
        compression_bps: tuple[int, ...] = event_accumulator.NORMAL_HISTOGRAM_BPS,
        purge_orphaned_data: bool = True,
    ) -> None:
        super().__init__(
            path and os.fspath(path), size_guidance, compression_bps, purge_orphaned_data
        )
        set_loader(self, events_at(self.path))
        sizes = {**event_accumulator.DEFAULT_SIZE_GUIDANCE, **(size_guidance or {})}
        self._basis_points = compression_bps
        self._begin_media(sizes)
        self._begin(sizes[_SCALARS])
        self.scalars = ScalarReservoir(sizes[_SCALARS], self._log_tags, self._log_scalars)

    def _event_tags(self) -> set[str]:
        return {*self.tensors.Keys(), *self.scalars.event_keys()}

    def _log_scalars(self, tag: str) -> list[Any]:
        return self._points(_SCALARS, tag, event_accumulator.ScalarEvent)


class PluginEventAccumulator(
    LogsUnderEvents, MediaUnderEvents, plugin_event_accumulator.EventAccumulator
):
    """TensorBoard's plugin `EventAccumulator`. Logged scalars are float64 tensors in it."""

    _tensor_event = plugin_event_accumulator.TensorEvent
    _scalar_kind = plugin_event_accumulator.TENSORS

    def __init__(
        self,
        path: str | os.PathLike[str],
        size_guidance: Mapping[str, int] | None = None,
        tensor_size_guidance: Mapping[str, int] | None = None,
        purge_orphaned_data: bool = True,
        event_file_active_filter: Callable[[float], bool] | None = None,
        detect_file_replacement: bool | None = None,
    ) -> None:
        super().__init__(
            path and os.fspath(path),
            size_guidance,
            tensor_size_guidance,
            purge_orphaned_data,
            event_file_active_filter,
            detect_file_replacement,
        )
        loader = tensor_events_at(self.path, event_file_active_filter, detect_file_replacement)
        set_loader(self, loader)
        sizes = {**plugin_event_accumulator.DEFAULT_SIZE_GUIDANCE, **(size_guidance or {})}
        self._begin_media({**sizes, **(tensor_size_guidance or {})})
        self._begin((tensor_size_guidance or {}).get(_SCALARS, sizes[self._scalar_kind]))

    def AllSummaryMetadata(self) -> dict[str, Any]:
        view, native = self._view, super().AllSummaryMetadata()
        described = {tag: each for tag, each in native.items() if not self._replaces(tag)}
        ours = {tag: sessions.summary_metadata(c) for tag, c in (view.hparams or {}).items()}
        logged = dict.fromkeys(view.run.series, _scalar_metadata()) | self._media_metadata()
        return logged | described | ours

    def ActivePlugins(self) -> frozenset[str]:
        return frozenset(
            each.plugin_data.plugin_name for each in self.AllSummaryMetadata().values()
        ) - {""}


def _scalar_metadata() -> Any:
    described = summary_pb2.SummaryMetadata(data_class=summary_pb2.DATA_CLASS_SCALAR)
    described.plugin_data.plugin_name = _SCALARS
    return described
