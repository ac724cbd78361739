"""A study: the runs of a logdir, and every table and chart that can be asked of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import pandas as pd

from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.reports import comparison
from tb_multiformat.reports.best_steps import best_steps, no_direction, split_direction
from tb_multiformat.reports.charts import Chart, chart_of
from tb_multiformat.reports.comparison import Comparison, is_bookkeeping
from tb_multiformat.reports.curves import TIME, GroupCurve, group_curve
from tb_multiformat.reports.describe import scores_first
from tb_multiformat.reports.group_summary import GroupTable
from tb_multiformat.reports.queries import ChartQuery, Selection, TableQuery
from tb_multiformat.reports.rows import Row, RowFinder, differing, in_natural_order, split_of
from tb_multiformat.reports.summary import (
    Measure,
    RunTable,
    UnclearNameError,
    chosen,
    unknown,
    value_at_best,
    value_at_step,
)
from tb_multiformat.runs.best import best_point, direction_for
from tb_multiformat.runs.groups import is_one_of
from tb_multiformat.store.snapshot import Snapshot

_MOST_MAIN_METRICS = 4


class Study:
    """Answers `compare`, `summarize`, `plot` and the Compare tab, and remembers work for the next.

    `runs` are the snapshot's, merged with their event files. A query that names a key, tag or
    value that no run has raises `UnclearNameError`, with one line for the user.
    """

    def __init__(self, runs: Mapping[str, Run], snapshot: Snapshot) -> None:
        self.runs, self._snapshot = runs, snapshot
        self._finder, self._by_run = RowFinder(runs, snapshot), RunTable(runs)
        self._curves: Callable[[str | None, float], dict[object, GroupCurve | None]]
        self._curves = lru_cache(2)(lambda _x, _smooth: {})

    @property
    def seed_keys(self) -> tuple[str, ...]:
        """What to group over when nobody has said. Empty if no two runs differ only in a seed."""
        return self._finder.seed_keys

    @cached_property
    def metrics(self) -> list[str]:
        """Every metric, scores first. The tag `loss` of a run `a/val` is the metric `val/loss`."""
        return sorted(self._holders, key=scores_first)

    @cached_property
    def main_metrics(self) -> list[str]:
        """The few scores that most runs have, or other results if there is no score."""
        results = [each for each in self.metrics if not is_bookkeeping(each)]
        scores = [each for each in results if self.direction(each) or classify(each).is_score]
        found = scores or results or self.metrics
        most = max(map(self._holders.__getitem__, found), default=0)
        return [each for each in found if 4 * self._holders[each] >= most][:_MOST_MAIN_METRICS]

    @cached_property
    def hparams(self) -> dict[str, list[str]]:
        """The values of each hparam that varies. The one with most comes first, and seeds last."""
        rows = {name: run.hparams for name, run in self.runs.items() if run.hparams}
        values = {key: {e[key] for e in rows.values() if key in e} for key in differing(rows)}
        seeds = (*self.seed_keys, "seed")
        keys = sorted(values, key=lambda key: (is_one_of(key, seeds), -len(values[key])))
        return {k: list(map(hparam_text, sorted(values[k], key=in_natural_order))) for k in keys}

    def direction(self, tag: str, run: str | None = None) -> str | None:
        """`"min"` or `"max"`, by the settings of the run's logdir or else of the first."""
        logdirs = self._snapshot.logdirs
        first = logdirs[0].best if logdirs else {}
        return direction_for(tag, first if run is None else self._snapshot.best_for(run))

    def rows(self, selection: Selection) -> list[Row]:
        """The groups, with how each seed stands. A run in no group is a group of one."""
        return self._finder.rows(selection)

    def notes(self, selection: Selection) -> list[str]:
        """What a reader must know of how the runs were grouped."""
        notes = self._finder.why_ungrouped(selection)
        if selection.group_by and (
            keys := self._finder.mixed_keys(self.rows(selection), selection)
        ):
            named = ", ".join(map(repr, keys[:3])) + f" and {len(keys) - 3} more" * (len(keys) > 3)
            notes.append(f"runs that differ in {named} are averaged together")
        return notes

    def summary(self, query: TableQuery) -> pd.DataFrame:
        """Every statistic, with a row for each run or group."""
        selection, statistic = query.selection, statistic_of(query)
        self._finder.why_ungrouped(selection)
        names = self._finder.names(selection)
        held = {tag for name in names for tag in self.runs[name].series}
        tags = sorted(held & self._tags_of(self._metrics_named(query.tags)))
        direction = self._directions(query)
        steps = None
        more: dict[str, Measure] = {}
        if query.at_best:
            found = steps = best_steps(self.runs, query.at_best, self._snapshot.best_for)
            more[statistic] = lambda name, _, series: value_at_best(series, found.get(name))
        elif (step := query.at_step) is not None:
            more[statistic] = lambda _name, _tag, series: value_at_step(series, step)
        elif query.value != "last":
            if tags and not any(direction(name, tag) for name in names for tag in tags):
                raise no_direction(min(tags, key=scores_first))
            more[statistic] = lambda name, tag, series: _best(series, direction(name, tag))
        table = self._by_run.of(names, tags, more, steps)
        if selection.group_over or selection.group_by:
            groups = GroupTable(self.rows(selection), table, query.spread)
            columns = groups.names()
            for tag in tags:
                columns |= groups.statistics(tag)
                if query.value == "best-of-mean":
                    columns |= groups.best_of_mean(tag, self.runs, direction)
            columns |= {} if steps is None else groups.best_step(steps)
            table = pd.DataFrame(columns | groups.progress())
        key = comparison.column_named(query.sort or table.columns[0], table.columns, statistic)
        return table.sort_values(
            key, ascending=not query.descending, kind="stable", ignore_index=True
        )

    def table(self, query: TableQuery) -> Comparison:
        """The few columns of the summary that people read."""
        table, statistic = comparison.without_bare_parents(self.summary(query)), statistic_of(query)
        direction = self._directions(query)
        columns = comparison.telling_columns(
            table,
            lambda tag: direction(None, tag),
            split_direction(query.at_best or "")[0],
            statistic,
            query.spread,
            [self._finder.key_named(key) for key in query.hparams],
        )
        key = comparison.column_named(query.sort or table.columns[0], table.columns, statistic)
        if all(column.key != key for column in columns):
            columns.insert(1, comparison.plain_column(key, table, "other", query.spread))
        columns = [replace(each, sorts=each.key == key) for each in columns]
        keys = [k for each in columns for k in (each.key, each.spread) if k] + ["runs"]
        records = comparison.records_of(table, [key for key in keys if key in table])
        return Comparison(records, columns, self.notes(query.selection))

    def chart(self, query: ChartQuery, most_points: int | None = None) -> Chart:
        """Means are of every point. `most_points` then thins each curve."""
        if not 0 <= query.smooth < 1:
            raise UnclearNameError("smoothing is a weight from 0 to below 1, such as 0.6")
        if query.x not in (None, "step", "epoch", TIME, *self._holders, *self._tags):
            raise unknown(
                "no axis or tag is called", query.x or "", ["step", "epoch", TIME, *self.metrics]
            )
        color, facet = (tuple(map(self._finder.key_named, k)) for k in (query.color, query.facet))
        notes = self.notes(query.selection)

        def curve_of(row: Row, tag: str, x: str | None) -> GroupCurve | None:
            known, key = self._curves(x, query.smooth), (tag, row.seeds.group.members, *row.names)
            if key not in known:
                known[key] = group_curve(row, tag, self.runs, x, query.smooth)
            return known[key]

        chart = chart_of(
            self._finder.rows(query.selection, color + facet),
            self._metrics_named(query.tags) if query.tags else self.main_metrics,
            self.runs,
            replace(query, color=color, facet=facet),
            curve_of,
            most_points,
        )
        return replace(chart, notes=[*notes, *chart.notes])

    @cached_property
    def _spellings(self) -> Counter[tuple[str, str]]:
        """How many runs have each metric, by its name and its tag."""
        splits = ((split_of(name), run.series) for name, run in self.runs.items())
        return Counter((join(split, tag), tag) for split, tags in splits for tag in tags)

    @cached_property
    def _holders(self) -> Counter[str]:
        holders = Counter[str]()
        for (metric, _), count in self._spellings.items():
            holders[metric] += count
        return holders

    @cached_property
    def _tags(self) -> set[str]:
        return {tag for _, tag in self._spellings}

    def _metrics_named(self, patterns: Sequence[str]) -> list[str]:
        """In the order asked for. A pattern may fit the metric or its bare tag."""
        found: list[str] = []
        valid = {*self._holders, *self._tags}
        for pattern in patterns or ["*"]:
            name = pattern if pattern in valid else split_direction(pattern)[0]
            if not (names := chosen(valid, name)) and patterns:
                raise unknown("no run has the tag", name, valid)
            fitting = {metric for metric, tag in self._spellings if {metric, tag} & names}
            found += sorted(fitting, key=scores_first)
        return list(dict.fromkeys(found))

    def _directions(self, query: TableQuery) -> Callable[[str | None, str], str | None]:
        """Gives the direction for a run and a tag. What the query states comes first."""
        stated = {}
        for name, way in map(split_direction, (*query.tags, query.at_best or "")):
            if way:
                stated |= dict.fromkeys(self._tags_of(self._metrics_named([name])), way)
        return lambda run, tag: stated.get(tag) or self.direction(tag, run)

    def _tags_of(self, metrics: Sequence[str]) -> set[str]:
        wanted = set(metrics)
        return {tag for metric, tag in self._spellings if metric in wanted}


def statistic_of(query: TableQuery) -> str:
    """The name of the statistic that a table shows of each tag."""
    given = {
        "at_best": bool(query.at_best),
        "at_step": query.at_step is not None,
        query.value.replace("-", "_"): query.value != "last",
    }
    first, *others = [name for name, is_given in given.items() if is_given] or ["last"]
    if others:
        raise UnclearNameError("choose one of a value, a step, and a tag's best step")
    return first


def _best(series: Series, direction: str | None) -> float | None:
    point = best_point(series, direction) if direction else None
    return point[1] if point else None
