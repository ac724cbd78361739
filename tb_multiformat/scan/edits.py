"""What a logdir's settings make of the names of runs and tags, for logs and event files alike."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tb_multiformat.model.run import ancestors, as_path, join


@dataclass(frozen=True)
class Edits:
    """Names are full ones, which start with the logdir's entry."""

    entry: str = ""
    moved: Mapping[str, str] = field(default_factory=dict)
    """The new path of each row, which the runs below it follow."""
    hides: Callable[[str], bool] | None = None
    tags: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.moved or self.hides or self.tags)

    def covers(self, name: str) -> bool:
        return not self.entry or f"{name}/".startswith(f"{self.entry}/")

    def within(self, name: str) -> str:
        """As the settings' globs spell it."""
        return as_path(name)[len(self.entry) :].lstrip("/")

    def is_hidden(self, name: str) -> bool:
        return self.hides is not None and matches_run(self.hides, self.within(name))

    def renamed(self, name: str) -> str:
        return _moved(name, self.moved)

    def earlier_name(self, name: str) -> str:
        return _moved(name, self._origins)

    @cached_property
    def _origins(self) -> dict[str, str]:
        return {new: old for old, new in self.moved.items()}

    def related_tags(self, tags: Collection[str]) -> set[str]:
        """All that must be read to tell what is shown under these names."""
        near = {*tags, *(self.tags[tag] for tag in tags if tag in self.tags)}
        return near | {old for old, new in self.tags.items() if new in near}


def matches_run(glob: Callable[[str], bool], within: str) -> bool:
    """`scratch/` is also the folder's own run."""
    return glob(within or ".") or glob(f"{within or '.'}/")


def _moved(name: str, paths: Mapping[str, str]) -> str:
    path = as_path(name)
    for above in (path, *ancestors(path)) if paths else ():
        if above in paths:
            is_same = paths[above] == above
            return name if is_same else join(paths[above], path[len(above) :].lstrip("/")) or "."
    return name
