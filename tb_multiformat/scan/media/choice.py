"""The `[media]` table of the settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tb_multiformat.model.media import MediaKind

Matcher = Callable[[str], bool]


@dataclass(frozen=True)
class MediaChoice:
    """Paths are relative to the logdir."""

    off: frozenset[MediaKind] = frozenset()
    globs: Mapping[MediaKind, Matcher] = field(default_factory=dict)
    exclude: Matcher | None = None
    """The settings' own, which applies to media as to logs."""

    @classmethod
    def of(cls, table: Mapping[MediaKind, bool | Matcher], exclude: Matcher | None) -> MediaChoice:
        off = frozenset(kind for kind, value in table.items() if value is False)
        return cls(off, {kind: value for kind, value in table.items() if callable(value)}, exclude)

    def admits(self, kind: MediaKind, path: str) -> bool:
        return kind not in self.off and (kind not in self.globs or self.globs[kind](path))

    def excludes(self, path: str) -> bool:
        return self.exclude is not None and self.exclude(path)
