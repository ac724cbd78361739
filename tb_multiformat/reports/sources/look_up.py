"""What became of one file or folder of a logdir, and why."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tb_multiformat.files.disk import FOLDERS, Kind
from tb_multiformat.layouts.loose_text import is_loose_text
from tb_multiformat.layouts.plain import is_settings_file
from tb_multiformat.model.masking import known_in_path
from tb_multiformat.model.notice import READ_AS_LOG, Fix, Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run, ancestors, join, printable
from tb_multiformat.reading.media.origins import FolderOrigin
from tb_multiformat.reading.source import Source
from tb_multiformat.reports.sources.choices import choices
from tb_multiformat.reports.sources.first_lines import first_lines
from tb_multiformat.reports.sources.overview import Places, describe_fix, describe_group
from tb_multiformat.reports.sources.snippets import glob_of
from tb_multiformat.scan.media.survey import MEDIA_SUFFIXES
from tb_multiformat.store.snapshot import Snapshot

_MOST_ENTRIES = 200
_MOST_ROWS = 200
_SHOWN_LINES = 8
_SHOWN_CHARACTERS = 300


class Verdict(NamedTuple):
    """What became of a path."""

    state: str
    """`read`, `skipped`, `waiting`, `untried`, `missing`, or what else it is, as `events`."""
    reason: str
    fixes: tuple[Fix, ...] = ()


class LookUp:
    """Opens no file but one that was tried as a log, and lists no folder outside the logdir."""

    def __init__(self, snapshot: Snapshot, logdir: int) -> None:
        self._snapshot, self._places, self._logdir = snapshot, Places(snapshot), logdir
        self._inventory = self._places.inventories[logdir]
        self._masker = snapshot.logdirs[logdir].secrets
        self._media: dict[str, tuple[str, str]] = {}

    def describe(self, asked: str) -> dict[str, Any]:
        """`asked` is relative to the logdir, or a full path."""
        inventory = self._inventory
        within = posixpath.normpath(inventory.within(asked) or asked)
        within = "" if within == "." or inventory.within(asked) == "" else within
        within = self._places.unhidden(self._logdir, within)
        kind = self._kind(within)
        self._media = self._media_around(inventory.path(within))
        verdict = self._verdict(within, kind)
        path = inventory.path(within)
        source = inventory.sources.get(within) if verdict.state in ("read", "skipped") else None
        notices = self._notices.get(path, []) if kind else []
        lines = first_lines(inventory, source, self._masker) if source else []
        fixes = [*verdict.fixes, *(choices(source.parsed, lines) if source else ())]
        told = {fix for notice in notices for fix in notice.fixes}
        answer = {
            **self._entry(within, verdict),
            "parents": [self._link(each) for each in ancestors(within) if each][::-1]
            if kind
            else [],
            "notices": [describe_group([notice], self._places) for notice in notices],
            "snippets": [describe_fix(fix, inventory, [path]) for fix in fixes if fix not in told],
            "lines": [line[:_SHOWN_CHARACTERS] for line in lines[:_SHOWN_LINES]],
            **(self._log(source) if source and verdict.state == "read" else {}),
            **(self._folder(within) if kind in FOLDERS else {}),
        }
        # The name of a file that the scan passed over, or of a column, may hold an unknown secret.
        names = [within, *(each.name for each in source.parsed.columns)] if source else [within]
        known = (each for name in names for each in known_in_path(name, self._masker.names))
        masker = self._masker.knowing(known)
        return dict(masker.known(answer))

    def _link(self, within: str) -> dict[str, Any]:
        return self._places.link(self._logdir, within)

    def _entry(self, within: str, verdict: Verdict) -> dict[str, Any]:
        return {
            "place": self._link(within),
            "state": verdict.state,
            "reason": printable(verdict.reason),
        }

    @cached_property
    def _runs(self) -> dict[str, list[Run]]:
        found: dict[str, list[Run]] = {}
        for run in self._snapshot.runs.values():
            for source in run.sources:
                found.setdefault(source.path, []).append(run)
        return found

    def _media_around(self, path: str) -> dict[str, tuple[str, str]]:
        """The kind and the run of each file that is shown from this path or above it."""
        return {
            f"{media.origin.folder}/{item}": (media.kind, run.name)
            for run in self._snapshot.runs.values()
            for media in run.media.values()
            if isinstance(media.origin, FolderOrigin)
            and f"{path}/".startswith(f"{media.origin.folder}/")
            for items in media.items
            for item in items
            if isinstance(item, str)
        }

    @cached_property
    def _notices(self) -> dict[str, list[Notice]]:
        found: dict[str, list[Notice]] = {}
        for notice in self._snapshot.notices:
            found.setdefault(notice.path, []).append(notice)
        return found

    def _kind(self, within: str) -> Kind | None:
        if within in self._inventory.sources:
            return Kind.FILE
        if within in self._inventory.folders:
            return Kind.FOLDER
        parent, name = posixpath.split(within)
        is_below = not within.startswith("/") and name != ".."
        return (self._inventory.listing(parent) or {}).get(name) if is_below else None

    def _verdict(self, within: str, kind: Kind | None) -> Verdict:
        inventory, name = self._inventory, posixpath.basename(within)
        if kind is None:
            return Verdict("missing", "There is no such file in the logdir.")
        parent = inventory.folders.get(posixpath.dirname(within))
        rotated = parent.rotated.items() if parent else ()
        live = (posixpath.join(posixpath.dirname(within), k) for k, old in rotated if name in old)
        path = inventory.path(next(live, within))  # A rotated piece is read as part of its log.
        if runs := self._runs.get(path):
            reader = next(each.reader for each in runs[0].sources if each.path == path)
            more = f" and {len(runs) - 1:,} more" if len(runs) > 1 else ""
            return Verdict("read", f"Read as {reader}, for the run {runs[0].name!r}{more}.")
        if parent and path in parent.side_files.used:
            return Verdict("settings", "It gives the hparams of the runs beside it.")
        if shown := self._media.get(path):
            return Verdict("media", f"Shown among the {shown[0]} of {shown[1]!r}.")
        if source := inventory.sources.get(within):
            return self._of_tried(source)
        if within in inventory.folders:
            return Verdict("folder", "")
        if kind not in FOLDERS and "tfevents" in name:
            return Verdict("events", "An event file, which is TensorBoard's own to read.")
        if path == inventory.settings_path:
            return Verdict("settings", "The settings of this logdir.")
        if left_out := self._left_out(within, is_folder=kind in FOLDERS):
            return left_out
        if kind in FOLDERS or parent is None:
            folders = "a tracker's own, an environment or a second link to one folder"
            state = "folder" if kind in FOLDERS else "untried"
            return Verdict(state, f"The scan does not enter this folder: it is {folders}.")
        if kind in (Kind.BROKEN_LINK, Kind.SPECIAL):
            return Verdict("untried", "It is not a regular file.")
        return self._of_untried(within)

    def _of_tried(self, source: Source) -> Verdict:
        if not source.has_answer:
            return Verdict("waiting", "It is about to be read.")
        # Files that are plainly no logs, such as prose, have no notice in the snapshot.
        said = self._notices.get(source.path) or source.parsed.notices
        if not said:
            return Verdict("skipped", "Tried, and it gave no points of its own.")
        return Verdict("skipped", f"Tried; {self._masker.text(said[0].cause)}.", said[0].fixes)

    def _left_out(self, within: str, *, is_folder: bool) -> Verdict | None:
        settings = self._inventory.settings
        paths = [f"{each}/" for each in ancestors(within) if each][::-1]
        for path in [*paths, within + "/" * is_folder]:
            if settings.excludes(path):
                fix = Fix("exclude", (f"!{glob_of(path)}",), f"Stop excluding {path!r}")
                return Verdict("untried", "The setting exclude leaves it out.", (fix,))
        if not is_folder and not settings.admits_log(within):
            fix = Fix("include", (glob_of(within),), "Include it")
            return Verdict("untried", "The setting include does not match it.", (fix,))
        if not is_folder and settings.options_for(within, ReadOptions()).log is False:
            return Verdict("untried", "The setting log = false leaves it out.", (READ_AS_LOG,))
        return None

    def _of_untried(self, within: str) -> Verdict:
        parent, name = posixpath.split(within)
        folder = self._inventory.folders[parent]
        if self._inventory.settings.declares_hparams(within) or is_settings_file(name):
            return Verdict("settings", "It is taken for settings, and not tried as a log.")
        if name in folder.taken or any(
            claim.takes_all or name in claim.takes or {name, ""} & {*claim.hides}
            for claim in folder.claims
        ):
            return Verdict("untried", "It belongs to a tracker, which keeps no curves in it.")
        if folder.rules.is_candidate(within):
            return Verdict("waiting", "It is about to be read.")
        if name.lower().endswith(MEDIA_SUFFIXES):
            return Verdict("untried", "It seems to be no run's own; [media] can say otherwise.")
        if name.startswith("."):
            reason = "Hidden files are not tried."
        elif folder.file_sets and (
            folder.rules.is_candidate(within) is None or is_loose_text(name)
        ):
            reason = "It is one of many like files, and none of those tried is a log."
        elif folder.rules.is_candidate(within) is None or is_loose_text(name):
            return Verdict("waiting", "It has appeared since the last scan.")
        else:
            reason = "Files with this ending are not tried as logs."
        return Verdict("untried", reason, (READ_AS_LOG,))

    def _log(self, source: Source) -> dict[str, Any]:
        parsed, masker = source.parsed, self._masker
        served = list(self._served(source))
        every_series = (series for run in parsed.runs for series in run.series.values())
        return {
            "step": printable(parsed.step),
            "time": next((each.name for each in parsed.columns if each.role == "time"), None),
            "has_times": any(isinstance(each.wall_times, np.ndarray) for each in every_series),
            "columns": [each._asdict() for each in parsed.columns[:_MOST_ROWS]],
            "shapes": [
                {"sample": masker.line(sample), "tags": tuple(map(masker.path, tags))}
                for sample, tags in parsed.shapes
            ],
            "served": served[:_MOST_ROWS],
            "totals": {"columns": len(parsed.columns), "served": len(served)},
        }

    def _served(self, source: Source) -> Iterator[dict[str, Any]]:
        """A run may have several files, and other tags from the others."""
        own = {tag for run in source.parsed.runs for tag in run.series}
        for run in self._runs[source.path]:
            for tag, series in run.series.items():
                if len(run.sources) == 1 or tag in own or tag.removeprefix("final/") in own:
                    steps = [series.point(0)[0], series.point(-1)[0]]
                    yield {"run": run.name, "tag": tag, "points": series.count, "steps": steps}

    def _folder(self, within: str) -> dict[str, Any]:
        entries = self._inventory.listing(within) or {}
        paths = {join(within, name): kind for name, kind in entries.items()}
        tried = self._inventory.sources
        order = sorted(paths, key=lambda p: (p not in tried, paths[p] not in FOLDERS, p))
        return {
            "entries": [self._entry(p, self._verdict(p, paths[p])) for p in order[:_MOST_ENTRIES]],
            "totals": {"entries": len(order)},
        }
