"""Finds the local folders that hold event files."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple


class _Folder(NamedTuple):
    """One real folder, however many links lead to it."""

    has_events: bool
    children: dict[str, str]
    """The real path of each folder in it, by name."""
    first_path: str
    """The path by which it was first reached. That has no link, if any path has none."""


def event_folders(top: str) -> Iterator[str]:
    """The paths at or below `top` that hold event files.

    As in TensorBoard, a link such as `latest` gives a folder a second path. A link that closes
    a loop gives none, for it would give them without end.
    """
    root = os.path.realpath(top)
    folders = _list_once(top, root)
    pending = [(top, root)]
    while pending:
        path, real = pending.pop()
        folder = folders[real]
        if folder.has_events:
            yield path
        for name, child in reversed(folder.children.items()):
            is_first = folders[child].first_path == os.path.join(folder.first_path, name)
            if is_first or not _leads_to(folders, child, real):
                pending.append((os.path.join(path, name), child))


def _list_once(top: str, root: str) -> dict[str, _Folder]:
    """Every folder that `top` leads to, by its real path. Links are followed last."""
    folders: dict[str, _Folder] = {}
    pending = deque([(top, root)])
    while pending:
        path, real = pending.popleft()
        if real in folders:
            continue
        _, names, files = next(os.walk(real), (real, [], []))
        children = {}
        for name in sorted(names):
            if os.path.islink(child := os.path.join(real, name)):
                child = os.path.realpath(child)
                pending.append((os.path.join(path, name), child))
            else:
                pending.appendleft((os.path.join(path, name), child))
            children[name] = child
        folders[real] = _Folder(any("tfevents" in file for file in files), children, path)
    return folders


def _leads_to(folders: dict[str, _Folder], start: str, goal: str) -> bool:
    seen, pending = {start}, [start]
    while pending and goal not in seen:
        new = set(folders[pending.pop()].children.values()) - seen
        seen |= new
        pending += new
    return goal in seen
