"""Asks a layout once for each shape of folder, as a sweep repeats one listing by the thousand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tb_multiformat.layouts.base import Layout
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.plain import Plain

_MOST_SHAPES = 256
_MOST_NAMES = 64


class Shapes:
    """For each listing, the layouts that could tell from it alone that a folder is not theirs."""

    def __init__(self) -> None:
        self._indifferent: dict[object, set[int]] = {}

    def worth_asking(
        self, layouts: Sequence[Layout], folder: Folder, claims: Sequence[object]
    ) -> Iterator[Layout]:
        """The caller asks each before it takes the next, and adds what it claims to `claims`."""
        indifferent = set() if claims else self._for(folder)
        for place, layout in enumerate(layouts):
            if claims or place not in indifferent:
                folder.was_located = False
                yield layout
                if not (claims or folder.was_located or isinstance(layout, Plain)):
                    indifferent.add(place)

    def _for(self, folder: Folder) -> set[int]:
        if len(folder.files) + len(folder.folders) > _MOST_NAMES:
            return set()
        if len(self._indifferent) >= _MOST_SHAPES:
            self._indifferent.clear()
        shape = frozenset(folder.files), frozenset(folder.folders), frozenset(folder.links)
        return self._indifferent.setdefault(shape, set())
