"""`tb-multiformat compare`."""

from __future__ import annotations

import json
import math
import os
import shutil
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from tb_multiformat.cli.common import config_option, logdir_argument, progress
from tb_multiformat.model.notice import nearest
from tb_multiformat.reports.describe import json_number
from tb_multiformat.reports.spreadsheets import as_csv
from tb_multiformat.scan.options import StoreOptions

if TYPE_CHECKING:
    import pandas as pd

    from tb_multiformat.reports.comparison import Column

_FORMS = ("csv", "json", "markdown", "latex")
_LOGGED = ("first", "last", "first.mean", "last.mean", "at_best.mean")
"""Where one of these is NaN although every run has points, one has diverged or failed."""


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
    from tb_multiformat.reports import printing
    from tb_multiformat.reports.best_steps import split_direction
    from tb_multiformat.reports.comparison import (
        for_a_report,
        telling_columns,
        without_bare_parents,
    )
    from tb_multiformat.reports.study import study_table
    from tb_multiformat.reports.summary import UnclearNameError
    from tb_multiformat.runs.best import direction_for

    try:
        with progress("Reading") as report:
            whole = read_whole_runs(logdir, StoreOptions(settings_file=config), report)
        table = study_table(
            whole.runs,
            whole.snapshot,
            runs=runs or None,
            tags=tags or None,
            group_over=group_over,
            at_best=at_best,
        )
    except UnclearNameError as error:
        raise click.UsageError(str(error)) from None
    key = _column_named(sort, list(table.columns)) if sort else table.columns[0]
    table = table.sort_values(key, ascending=not descending, kind="stable")
    if forms["json"]:
        click.echo(json.dumps(_records(table), indent=2, allow_nan=False))
    elif forms["csv"]:
        click.echo(as_csv(_rows(table)), nl=False)
    elif shows_all and not asked:
        click.echo(printing.aligned([list(map(printing.plain_cell, row)) for row in _rows(table)]))
    else:
        table = without_bare_parents(table)
        judge, way = split_direction(at_best or "")
        settings = {**whole.snapshot.logdirs[0].best, **({judge: way} if way else {})}
        columns = telling_columns(table, lambda tag: direction_for(tag, settings), judge)
        if asked:
            write = printing.as_markdown if forms["markdown"] else printing.as_latex
            click.echo(
                write(_records(table), for_a_report(table, columns, shows_all or bool(tags)))
            )
        else:
            click.echo(_as_text(table, columns, key))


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


def _as_text(table: pd.DataFrame, columns: list[Column], sorted_by: str) -> str:
    """In a pipe, nothing is left out for width."""
    from tb_multiformat.reports.comparison import Column
    from tb_multiformat.reports.printing import as_text

    if all(column.key != sorted_by for column in columns):
        title = sorted_by.removesuffix(".mean") if "group" in table else sorted_by
        columns = [columns[0], Column(sorted_by, title, title, "other"), *columns[1:]]
    has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
    width = shutil.get_terminal_size().columns if has_width else None
    return as_text(_records(table), columns, width, sorted_by)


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
            if value is None and (record.get(counts.get(name)) or 0) >= record.get("runs", 1):
                record[name] = json_number(math.nan)
            elif isinstance(value, float):
                record[name] = json_number(value)
    return records


def _rows(table: pd.DataFrame) -> list[Iterable[Any]]:
    return [list(table.columns), *(record.values() for record in _records(table))]
