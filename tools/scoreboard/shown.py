"""What the product shows of a folder, cut down to what a label can be compared with."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Hparam
from tb_multiformat.runs.final_scores import uncharted
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import load_once

Point = tuple[int, float]


@dataclass(frozen=True)
class Curve:
    run: str
    tag: str
    count: int
    first: Point
    last: Point

    def __str__(self) -> str:
        return (
            f"run {self.run!r} tag {self.tag!r}: {self.count} points, {self.first} to {self.last}"
        )


@dataclass(frozen=True)
class ShownRun:
    name: str
    files: Sequence[str]
    """Relative to the folder."""
    hparams: Mapping[str, Hparam]
    media: Sequence[str]
    curves: Sequence[Curve]


@dataclass(frozen=True)
class Shown:
    runs: Sequence[ShownRun] = ()
    notices: Sequence[Notice] = ()
    """Their paths are relative to the folder."""

    @property
    def curves(self) -> list[Curve]:
        return [curve for run in self.runs for curve in run.curves]


def load(root: Path) -> Shown:
    """One load, with default settings and without the product's cache."""
    store = load_once([(None, str(root))], StoreOptions(settings_file=None), warns=False)
    store.close()

    def relative(path: str) -> str:
        return Path(os.path.relpath(path, root)).as_posix()

    runs = [
        ShownRun(
            name,
            [relative(source.path) for source in run.sources],
            run.hparams,
            list(run.media),
            [
                Curve(name, tag, series.count, series.point(0)[::2], series.point(-1)[::2])
                for tag, series in run.series.items()
                if tag not in hidden
            ],
        )
        for name, run in sorted(store.snapshot.runs.items())
        for hidden in [set(uncharted(run.series))]
    ]
    return Shown(
        runs, [each.at(relative(each.path)) for each in store.snapshot.notices if each.path]
    )
