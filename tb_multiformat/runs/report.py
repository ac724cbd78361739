"""What was understood of a logdir, as plain data for `inspect` and the Sources tab."""

from __future__ import annotations

from typing import Any

from tb_multiformat.model.hparams import settle_types
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, printable


def describe_run(run: Run) -> dict[str, Any]:
    return {
        "name": run.name,
        "status": run.status,
        "files": [
            {
                "path": printable(source.path),
                "reader": source.reader,
                "step": source.step,
                "modified": source.modified,
            }
            for source in run.sources
        ],
        "points": {tag: series.count for tag, series in run.series.items()},
        "hparams": settle_types([run.hparams])[0],  # JSON has no infinity.
    }


def describe_notice(notice: Notice) -> dict[str, Any]:
    return {
        "level": notice.level,
        "path": printable(notice.path),
        "line": notice.line,
        "cause": printable(notice.detail),
        "remedy": notice.remedy,
    }
