"""One run as one event file, which replaces the last that was written for it."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto import event_pb2
from tensorboard.util import tensor_util

from tb_multiformat.bridge.events.records import framed
from tb_multiformat.bridge.media import summaries
from tb_multiformat.bridge.provider import sessions
from tb_multiformat.model.media import Media
from tb_multiformat.model.series import Series

FILE_PATTERN = "events.out.tfevents.*.tb-multiformat.*"


def write_events(
    folder: Path,
    series: Mapping[str, Series],
    hparams: sessions.HparamTags,
    start: float,
    media: Mapping[str, Media],
) -> None:
    """A reader finds exactly one whole file at any moment.

    Its name holds a digest of its content, because Guild notices only a new name or size.
    """
    folder.mkdir(parents=True, exist_ok=True)
    draft, digest = folder / f".draft-{uuid.uuid4().hex}", hashlib.blake2b(digest_size=8)
    try:
        with draft.open("xb") as file:
            for event in chain(_events(series, hparams, start), _media_events(media)):
                file.write(record := framed(event.SerializeToString(deterministic=True)))
                digest.update(record)
        final = (
            folder / f"events.out.tfevents.{max(int(start), 0)}.tb-multiformat.{digest.hexdigest()}"
        )
        earlier = sorted(folder.glob(FILE_PATTERN))
        if earlier == [final] and final.stat().st_size == draft.stat().st_size:
            return
        for extra in earlier[1:]:
            extra.unlink()
        os.replace(draft, earlier[0] if earlier else final)
        if earlier:
            os.replace(earlier[0], final)
    finally:
        draft.unlink(missing_ok=True)


def _media_events(media: Mapping[str, Media]) -> Iterator[Any]:
    for tag, each in media.items():
        for wall_time, step, contents in summaries.read_steps(each, None):
            event = event_pb2.Event(wall_time=wall_time, step=step)
            tensor = summaries.tensor_proto(each.kind, contents)
            event.summary.value.add(tag=tag, metadata=summaries.metadata(each.kind), tensor=tensor)
            yield event


def _events(
    series: Mapping[str, Series], hparams: sessions.HparamTags, start: float
) -> Iterator[Any]:
    yield event_pb2.Event(wall_time=start, file_version="brain.Event:2")
    for tag, content in hparams.items():
        event = event_pb2.Event(wall_time=start)
        # Guild takes any tensor that holds one float for a scalar.
        placeholder = tensor_util.make_tensor_proto(np.zeros(0, np.float32))
        event.summary.value.add(
            tag=tag, metadata=sessions.summary_metadata(content), tensor=placeholder
        )
        yield event
    for tag, points in series.items():
        event = event_pb2.Event()
        value = event.summary.value.add(tag=tag)
        for event.step, event.wall_time, value.simple_value in points.points():
            yield event
