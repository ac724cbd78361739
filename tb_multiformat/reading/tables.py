"""From what a format gives to the sampled runs of one file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from tb_multiformat.infer.cohorts import Example
from tb_multiformat.infer.trees.histograms import tables_and_histograms
from tb_multiformat.infer.verdict import screen_any
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, tally
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.table import Table
from tb_multiformat.model.tree import Tree
from tb_multiformat.reading import like_records, sampling
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.reading.parsed import ParsedFile, ReadRequest
from tb_multiformat.reading.table_reader import read_table


def contents_of(
    items: Iterable[Table | Tree | Run | Notice], reader: str, job: ReadRequest
) -> ParsedFile:
    found: list[Table | Run | Notice] = []
    for item in items:
        if isinstance(item, Tree):  # Its arrays can be read only until the next item is asked for.
            found += [*tables_and_histograms(item, job.options, job.stamp.modified), *item.notices]
        else:
            found.append(item)
    only = found[0] if len(found) == 1 else None
    if not (isinstance(only, Table) and (form := like_records.form_of(only, reader, job))):
        return _read_whole(found, reader, job)
    if not (parsed := like_records.read_alike(form, only, job.stamp.modified)):
        like_records.remember(form, only, parsed := _read_whole(found, reader, job))
    return parsed


def _read_whole(found: list[Table | Run | Notice], reader: str, job: ReadRequest) -> ParsedFile:
    tables = [item for item in found if isinstance(item, Table)]
    runs = [item for item in found if isinstance(item, Run)]
    notices = [item for item in found if isinstance(item, Notice)]
    if not runs and (tables or not notices):
        screen_any(tables, job.options)
    steps, columns = [], {}
    examples: list[Example] = []
    for table in tables:
        reading = read_table([table], job.options, None, job.stamp.modified)
        runs += reading.runs
        notices += reading.notices
        steps.append(reading.step)
        examples += filter(None, [reading.example])
        for each in reading.columns:
            name = join(table.prefix, each.name)
            columns[name] = each._replace(name=name)
    step = ", ".join(dict.fromkeys(filter(None, steps)))
    runs = _bounded_runs(runs, job.capacity, notices)
    example = examples[0] if len(examples) == 1 else None
    return ParsedFile(
        runs, tally(notices), reader, step, columns=tuple(columns.values()), example=example
    )


def _with_bounded_media(run: Run, capacity: int | None) -> Run:
    return replace(run, media={tag: each.thinned(capacity) for tag, each in run.media.items()})


def _bounded_runs(runs: list[Run], capacity: int | None, notices: list[Notice]) -> list[Run]:
    merged = merge_by_name(runs, notices)
    limits.RUNS_PER_FILE.enforce(len(merged))
    merged = [_with_bounded_media(run, capacity) if run.media else run for run in merged]
    return [
        replace(run, series={t: sampling.bounded(s, capacity) for t, s in run.series.items()})
        if capacity and any(len(series.steps) > capacity for series in run.series.values())
        else run
        for run in merged
    ]
