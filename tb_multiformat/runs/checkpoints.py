"""Makes one run of a job's checkpoints, each of which holds its history so far."""

from __future__ import annotations

import os
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tb_multiformat.formats.pickle.torch_files import Torch
from tb_multiformat.infer.names import classify
from tb_multiformat.runs.jobs import Record


def without_earlier_saves(records: Sequence[Record]) -> list[Record]:
    """Of `torch.save` files whose curves start another's, only the longest stays.

    It is named by what their names share, so that the next save does not rename the run.
    """
    by_start: dict[object, list[list[Record]]] = {}
    for each in sorted(filter(_is_saved, records), key=_length, reverse=True):
        start = frozenset((tag, s.values[:2].tobytes()) for tag, s in each.curves.items())
        jobs = by_start.setdefault(start, [])
        if job := next((job for job in jobs if _starts(each, job[0])), None):
            job.append(each)
        else:
            jobs.append([each])
    if not by_start:
        return list(records)
    jobs = [job for alike in by_start.values() for job in alike]
    others = [each for each in records if not _is_saved(each)]
    names = [*map(_shared_name, jobs)]
    uses = Counter([*names, *(each.log for each in others)])
    return others + [
        replace(job[0], log=name) if uses[name] == 1 else job[0]
        for job, name in zip(jobs, names, strict=True)
    ]


def _is_saved(record: Record) -> bool:
    is_torch = record.run.sources[0].reader == Torch.name
    return is_torch and bool(record.curves) and not (record.run.name or record.is_forced)


def _length(record: Record) -> int:
    return sum(series.count for series in record.run.series.values())


def _starts(record: Record, longer: Record) -> bool:
    for tag, series in record.curves.items():
        whole = longer.curves[tag]
        _, here, there = np.intersect1d(series.steps, whole.steps, return_indices=True)
        is_same = np.array_equal(series.values[here], whole.values[there], equal_nan=True)
        if not is_same or series.count > whole.count:
            return False
    return True


def _shared_name(job: Sequence[Record]) -> str:
    if len(job) == 1:
        return job[0].log
    start = os.path.commonprefix([each.log for each in job])  # noqa: RUF071 - names, not paths
    shared = start.rstrip(string.digits + "_-=. ")
    return "" if classify(shared).is_familiar_counter else shared
