"""What the names in one folder say: which could be media, and what sort of folder it is."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from tb_multiformat.infer.names import listed
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.media import SUFFIXES, MediaKind
from tb_multiformat.model.run import join
from tb_multiformat.scan.media.choice import MediaChoice
from tb_multiformat.scan.media.foreign import is_foreign_name, is_personal

MEDIA_SUFFIXES = (*SUFFIXES["images"], *SUFFIXES["audio"])

_CODE = (".py", ".ipynb", ".js", ".ts", ".c", ".cc", ".cpp", ".cu", ".rs", ".go", ".jl", ".r")
_PROJECT_FILES = frozenset({"pyproject.toml", "setup.py", "setup.cfg", "LICENSE", "package.json"})
_LABEL_FOLDERS = frozenset({"labels", "annotations", "Annotations", "masks"})
_LABEL_FILES = (".txt", ".xml", ".lab")
_FEWEST_LABELLED = 5
_TELLING_SUFFIXES = (*(s for each in SUFFIXES.values() for s in each), *_CODE, ".md", ".txt")


@dataclass(frozen=True, eq=False)
class Survey:
    """One folder, without the files that a layout took as something else."""

    names: Mapping[MediaKind, list[str]] = field(default_factory=dict)
    """Those that are shown if the folder is a run's."""
    chosen: Mapping[MediaKind, list[str]] = field(default_factory=dict)
    """Those that the settings name, which are shown whatever the folder looks like."""
    has_code: bool = False
    is_project: bool = False
    is_personal: bool = False
    has_label_files: bool = False
    """Most of its pictures or recordings have a label in a file of the same name."""
    has_label_folder: bool = False
    links: Collection[str] = ()

    @property
    def has_media(self) -> bool:
        return bool(self.names or self.chosen)


NOTHING = Survey()


@lru_cache(maxsize=4096)
def _says_nothing(name: str) -> bool:
    """Whether a survey would be the same without this name, as it is for most in a sweep."""
    is_marker = name == ".git" or name in _PROJECT_FILES or name in _LABEL_FOLDERS
    return not (is_marker or name.lower().endswith(_TELLING_SUFFIXES))


def survey(
    folder: Folder, files: Collection[str], choice: MediaChoice, entries: Collection[str]
) -> Survey:
    """`entries` are all the folder's names, also those that are taken or excluded."""
    links, is_own = folder.links, is_personal(folder.path, entries)
    if not (links or choice.globs or is_own) and all(map(_says_nothing, entries)):
        return NOTHING
    names: dict[MediaKind, list[str]] = {}
    chosen: dict[MediaKind, list[str]] = {}
    own = [name for name in files if name[0] != "." and name not in links]
    by_suffix: dict[str, list[str]] = {}
    for name in own:
        by_suffix.setdefault(name[name.rfind(".") :].lower(), []).append(name)
    for kind, suffixes in SUFFIXES.items():
        found = [name for suffix in suffixes for name in by_suffix.get(suffix, ())]
        if kind in choice.globs:
            chosen[kind] = [n for n in found if choice.admits(kind, join(folder.within, n))]
        elif kind not in choice.off:
            names[kind] = found
    if "text" not in choice.off:
        notes = [name for name in by_suffix.get(".txt", ()) if name.lower() == "notes.txt"]
        names["text"] = [*by_suffix.get(".md", ()), *notes]
    if "text" in choice.globs:
        chosen["text"] = [n for n in own if choice.admits("text", join(folder.within, n))]
    has_code = not by_suffix.keys().isdisjoint(_CODE)
    return Survey(
        {kind: found for kind, found in names.items() if found},
        {kind: found for kind, found in chosen.items() if found},
        has_code,
        is_project=".git" in entries
        or not _PROJECT_FILES.isdisjoint(files)
        or (has_code and (not folder.within or "README.md" in files)),
        is_personal=is_own,
        has_label_files=_are_labelled(
            [*names.get("images", ()), *names.get("audio", ())], by_suffix
        ),
        has_label_folder=not _LABEL_FOLDERS.isdisjoint(folder.folders),
        links=links,
    )


def _are_labelled(media: list[str], by_suffix: Mapping[str, list[str]]) -> bool:
    labels = [name for suffix in _LABEL_FILES for name in by_suffix.get(suffix, ())]
    if min(len(media), len(labels)) < _FEWEST_LABELLED:
        return False
    stems = {posixpath.splitext(name)[0] for name in labels}
    return 2 * sum(posixpath.splitext(name)[0] in stems for name in media) > len(media)


def surveys_below(
    top: Folder, choice: MediaChoice, taken: Collection[str] = (), *, may_hold_jobs: bool = False
) -> dict[str, Survey]:
    """For folders that the scan does not enter, by their paths below `top`."""
    found, pending = {}, [""]
    while pending:
        inner = top.child(within := pending.pop())
        if within and may_hold_jobs and any(map(_is_a_jobs_own, inner.files)):
            continue

        def is_free(name: str, within: str = within) -> bool:
            path = join(within, name)
            return path.rstrip("/") not in taken and not choice.excludes(join(top.within, path))

        files = [*filter(is_free, inner.files)]
        found[within] = survey(inner, files, choice, {*inner.files, *inner.folders})
        pending += [
            join(within, name)
            for name in inner.folders - inner.links
            if is_free(f"{name}/") and (choice.globs or not is_foreign_name(name))
        ]
    return found


def _is_a_jobs_own(name: str) -> bool:
    return "tfevents" in name or name == "pyvenv.cfg" or split_name(name)[0] in listed("log_stem")
