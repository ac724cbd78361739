"""A table with one hparam down the side and another along the top, such as methods by tasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from tb_multiformat.model.run import join
from tb_multiformat.reports.comparison import Column, Comparison, records_of
from tb_multiformat.reports.queries import TableQuery
from tb_multiformat.reports.rows import Row, first_of, value_names
from tb_multiformat.reports.spreads import average
from tb_multiformat.reports.summary import HPARAMS, UnclearNameError, unknown

Cell = dict[str, Any]
"""A mean, its spread and its count, by those names."""


def pivot(
    summary: pd.DataFrame,
    groups: Sequence[Row],
    metrics: Sequence[tuple[str, str]],
    query: TableQuery,
    direction: Callable[[str], str | None],
) -> Comparison:
    """`summary` has a row for each of `groups`. `metrics` are names, each with its tag.

    The keys of `query` are spelled as the groups have them.
    """
    keys = (*query.rows, *query.columns)
    placed = [row for row in groups if any(key in row.hparams for key in keys)]
    sides = value_names(placed, query.rows, with_keys=False)
    tops = value_names(placed, query.columns, with_keys=True)
    records: dict[str, dict[str, Any]] = {
        sides[row.label]: {HPARAMS + key: row.hparams.get(key) for key in query.rows}
        for row in placed
    }
    cells = _cells(summary, placed, metrics, query, lambda label: (sides[label], tops[label]))
    filled = [
        (t, m) for t in dict.fromkeys(tops.values()) for m in dict(metrics) if (t, m) in cells
    ]
    is_one_each = len({top for top, _ in filled}) == len(filled)
    titles = {(t, m): t if t and is_one_each else f"{t} {m}".strip() for t, m in filled}
    ways = {metric: direction(tag) for metric, tag in metrics}
    columns = [Column(HPARAMS + key, key, key, "hparam") for key in query.rows]
    for (top, metric), title in titles.items():
        columns.append(
            Column(f"{title}.mean", title, title, "score", ways[metric], f"{title}.{query.spread}")
        )
        for side, record in records.items():
            cell = cells[top, metric].get(side, {})
            record |= {f"{title}.{key}": cell.get(key) for key in ("mean", query.spread, "count")}
    shown = list(dict.fromkeys(metric for _, metric in filled))
    for metric, across in ((each, across) for each in shown for across in query.across):
        title = across if len(shown) == 1 else f"{across} {metric}"
        columns.append(Column(title, title, title, "score", ways[metric]))
        for record in records.values():
            means = [record[f"{each}.mean"] for (_, m), each in titles.items() if m == metric]
            is_whole = all(isinstance(mean, float) for mean in means)
            record[title] = average(means, across) if is_whole else None
    used = {side for by_side in cells.values() for side in by_side}
    kept = [records[side] for side in dict.fromkeys(sides.values()) if side in used]
    left_out = [row.label for row in groups if row.names and row.label not in sides]
    notes = [f"{first_of(left_out)}: left out, for want of {keys[0]!r}"] if left_out else []
    if empty := [
        f"{side}, {titles[place]}"
        for place, by_side in cells.items()
        for side, cell in by_side.items()
        if cell["mean"] is None
    ]:
        notes.append(f"{first_of(empty)}: empty, since not every seed has a value")
    return Comparison(_sorted(kept, columns, query), columns, notes)


def as_frame(table: Comparison) -> pd.DataFrame:
    frame = pd.DataFrame(table.records)
    numbers = [key for key in frame.columns if not key.startswith(HPARAMS)]
    return frame.astype({k: "Int64" if k.endswith(".count") else "float64" for k in numbers})


def _cells(
    summary: pd.DataFrame,
    groups: Sequence[Row],
    metrics: Sequence[tuple[str, str]],
    query: TableQuery,
    place_of: Callable[[str], tuple[str, str]],
) -> dict[tuple[str, str], dict[str, Cell]]:
    """By the column's value and the metric, and then by the row's value.

    A job's own curve beats a like one below it, such as an earlier pass's.
    """
    by_label = {row.label: row for row in groups}
    cells: dict[tuple[str, str], dict[str, Cell]] = {}
    holders: dict[tuple[str, str, str], str] = {}
    for metric, tag in metrics:
        keys = {k: f"{tag}.{query.statistic}.{k}" for k in ("mean", query.spread, "count")}
        if keys["mean"] not in summary:
            continue
        records = records_of(summary, ["group", *keys.values()])
        held = [
            (by_label[r["group"]], r)
            for r in records
            if r["group"] in by_label and r[keys["count"]]
        ]
        held = [(row, record) for row, record in held if join(row.split, tag) == metric]
        with_own = {row.seeds.group.members for row, _ in held if not row.path}
        for row, record in held:
            if not (row.path and row.seeds.group.members in with_own):
                side, top = place_of(row.label)
                if (rival := holders.setdefault((side, top, metric), row.label)) != row.label:
                    raise UnclearNameError(
                        f"{rival!r} and {row.label!r} both have {tag!r} for one cell; "
                        "choose with a filter, or add a key to the rows"
                    )
                cells.setdefault((top, metric), {})[side] = {k: record[c] for k, c in keys.items()}
    return cells


def _sorted(records: list[Cell], columns: Sequence[Column], query: TableQuery) -> list[Cell]:
    """By a column's title. Rows without a number there come last."""
    if query.sort is None or query.sort in query.rows[:1]:
        return records[::-1] if query.descending else records
    keys = {column.title: column.key for column in columns if column.role == "score"}
    if query.sort not in keys:
        raise unknown("there is no column to sort by called", query.sort, keys)
    key, sign = keys[query.sort], -1 if query.descending else 1
    return sorted(
        records, key=lambda r: (0, sign * r[key]) if isinstance(r[key], float) else (1, 0)
    )
