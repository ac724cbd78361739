"""What was understood of a logdir, as plain data for `inspect` and the Sources tab."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import settle_types
from tb_multiformat.model.media import HPARAMS_TAG
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, printable
from tb_multiformat.model.series import Series


def json_number(value: float) -> float | str:
    """JSON has no NaN or infinity, so they are text."""
    return value if math.isfinite(value) else json.dumps(value)


def scores_first(tag: str) -> tuple[bool, bool, str]:
    """A sort key: held-out scores, other scores, and then the rest."""
    name = classify(tag)
    return not (name.is_score or name.direction), not name.is_held_out, tag


def describe_run(run: Run) -> dict[str, Any]:
    return {
        "name": run.name,
        "status": run.status,
        "files": [
            {
                "path": printable(source.path),
                "reader": source.reader,
                "step": printable(source.step),
                "modified": source.modified,
                "columns": [
                    {"name": name, "role": role, "reason": reason}
                    for name, role, reason in source.columns
                ],
                "shapes": [each._asdict() for each in source.shapes],
            }
            for source in run.sources
        ],
        "hparams": settle_types([run.hparams])[0],
    }


def describe_series(series: Series) -> dict[str, Any]:
    (first_step, _, first), (last_step, _, last) = series.point(0), series.point(-1)
    finite = series.values[np.isfinite(series.values)]
    return {
        "points": series.count,
        "first_step": first_step,
        "last_step": last_step,
        "first": json_number(first),
        "last": json_number(last),
        "min": float(finite.min()) if len(finite) else None,
        "max": float(finite.max()) if len(finite) else None,
    }


def describe_media(run: Run) -> dict[str, Any]:
    """Less the table of hparams, which would only repeat them."""
    return {
        tag: {
            "kind": media.kind,
            "steps": len(media.steps),
            "first_step": media.steps[0],
            "last_step": media.steps[-1],
        }
        for tag, media in run.media.items()
        if tag != HPARAMS_TAG
    }


def describe_notice(notice: Notice) -> dict[str, Any]:
    return {
        "level": notice.level,
        "path": printable(notice.path),
        "line": notice.line,
        "cause": printable(notice.detail),
        "remedy": notice.remedy,
        "kind": notice.kind,
        "fields": {name: printable(value) for name, value in notice.fields.items()},
        "fixes": [fix._asdict() for fix in notice.fixes],
    }
