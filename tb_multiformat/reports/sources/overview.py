"""A snapshot's counts, and its notices with like ones in one row."""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any
from urllib.parse import quote

from tb_multiformat.model.notice import Fix, Notice
from tb_multiformat.model.run import join, printable
from tb_multiformat.model.secrets import MASK
from tb_multiformat.reports.describe import describe_notice
from tb_multiformat.reports.sources.snippets import escape_glob, glob_of, is_for_logdir, snippet
from tb_multiformat.scan.inventory import Inventory
from tb_multiformat.store.snapshot import Snapshot

_MOST_MEMBERS = 20
_MOST_GLOBS = 200
_MOST_ROWS_OF_A_KIND = 3
_MOST_SNIPPETS = 10
_FEWEST_FOR_A_NAME = 4
_ALIAS_KEY = os.urandom(16)
"""Without it, a short secret could be found from its alias by trying."""


class Places:
    """Paths as the tab shows them: relative to their logdir, and under its name if it has one."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.inventories = [logdir.inventory for logdir in snapshot.logdirs]
        self._entries = [logdir.entry or "" for logdir in snapshot.logdirs]
        self._masker = snapshot.masker

    def locate(self, path: str) -> tuple[int, str] | None:
        """The number of the innermost logdir that holds a path, and the path within it."""
        found = ((number, each.within(path)) for number, each in enumerate(self.inventories))
        inside = [(number, within) for number, within in found if within is not None]
        return min(inside, key=lambda each: len(each[1]), default=None)

    def link(self, number: int, within: str) -> dict[str, Any]:
        """`within` is quoted, for a name need not be UTF-8. An alias stands for a secret name."""
        shown = self._masker.path(within)
        label = printable(join(self._entries[number], shown) or ".")
        names = zip(within.split("/"), shown.split("/"), strict=True)
        within = "/".join(name if name == masked else _alias(name) for name, masked in names)
        return {"label": label, "logdir": number, "within": quote(within, errors="surrogateescape")}

    def unhidden(self, number: int, asked: str) -> str:
        """The path that a link's aliases stand for."""
        if MASK not in asked:
            return asked
        found: list[str] = []
        for name in asked.split("/"):
            entries = self.inventories[number].listing("/".join(found)) if MASK in name else None
            found.append(next((each for each in entries or () if _alias(each) == name), name))
        return "/".join(found)

    def describe(self, path: str) -> dict[str, Any]:
        place = self.locate(path)
        return self.link(*place) if place else {"label": printable(path)}

    def label(self, path: str) -> str:
        return str(self.describe(path)["label"])

    def owner(self, notice: Notice) -> Inventory | None:
        """The logdir whose settings file could mend it."""
        if place := self.locate(notice.path):
            return self.inventories[place[0]]
        return next((each for each in self.inventories if each.settings_path == notice.path), None)


def _alias(name: str) -> str:
    digest = hashlib.blake2b(os.fsencode(name), digest_size=8, key=_ALIAS_KEY)
    return MASK + digest.hexdigest()


def summary(snapshot: Snapshot) -> dict[str, int]:
    read = {source.path for run in snapshot.runs.values() for source in run.sources}
    inventories = [logdir.inventory for logdir in snapshot.logdirs]
    tried = {s.path for each in inventories for s in each.sources.values() if s.has_answer}
    folders = (folder for each in inventories for folder in each.folders.values())
    settings = {path for folder in folders for path in folder.side_files.used}
    grave = (notice for notice in snapshot.notices if notice.level != "skipped")
    return {
        "runs": len(snapshot.runs),
        "read": len(read),
        "skipped": len(tried - read - settings),
        "to_look_at": len(alike(grave, Places(snapshot))),
    }


def _likeness(notice: Notice) -> tuple[object, ...]:
    settings = tuple((fix.key, fix.value, fix.ending) for fix in notice.fixes)
    return notice.level, *notice.key[1:], notice.remedy, settings


def alike(notices: Iterable[Notice], places: Places) -> list[list[Notice]]:
    """A row for each trouble of a logdir, or one row for a kind that has many troubles."""
    kinds: dict[tuple[object, ...], dict[object, list[Notice]]] = {}
    for notice in notices:
        owner = places.owner(notice) if len(places.inventories) > 1 else None
        troubles = kinds.setdefault((owner, notice.level, notice.kind or notice.cause), {})
        troubles.setdefault(_likeness(notice), []).append(notice)
    rows: list[list[Notice]] = []
    for troubles in kinds.values():
        is_many = len(troubles) > _MOST_ROWS_OF_A_KIND
        rows += [[*chain(*troubles.values())]] if is_many else troubles.values()
    return rows


def describe_group(group: Sequence[Notice], places: Places) -> dict[str, Any]:
    """Skipped files get no snippet for all of them: few of them will be logs."""
    owner, is_one_trouble = places.owner(group[0]), len(group) == 1 or group[0].level != "skipped"
    paths: dict[Fix, dict[str, None]] = {}
    for notice in group:
        for fix in notice.fixes:
            if is_one_trouble or is_for_logdir(fix):
                paths.setdefault(fix, {})[notice.path] = None
    fixes = [*paths][:_MOST_SNIPPETS]
    return {
        "count": len(group),
        "members": [
            describe_notice(each) | {"place": places.describe(each.path)}
            for each in group[:_MOST_MEMBERS]
        ],
        "snippets": [describe_fix(fix, owner, [*paths[fix]]) for fix in fixes if owner],
    }


def describe_fix(fix: Fix, owner: Inventory, paths: Sequence[str]) -> dict[str, str]:
    within = [owner.within(path) or "" for path in paths]
    globs = [glob_of(each, fix.ending) for each in within[:_MOST_GLOBS]]
    purpose, names = fix.purpose, {posixpath.basename(each) for each in within}
    if len(names) == 1 and _FEWEST_FOR_A_NAME <= len(within) == owner.namesakes[min(names)]:
        globs = [escape_glob(min(names))]  # It also serves the runs of a sweep that are to come.
    elif len(within) > _MOST_GLOBS and not is_for_logdir(fix):
        purpose += f" (the first {_MOST_GLOBS} files)"
    return {
        "purpose": printable(purpose),
        "toml": snippet(fix, globs),
        "settings_path": printable(owner.settings_path),
    }
