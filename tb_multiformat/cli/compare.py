"""`tb-multiformat compare`."""

from __future__ import annotations

import json
import os
import shutil
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from tb_multiformat.cli.common import complain, config_option, logdir_argument, progress
from tb_multiformat.cli.study_options import (
    filled,
    keys_option,
    one_line_errors,
    read_study,
    selection_of,
    study_options,
)
from tb_multiformat.reports.spreadsheets import as_csv

if TYPE_CHECKING:
    from tb_multiformat.reports.comparison import Comparison
    from tb_multiformat.reports.queries import TableQuery
    from tb_multiformat.reports.study import Study

_FORMS = ("csv", "json", "markdown", "latex")


@click.command()
@logdir_argument
@study_options
@click.option(
    "--value",
    type=click.Choice(["last", "best", "best-of-mean"]),
    default="last",
    help="Each run's last value (the default) or best, or the best of a group's mean curve.",
)
@click.option("--at-step", metavar="N", type=float, help="Values at this step, if it was reached.")
@click.option(
    "--at-best",
    metavar="TAG",
    help="Values at the step where this tag was best. TAG:min and TAG:max say which way.",
)
@keys_option("--rows", "A row for each value of this hparam, such as method.")
@keys_option("--columns", "With --rows, a column for each value of this hparam, such as task.")
@click.option(
    "--across",
    type=click.Choice(["mean", "median", "iqm"]),
    multiple=True,
    help="With --columns, add each row's mean, median or interquartile mean.",
)
@click.option("--transpose", is_flag=True, help="With --rows, print the table on its side.")
@keys_option("--hparams", "Show these hparams, in place of those that vary.")
@click.option("--digits", metavar="N", type=click.IntRange(0, 17), help="Decimals to print.")
@click.option("--sort", metavar="COLUMN", help="A column, an hparam, or a tag for the value shown.")
@click.option("--descending", is_flag=True, help="Sort from the greatest down.")
@click.option("--all", "shows_all", is_flag=True, help="Print every column, as CSV and JSON do.")
@click.option("--csv", is_flag=True, help="Print CSV.")
@click.option("--json", is_flag=True, help="Print JSON.")
@click.option("--markdown", is_flag=True, help="Print a Markdown table, with the best in bold.")
@click.option("--latex", is_flag=True, help="Print a LaTeX table, with the best in bold.")
@config_option
def compare(logdir: str, config: str | None, **options: Any) -> None:
    """Print a row a run or group: its scores, how far it got, and the hparams that vary."""
    if len(asked := [form for form in _FORMS if options[form]]) > 1:
        raise click.UsageError(f"choose one of --{asked[0]} and --{asked[1]}")
    form = asked[0] if asked else "all" if options["shows_all"] and not options["rows"] else "text"
    if options["transpose"] and (not options["rows"] or form in ("csv", "json")):
        raise click.UsageError("--transpose needs --rows, and a table that is not CSV or JSON")
    from tb_multiformat.reports.queries import TableQuery

    with one_line_errors():
        query = filled(TableQuery, options | {"selection": selection_of(options)})
        study = read_study(logdir, config)
        with progress("Comparing"):
            table = _whole(study, query) if form in ("csv", "json", "all") else study.table(query)
    for note in table.notes:
        complain(note)
    click.echo(_written(table, form, options))


def _whole(study: Study, query: TableQuery) -> Comparison:
    """Every column of the summary."""
    from tb_multiformat.reports.comparison import Column, Comparison, records_of

    summary = study.summary(query)
    columns = [Column(key, key, key, "other") for key in summary.columns]
    return Comparison(records_of(summary), columns, study.notes(query))


def _written(table: Comparison, form: str, options: dict[str, Any]) -> str:
    from tb_multiformat.reports import printing
    from tb_multiformat.reports.comparison import for_a_report

    records = table.records
    if form == "json":
        return json.dumps(records, indent=2, allow_nan=False)
    if form in ("csv", "all"):
        rows = [[column.key for column in table.columns], *(each.values() for each in records)]
        if form == "csv":
            return as_csv(rows).removesuffix("\n")
        return printing.aligned([list(map(printing.plain_cell, row)) for row in rows])
    table = replace(table, columns=[replace(c, decimals=options["digits"]) for c in table.columns])
    columns = table.columns
    if form == "text" and not options["rows"]:
        # In a pipe, nothing is left out for width.
        has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
        width = shutil.get_terminal_size().columns if has_width else None
        return printing.as_text(records, columns, width)
    if not options["rows"]:
        columns = for_a_report(table, options["shows_all"] or bool(options["tags"]))
    write = {"markdown": printing.as_markdown, "latex": printing.as_latex, "text": printing.as_grid}
    return write[form](records, columns, transposed=options["transpose"])
