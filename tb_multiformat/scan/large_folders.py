"""Many like files in one folder are judged by a few of them, for a data set may have a million.

Only the few are offered to the plain layout. If one of them turns out to be a log, the folder
is scanned again, with them all.
"""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from tb_multiformat.files.disk import Disk, Stamp
from tb_multiformat.infer.names import classify
from tb_multiformat.layouts.folder import Dependencies, Folder
from tb_multiformat.layouts.loose_text import is_loose_text
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.notice import Fix, Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import join
from tb_multiformat.scan.settings import Settings

FEWEST_NUMBERED = 40
"""Files whose names differ only in their numbers, and so were surely written alike."""
FEWEST_UNRELATED = 500
"""Files that share just their ending."""
FEWEST_NAMED_AS_LOGS = 2000
"""Most jobs of a sweep may have failed, so their files are all tried, up to this many."""

_FILES_PER_SAMPLE = 100
_MOST_SPREAD_SAMPLES = 30
_FOLLOWED = 8
_PEEK_BYTES, _SUSPECTS_A_WORDING = 1024, 8
_WORD = re.compile(r"[A-Za-z]{2,40}")
_NUMBER = re.compile(r"[0-9a-f]*[0-9][0-9a-f]*")
_NAMED_AS_LOG = re.compile(
    r"(?i)(?<![a-z])(logs?(?![a-z])|loss|hist|metric|progress|result|reward)|\.(std)?(out|err)$"
)

Likeness = tuple[str, bool]
"""A name with `#` for each number, or `*` and an ending; and whether the settings admit it."""


@dataclass(frozen=True)
class FileSet:
    """Like files of one folder, of which only `samples` are read."""

    likeness: Likeness
    samples: frozenset[str]
    size: int


def thin_out(
    folder: Folder, dependencies: Dependencies, settings: Settings, whole: Collection[Likeness]
) -> list[FileSet]:
    """Withdraws all but the samples of each set from the folder, unless it is among `whole`."""
    if len(folder.files) < FEWEST_NUMBERED:
        return []
    sets, path = [], folder.path.rstrip("/")
    for likeness, names in _alike(folder, settings):
        if likeness not in whole:
            stamps = {n: s for n in sorted(names) if (s := dependencies.disk.stamp(f"{path}/{n}"))}
            newest = sorted(stamps, key=lambda name: -stamps[name].modified_ns)
            for name in newest[:_FOLLOWED]:  # One that grows is the newest at the next scan.
                dependencies.stamp(f"{path}/{name}")
            suspects = _suspects(path, stamps, dependencies.disk) if likeness[0][0] == "*" else []
            samples = frozenset([*newest[:1], *_samples(stamps), *suspects])
            folder.files.difference_update(set(names) - samples)
            sets.append(FileSet(likeness, samples, len(names)))
    return sets


def _samples(stamps: dict[str, Stamp]) -> list[str]:
    """The largest, since a job that failed wrote little, and some spread over the names."""
    names = [name for name, stamp in stamps.items() if stamp.size] or list(stamps)
    count = min(max(len(names) // _FILES_PER_SAMPLE, 2), _MOST_SPREAD_SAMPLES)
    spread = [names[len(names) * part // count] for part in range(count) if names]
    return [*sorted(names, key=lambda name: -stamps[name].size)[:1], *spread]


def _suspects(path: str, stamps: dict[str, Stamp], disk: Disk) -> list[str]:
    """The files whose name or first bytes speak of steps or metrics, a few for each wording.

    Files that share only their ending need not have been written alike.
    """
    by_wording: dict[frozenset[str], list[str]] = {}
    for name in stamps:
        text = name
        if disk.is_local:
            with contextlib.suppress(OSError), disk.open(f"{path}/{name}") as file:
                text += " " + file.read(_PEEK_BYTES).decode("utf-8", "replace")
        words = {*filter(_tells_of_training, _WORD.findall(text))}
        by_wording.setdefault(frozenset(words), []).append(name)
    by_wording.pop(frozenset(), None)
    return [name for names in by_wording.values() for name in names[:_SUSPECTS_A_WORDING]]


def _tells_of_training(word: str) -> bool:
    name = classify(word)
    return (
        name.is_score
        or name.is_familiar_counter
        or name.has("log_file")
        or name.split in ("train", "val")
    )


def _alike(folder: Folder, settings: Settings) -> Iterator[tuple[Likeness, list[str]]]:
    unrelated: dict[Likeness, list[str]] = {}
    holds_logs = _NAMED_AS_LOG.search(folder.name)
    for (shape, is_admitted), names in _by_shape(folder, settings).items():
        first = names[0]
        is_tried = folder.is_candidate(first) is None or is_loose_text(first)
        if not is_tried or first.startswith(".") or "tfevents" in first:
            continue
        is_named_as_log = _NAMED_AS_LOG.search(first)
        if len(names) >= (
            FEWEST_NAMED_AS_LOGS if holds_logs or is_named_as_log else FEWEST_NUMBERED
        ):
            yield (shape, is_admitted), names
        elif not is_named_as_log:
            unrelated.setdefault((f"*{split_name(first)[1]}", is_admitted), []).extend(names)
    fewest = FEWEST_NAMED_AS_LOGS if holds_logs else FEWEST_UNRELATED
    yield from (each for each in unrelated.items() if len(each[1]) >= fewest)


def _by_shape(folder: Folder, settings: Settings) -> dict[Likeness, list[str]]:
    """What the settings call a log belongs to no set."""
    found: dict[Likeness, list[str]] = {}
    for name in folder.files:
        is_admitted = True
        if settings.files or settings.include:
            options = settings.options_for(path := join(folder.within, name), ReadOptions())
            if options.trusted:
                continue
            is_admitted = options.log is not False and settings.admits_log(path)
        found.setdefault((_NUMBER.sub("#", name), is_admitted), []).append(name)
    return found


def file_set_notices(top: str, sets: Iterable[tuple[str, FileSet]]) -> Iterator[Notice]:
    """One for each folder of `top` that has sets at or below it. They come with their folders."""
    by_branch: dict[str, list[tuple[str, FileSet]]] = {}
    for within, files in sets:
        by_branch.setdefault(within.partition("/")[0], []).append((within, files))
    for found in by_branch.values():
        common = posixpath.commonpath([within for within, _ in found])
        size, tried = sum(c.size for _, c in found), sum(len(c.samples) for _, c in found)
        endings = {split_name(name)[1] for _, files in found for name in files.samples}
        yield Notice(
            f"skipped {size:,} like files as a data set, for none of the {tried:,} tried is a log",
            "set log = true in tb-multiformat.toml for any that are",
            "skipped",
            posixpath.join(top, common).rstrip("/"),
            example=min(found[0][1].samples, default=""),
            kind="data-set",
            fixes=tuple(
                Fix("log", True, f"Read every *{each} there as a log", each)
                for each in sorted(endings)
            ),
        )
