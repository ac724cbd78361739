"""The answers that a report carries, since it has no server to ask."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tb_multiformat.model.run import Hparam, Run
from tb_multiformat.reports.page import answers
from tb_multiformat.reports.page.view import View
from tb_multiformat.reports.study import Study
from tb_multiformat.reports.summary import matching

MOST_METRICS = 24
_STORED_POINTS = 300_000
_ABSOLUTE_PATH = re.compile(
    r"""(?:(?<![^\s=,;'"(\[@])|(?<=file://)|(?<=sqlite:///))(?:[A-Za-z]:[\\/]|\\\\|/(?!/))"""
    r"""[^\s,;'")\]]+"""
)


def stored_answers(study: Study, tags: Sequence[str], x: str, smooth: float) -> dict[str, Any]:
    """The curves of each metric on each axis, with their seeds, and the table for each choice."""
    outline = answers.outline(study)
    named = matching(study.metrics, tags, "no run has the tag")
    main = [each for each in study.metrics if each in named] if tags else study.main_metrics
    metrics = main if tags else [*dict.fromkeys([*main, *study.metrics])][:MOST_METRICS]
    view = View(tags=metrics, smooth=smooth, seeds=True)
    offered = [each for each in outline["metrics"] if each["name"] in metrics]
    units = {unit for each in offered for unit in each["units"]}
    axes = [*dict.fromkeys([x, "", *(each for each in outline["axes"] if {each} != units)])]
    judges = [each["name"] for each in offered if each["has_best"] and each["name"] in main]
    choices = ["last", *["best"] * bool(judges), *(f"best:{name}" for name in judges)]
    settings = answers.settings_by_row(study, view)
    shared = {key for _, pairs in settings for key, _ in pairs}
    points = _STORED_POINTS // len(axes)
    return {
        "outline": outline
        | {
            "metrics": [each | {"has_best": each["name"] in judges} for each in offered],
            "main": main,
            "axes": [each for each in axes if each],
            "hparams": [pair for pair in outline["hparams"] if pair[0] in shared],
        },
        "view": {"x": x, "smooth": smooth},
        "settings": settings,
        "charts": [(a, answers.chart(study, replace(view, x=a), points)) for a in axes],
        "tables": [(at, answers.table(study, replace(view, at=at))) for at in choices],
        "csv": [(at, answers.csv_lines(study, replace(view, at=at))) for at in choices],
    }


def without_absolute_paths(runs: Mapping[str, Run]) -> dict[str, Run]:
    """In each hparam, the folders that all its paths begin with become an ellipsis.

    Values that differ still differ, so the runs group as before.
    """
    folders: dict[str, set[str]] = {}
    for run in runs.values():
        for key, value in run.hparams.items():
            for path in _ABSOLUTE_PATH.findall(value) if isinstance(value, str) else ():
                folders.setdefault(key, set()).add(posixpath.dirname(_rooted(path).rstrip("/")))
    common = {key: posixpath.commonpath([f or "/" for f in each]) for key, each in folders.items()}

    def shortened(key: str, value: Hparam) -> Hparam:
        if key not in common or not isinstance(value, str):
            return value
        start = len(common[key].rstrip("/"))
        return _ABSOLUTE_PATH.sub(lambda path: "…" + _rooted(path[0])[start:], value)

    return {
        name: replace(run, hparams={k: shortened(k, v) for k, v in run.hparams.items()})
        for name, run in runs.items()
    }


def _rooted(path: str) -> str:
    """With single forward slashes, the first of them before any drive letter."""
    return re.sub(r"[\\/]+", "/", f"/{path}")
