"""Which runs are rows of the HParams table, and what they inherit."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace

from tb_multiformat.model.run import Run, ancestors, as_path


def nearest_row(name: str, rows: Container[str]) -> str | None:
    """The path of the row that a run belongs to: its own, or the nearest above it."""
    path = as_path(name)
    return next((above for above in (path, *ancestors(path)) if above in rows), None)


def settle_rows(runs: dict[str, Run]) -> dict[str, Run]:
    """Rows inherit from the row above. Settings with no log of their own to describe are no run."""
    rows = {as_path(name): run for name, run in runs.items() if run.is_row}
    described = set()
    for name, run in runs.items():
        if run.series and not run.is_row and not run.id:
            described.add(nearest_row(name, rows))
    parents = set()
    for path in sorted(rows, key=len):
        above = next((each for each in ancestors(path) if each in rows), None)
        run = rows[path]
        # A project's default settings say nothing of the runs that a tracker recorded below it.
        if above is not None and (rows[above].id or not run.id):
            parent = rows[above]
            parents.add(above)
            hparams = {**parent.hparams, **run.hparams}
            rows[path] = replace(run, hparams=hparams, status=run.status or parent.status)
    settled = {}
    for name, run in runs.items():
        path = as_path(name)
        is_trial = run.is_row and run.sources and path not in parents
        if run.series or run.id or run.status or is_trial or path in described:
            settled[name] = rows.get(path, run)
    return settled
