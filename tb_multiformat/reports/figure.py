"""Draws a chart with matplotlib, at a size and in a style that suit a paper."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter

from tb_multiformat.model.run import escape_controls
from tb_multiformat.model.series import Floats
from tb_multiformat.reports.charts import PALETTE, Chart, Line, Panel
from tb_multiformat.reports.curves import TIME
from tb_multiformat.reports.printing import shortened

MOST_IN_A_LEGEND = 40

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.min_exponent": 4,
    "axes.xmargin": 0.02,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "savefig.dpi": 200,
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "",
}
_DASHES = ("-", "--", ":", "-.")
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
"""So that the same logs give the same file."""
_TIME_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_INCHES_A_LETTER, _INCHES_A_LINE = 0.072, 0.19
_MOST_LETTERS = 60
_MOST_MARKED_POINTS = 12


@dataclass(frozen=True)
class Look:
    """How a chart is drawn. Whatever is None is worked out."""

    log_x: bool = False
    log_y: bool = False
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    ncols: int | None = None
    size: tuple[float, float] | None = None
    """Of the whole figure, in inches."""


def rendered(chart: Chart, look: Look, form: str, report: Callable[[int, int], None]) -> bytes:
    """`form` is `pdf`, `svg` or `png`. `report` gets how many panels are done, and of how many."""
    with mpl.rc_context(_STYLE):
        file = io.BytesIO()
        draw(chart, look, report).savefig(file, format=form, metadata=_UNDATED.get(form))
    return file.getvalue()


def draw(chart: Chart, look: Look, report: Callable[[int, int], None]) -> Figure:
    panels = chart.panels
    ncols = min(look.ncols or _columns(panels), len(panels))
    nrows = math.ceil(len(panels) / ncols)
    wide, high = (4.6, 3.0) if len(panels) == 1 else (3.2, 2.2) if ncols < 3 else (2.3, 1.85)
    if all(not panel.axis for panel in panels):
        high = max(1.2, 0.7 + _INCHES_A_LINE * max(len(panel.lines) for panel in panels))
        wide = 3 + _INCHES_A_LETTER * min(max(map(len, chart.legend)), _MOST_LETTERS)
    figure = Figure(look.size or (wide * ncols, high * nrows), layout="constrained")
    grid = figure.add_gridspec(nrows, ncols)
    for at, panel in enumerate(panels):
        axes = figure.add_subplot(grid[divmod(at, ncols)])
        if panel.axis:
            _draw_curves(axes, panel, look)
        else:
            _draw_scores(axes, panel, chart.legend, look)
        axes.set_title(_plain(panel.facet, round(wide / _INCHES_A_LETTER) - 4))
        # A label that the neighbour has too is written once, at the edge.
        if (
            at + ncols < len(panels)
            and panel.axis
            and panels[at + ncols].axis == panel.axis != TIME
        ):
            axes.set_xlabel("")
        if at % ncols and panels[at - 1].metric == panel.metric:
            axes.set_ylabel("")
        report(at + 1, len(panels))
    _add_legend(figure, chart, may_grow=look.size is None)
    return figure


def _columns(panels: Sequence[Panel]) -> int:
    """A row a metric where that is a full grid, and otherwise about a square."""
    metrics, facets = {each.metric for each in panels}, {each.facet for each in panels}
    if len(metrics) > 1 and 1 < len(facets) <= 6 and len(metrics) * len(facets) == len(panels):
        return len(facets)
    side = min(math.ceil(math.sqrt(len(panels))), 8)
    return min(side, side + 1, key=lambda ncols: -len(panels) % ncols)


def _pen(color: int) -> dict[str, Any]:
    turn, at = divmod(color, len(PALETTE))
    return {"color": PALETTE[at], "linestyle": _DASHES[turn % len(_DASHES)]}


def _draw_curves(axes: Axes, panel: Panel, look: Look) -> None:
    curves = [x for line in panel.lines for x in (line.x, *(s.x for s in line.seeds)) if len(x)]
    end = max(float(x.max()) for x in curves)
    label, unit = panel.axis, 1
    if panel.axis == TIME:
        name, unit = next((each for each in _TIME_UNITS if end >= 3 * each[1]), _TIME_UNITS[-1])
        label = f"time ({name})"
    for line in panel.lines:
        _draw_line(axes, line, unit, look)
    if look.log_x:
        axes.set_xscale("log", nonpositive="mask")
    else:
        is_whole = unit == 1 and all((x == np.round(x)).all() for x in curves)
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=is_whole))
        if end / unit >= 10_000:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if look.log_y:
        axes.set_yscale("log")
    if look.log_x and np.ptp(np.log10(axes.get_xlim())) > 1:
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlim=look.xlim, ylim=look.ylim)
    axes.set_xlabel(_plain(label) if look.xlabel is None else look.xlabel)
    axes.set_ylabel(_plain(panel.metric, 32) if look.ylabel is None else look.ylabel)


def _draw_line(axes: Axes, line: Line, unit: int, look: Look) -> None:
    pen = _pen(line.color)
    for seed in line.seeds:
        x, y = _in_view(look, seed.x / unit, seed.y)
        axes.plot(x, y, **pen, linewidth=0.6, alpha=0.55, marker="." if len(x) == 1 else "")
        if seed.state in ("diverged", "failed"):
            _mark_end(axes, x, y, pen["color"])
    x, y, spread = _in_view(
        look, line.x / unit, line.y, 0 * line.y if line.spread is None else line.spread
    )
    marker = "o" if len(line.x) <= _MOST_MARKED_POINTS else ""
    axes.plot(x, y, **pen, linewidth=1.4, marker=marker, markersize=3, zorder=3)
    if line.spread is not None and len(x) == 1:
        axes.errorbar(x, y, spread, color=pen["color"], capsize=2)
    elif line.spread is not None:
        axes.fill_between(x, y - spread, y + spread, color=pen["color"], alpha=0.18, linewidth=0)
    if line.ends_badly:
        _mark_end(axes, x, y, pen["color"])


def _in_view(look: Look, x: Floats, *values: Floats) -> list[Floats]:
    """The points within `xlim` and their neighbours, so that the rest do not stretch the y axis."""
    low, high = sorted(look.xlim or (-math.inf, math.inf))
    is_hidden = np.ones(len(x), np.bool_) if len(x) > 1 else np.zeros(len(x), np.bool_)
    crosses = (np.maximum(x[:-1], x[1:]) > low) & (np.minimum(x[:-1], x[1:]) < high)
    is_hidden[:-1] &= ~crosses
    is_hidden[1:] &= ~crosses
    return [x, *(np.where(is_hidden | np.isinf(each), np.nan, each) for each in values)]


def _mark_end(axes: Axes, x: Floats, y: Floats, color: str) -> None:
    """A cross on the last finite point of a curve that diverged or failed."""
    last = np.flatnonzero(np.isfinite(y))[-1:]
    axes.plot(x[last], y[last], "x", color=color, markersize=6, markeredgewidth=1.4, zorder=4)


def _draw_scores(axes: Axes, panel: Panel, legend: Sequence[str], look: Look) -> None:
    """Final scores have no curve, so each group is a dot with its spread, beside its name."""
    names = [legend[line.color] for line in panel.lines]
    names = [
        name if name and names.count(name) == 1 else line.label
        for name, line in zip(names, panel.lines, strict=True)
    ]
    for at, line in enumerate(panel.lines):
        color = _pen(line.color)["color"]
        for seed in line.seeds:
            axes.plot(seed.y, [at] * len(seed.y), "|", color=color, alpha=0.55)
        axes.errorbar(
            line.y, [at] * len(line.y), xerr=line.spread, fmt="o", color=color, ms=4, capsize=2
        )
    axes.set_yticks(range(len(names)), list(map(_plain, names)))
    axes.set_xscale("log" if look.log_y else "linear")
    axes.margins(x=0.06)
    axes.set(xlim=look.ylim, ylim=(len(names) - 0.5, -0.5))
    axes.set_xlabel(_plain(panel.metric) if look.ylabel is None else look.ylabel)


def _add_legend(figure: Figure, chart: Chart, *, may_grow: bool) -> None:
    """Below the panels, in as many columns as fit."""
    colors = sorted({line.color for panel in chart.panels if panel.axis for line in panel.lines})
    names = [_plain(chart.legend[color]) for color in colors]
    if not any(names) or len(names) > MOST_IN_A_LEGEND:
        return
    width, height = figure.get_size_inches()
    needed = 0.6 + _INCHES_A_LETTER * max(map(len, names))
    fitting = max(int(width / needed), 1)
    nrows = math.ceil(len(names) / fitting)
    legend = figure.legend(
        [Line2D([], [], **_pen(color), linewidth=2) for color in colors],
        ["entry"] * len(names),  # matplotlib would skip a name that starts with an underscore.
        loc="outside lower center",
        ncols=math.ceil(len(names) / nrows),
        title=_plain(chart.legend_title),
        columnspacing=1.4,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    if may_grow:
        figure.set_size_inches(
            max(width, needed + 0.2),
            height + _INCHES_A_LINE * (nrows + 1 + bool(chart.legend_title)),
        )


def _plain(text: str, most: int = _MOST_LETTERS) -> str:
    """A name from a log. Between dollar signs, matplotlib would read it as a formula."""
    return shortened(escape_controls(text), most).replace("$", r"\$")
