"""`tb-multiformat compare`."""

from __future__ import annotations

import json
import os
import shutil
import sys

import click

from tb_multiformat.cli.common import complain, config_option, logdir_argument, progress
from tb_multiformat.reports.spreadsheets import as_csv
from tb_multiformat.scan.options import StoreOptions

_FORMS = ("csv", "json", "markdown", "latex")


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
    from tb_multiformat.reports.comparison import for_a_report, records_of
    from tb_multiformat.reports.queries import Selection, TableQuery
    from tb_multiformat.reports.study import Study
    from tb_multiformat.reports.summary import UnclearNameError

    query = TableQuery(
        Selection(runs, (), group_over), tags, at_best=at_best, sort=sort, descending=descending
    )
    try:
        with progress("Reading") as report:
            whole = read_whole_runs(logdir, StoreOptions(settings_file=config), report)
        study = Study(whole.runs, whole.snapshot)
        summary, table = study.summary(query), study.table(query)
    except UnclearNameError as error:
        raise click.UsageError(str(error)) from None
    for note in table.notes:
        complain(note)
    rows = [list(summary.columns), *(record.values() for record in records_of(summary))]
    if forms["json"]:
        click.echo(json.dumps(records_of(summary), indent=2, allow_nan=False))
    elif forms["csv"]:
        click.echo(as_csv(rows), nl=False)
    elif shows_all and not asked:
        click.echo(printing.aligned([list(map(printing.plain_cell, row)) for row in rows]))
    elif asked:
        write = printing.as_markdown if forms["markdown"] else printing.as_latex
        click.echo(write(table.records, for_a_report(table, shows_all or bool(tags))))
    else:
        has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
        width = shutil.get_terminal_size().columns if has_width else None
        click.echo(printing.as_text(table.records, table.columns, width))
