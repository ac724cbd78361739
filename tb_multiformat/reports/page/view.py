"""What the page's controls are set to, and the queries that this stands for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tb_multiformat.reports.conditions import Condition
from tb_multiformat.reports.queries import ChartQuery, Selection, Spread, TableQuery
from tb_multiformat.reports.study import Study

_AT_BEST = "best:"


@dataclass(frozen=True)
class View:
    """The fields are those of `DEFAULT_VIEW` in `web/compare/view.js`."""

    tags: Sequence[str] = ()
    color: str = ""
    facet: str = ""
    x: str = ""
    smooth: float = 0.0
    log_x: bool = False
    log_y: bool = False
    where: Sequence[tuple[str, str, Sequence[str]]] = ()
    """Each is a key, an operator and values."""
    average: str = "seeds"
    """What a line is the mean of: its `seeds`, all runs of its `color` and facet, or `none`."""
    spread: Spread = "std"
    seeds: bool = False
    opened: Sequence[str] = ()
    """The rows whose single seeds are drawn, where not all rows' are."""
    hidden: Sequence[str] = ()
    left_out: Sequence[str] = ()
    """The rows that the page does not draw for their number. A command draws them."""
    draws_all: bool = False
    at: str = "last"
    """Where the table's values are taken: `last`, `best`, `best:TAG`, or at the `step`."""
    step: int = 0
    sort: str = ""
    descending: bool = False

    def selection(self, study: Study) -> Selection:
        where = tuple(Condition(key, sign, tuple(values)) for key, sign, values in self.where)
        if self.average == "color" and (keys := tuple(filter(None, (self.color, self.facet)))):
            return Selection(where=where, group_by=tuple(dict.fromkeys(keys)))
        if self.average == "none" and study.seed_keys:  # Told nothing, `plot` averages seeds.
            return Selection(where=where, group_by=("run",))
        return Selection(where=where, group_over=study.seed_keys)

    def chart_query(self, study: Study) -> ChartQuery:
        return ChartQuery(
            self.selection(study),
            tuple(self.tags),
            x=self.x or None,
            color=(self.color,) if self.color else (),
            facet=(self.facet,) if self.facet else (),
            smooth=self.smooth,
            spread=self.spread,
            seeds=self.seeds or bool(self.opened),
            hidden=tuple(self.hidden),
            log_x=self.log_x,
            log_y=self.log_y,
        )

    def table_query(self, study: Study) -> TableQuery:
        return TableQuery(
            self.selection(study),
            tuple(self.tags),
            value="best" if self.at == "best" else "last",
            at_step=int(self.step) if self.at == "step" else None,
            at_best=self.at.removeprefix(_AT_BEST) if self.at.startswith(_AT_BEST) else None,
            spread=self.spread,
            sort=self.sort or None,
            descending=self.descending,
        )
