"""From the names that TensorBoard gives to folders of event files, to the names of our runs."""

from __future__ import annotations

from dataclasses import dataclass, field

from tb_multiformat.model.run import ancestors, as_path
from tb_multiformat.model.vocabulary import EXPORT_FOLDER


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


def is_export(native: str) -> bool:
    """Event files that `export --in-place` wrote would only repeat the logs beside them."""
    return EXPORT_FOLDER in native and EXPORT_FOLDER in native.split("/")
