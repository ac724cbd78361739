"""`tb-multiformat report`."""

from __future__ import annotations

import posixpath
from pathlib import Path

import click

from tb_multiformat.cli.common import complain, config_option, local_path, logdir_argument, progress
from tb_multiformat.cli.study_options import one_line_errors, read_runs
from tb_multiformat.model.run import printable


@click.command()
@logdir_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="study.html",
    show_default=True,
    help="The file to write.",
)
@click.option("--tag", "tags", metavar="GLOB", multiple=True, help="Only these metrics.")
@click.option("--x", metavar="AXIS", default="", help="Open on this axis, which may be a metric.")
@click.option("--smooth", metavar="WEIGHT", default=0.0, help="Smooth the curves, as in 0.6.")
@config_option
def report(
    logdir: str, output: Path, tags: tuple[str, ...], x: str, smooth: float, config: str | None
) -> None:
    """Write the Compare tab as one HTML file, which opens offline."""
    from tb_multiformat.bridge.compare.report import report_html
    from tb_multiformat.reports.page.stored import (
        MOST_METRICS,
        stored_answers,
        without_absolute_paths,
    )
    from tb_multiformat.reports.study import Study

    whole = read_runs(logdir, config)
    study = Study(without_absolute_paths(whole.runs), whole.snapshot)
    if not study.metrics:
        raise click.UsageError("no run has a metric; `tb-multiformat inspect` says why")
    with one_line_errors(), progress("Averaging"):
        stored = stored_answers(study, tags, x, smooth)
    local = local_path(logdir)
    name = local.name if local else posixpath.basename(logdir.partition("?")[0].rstrip("/"))
    title = printable(whole.snapshot.masker.path(name.rpartition("@")[2] if not local else name))
    output.write_text(report_html(title, stored), "utf-8")
    if not tags and len(study.metrics) > MOST_METRICS:
        complain(f"it holds {MOST_METRICS} of {len(study.metrics):,} metrics; --tag chooses others")
    click.echo(f"Wrote {printable(str(output))}.")
