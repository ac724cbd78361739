"""A run's media as the events that TensorBoard's accumulators hold."""

from __future__ import annotations

import contextlib
import io
import wave
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tensorboard.backend.event_processing import event_accumulator as legacy
from tensorboard.compat.proto import summary_pb2
from tensorboard.plugins.distribution import compressor

from tb_multiformat.bridge.media import summaries
from tb_multiformat.model.histogram import Histogram
from tb_multiformat.model.media import KINDS, Media, MediaKind
from tb_multiformat.model.run import Run


class MediaUnderEvents:
    """Comes before TensorBoard's class among the bases. Event files win a tag that both have."""

    summary_metadata: dict[str, Any]
    _tensor_event: Callable[..., Any]
    _listed_under: Mapping[MediaKind, tuple[str, ...]] = dict.fromkeys(KINDS, (legacy.TENSORS,))
    """The keys of `Tags()` for each kind."""

    def _begin_media(self, sizes: Mapping[str, int]) -> None:
        """`sizes` are by key of `Tags()`, or by kind where that is to win."""
        self._native: Any = super()
        self._media_sizes = sizes
        self._media: Mapping[str, Media] = {}

    def _show_media(self, run: Run) -> None:
        self._media = summaries.apart_from_scalars(run)

    def _own_media(self) -> dict[str, Media]:
        if not (media := self._media):
            return {}
        listed = (tags for tags in self._native.Tags().values() if not isinstance(tags, bool))
        taken = set[str]().union(*listed)
        return {tag: each for tag, each in media.items() if tag not in taken}

    def _media_under(self, key: str, tag: str) -> Media | None:
        media = self._own_media().get(tag) if tag in self._media else None
        return media if media and key in self._listed_under[media.kind] else None

    def Tags(self) -> dict[str, Any]:
        tags: dict[str, Any] = self._native.Tags()
        ours: dict[str, list[str]] = {}
        for tag, media in self._own_media().items():
            for key in self._listed_under[media.kind]:
                ours.setdefault(key, []).append(tag)
        return tags | {key: [*tags[key], *more] for key, more in ours.items()}

    def Tensors(self, tag: str) -> list[Any]:
        if (media := self._media_under(legacy.TENSORS, tag)) is None:
            return list(self._native.Tensors(tag))
        most = self._media_sizes.get(media.kind, self._media_sizes[legacy.TENSORS])
        return [
            self._tensor_event(wall_time, step, summaries.tensor_proto(media.kind, contents))
            for wall_time, step, contents in summaries.read_steps(media, most)
        ]

    def SummaryMetadata(self, tag: str) -> Any:
        media = self._media_under(legacy.TENSORS, tag)
        return summaries.metadata(media.kind) if media else self._native.SummaryMetadata(tag)

    def PluginTagToContent(self, plugin_name: str) -> dict[str, bytes]:
        ours = {
            tag: each.plugin_data.content
            for tag, each in self._media_metadata().items()
            if each.plugin_data.plugin_name == plugin_name
        }
        with contextlib.suppress(*([KeyError] if ours else [])):
            ours |= self._native.PluginTagToContent(plugin_name)
        return ours

    def _media_metadata(self) -> dict[str, Any]:
        return {
            tag: summaries.metadata(media.kind)
            for tag, media in self._own_media().items()
            if legacy.TENSORS in self._listed_under[media.kind]
        }


class TypedMediaUnderEvents(MediaUnderEvents):
    """For the accumulator that has a method for each kind, and only text among its tensors."""

    _listed_under: Mapping[MediaKind, tuple[str, ...]] = {
        "images": (legacy.IMAGES,),
        "audio": (legacy.AUDIO,),
        "histograms": (legacy.HISTOGRAMS, legacy.COMPRESSED_HISTOGRAMS),
        "text": (legacy.TENSORS,),
    }
    _basis_points: Sequence[int]

    def _contents(self, key: str, media: Media) -> Iterator[tuple[float, int, bytes]]:
        steps = summaries.read_steps(media, self._media_sizes[key])
        return ((time, step, data) for time, step, contents in steps for data in contents)

    def Images(self, tag: str) -> list[Any]:
        if (media := self._media_under(legacy.IMAGES, tag)) is None:
            return list(self._native.Images(tag))
        return [
            legacy.ImageEvent(time, step, data, *summaries.image_size(data))
            for time, step, data in self._contents(legacy.IMAGES, media)
        ]

    def Audio(self, tag: str) -> list[Any]:
        if (media := self._media_under(legacy.AUDIO, tag)) is None:
            return list(self._native.Audio(tag))
        return [
            legacy.AudioEvent(time, step, data, "audio/wav", *_rate_and_frames(data))
            for time, step, data in self._contents(legacy.AUDIO, media)
        ]

    def Histograms(self, tag: str) -> list[Any]:
        if (media := self._media_under(legacy.HISTOGRAMS, tag)) is None:
            return list(self._native.Histograms(tag))
        return [
            legacy.HistogramEvent(time, step, legacy.HistogramValue(**_fields(data)))
            for time, step, data in self._contents(legacy.HISTOGRAMS, media)
        ]

    def CompressedHistograms(self, tag: str) -> list[Any]:
        if (media := self._media_under(legacy.COMPRESSED_HISTOGRAMS, tag)) is None:
            return list(self._native.CompressedHistograms(tag))
        return [
            legacy.CompressedHistogramEvent(time, step, self._compressed(data))
            for time, step, data in self._contents(legacy.COMPRESSED_HISTOGRAMS, media)
        ]

    def _compressed(self, data: bytes) -> Any:
        histogram = summary_pb2.HistogramProto(**_fields(data))
        return compressor.compress_histogram_proto(histogram, self._basis_points)


def _fields(data: bytes) -> dict[str, Any]:
    histogram = Histogram.decode(data)
    return {
        "min": histogram.edges.item(0),
        "max": histogram.edges.item(-1),
        "num": float(histogram.counts.sum()),
        "sum": histogram.total,
        "sum_squares": histogram.total_of_squares,
        "bucket_limit": histogram.edges[1:].tolist(),
        "bucket": histogram.counts.tolist(),
    }


def _rate_and_frames(data: bytes) -> tuple[float, int]:
    """Zeros unless the samples are integers, which is all that `wave` reads."""
    try:
        with wave.open(io.BytesIO(data)) as recording:
            return float(recording.getframerate()), recording.getnframes()
    except (wave.Error, EOFError, RuntimeError):
        return 0.0, 0
