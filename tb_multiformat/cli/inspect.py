"""`tb-multiformat inspect`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click

from tb_multiformat.cli.common import config_option, logdir_argument, progress
from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import escape_controls
from tb_multiformat.reports.describe import (
    describe_media,
    describe_notice,
    describe_run,
    describe_series,
)
from tb_multiformat.scan.options import DEFAULT_CAPACITY, StoreOptions
from tb_multiformat.store.store import Snapshot, Store, load_once


@click.command()
@logdir_argument
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--strict", is_flag=True, help="Exit with 1 if any data was dropped.")
@click.option("--columns", is_flag=True, help="Give each column's role, as for a single file.")
@config_option
def inspect(logdir: str, as_json: bool, strict: bool, columns: bool, config: str | None) -> int:
    """Show how a folder or a file is read, and what is left out.

    Event files are TensorBoard's own to read, and are not listed. Where they win a log's
    tag, it has their numbers.
    """
    with progress("Reading") as report:
        options = StoreOptions(DEFAULT_CAPACITY, settings_file=config)
        snapshot = _with_media_checked(load_once([(None, logdir)], options, report, warns=False))
        if snapshot.beside_events():
            from tb_multiformat.bridge.provider.overruled import as_it_would_be_served

            snapshot = as_it_would_be_served(snapshot)
    runs = [
        {
            **describe_run(run),
            "tags": {t: describe_series(s) for t, s in run.series.items()},
            "media": describe_media(run),
        }
        for _, run in sorted(snapshot.runs.items())
    ]
    notices = [describe_notice(notice) for notice in snapshot.notices]
    if as_json:
        found = snapshot.masker.known({"runs": runs, "notices": notices})
        click.echo(json.dumps(found, indent=2, allow_nan=False))
    else:
        explains = columns or os.path.isfile(logdir)
        lines = [line for run in runs for line in _run_lines(run, explains=explains)]
        lines += [f"{notice.level}: {notice}" for notice in snapshot.notices]
        lines.append(f"{_counted(len(runs), 'run')}, {_counted(len(notices), 'notice')}")
        click.echo("\n".join(map(escape_controls, snapshot.masker.known(lines))))
    return int(strict and any(notice.level == "dropped" for notice in snapshot.notices))


def _with_media_checked(store: Store) -> Snapshot:
    """A file that is past a limit gets its notice only when somebody asks for it."""
    shown = [each for run in store.snapshot.runs.values() for each in run.media.values()]
    is_short = [
        sum(len(p.items) for p in each.points(None)) < sum(map(len, each.items)) for each in shown
    ]
    return store.reload() if any(is_short) else store.snapshot


def _run_lines(run: dict[str, Any], *, explains: bool) -> Iterator[str]:
    yield f"run {run['name']}" + (f" ({run['status']})" if run["status"] else "")
    for file in run["files"]:
        step = f", step: {file['step']}" if file["step"] else ""
        updated = datetime.fromtimestamp(file["modified"]).astimezone()
        yield f"  file    {file['path']} ({file['reader']}{step}, updated {updated:%F %T})"
        for column in file["columns"] if explains else ():
            yield f"  column  {column['name']}: {column['role']} ({column['reason']})"
        for shape in file["shapes"]:
            yield f"  shape   {shape['sample']}"
            yield f"          gives {', '.join(shape['tags'])}"
    for tag, facts in run["tags"].items():
        steps = f"steps {facts['first_step']} to {facts['last_step']}"
        points = _counted(facts["points"], "point")
        yield f"  tag     {tag}: {points}, {steps}, last {facts['last']}"
    for tag, facts in run["media"].items():
        steps = f"{_counted(facts['steps'], 'step')}, {facts['first_step']} to {facts['last_step']}"
        yield f"  {facts['kind']:7} {tag}: {steps}"
    for name, value in run["hparams"].items():
        yield f"  hparam  {name} = {hparam_text(value)}"
    yield ""


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
