"""A figure as plain data: panels of lines. `plot` and the Compare tab only draw it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tb_multiformat.model.run import Run, as_path
from tb_multiformat.model.series import Floats
from tb_multiformat.reports.curves import GroupCurve, Points
from tb_multiformat.reports.queries import ChartQuery
from tb_multiformat.reports.rows import Row, differing, first_of, in_natural_order, value_names
from tb_multiformat.reports.spreads import spread_factor
from tb_multiformat.runs.rows import nearest_row
from tb_multiformat.runs.seeds import State

PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"),
    *("#882255", "#999933", "#777777", "#332288"),
)
"""Okabe and Ito's colours and then Paul Tol's, which the colour-blind can tell apart."""

_MOST_KEYS_IN_A_LEGEND = 3

CurveOf = Callable[[Row, str, str | None], GroupCurve | None]
"""Gives a row's curve of a tag, on an axis."""


class Seed(NamedTuple):
    """One run's own curve."""

    run: str
    state: State
    x: Floats
    y: Floats


@dataclass(frozen=True)
class Line:
    """One group's mean. It has no points if a seed lacks the curve, and then has `seeds`."""

    label: str
    """As in the table's first column."""
    color: int
    """Its place in `Chart.legend`."""
    x: Floats
    y: Floats
    spread: Floats | None
    """Half the band's height. None for a single run."""
    states: Mapping[str, State]
    """For each seed, whether or not it logged this metric."""
    seeds: Sequence[Seed]
    ends_badly: bool = False
    """Whether it is a curve over which a seed diverged or failed."""


@dataclass(frozen=True)
class Panel:
    """One metric of one facet. Curves in different units get a panel each."""

    metric: str
    facet: str
    """Such as `walker` or `lr=0.1`. Empty without facets."""
    axis: str
    """What x counts. `time` is in seconds. It is empty for final scores, which have one point."""
    lines: Sequence[Line]


@dataclass(frozen=True)
class Chart:
    """All the panels of a figure, and their one legend."""

    panels: Sequence[Panel]
    legend: Sequence[str]
    legend_title: str
    notes: Sequence[str]
    """What was left out, and why."""


def chart_of(
    rows: Sequence[Row],
    metrics: Sequence[str],
    runs: Mapping[str, Run],
    query: ChartQuery,
    curve_of: CurveOf,
    most_points: int | None,
    along: tuple[str, ...] = (),
) -> Chart:
    """The keys of `query` are spelled as the rows have them. `along` is an hparam that is x."""
    holders: dict[str, list[tuple[Row, str]]] = {metric: [] for metric in metrics}
    for metric, held in holders.items():
        for row in rows:
            tag = metric.removeprefix(f"{row.split}/") if row.split else metric
            if (tag != metric or not row.split) and any(tag in runs[n].series for n in row.names):
                held.append((row, tag))
    drawn = list({row.label: row for each in holders.values() for row, _ in each}.values())
    facets = value_names(drawn, query.facet, with_keys=True)
    places = value_names(drawn, query.facet + along, with_keys=True)
    keys = query.color or _telling_keys(drawn, places)
    colors = value_names(drawn, keys, with_keys=len(keys) > 1) if keys else _by_label(drawn, places)
    legend = {text: at for at, text in enumerate(dict.fromkeys(colors.values()))}
    panels: list[Panel] = []
    unplaced, partial = [], []
    for metric, held in holders.items():
        units = {e.unit for r, t in held for n in r.names if (e := runs[n].series.get(t))}
        x = query.x or ("step" if len(units) > 1 else None)
        lines: dict[str, dict[str, list[Line]]] = {facet: {} for facet in facets.values()}
        for row, tag in (each for each in held if each[0].label not in query.hidden):
            if (curve := curve_of(row, tag, x)) is None:
                unplaced.append(row.label)
                continue
            if curve.mean is None:
                partial.append(row.label)
            line = _line(row, curve, legend[colors[row.label]], query, most_points)
            lines[facets[row.label]].setdefault(curve.axis, []).append(line)
        panels += [
            Panel(metric, facet, axis, _joined(each) if along else sorted(each, key=_color))
            for facet, by_axis in lines.items()
            for axis, each in sorted(by_axis.items())
        ]
    notes = [
        *_note(unplaced, f"left out, for want of {query.x!r} beside the metric"),
        *_note(partial, "drawn as single seeds, since they have no mean"),
    ]
    return Chart(panels, list(legend), keys[0] if len(keys) == 1 else "", notes)


def _line(row: Row, curve: GroupCurve, color: int, query: ChartQuery, most: int | None) -> Line:
    members = [member or row.label for member in row.seeds.group.members]
    states = dict(zip(members, row.seeds.states, strict=True))
    seeds = []
    if query.seeds or curve.mean is None:
        by_path = {as_path(member): state for member, state in states.items()}
        for name, points in curve.seeds.items():
            state = by_path[nearest_row(name, by_path) or ""]
            seeds.append(Seed(name, state, *points.thinned(most)[:2]))
    mean = curve.mean or Points(seeds[0].x[:0], seeds[0].y[:0])
    x, y, deviation = mean.thinned(most)
    spread = None if deviation is None else deviation * spread_factor(query.spread, len(members))
    ends_badly = not {"diverged", "failed"}.isdisjoint(row.seeds.states)
    return Line(row.label, color, x, y, spread, states, seeds, ends_badly)


def _color(line: Line) -> int:
    return line.color


def _joined(points: Sequence[Line]) -> list[Line]:
    """One line of each colour's single points, unless two of them have the same x."""
    lines: list[Line] = []
    for color, alike in itertools.groupby(sorted(points, key=_color), _color):
        parts = sorted(alike, key=lambda part: part.x.tolist())
        x = np.concatenate([part.x for part in parts])
        if len(np.unique(x)) < len(x):
            lines += parts
            continue
        y = np.concatenate([part.y for part in parts])
        spread = np.concatenate([0 * e.y if e.spread is None else e.spread for e in parts])
        states = {seed: state for part in parts for seed, state in part.states.items()}
        seeds = [seed for part in parts for seed in part.seeds]
        lines.append(Line(parts[0].label, color, x, y, spread, states, seeds))
    return lines


def _setting(row: Row) -> str:
    """A row's label, less a split that the metric's name has."""
    return row.label.removesuffix(row.split).rstrip("/") or row.label


def _by_label(rows: Sequence[Row], facets: Mapping[str, str]) -> dict[str, str]:
    """Each row's own name, unless every panel has one line."""
    if len({_setting(row) for row in rows}) == len(set(facets.values())):
        return dict.fromkeys(facets, "")
    return {r.label: _setting(r) for r in sorted(rows, key=lambda r: in_natural_order(r.label))}


def _telling_keys(rows: Sequence[Row], facets: Mapping[str, str]) -> tuple[str, ...]:
    """A few hparams that tell the lines of each panel apart. Empty if there are none such."""
    settings = {(facets[row.label], _setting(row)): row.hparams for row in rows}

    def kinds(keys: Sequence[str]) -> int:
        return len({(facet, *map(each.get, keys)) for (facet, _), each in settings.items()})

    left = differing({name: each for (_, name), each in settings.items()})
    keys: list[str] = []
    while left and kinds(keys) < len(settings) and len(keys) < _MOST_KEYS_IN_A_LEGEND:
        keys.append(max(left, key=lambda key: (kinds([*keys, key]), -len(key))))
    return tuple(sorted(keys)) if kinds(keys) == len(settings) else ()


def _note(labels: Sequence[str], fate: str) -> list[str]:
    return [f"{first_of(labels)}: {fate}"] if labels else []
