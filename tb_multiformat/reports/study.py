"""A study: the runs of a logdir, and every table and chart that can be asked of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import pandas as pd

from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.reports import comparison
from tb_multiformat.reports.best_steps import best_steps, no_direction, split_direction
from tb_multiformat.reports.charts import Chart, chart_of
from tb_multiformat.reports.comparison import Comparison, is_bookkeeping
from tb_multiformat.reports.curves import TIME, GroupCurve, group_curve, last_point
from tb_multiformat.reports.describe import scores_first
from tb_multiformat.reports.group_summary import GroupTable
from tb_multiformat.reports.pivot import as_frame, pivot
from tb_multiformat.reports.queries import ChartQuery, Selection, TableQuery
from tb_multiformat.reports.rows import Row, RowFinder, differing, in_natural_order, split_of
from tb_multiformat.reports.summary import (
    HPARAMS,
    Measure,
    RunTable,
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
        return sorted({metric for metric, _ in self._spellings}, key=scores_first)

    @cached_property
    def main_metrics(self) -> list[str]:
        """The few scores that most runs have, or other results if there is no score."""
        return self._main_metrics_of((split_of(name), name) for name in self.runs)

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
        return self._finder.rows(selection, ())

    def notes(self, query: TableQuery) -> Sequence[str]:
        """What a reader must know of how a table's runs were grouped."""
        return self._pivot(query).notes if query.rows else self._grouping_notes(query.selection)

    def summary(self, query: TableQuery) -> pd.DataFrame:
        """Every statistic, with a row for each run or group. With `rows`, those of the cells."""
        if query.rows:
            return as_frame(self._pivot(query))
        selection, statistic = query.selection, query.statistic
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
        if shown := [HPARAMS + self._finder.key_named(each) for each in query.hparams]:
            others = {each for each in table.columns if each.startswith(HPARAMS)} - {key, *shown}
            table = table.drop(columns=list(others))
        return table.sort_values(
            key, ascending=not query.descending, kind="stable", ignore_index=True
        )

    def table(self, query: TableQuery) -> Comparison:
        """The few columns of the summary that people read."""
        if query.rows:
            return self._pivot(query)
        table, statistic = comparison.without_bare_parents(self.summary(query)), query.statistic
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
        return Comparison(records, columns, self.notes(query))

    def chart(self, query: ChartQuery, most_points: int | None = None) -> Chart:
        """Means are of every point. `most_points` then thins each curve."""
        along: tuple[str, ...] = ()
        if query.x and query.x not in (axes := {"step", "epoch", TIME, *self.metrics, *self._tags}):
            if not any(is_one_of(key, [query.x]) for key in self._finder.keys):
                raise unknown("no axis, tag or hparam is called", query.x, axes | self._finder.keys)
            along = (self._finder.key_named(query.x),)
        color, facet = (tuple(map(self._finder.key_named, k)) for k in (query.color, query.facet))
        notes = self._grouping_notes(query.selection, color + facet + along)
        rows = self._finder.rows(query.selection, color + facet + along)
        labels = (
            {row.label for each in (rows, self.rows(query.selection)) for row in each}
            if query.hidden
            else set()
        )
        for label in set(query.hidden) - labels:
            notes.append(str(unknown("there is no row to hide called", label, labels)))

        def curve_of(row: Row, tag: str, x: str | None) -> GroupCurve | None:
            if along:
                return last_point(row, tag, self.runs, along[0])
            known, key = self._curves(x, query.smooth), (tag, row.seeds.group.members, *row.names)
            if key not in known:
                known[key] = group_curve(row, tag, self.runs, x, query.smooth)
            return known[key]

        chart = chart_of(
            rows,
            self._metrics_for(query.tags, rows),
            self.runs,
            replace(query, color=color, facet=facet),
            curve_of,
            most_points,
            along,
        )
        return replace(chart, notes=[*notes, *chart.notes])

    def _pivot(self, query: TableQuery) -> Comparison:
        rows, columns = (tuple(map(self._finder.key_named, k)) for k in (query.rows, query.columns))
        keys = tuple(dict.fromkeys(rows + columns + query.selection.group_by))
        selection = replace(query.selection, group_by=keys)
        groups = self.rows(selection)
        wanted = self._metrics_for(query.tags, groups)
        wanted = wanted[:1] if columns and not query.tags else wanted
        flat = replace(query, selection=selection, rows=(), columns=(), across=(), sort=None)
        table = pivot(
            self.summary(replace(flat, tags=query.tags or tuple(wanted))),
            groups,
            [(metric, tag) for metric in wanted for tag in sorted(self._tags_of([metric]))],
            replace(query, rows=rows, columns=columns),
            partial(self._directions(query), None),
        )
        notes = [*self._grouping_notes(selection), *table.notes]
        if wanted and columns and not query.tags and len(self.metrics) > 1:
            notes.append(f"the cells are of {wanted[0]!r}; --tag chooses another")
        return replace(table, notes=notes)

    def _grouping_notes(self, selection: Selection, apart: tuple[str, ...] = ()) -> list[str]:
        notes = self._finder.why_ungrouped(selection)
        if selection.where and not self._finder.names(selection):
            notes.append(f"no run passes {' and '.join(map(str, selection.where))}")
        pooled = self._finder.rows(selection, apart) if selection.group_by else ()
        if keys := self._finder.mixed_keys(pooled, selection) if pooled else ():
            named = ", ".join(map(repr, keys[:3])) + f" and {len(keys) - 3} more" * (len(keys) > 3)
            notes.append(f"runs that differ in {named} are averaged together")
        return notes

    def _metrics_for(self, patterns: Sequence[str], rows: Sequence[Row]) -> list[str]:
        """Those asked for, or else the main ones of these rows."""
        runs = ((row.split, name) for row in rows for name in row.names)
        return self._metrics_named(patterns) if patterns else self._main_metrics_of(runs)

    def _main_metrics_of(self, runs: Iterable[tuple[str, str]]) -> list[str]:
        """`runs` are names, each after its split."""
        kinds = Counter((split, *self.runs[name].series) for split, name in runs)
        left = [({join(split, tag) for tag in tags}, n) for (split, *tags), n in kinds.items()]
        main: list[str] = []
        # Runs that have none of the metrics so far, such as another suite's, then add theirs.
        while (left := [each for each in left if each[0] and each[0].isdisjoint(main)]) and len(
            main
        ) < _MOST_MAIN_METRICS:
            holders = Counter[str]()
            for metrics, count in left:
                holders.update(dict.fromkeys(metrics, count))
            results = sorted(
                (each for each in holders if not is_bookkeeping(each)), key=scores_first
            )
            scores = [each for each in results if self.direction(each) or classify(each).is_score]
            found = scores or results or sorted(holders)
            most = max(map(holders.__getitem__, found))
            main += [each for each in found if 4 * holders[each] >= most]
        return main[:_MOST_MAIN_METRICS]

    @cached_property
    def _spellings(self) -> set[tuple[str, str]]:
        """Each metric's name, with its tag."""
        splits = ((split_of(name), run.series) for name, run in self.runs.items())
        return {(join(split, tag), tag) for split, tags in splits for tag in tags}

    @cached_property
    def _tags(self) -> set[str]:
        return {tag for _, tag in self._spellings}

    def _metrics_named(self, patterns: Sequence[str]) -> list[str]:
        """In the order asked for. A pattern may fit the metric or its bare tag."""
        found: list[str] = []
        valid = {*self.metrics, *self._tags}
        for pattern in patterns or ["*"]:
            name = pattern if pattern in valid else split_direction(pattern)[0]
            if not (names := chosen(valid, name)) and patterns:
                raise unknown("no run has the tag", name, valid)
            fitting = {metric for metric, tag in self._spellings if {metric, tag} & names}
            found += sorted(fitting, key=scores_first)
        return list(dict.fromkeys(found))

    def _directions(self, query: TableQuery) -> Callable[[str | None, str], str | None]:
        """Gives the direction for a run and a tag. What the query states comes first."""
        stated: dict[str, str] = {}
        for name, way in map(split_direction, (*query.tags, query.at_best or "")):
            if way:
                stated |= dict.fromkeys(self._tags_of(self._metrics_named([name])), way)
        return lambda run, tag: stated.get(tag) or self.direction(tag, run)

    def _tags_of(self, metrics: Sequence[str]) -> set[str]:
        wanted = set(metrics)
        return {tag for metric, tag in self._spellings if metric in wanted}


def _best(series: Series, direction: str | None) -> float | None:
    point = best_point(series, direction) if direction else None
    return point[1] if point else None
