"""From the names that TensorBoard gives to folders of event files, to the names of our runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from tb_multiformat.model.run import ancestors, as_path, join
from tb_multiformat.tables.vocabulary import EXPORT_FOLDER


@dataclass
class EventNames:
    """Keys are TensorBoard's names as `as_path` gives them. A value of None hides."""

    exact: dict[str, str | None] = field(default_factory=dict)
    below: dict[str, str | None] = field(default_factory=dict)
    """For a folder and everything under it. The nearest applies."""

    def rename(self, native: str) -> str | None:
        if is_export(native):
            return None
        path = as_path(native)
        if path in self.exact:
            return self.exact[path]
        for above in (path, *ancestors(path)) if self.below else ():
            if above in self.below:
                target = self.below[above]
                if target is None or target == above:
                    return None if target is None else native
                return f"{target}/{path[len(above) :].lstrip('/')}".rstrip("/")
        return native

    def origins(self, name: str) -> list[str]:
        """Every name that `rename` turns into `name`."""
        path, guesses = as_path(name), {name}
        for above in (path, *ancestors(path)) if self._sources else ():
            for source in self._sources.get(above, ()):
                guess = join(source, path[len(above) :].lstrip("/"))
                guesses |= {guess or ".", join(guess, ".")}
        return [guess for guess in guesses if self.rename(guess) == name]

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        sources: dict[str, list[str]] = {}
        for source, target in (*self.exact.items(), *self.below.items()):
            if target is not None and target != source:
                sources.setdefault(as_path(target), []).append(source)
        return sources

    def precedence(self, native: str) -> int:
        """A run's own event files beat those that it adopts, which come from its console."""
        return -len(native)


def is_export(native: str) -> bool:
    """Event files that `export --in-place` wrote would only repeat the logs beside them."""
    return EXPORT_FOLDER in native and EXPORT_FOLDER in native.split("/")
