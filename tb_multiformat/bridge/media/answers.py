"""Media from run folders and from event files as one set. Event files win a tag that both have."""

from __future__ import annotations

import base64
import json
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tensorboard import errors
from tensorboard.data import provider

from tb_multiformat.bridge.media import summaries
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.model.media import Media, MediaPoint
from tb_multiformat.model.run import Run

_KEY_PREFIX = "multiformat."
_SIZE_BLOBS = 2
"""An image's width and height come before its samples."""

Runs = Mapping[str, Run]
Request = Mapping[str, Any]


def plugins_of(runs: Runs) -> list[str]:
    return sorted({media.kind for run in runs.values() for media in run.media.values()})


def listing(runs: Runs, request: Request, native: ByRunAndTag) -> ByRunAndTag:
    """For `list_tensors` and `list_blob_sequences`. It touches no file."""
    return _beside(native, runs, request, lambda run, _, media: _time_series(run, media))


def tensors(runs: Runs, request: Request, native: ByRunAndTag) -> ByRunAndTag:
    def data(_run: Run, _tag: str, media: Media) -> list[Any]:
        return [
            provider.TensorDatum(step, wall_time, summaries.tensor(media.kind, contents))
            for wall_time, step, contents in summaries.read_steps(media, request.get("downsample"))
        ]

    return _beside(native, runs, request, data)


def blob_sequences(runs: Runs, request: Request, native: ByRunAndTag) -> ByRunAndTag:
    def data(run: Run, tag: str, media: Media) -> list[Any]:
        return [
            provider.BlobSequenceDatum(
                point.step, point.wall_time, _references(request["experiment_id"], run, tag, point)
            )
            for point in media.points(request.get("downsample"))
        ]

    return _beside(native, runs, request, data)


def is_our_key(key: str) -> bool:
    return key.startswith(_KEY_PREFIX)


def experiment_of(key: str) -> str:
    """The experiment in which one of our keys was listed."""
    return str(_fields(key)[-1])


def _fields(key: str) -> list[Any]:
    try:
        name, tag, step, place, side, _, experiment_id = json.loads(
            base64.urlsafe_b64decode(key[len(_KEY_PREFIX) :])
        )
    except (TypeError, ValueError, RecursionError):
        raise errors.NotFoundError("no such image or audio") from None
    return [name, tag, step, place, side, experiment_id]


def blob(runs: Runs, key: str) -> bytes:
    """A key holds no path. It can only pick among the items of a published run."""
    name, tag, step, place, side, _ = _fields(key)
    try:
        media = runs[name].media[tag]
        item = media.items[0 if step is None else media.steps.index(step)][place]
    except (LookupError, TypeError, ValueError):
        raise errors.NotFoundError("no such image or audio") from None
    if media.kind not in summaries.BLOB_KINDS or (data := media.read([item])[0]) is None:
        raise errors.NotFoundError(f"{tag!r} cannot be shown at this step")
    return b"%d" % summaries.image_size(data)[side == 1] if side is not None else data


def _references(experiment_id: str, run: Run, tag: str, point: MediaPoint) -> tuple[Any, ...]:
    media = run.media[tag]
    own = media.items[bisect_left(media.steps, point.step)]
    # A lone plot moves on with its run, and a key that a page holds must stay good.
    step = point.step if len(media.steps) > 1 else None

    def reference(place: int, side: int | None = None) -> Any:
        fields = json.dumps([run.name, tag, step, place, side, point.version, experiment_id])
        return provider.BlobReference(
            _KEY_PREFIX + base64.urlsafe_b64encode(fields.encode()).decode()
        )

    places = [own.index(item) for item in point.items]
    sides = range(_SIZE_BLOBS if media.kind == "images" else 0)
    return (*(reference(places[0], side) for side in sides), *map(reference, places))


def _time_series(run: Run, media: Media) -> Any:
    updated = max((source.modified for source in run.sources), default=0.0)
    facts = {
        "max_step": media.steps[-1],
        "max_wall_time": max(media.wall_times) if media.wall_times else updated,
        "plugin_content": summaries.metadata(media.kind).plugin_data.content,
        "description": "",
        "display_name": "",
    }
    if media.kind in summaries.TENSOR_KINDS:
        return provider.TensorTimeSeries(**facts)
    length = max(map(len, media.items)) + (_SIZE_BLOBS if media.kind == "images" else 0)
    return provider.BlobSequenceTimeSeries(max_length=length, **facts)


def _beside(
    native: ByRunAndTag, runs: Runs, request: Request, answer: Callable[[Run, str, Media], Any]
) -> ByRunAndTag:
    merged = {name: dict(by_tag) for name, by_tag in native.items()}
    for run, tag, media in _asked_for(runs, request):
        if tag not in native.get(run.name, ()):
            merged.setdefault(run.name, {})[tag] = answer(run, tag, media)
    return merged


def _asked_for(runs: Runs, request: Request) -> Iterator[tuple[Run, str, Media]]:
    chosen = request.get("run_tag_filter") or provider.RunTagFilter()
    for name in runs if chosen.runs is None else sorted(chosen.runs):
        if run := runs.get(name):
            for tag in run.media if chosen.tags is None else sorted(chosen.tags):
                if (media := run.media.get(tag)) and media.kind == request["plugin_name"]:
                    yield run, tag, media
