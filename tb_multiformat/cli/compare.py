"""`tb-multiformat compare`."""

from __future__ import annotations

import csv
import io
import json
import math
from typing import TYPE_CHECKING, Any

import click

from tb_multiformat.cli.common import config_option, logdir_argument, progress
from tb_multiformat.model.notice import nearest
from tb_multiformat.model.run import escape_controls
from tb_multiformat.reports.describe import json_number
from tb_multiformat.store.options import StoreOptions

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


@click.command()
@logdir_argument
@click.option("--sort", metavar="COLUMN", help="A column, an hparam, or a tag for its last value.")
@click.option("--descending", is_flag=True, help="Sort from the greatest down.")
@click.option("--run", "runs", metavar="GLOB", multiple=True, help="Only these runs.")
@click.option("--tag", "tags", metavar="GLOB", multiple=True, help="Only these tags.")
@click.option("--all", "shows_all", is_flag=True, help="Print every column, as CSV and JSON do.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@config_option
def compare(
    logdir: str,
    sort: str | None,
    descending: bool,
    runs: tuple[str, ...],
    tags: tuple[str, ...],
    shows_all: bool,
    as_csv: bool,
    as_json: bool,
    config: str | None,
) -> None:
    """Print a row a run: its status, the hparams that vary and each tag's last value."""
    if as_csv and as_json:
        raise click.UsageError("choose one of --csv and --json")
    from tb_multiformat.bridge.provider.whole_runs import read_whole_runs
    from tb_multiformat.reports.summary import summary_table

    with progress("Reading") as report:
        found = read_whole_runs(logdir, StoreOptions(settings_file=config), report).runs
        table = summary_table(found, runs or None, tags or None)
    key = _column_named(sort, list(table.columns)) if sort else "run"
    table = table.sort_values(key, ascending=not descending, kind="stable")
    if as_json:
        click.echo(json.dumps(_records(table), indent=2, allow_nan=False))
    elif as_csv:
        click.echo(_as_csv(table), nl=False)
    else:
        click.echo(_as_text(table, list(table) if shows_all else _telling_columns(table, key)))


def _column_named(name: str, columns: list[str]) -> str:
    for column in (name, f"{name}.last", f"hparams.{name}"):
        if column in columns:
            return column
    short = [column.removeprefix("hparams.").removesuffix(".last") for column in columns]
    raise click.UsageError(
        f"no column {name!r} to sort by; the nearest is {nearest(name, short)!r}"
    )


def _telling_columns(table: pd.DataFrame, key: str) -> list[str]:
    def tells(column: str) -> bool:
        if column.startswith("hparams."):
            return len(table) == 1 or table[column].nunique(dropna=False) > 1
        return column.endswith(".last") or (column == "status" and table[column].count() > 0)

    return [column for column in table.columns if column in ("run", key) or tells(column)]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """None where a run has no value, and text for a logged NaN or infinity."""
    records: list[Any] = table.astype(object).where(table.notna(), None).to_dict("records")
    for record in records:
        for name, value in record.items():
            tag, _, statistic = name.rpartition(".")
            if value is None and statistic in ("first", "last") and record.get(f"{tag}.count"):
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


def _as_text(table: pd.DataFrame, columns: list[Any]) -> str:
    from rich.cells import cell_len

    rows = [[escape_controls(column) for column in columns]]
    rows += [[_shown(record[column]) for column in columns] for record in _records(table)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = (zip(row, widths, strict=True) for row in rows)
    return "\n".join(
        "  ".join(c + " " * (w - cell_len(c)) for c, w in line).rstrip() for line in lines
    )


def _shown(cell: Any) -> str:
    if cell is None:
        return ""
    return f"{cell:.6g}" if isinstance(cell, float) else escape_controls(str(cell))
