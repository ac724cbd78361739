"""Runs as pandas DataFrames."""

from __future__ import annotations

import numpy as np
import pandas as pd

from tb_multiformat.bridge.provider.data_provider import Logdirs
from tb_multiformat.bridge.provider.whole_runs import read_whole_runs
from tb_multiformat.reports.summary import Filter, chosen, summary_table
from tb_multiformat.store.options import StoreOptions

__all__ = ["read_scalars", "summarize"]


def read_scalars(logdir: Logdirs, *, runs: Filter = None, tags: Filter = None) -> pd.DataFrame:
    """Every point of the logs and event files: `run`, `tag`, `step`, `wall_time` and `value`.

    `logdir` is a folder, a file, a URL or `{name: logdir}`. `runs` and `tags` are names or
    glob patterns. Raises `OSError` if a logdir cannot be read.
    """
    found = read_whole_runs(logdir, StoreOptions()).runs
    wanted = chosen({tag for run in found.values() for tag in run.series}, tags)
    keys = [
        (n, t) for n in sorted(chosen(found, runs)) for t in sorted(wanted & {*found[n].series})
    ]
    series = [found[name].series[tag] for name, tag in keys]
    owners = np.repeat(np.arange(len(keys)), [len(each.steps) for each in series])
    frame = pd.DataFrame(keys, columns=["run", "tag"], dtype=str).take(owners)
    return frame.reset_index(drop=True).assign(
        step=np.concatenate([np.empty(0, np.int64), *(each.steps for each in series)]),
        wall_time=np.concatenate([np.empty(0), *(each.times for each in series)]),
        value=np.concatenate([np.empty(0), *(each.values for each in series)]),
    )


def summarize(logdir: Logdirs, *, runs: Filter = None, tags: Filter = None) -> pd.DataFrame:
    """A row a run: `run`, `status`, `hparams.<name>`, and `<tag>.<statistic>` for each tag.

    The statistics are `first`, `last`, `min` and `max`, each with its `_step`, and `mean` and
    `count`. `min`, `max` and `mean` pass over NaN. Arguments are as for `read_scalars`.
    """
    return summary_table(read_whole_runs(logdir, StoreOptions()).runs, runs, tags)
