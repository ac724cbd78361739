"""`tb-multiformat compare`."""

from __future__ import annotations

import csv
import io
import json
import math
import os
import shutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from tb_multiformat.cli.common import config_option, logdir_argument, progress
from tb_multiformat.model.notice import nearest
from tb_multiformat.model.run import escape_controls
from tb_multiformat.reports.describe import json_number
from tb_multiformat.store.options import StoreOptions

if TYPE_CHECKING:
    import pandas as pd

    from tb_multiformat.reports.comparison import Column

_FORMULA_STARTS = ("=", "+", "-", "@")
_FORMS = ("csv", "json", "markdown", "latex")
_LOGGED = ("first", "last", "first.mean", "last.mean", "at_best.mean")
"""Where one of these is NaN although there are points, a run has diverged."""


@click.command()
@logdir_argument
@click.option("--sort", metavar="COLUMN", help="A column, an hparam, or a tag for the value shown.")
@click.option("--descending", is_flag=True, help="Sort from the greatest down.")
@click.option("--run", "runs", metavar="GLOB", multiple=True, help="Only these runs.")
@click.option("--tag", "tags", metavar="GLOB", multiple=True, help="Only these tags.")
@click.option(
    "--group-over",
    metavar="KEY",
    multiple=True,
    help="A row for the runs that differ only in this hparam, such as seed.",
)
@click.option(
    "--at-best",
    metavar="TAG",
    help="Values at the step where this tag was best. TAG:min and TAG:max say which way.",
)
@click.option("--all", "shows_all", is_flag=True, help="Print every column, as CSV and JSON do.")
@click.option("--csv", is_flag=True, help="Print CSV.")
@click.option("--json", is_flag=True, help="Print JSON.")
@click.option("--markdown", is_flag=True, help="Print a Markdown table, with the best in bold.")
@click.option("--latex", is_flag=True, help="Print a LaTeX table, with the best in bold.")
@config_option
def compare(
    logdir: str,
    sort: str | None,
    descending: bool,
    runs: tuple[str, ...],
    tags: tuple[str, ...],
    group_over: tuple[str, ...],
    at_best: str | None,
    shows_all: bool,
    config: str | None,
    **forms: bool,
) -> None:
    """Print a row a run: its scores, how far it got, and the hparams that vary."""
    if len(asked := [form for form in _FORMS if forms[form]]) > 1:
        raise click.UsageError(f"choose one of --{asked[0]} and --{asked[1]}")
    from tb_multiformat.bridge.provider.whole_runs import read_whole_runs
    from tb_multiformat.reports.best_steps import (
        UnclearMetricError,
        best_steps,
        direction_for,
        split_direction,
    )
    from tb_multiformat.reports.group_summary import group_table
    from tb_multiformat.reports.summary import summary_table

    with progress("Reading") as report:
        whole = read_whole_runs(logdir, StoreOptions(settings_file=config), report)
        try:
            steps = best_steps(whole.runs, at_best, whole.snapshot.best_for) if at_best else None
        except UnclearMetricError as error:
            raise click.UsageError(str(error)) from None
        table = summary_table(whole.runs, runs or None, tags or None, steps)
    if group_over:
        table = group_table(whole.runs, table, group_over)
    key = _column_named(sort, list(table.columns)) if sort else table.columns[0]
    table = table.sort_values(key, ascending=not descending, kind="stable")
    if forms["json"]:
        click.echo(json.dumps(_records(table), indent=2, allow_nan=False))
    elif forms["csv"]:
        click.echo(_as_csv(table), nl=False)
    else:
        judge, way = split_direction(at_best or "")
        settings = {**whole.snapshot.logdirs[0].best, **({judge: way} if way else {})}
        form = asked[0] if asked else "all" if shows_all else "text"
        every_tag = shows_all or bool(tags)
        click.echo(_printed(table, form, key, lambda t: direction_for(t, settings), every_tag))


def _column_named(name: str, columns: list[str]) -> str:
    shown = [name + ending for ending in ("", ".at_best", ".at_best.mean", ".last", ".last.mean")]
    for column in (*shown, f"hparams.{name}", f"{name}.mean"):
        if column in columns:
            return column
    short = [
        c.removeprefix("hparams.").removesuffix(".last.mean").removesuffix(".last") for c in columns
    ]
    raise click.UsageError(
        f"no column {name!r} to sort by; the nearest is {nearest(name, short)!r}"
    )


def _printed(
    table: pd.DataFrame,
    form: str,
    key: str,
    direction: Callable[[str], str | None],
    every_tag: bool,
) -> str:
    from tb_multiformat.reports import printing
    from tb_multiformat.reports.comparison import Column, telling_columns

    records = _records(table)
    if form == "all":
        rows = [list(table.columns), *(record.values() for record in records)]
        return printing.aligned([list(map(printing.plain_cell, row)) for row in rows])
    columns = telling_columns(table, direction)
    if form == "text":
        if all(column.key != key for column in columns):
            title = key.removesuffix(".mean") if "group" in table else key
            columns.insert(1, Column(key, title, title, "other"))
        has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
        width = shutil.get_terminal_size().columns if has_width else None
        return printing.as_text(records, columns, width, key)
    write = printing.as_markdown if form == "markdown" else printing.as_latex
    return write(records, _for_a_report(table, columns, every_tag))


def _for_a_report(table: pd.DataFrame, columns: list[Column], every_tag: bool) -> list[Column]:
    """What was tried, and then how it did. A group needs no name where its hparams say it all."""
    hparams = [each for each in columns if each.role == "hparam" and len(table) > 1]
    scores = [each for each in columns if each.role == "score"]
    others = [each for each in columns if each.role == "other" and (every_tag or not scores)]
    counts = [each for each in columns if each.key == "finished"]
    is_told = counts and hparams and not table.duplicated([each.key for each in hparams]).any()
    return [*([] if is_told else columns[:1]), *hparams, *scores, *others, *counts]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """None where a run has no value, and text for a logged NaN or infinity."""
    records: list[Any] = table.astype(object).where(table.notna(), None).to_dict("records")
    counts = {
        name: name.rpartition(".")[0] + ".count"
        for name in table.columns
        if name.endswith(tuple(f".{each}" for each in _LOGGED))
    }
    for record in records:
        for name, value in record.items():
            if value is None and record.get(counts.get(name)):
                record[name] = json_number(math.nan)
            elif isinstance(value, float):
                record[name] = json_number(value)
    return records


def _as_csv(table: pd.DataFrame) -> str:
    text = io.StringIO()
    rows = [list(table.columns), *(record.values() for record in _records(table))]
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str) or cell == json_number(-math.inf):
        return cell
    return (
        "'" + escape_controls(cell)
        if cell.lstrip().startswith(_FORMULA_STARTS)
        else escape_controls(cell)
    )
