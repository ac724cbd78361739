"""The metadata and tensors that TensorBoard's summary writers would have made of our media."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto import summary_pb2
from tensorboard.plugins.audio import plugin_data_pb2 as audio_data
from tensorboard.util import tensor_util

from tb_multiformat.model.histogram import Histogram
from tb_multiformat.model.media import Media, MediaKind
from tb_multiformat.model.run import Run

BLOB_KINDS = ("images", "audio")
TENSOR_KINDS = ("histograms", "text")
_HISTOGRAMS_AT_ONCE = 10_000


class Step(NamedTuple):
    """A step whose content has been read."""

    wall_time: float
    step: int
    contents: list[bytes]


def read_steps(media: Media, most: int | None) -> Iterator[Step]:
    """Less what is broken. Files are read one by one, and an array's rows in one go."""
    points = media.points(most)
    at_once = _HISTOGRAMS_AT_ONCE if media.kind == "histograms" else 1
    for start in range(0, len(points), at_once):
        batch = points[start : start + at_once]
        read = iter(media.read([item for point in batch for item in point.items]))
        for point in batch:
            if contents := [data for _ in point.items if (data := next(read)) is not None]:
                yield Step(point.wall_time, point.step, contents)


@cache
def metadata(kind: MediaKind) -> Any:
    is_blob = kind in BLOB_KINDS
    described = summary_pb2.SummaryMetadata(
        data_class=summary_pb2.DATA_CLASS_BLOB_SEQUENCE
        if is_blob
        else summary_pb2.DATA_CLASS_TENSOR
    )
    described.plugin_data.plugin_name = kind
    if kind == "audio":
        encoding = audio_data.AudioPluginData(encoding=audio_data.AudioPluginData.WAV)
        described.plugin_data.content = encoding.SerializeToString()
    return described


def tensor(kind: MediaKind, contents: list[bytes]) -> NDArray[Any]:
    if kind == "histograms":
        histogram = Histogram.decode(contents[0])
        return np.column_stack([histogram.edges[:-1], histogram.edges[1:], histogram.counts])
    if kind == "images":
        return np.array([*(b"%d" % side for side in image_size(contents[0])), *contents], object)
    return np.array(contents if kind == "audio" else contents[0], object)


def tensor_proto(kind: MediaKind, contents: list[bytes]) -> Any:
    return tensor_util.make_tensor_proto(tensor(kind, contents))


def image_size(data: bytes) -> tuple[int, int]:
    """Width and height, from the header alone. Zeros if that is damaged."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as picture:
            return picture.size
    except Exception:  # noqa: BLE001 - each of its decoders fails in its own way
        return 0, 0


def apart_from_scalars(run: Run) -> dict[str, Media]:
    """For event files and accumulators, in which one tag cannot be of two kinds."""
    return {
        f"{tag}/{media.kind}" if tag in run.series else tag: media
        for tag, media in run.media.items()
    }
