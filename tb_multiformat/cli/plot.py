"""`tb-multiformat plot`."""

from __future__ import annotations

import importlib.util
import itertools
import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tb_multiformat.cli.common import (
    complain,
    config_option,
    local_path,
    logdir_argument,
    progress,
)
from tb_multiformat.cli.study_options import (
    filled,
    keys_option,
    one_line_errors,
    read_study,
    selection_of,
    study_options,
)

if TYPE_CHECKING:
    from tb_multiformat.reports.charts import Chart
    from tb_multiformat.reports.queries import ChartQuery
    from tb_multiformat.reports.study import Study

_FORMS = ("pdf", "svg", "png")
_MOST_POINTS = 4000
_MOST_PANELS = 200


def _limits(
    _context: click.Context, _parameter: click.Parameter, ends: tuple[float, float] | None
) -> tuple[float, float] | None:
    if ends and not (all(map(math.isfinite, ends)) and ends[0] != ends[1]):
        raise click.BadParameter("give two different numbers")
    return ends


@click.command()
@logdir_argument
@click.option("-o", "--output", metavar="FILE", help="A .pdf, .svg or .png; by default a new PDF.")
@study_options
@keys_option("--color", "A colour for each value of this hparam, such as method.")
@keys_option("--facet", "A panel for each value of this hparam, such as task.")
@click.option("--x", metavar="AXIS", help="step, epoch, time, another tag, or an hparam.")
@click.option("--smooth", metavar="WEIGHT", default=0.0, help="As in TensorBoard, such as 0.6.")
@click.option("--seeds", is_flag=True, help="Draw each seed too.")
@click.option("--hide", "hidden", metavar="ROW", multiple=True, help="A row of compare to omit.")
@click.option("--log-x", is_flag=True, help="A logarithmic x axis.")
@click.option("--log-y", is_flag=True, help="A logarithmic y axis.")
@click.option("--xlim", metavar="FROM TO", type=(float, float), callback=_limits, help="x range.")
@click.option("--ylim", metavar="FROM TO", type=(float, float), callback=_limits, help="y range.")
@click.option("--xlabel", help="In place of the axis's name.")
@click.option("--ylabel", help="In place of the tag.")
@click.option("--ncols", metavar="N", type=click.IntRange(1), help="Panels in a row.")
@click.option(
    "--size",
    metavar="WIDTH HEIGHT",
    type=click.FloatRange(1, 100),
    nargs=2,
    help="Of the figure, in inches.",
)
@config_option
def plot(logdir: str, output: str | None, config: str | None, **options: Any) -> None:
    """Draw the mean and spread of each group of seeds, as PDF, SVG or PNG."""
    path = Path(output).expanduser() if output else _new_file(logdir)
    if (form := path.suffix.lower().removeprefix(".")) not in _FORMS:
        raise click.UsageError(f"{output!r} must end in .pdf, .svg or .png")
    if importlib.util.find_spec("matplotlib") is None:
        raise click.UsageError('plot needs matplotlib: pip install "tb-multiformat[plot]"')
    from tb_multiformat.reports.figure import MOST_IN_A_LEGEND, Look, rendered
    from tb_multiformat.reports.queries import ChartQuery

    with one_line_errors():
        query = filled(ChartQuery, options | {"selection": selection_of(options)})
        study = read_study(logdir, config)
        with progress("Averaging"):
            chart = _chart(study, query)
    notes = list(chart.notes)
    if not chart.panels:
        raise click.UsageError(f"nothing to draw: {notes[-1] if notes else 'no run has a curve'}")
    if len(chart.panels) > _MOST_PANELS:
        raise click.UsageError(f"that is {len(chart.panels)} panels; choose with --tag or --where")
    if len(chart.legend) > MOST_IN_A_LEGEND and any(panel.axis for panel in chart.panels):
        notes.append(f"{len(chart.legend)} colours get no legend; see --color, --facet and --where")
    if any(len({e.color for e in p.lines}) < len(p.lines) for p in chart.panels if p.axis):
        notes.append("some lines of a panel share a colour; --group-by would average them")
    with progress("Drawing") as report, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            content = rendered(chart, filled(Look, options), form, report)
        except ValueError as error:  # Such as a formula in a label, or nothing for a log axis.
            raise click.UsageError(f"cannot draw it: {' '.join(str(error).split())}") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    for note in (*notes, *(str(each.message) for each in caught[:1])):
        complain(note)
    click.echo(f"Wrote {path}.")


def _new_file(logdir: str) -> Path:
    """`figure.pdf` or the first free name like it. Unasked, nothing is written in a logdir."""
    if (folder := local_path(logdir)) and Path.cwd().is_relative_to(folder):
        raise click.UsageError("this folder is part of the logdir, so name a file with -o")
    names = (f"figure-{count}.pdf" if count > 1 else "figure.pdf" for count in itertools.count(1))
    return next(path for path in map(Path, names) if not path.exists())


def _chart(study: Study, query: ChartQuery) -> Chart:
    """Seeds are averaged unasked. Where the colours run out, an hparam gives the panels."""
    from tb_multiformat.reports.charts import PALETTE

    if not (query.selection.group_over or query.selection.group_by):
        query = replace(query, selection=replace(query.selection, group_over=study.seed_keys))
    chart = study.chart(query, _MOST_POINTS)
    if len(chart.legend) > len(PALETTE) and not (query.color or query.facet or query.x):
        for key in list(study.hparams)[:2] if any(panel.axis for panel in chart.panels) else ():
            faceted = study.chart(replace(query, facet=(key,)), _MOST_POINTS)
            if len(faceted.legend) <= len(PALETTE) and len(faceted.panels) <= _MOST_PANELS:
                return faceted
    return chart
