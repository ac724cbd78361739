"""The table that `summarize` returns and `compare` prints."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import pandas as pd

from tb_multiformat.model.run import Run
from tb_multiformat.reports.best_steps import best_steps
from tb_multiformat.reports.group_summary import group_table
from tb_multiformat.reports.summary import Filter, summary_table
from tb_multiformat.store.snapshot import Snapshot


def study_table(
    found: Mapping[str, Run],
    snapshot: Snapshot,
    *,
    runs: Filter = None,
    tags: Filter = None,
    group_over: Collection[str] = (),
    at_best: str | None = None,
) -> pd.DataFrame:
    """A row a run, or a group. `found` are the snapshot's runs, merged with their event files."""
    steps = best_steps(found, at_best, snapshot.best_for) if at_best else None
    table = summary_table(found, runs, tags, steps)
    return group_table(found, snapshot, table, group_over, steps) if group_over else table
