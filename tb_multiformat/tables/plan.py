"""How a table is read. A plan holds decisions alone; a `Cursor` holds how far they have got."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Hparam
from tb_multiformat.model.table import INDEX
from tb_multiformat.tables.epochs import EpochRules
from tb_multiformat.tables.sweeps import Trials
from tb_multiformat.tables.times import Clock
from tb_multiformat.tables.vocabulary import is_unnamed

ROW_NUMBER = "(row number)"
_STEPS_WITHOUT_NAMES = {INDEX: "(index)", "0": "(first column)"}


@dataclass(frozen=True)
class Plan:
    """What each column of a table is. Equal plans turn the same rows into the same points."""

    skips_first_row: bool = False
    """It holds settings, not points."""
    trials: Trials | None = None
    """Set where each row is a run, and then the fields below play no part."""
    counters: tuple[str, ...] = ()
    """Usually one; `train/step` and `val/step` stand in for each other. Empty: the row number."""
    charts_counters: bool = False
    """Their names are unfamiliar, so they may be worth a look in their own right."""
    text_counts: frozenset[str] = frozenset()
    """The counters, and the epoch, that are written as `5/20` or `Epoch 5`."""
    epochs: EpochRules | None = None
    """Set where the counter restarts each epoch, or validation rows count for themselves."""
    is_newest_first: bool = False
    clock: Clock | None = None
    """None where the rows have no times."""
    split: str | None = None
    """The column that says train, val or test."""
    long: tuple[str, ...] = ()
    """The name and value columns of a table with a row a point."""
    labels: tuple[str, ...] = ()
    """The columns whose cells make sub-runs."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The tags of the columns that are not charted under their own names."""

    # What follows describes the result, and so can change without another pass.
    hparams: Mapping[str, Hparam] = field(default_factory=dict, compare=False)
    start_time: float | None = field(default=None, compare=False)
    notices: tuple[Notice, ...] = field(default=(), compare=False)
    reasons: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Why each counter and label was chosen, and why a counter was passed over."""

    @property
    def lanes(self) -> tuple[str, ...]:
        """The columns whose cells become part of a row's tags."""
        return (*filter(None, [self.split]), *self.long[:1])

    @cached_property
    def roles(self) -> frozenset[str]:
        """The columns that are not charted, because they say where the others' points belong."""
        clock = [self.clock.column] if self.clock else []
        counters = () if self.charts_counters else self.counters
        return frozenset([*counters, *self.lanes, *self.labels, *clock])

    def charted(self, columns: Iterable[str]) -> list[str]:
        roles = self.roles
        return [name for name in columns if name not in roles and not is_unnamed(name)]

    @property
    def step_name(self) -> str:
        """For people to read."""
        if self.trials:
            return f"(a run for each {', '.join(self.trials.keys) or 'row'})"
        names = [_STEPS_WITHOUT_NAMES.get(name, name) for name in self.counters]
        return ", ".join(names) or ROW_NUMBER
