"""Gives a table's histograms the steps, times, runs and sampling of its scalars.

Each histogram is put aside under a number, and that number is charted in its place.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tb_multiformat.infer.histogram_cells import histogram_of_word
from tb_multiformat.model.column import Column
from tb_multiformat.model.media import ArrayRow, Item, Media
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table
from tb_multiformat.reading.tracks import Track

_MARK = "\0"
"""Ends the name of a column of stand-ins. No real one has it."""
_FEWEST_WORTH_PRUNING = 20_000


@dataclass
class StandIns:
    """The histograms of one table, by the numbers that stand in for them."""

    _items: dict[int, Item] = field(default_factory=dict)
    _given: int = 0
    _kept: int = 0
    """How many were left after the last pruning."""

    def copy(self) -> StandIns:
        return replace(self, _items=dict(self._items))

    @property
    def needs_pruning(self) -> bool:
        return len(self._items) > 2 * self._kept + _FEWEST_WORTH_PRUNING

    def put_in(self, block: Table) -> Table:
        changed = dict(self._for_cells(block))
        for tag, (array, length) in block.arrays.items():
            rows = np.arange(min(length, block.rows))
            numbers = Column.of([self._put_aside(ArrayRow(array, row)) for row in rows.tolist()])
            changed[tag + _MARK] = numbers.spread(rows, block.rows)
        return replace(block, columns={**block.columns, **changed}) if changed else block

    def _for_cells(self, block: Table) -> Iterator[tuple[str, Column]]:
        for name, column in block.columns.items():
            found = [*map(histogram_of_word, column.words)]
            if column.codes is not None and any(found):
                numbers = [self._put_aside(each.encode()) if each else None for each in found]
                by_word = Column.of([*numbers, None])
                cells = by_word.take(column.codes % by_word.length)
                yield name, column.keep(~cells.filled)
                yield name + _MARK, cells.spread(column.filled_rows, column.length)

    def _put_aside(self, item: Item) -> float:
        self._given += 1
        self._items[self._given] = item
        return float(self._given)

    def prune(self, tracks: Iterable[tuple[str, Track | Series]]) -> None:
        """Forgets those that the samples have dropped."""
        marked = (track for tag, track in tracks if tag.endswith(_MARK))
        samples = (each if isinstance(each, Series) else each.series() for each in marked)
        held = {int(number) for sample in samples for number in sample.values.tolist()}
        self._items = {number: item for number, item in self._items.items() if number in held}
        self._kept = len(self._items)

    def taken_out(self, run: Run) -> Run:
        if not self._given:
            return run
        marked = {tag: each for tag, each in run.series.items() if tag.endswith(_MARK)}
        media = {tag[: -len(_MARK)]: self._media(series) for tag, series in marked.items()}
        return replace(
            run,
            series={tag: each for tag, each in run.series.items() if tag not in marked},
            hparams={name: value for name, value in run.hparams.items() if _MARK not in name},
            media={tag: each for tag, each in media.items() if each.steps},
        )

    def _media(self, series: Series) -> Media:
        series = series.take(np.array([int(n) in self._items for n in series.values.tolist()]))
        items = [(self._items[int(number)],) for number in series.values.tolist()]
        return Media("histograms", series.steps.tolist(), items, series.times.tolist())
