"""A run's images, audio, histograms and text: listed at once, and read only on request."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from tb_multiformat.model.histogram import Histogram
from tb_multiformat.model.series import last_of_each_step

MediaKind = Literal["images", "audio", "histograms", "text"]
"""These are also the names of TensorBoard's plugins."""
KINDS: tuple[MediaKind, ...] = ("images", "audio", "histograms", "text")
HPARAMS_TAG = "hparams"
ERROR_TAG = "error"
SUFFIXES: dict[MediaKind, tuple[str, ...]] = {
    "images": (".png", ".jpg", ".jpeg", ".gif", ".webp", ".tif", ".tiff"),
    "audio": (".wav",),
}


class ArrayRow(NamedTuple):
    """Numbers in a log that have not been counted yet."""

    array: str
    row: int | None
    """None is the whole array."""


@dataclass(frozen=True)
class _Borrowed:
    """An item of another launch of the same job."""

    origin: Origin
    item: Item


Item = bytes | str | ArrayRow | _Borrowed
"""The content itself, the path of a file below the origin's folder, or numbers in its log.

The content of a histogram is `Histogram.encode`'s, and that of a text is Markdown in UTF-8.
"""


class Origin(Protocol):
    """Where the items of a tag are fetched. One that cannot be shown gives None, and a notice."""

    def modified(self, kind: MediaKind, item: Item) -> float | None:
        """Reads no content."""

    def read(self, kind: MediaKind, items: Sequence[Item]) -> list[bytes | None]: ...


class _Lenders:
    """The origin of borrowed items."""

    def modified(self, kind: MediaKind, item: Any) -> float | None:
        origin: Origin = item.origin
        return origin.modified(kind, item.item)

    def read(self, kind: MediaKind, items: Sequence[Any]) -> list[bytes | None]:
        lots = groupby(items, key=lambda item: item.origin)
        return [data for origin, lot in lots for data in origin.read(kind, [i.item for i in lot])]


class MediaPoint(NamedTuple):
    """One step of a tag."""

    step: int
    wall_time: float
    items: tuple[Item, ...]
    version: float
    """Changes when one of its files is rewritten."""


@dataclass(frozen=True, slots=True, eq=False)
class Media:
    """The steps of one tag that is no scalar: at least one, in order."""

    kind: MediaKind
    steps: Sequence[int]
    items: Sequence[tuple[Item, ...]]
    """For each step. Only images and audio may have several."""
    wall_times: Sequence[float] | None = None
    """None where they are the files' modification times."""
    origin: Origin | None = None
    """The store sets it before it publishes the run."""

    @classmethod
    def images(cls, steps: ArrayLike, files: Iterable[bytes], wall_times: ArrayLike) -> Media:
        """The bytes of a PNG, JPEG, GIF, WebP or TIFF file for each step."""
        return cls.of("images", steps, [(bytes(memoryview(f)),) for f in files], wall_times)

    @classmethod
    def audio(cls, steps: ArrayLike, files: Iterable[bytes], wall_times: ArrayLike) -> Media:
        """The bytes of a WAV file for each step."""
        return cls.of("audio", steps, [(bytes(memoryview(f)),) for f in files], wall_times)

    @classmethod
    def histograms(
        cls, steps: ArrayLike, arrays: Iterable[ArrayLike], wall_times: ArrayLike
    ) -> Media:
        """An array of any shape for each step. Only its counts are kept."""
        counted = [(Histogram.of(array).encode(),) for array in arrays]
        return cls.of("histograms", steps, counted, wall_times)

    @classmethod
    def text(cls, steps: ArrayLike, texts: Iterable[str], wall_times: ArrayLike) -> Media:
        """Markdown for each step."""
        encoded = [(text.encode("utf-8", "backslashreplace"),) for text in texts]
        return cls.of("text", steps, encoded, wall_times)

    @classmethod
    def of(
        cls,
        kind: MediaKind,
        steps: ArrayLike,
        items: Sequence[tuple[Item, ...]],
        wall_times: ArrayLike,
    ) -> Media:
        """Steps in any order. Of those that are equal, the last is kept."""
        whole, times = np.asarray(steps, np.int64), np.asarray(wall_times, np.float64)
        if whole.shape != (len(items),) or times.shape not in ((), whole.shape):
            raise ValueError(f"{kind} need one item and one time for each step")
        if not np.isfinite(times).all():
            raise ValueError(f"the times of {kind} must be finite")
        given = cls(kind, whole.tolist(), items, np.broadcast_to(times, whole.shape).tolist())
        return given.take(last_of_each_step(whole).tolist() if items else [])

    def take(self, places: Sequence[int]) -> Media:
        def picked(values: Sequence[Any]) -> list[Any]:
            return [values[place] for place in places]

        times = None if self.wall_times is None else picked(self.wall_times)
        return replace(self, steps=picked(self.steps), items=picked(self.items), wall_times=times)

    def followed_by(self, later: Media) -> Media:
        """As with scalars, a resumed job replaces the steps from its first one on."""
        if later.kind != self.kind:
            return later
        kept = self.take(range(bisect_left(self.steps, later.steps[0])))
        items = [
            tuple(_Borrowed(part._origin, item) for item in each)
            for part in (kept, later)
            for each in part.items
        ]
        times = [*(kept.wall_times or ()), *(later.wall_times or ())]
        known = times if len(times) == len(items) else None
        return Media(self.kind, [*kept.steps, *later.steps], items, known, _Lenders())

    def thinned(self, most: int | None) -> Media:
        """At most `most` evenly spaced steps: the last, and the first if there is room."""
        if not most or len(self.steps) <= most:
            return self
        return self.take(
            np.linspace(len(self.steps) - 1, 0, most)[::-1].round().astype(int).tolist()
        )

    def points(self, most: int | None) -> list[MediaPoint]:
        """A sample of the steps, less the files that have gone or are past a limit."""
        sample, points = self.thinned(most), []
        for place, (step, items) in enumerate(zip(sample.steps, sample.items, strict=True)):
            dated = [(item, self._origin.modified(self.kind, item)) for item in items]
            if times := [time for _, time in dated if time is not None]:
                wall_time = sample.wall_times[place] if sample.wall_times else max(times)
                present = tuple(item for item, time in dated if time is not None)
                points.append(MediaPoint(step, wall_time, present, max(times)))
        return points

    def read(self, items: Sequence[Item]) -> list[bytes | None]:
        """The content of each of these items of its own, or None for a broken one."""
        return self._origin.read(self.kind, items)

    @property
    def _origin(self) -> Origin:
        if self.origin is None:
            raise ValueError("media can be read only from a published run")
        return self.origin


def verbatim(plain: str) -> str:
    """Markdown that shows the text as it is."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", plain))])
    return f"{fence}\n{plain.rstrip()}\n{fence}"
