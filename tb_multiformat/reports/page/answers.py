"""A study's answers to the page, as JSON. The types of `web/compare/view.js` describe them."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import join
from tb_multiformat.model.series import Floats
from tb_multiformat.reports.charts import PALETTE, Line, Panel
from tb_multiformat.reports.comparison import records_of
from tb_multiformat.reports.curves import TIME
from tb_multiformat.reports.page.view import View
from tb_multiformat.reports.printing import cell_text
from tb_multiformat.reports.rows import Row, split_of
from tb_multiformat.reports.spreadsheets import as_csv
from tb_multiformat.reports.study import Study

_POINTS_ON_SHOW = 12_000
_FEWEST_POINTS, _MOST_POINTS = 16, 500


def outline(study: Study, logdirs: Sequence[str] = ()) -> dict[str, Any]:
    """What the controls offer, and what they are set to at first. `logdirs` are their names."""
    units: dict[str, set[str]] = {}
    is_timed = False
    for name, run in study.runs.items():
        split = split_of(name)
        for tag, series in run.series.items():
            units.setdefault(join(split, tag), set()).add(series.unit)
            is_timed |= isinstance(series.wall_times, np.ndarray)
    counted = {*(classify(metric).unit for metric in units), *set().union(*units.values())}
    settings = [row.hparams for row in study.rows(View().selection(study))]
    # One that varies only within groups, such as the seed, would split them.
    between = [key for key in study.hparams if len({each.get(key) for each in settings}) > 1]
    described = [run.hparams for run in study.runs.values() if run.hparams]
    hparams = {
        key: values + [""] * any(key not in each for each in described)
        for key, values in study.hparams.items()
    }
    if len(logdirs) > 1:
        hparams.setdefault("logdir", [*dict.fromkeys(logdirs)])
    return {
        "runs": sum(bool(run.series) for run in study.runs.values()),
        "metrics": [
            {"name": name, "units": sorted(units[name]), "has_best": bool(study.direction(name))}
            for name in study.metrics
        ],
        "main": study.main_metrics,
        "axes": [unit for unit in ("step", "epoch") if unit in counted] + [TIME] * is_timed,
        "hparams": [*hparams.items()],
        "color": next(iter(between), ""),
        "palette": PALETTE,
    }


def chart(study: Study, view: View, points: int = _POINTS_ON_SHOW) -> dict[str, Any]:
    """The curves share about so many `points`. Hidden rows are included, for the page to hide."""
    left_out, opened = frozenset(view.left_out), set(view.opened)
    query = replace(view.chart_query(study), hidden=cast(Any, left_out))  # A set is faster.
    rows = [row for row in study.rows(query.selection) if row.label not in left_out]
    curves = sum(1 + len(row.names) * (view.seeds or row.label in opened) for row in rows)
    share = points // max(curves * len(view.tags), 1)
    found = study.chart(query, min(max(share, _FEWEST_POINTS), _MOST_POINTS))

    labels = {row.label for row in rows}
    holders: dict[str, list[Row]] = {}
    for row in rows:
        for member in row.seeds.group.members:
            holders.setdefault(member, []).append(row)

    def row_of(line: Line) -> str | None:
        """A colour or a facet by seed splits a row into lines with other labels."""
        if line.label in labels:
            return line.label
        fitting = [
            r for r in holders.get(next(iter(line.states)), ()) if line.label.endswith(r.path)
        ]
        return max(fitting, key=lambda row: len(row.path)).label if fitting else None

    def described(panel: Panel) -> dict[str, Any]:
        lines = [
            each if view.seeds or row in opened or not len(each.x) else _mean_only(each)
            for each in panel.lines
            if (row := row_of(each)) is not None or not left_out
        ]
        numbers = np.concatenate([[], *(a for line in lines for a in _arrays(line))], dtype="<f8")
        return {
            "metric": panel.metric,
            "facet": panel.facet,
            "axis": panel.axis,
            "lines": [[row_of(line), *_line(line)] for line in lines],
            "numbers": base64.b64encode(numbers.tobytes()).decode(),
        }

    return {
        "panels": [*map(described, found.panels)],
        "legend": found.legend,
        "legend_title": found.legend_title,
        "notes": found.notes,
    }


def _mean_only(line: Line) -> Line:
    return replace(line, seeds=()) if line.seeds else line


def _line(line: Line) -> list[object]:
    """With the lengths by which the page finds its `_arrays` among the panel's numbers."""
    seeds = [(seed.run, seed.state, len(seed.x)) for seed in line.seeds]
    return [line.label, line.color, len(line.x), line.spread is not None, seeds]


def _arrays(line: Line) -> Iterator[Floats]:
    yield from (line.x, line.y) if line.spread is None else (line.x, line.y, line.spread)
    for seed in line.seeds:
        yield from (seed.x, seed.y)


def table(study: Study, view: View) -> dict[str, Any]:
    """Every row, by name. The page sorts them by their values, and shows their text."""
    query = replace(view.table_query(study), sort=None, descending=False)
    found = study.table(query)
    seeds = {row.label: row.seeds for row in study.rows(query.selection)}
    columns = [each for each in found.columns if each.key != "updated"]
    rows = []
    for record in found.records:
        own = seeds[record[columns[0].key]]
        rows.append(
            {
                "values": [record[column.key] for column in columns],
                "texts": [cell_text(record, column) for column in columns],
                "seeds": [*zip(own.group.members, own.states, strict=True)],
            }
        )
    return {
        "columns": [{"key": c.key, "title": c.short_title, "role": c.role} for c in columns],
        "rows": rows,
    }


def table_as_csv(study: Study, view: View) -> str:
    """What `compare --csv` prints."""
    header, lines = csv_lines(study, view)
    return header + "".join(line for _, line in lines)


def csv_lines(study: Study, view: View) -> tuple[str, list[tuple[str, str]]]:
    """The header, and each row's label and line, which a report filters and sorts."""
    summary = study.summary(view.table_query(study))
    rows = ([*each.values()] for each in records_of(summary))
    return as_csv([list(summary.columns)]), [(row[0], as_csv([row])) for row in rows]


def settings_by_row(study: Study, view: View) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each row's hparams that vary, as text, by which a report colours and filters."""
    return [
        (row.label, [(k, hparam_text(row.hparams[k])) for k in study.hparams if k in row.hparams])
        for row in study.rows(view.selection(study))
    ]
