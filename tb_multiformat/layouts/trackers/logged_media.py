"""The images, audio and histograms that a tracker's records hold or name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.histogram_cells import HISTOGRAM_TYPE, histogram_of_object
from tb_multiformat.model.histogram import Histogram
from tb_multiformat.model.media import SUFFIXES, Item, Media, MediaKind
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import join, printable
from tb_multiformat.model.table import flatten_record

_FILE_KINDS: dict[str, MediaKind] = {
    "image-file": "images",
    "images/separated": "images",
    "audio-file": "audio",
    "audio": "audio",
}

_Entry = tuple[int, float, tuple[Item, ...]]


@dataclass
class LoggedMedia:
    """What the records so far have logged that is no number."""

    folder: str = ""
    """What the paths in the next records are relative to, below the folder that was claimed."""
    _entries: dict[str, dict[tuple[str, MediaKind], list[_Entry]]] = field(default_factory=dict)
    """By run, and then by tag and kind."""

    def __deepcopy__(self, _memo: object) -> LoggedMedia:
        """A bookmark is copied at every reading, and its entries never change."""
        runs = self._entries.items()
        return LoggedMedia(self.folder, {r: {k: [*e] for k, e in own.items()} for r, own in runs})

    def take(
        self, run: str, step: int, time: float, record: Mapping[str, Any], notices: list[Notice]
    ) -> dict[str, Any]:
        """The record, flattened, less its long lists and its objects that have a `_type`."""
        flat = flatten_record(record)
        objects = [name.removesuffix("/_type") for name in flat if name.endswith("/_type")]
        found = {name: self._of_object(name, flat) for name in objects}
        if objects:
            starts = tuple(f"{name}/" for name in objects)
            flat = {name: value for name, value in flat.items() if not name.startswith(starts)}
        for name in [name for name, value in flat.items() if _is_long_list(value)]:
            found[name] = "histograms", (Histogram.of(flat.pop(name)).encode(),)
        for name, (kind, items) in found.items():
            if items:
                own = self._entries.setdefault(run, {})
                own.setdefault((printable(name), kind), []).append((step, time, items))
            else:
                cause = "skipped a table, a video or other media"
                remedy = "see it in the tracker's own viewer"
                notices.append(Notice(cause, remedy, example=name, kind="media"))
        return flat

    def _of_object(self, name: str, flat: Mapping[str, Any]) -> tuple[MediaKind, tuple[Item, ...]]:
        """No items, if it cannot be shown."""

        def member(key: str) -> Any:
            return flat.get(f"{name}/{key}")

        if (kind := _FILE_KINDS.get(str(member("_type")))) is None:
            is_histogram = str(member("_type")).endswith(HISTOGRAM_TYPE)
            histogram = histogram_of_object(member) if is_histogram else None
            return "histograms", (histogram.encode(),) if histogram else ()
        several = member("filenames") or member("audio")
        files = several if isinstance(several, list) else [member("path")]
        paths: list[Any] = [each.get("path") if isinstance(each, dict) else each for each in files]
        return kind, tuple(join(self.folder, path) for path in paths if _is_media_path(path, kind))

    def of(self, run: str) -> dict[str, Media]:
        found = {}
        for (tag, kind), entries in self._entries.get(run, {}).items():
            steps, times, items = zip(*entries, strict=True)
            found[tag] = Media.of(kind, steps, items, times)
        return found


def _is_long_list(value: Any) -> bool:
    is_long = isinstance(value, list) and len(value) > LONGEST_VECTOR
    return is_long and set(map(type, value)) <= {float, int}


def _is_media_path(path: Any, kind: MediaKind) -> bool:
    """A record is anybody's text, and must not lead out of the run's own media folder."""
    if not isinstance(path, str) or not path.startswith("media/") or "\\" in path:
        return False
    return path.lower().endswith(SUFFIXES[kind]) and ".." not in path.split("/")
