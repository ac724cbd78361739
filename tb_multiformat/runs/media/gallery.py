"""The media files of one run's folder, or of its artifacts, as tags."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from tb_multiformat.layouts.base import Rename
from tb_multiformat.model.media import Media, MediaKind, Origin
from tb_multiformat.model.notice import Fix, Notice
from tb_multiformat.model.run import ancestors, printable
from tb_multiformat.scan.media import foreign
from tb_multiformat.scan.media.foreign import Use
from tb_multiformat.scan.media.numbering import tags_of
from tb_multiformat.scan.media.survey import Survey


class _Tag(NamedTuple):
    """The files of one tag, by their paths below a run's folder."""

    name: str
    is_lone: bool
    steps: list[int]
    items: list[tuple[str]]


@dataclass(frozen=True)
class Gallery:
    """It stays as it is until one of its folders is scanned again."""

    numbered: dict[str, Media] = field(default_factory=dict)
    lone: dict[str, Media] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    _placed: dict[int, dict[str, Media]] = field(default_factory=dict)

    def ending_at(self, step: int) -> dict[str, Media]:
        """Every tag, with the lone files at this step."""
        if step not in self._placed:
            lone = {tag: replace(media, steps=[step]) for tag, media in sorted(self.lone.items())}
            self._placed.clear()
            self._placed[step] = self.numbered | lone
        return self._placed[step]


def gallery_of(
    surveys: Mapping[str, Survey],
    origin: Origin,
    use: Use | None,
    reach: int,
    rename: Rename | None,
) -> Gallery:
    """`surveys` holds the top folder, `""`, and every folder on the way to any other.

    `use` is None for a folder in which a tracker keeps a run's files.
    `reach` is `reach_of` the run's last step.
    """
    gallery = Gallery()
    paths: dict[MediaKind, list[str]] = {}
    for kind, found in _own_files(surveys, use, reach, gallery.notices):
        paths.setdefault(kind, []).extend(found)
    for kind, found in paths.items():
        for tag, is_lone, steps, items in _tagged(frozenset(found), reach, rename):
            (gallery.lone if is_lone else gallery.numbered)[tag] = Media(
                kind, steps, items, None, origin
            )
    return gallery


@lru_cache(maxsize=16)
def _tagged(paths: frozenset[str], reach: int, rename: Rename | None) -> list[_Tag]:
    """The runs of a sweep mostly save the same names, and then share the work and the memory."""
    shown = {name: path for path in sorted(paths) if (name := rename(path) if rename else path)}
    tags = []
    for tag, by_step in tags_of([*shown], reach).items():
        steps = sorted(by_step, key=lambda step: step or 0)
        items = [(shown[by_step[step]],) for step in steps]
        tags.append(_Tag(printable(tag), None in by_step, [step or 0 for step in steps], items))
    return tags


def _own_files(
    surveys: Mapping[str, Survey], use: Use | None, reach: int, notices: list[Notice]
) -> Iterator[tuple[MediaKind, list[str]]]:
    for folder, survey in surveys.items():
        prefix = f"{folder}/" if folder else ""
        for kind, names in survey.chosen.items():
            yield kind, [prefix + name for name in names]
        for kind, names in survey.names.items():
            is_foreign = _is_foreign(folder, kind, surveys, use, reach)
            own = [] if is_foreign else [prefix + name for name in names]
            if use:
                own = [p for p in own if foreign.is_the_jobs(p, use, is_text=kind == "text")]
            if own:
                yield kind, own
            # Nobody misses a project's README, but any other notes could be the job's.
            is_told = kind != "text" or not (is_foreign or (use and use.kind == "project"))
            if is_told and len(own) < len(names):
                example = min({prefix + name for name in names}.difference(own))
                notices.append(_not_its_own(kind, len(names) - len(own), example, use))


def _is_foreign(
    folder: str, kind: MediaKind, surveys: Mapping[str, Survey], use: Use | None, reach: int
) -> bool:
    for inner in filter(None, (folder, *ancestors(folder))):
        name, survey = inner.rpartition("/")[2], surveys[inner]
        if survey.is_project or survey.is_personal or foreign.is_foreign_name(name):
            return True
        if survey.has_code and not foreign.is_only_an_outputs_name(name):  # `plots/draw.py`
            return True
    is_labelled = surveys[folder].has_label_files or any(
        surveys[above].has_label_folder for above in ancestors(folder)
    )
    names = surveys[folder].names[kind]
    return kind != "text" and foreign.is_data_set(
        folder, names, reach, is_labelled=is_labelled, is_trackers=use is None
    )


def _not_its_own(kind: MediaKind, count: int, example: str, use: Use | None) -> Notice:
    """What may be private is not named, and gets no snippet that would show it all."""
    is_personal = use is not None and use.kind == "personal"
    everything = f"Show all {kind} in the logdir, data sets too"
    return Notice(
        f"left out {kind} with no sign that the job made them",
        f"name the run's own with {kind} = [...] under [media] in tb-multiformat.toml",
        "skipped",
        count=count,
        example="" if is_personal else example,
        kind="foreign-media",
        fields={"media": kind},
        fixes=() if is_personal or kind == "text" else (Fix(f"media.{kind}", ("*",), everything),),
    )
