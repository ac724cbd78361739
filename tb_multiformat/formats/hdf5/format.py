"""HDF5 as h5py users lay it out: curves, pairs, compound tables and a group for each run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from tb_multiformat.formats import curves
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.hdf5.frames import frame_table
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.run import Hparam, ancestors, join
from tb_multiformat.model.table import Column, Table
from tb_multiformat.tables.vocabulary import SPLITS, WEIGHT_NAMES, counter_of, is_metric

if TYPE_CHECKING:
    from tb_multiformat.formats.hdf5.tree import Dataset, Hdf5Tree

_PYTABLES = frozenset({"CLASS", "VERSION", "TITLE", "FLAVOR", "FILTERS", "PYTABLES_FORMAT_VERSION"})
_HEAD_ROWS = 1000
_LONGEST_VECTOR = 16


class Hdf5(Format):
    name = "hdf5"
    suffixes = (".h5", ".hdf5", ".hdf")
    rank = -10
    needs_worker = True
    grows_in_place = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table | Notice]:
        from tb_multiformat.formats.hdf5.tree import open_tree

        with open_tree(file, context.size) as tree:
            if not context.options.trusted:
                _screen(tree, context)
            return [*_tables(tree, None), *tree.notices]


def _screen(tree: Hdf5Tree, context: ReadContext) -> None:
    if any(WEIGHT_NAMES.intersection(name.split("/")) for name in tree.datasets):
        raise NotALogError("it holds model weights")
    if all(max(data.shape, default=0) <= _HEAD_ROWS for data in tree.datasets.values()):
        return None
    refusal = NotALogError("it holds no curves")
    for table in _tables(tree, _HEAD_ROWS):
        try:
            return context.screen(table)
        except NotALogError as error:
            refusal = error
    raise refusal


def _tables(tree: Hdf5Tree, rows: int | None) -> Iterator[Table]:
    frames = {group for group, about in tree.attributes.items() if "pandas_type" in about}
    datasets = {
        name: dataset
        for name, dataset in tree.datasets.items()
        if not frames or frames.isdisjoint(ancestors(name))
    }
    outer = [group for group in sorted(frames) if frames.isdisjoint(ancestors(group))]
    runs = _run_groups(tree, datasets)
    members: dict[str, dict[str, Dataset]] = {run: {} for run in ("", *runs)}
    for name, dataset in datasets.items():
        run = next(group for group in ancestors(name) if group in members)
        members[run][name[len(run) :].lstrip("/")] = dataset
    hparams = _hparams(tree, members, frames)
    for run, own in members.items():
        found = [] if run else [frame_table(tree, group, rows) for group in outer]
        for table in _run_tables(own, found, rows):
            yield replace(table, run=run) if run else table
        if hparams[run]:
            yield Table({}, 0, run=run, hparams=hparams[run])


def _run_groups(tree: Hdf5Tree, datasets: dict[str, Dataset]) -> list[str]:
    """Sibling groups that hold the same datasets and have attributes of their own."""
    held: dict[str, set[str]] = {}
    for name in datasets:
        for group in filter(None, ancestors(name)):
            held.setdefault(group, set()).add(name[len(group) :])
    siblings: dict[tuple[str, frozenset[str]], list[str]] = {}
    for group, names in held.items():
        parent, _, leaf = group.rpartition("/")
        if tree.attributes[group].keys() - _PYTABLES and leaf.lower() not in SPLITS:
            siblings.setdefault((parent, frozenset(names)), []).append(group)
    return [group for groups in siblings.values() if len(groups) > 1 for group in groups]


def _hparams(tree: Hdf5Tree, runs: Iterable[str], frames: set[str]) -> dict[str, dict[str, Hparam]]:
    found: dict[str, dict[str, Any]] = {run: {} for run in runs}
    for group, attributes in tree.attributes.items():
        if not attributes or frames.intersection([group, *ancestors(group)]):
            continue
        run = next(above for above in (group, *ancestors(group)) if above in found)
        inner = group[len(run) :].strip("/")
        prefix = "" if inner in ("", "config", "hparams", "params") else f"{inner}."
        named = {prefix.replace("/", ".") + str(k): v for k, v in attributes.items()}
        found[run].update({k: v for k, v in named.items() if k.split(".")[-1] not in _PYTABLES})
    return {run: flatten_hparams(attributes) for run, attributes in found.items()}


def _run_tables(datasets: dict[str, Dataset], whole: list[Table], rows: int | None) -> list[Table]:
    """`whole` are the frames; compound datasets join them as tables in their own right."""
    columns: dict[str, Column] = {}
    scores: dict[str, Any] = {}
    pairs: list[Table] = []
    skipped: list[Notice] = []
    for name, dataset in datasets.items():
        shape = dataset.shape
        if 0 in shape or "/_i_" in f"/{name}":  # Nothing logged yet; PyTables' index.
            continue
        if len(shape) == 1 and dataset.fields:
            records = dataset.read(rows)
            table = Table.of({field: _cells(records[field]) for field in dataset.fields})
            whole.append(replace(table, prefix=name))
        elif shape[1:] in ((), (1,)) and shape:
            columns[name] = Column.of(dataset.read(rows).ravel())
        elif not shape and dataset.is_numeric and is_metric(name):
            scores[name] = [dataset.read().item()]
        elif shape[1:] == (2,) and (paired := _pairs(name, dataset, rows)):
            pairs.append(paired)
        elif len(shape) == 2 and shape[1] <= _LONGEST_VECTOR and is_metric(name):
            columns[name] = Column.of(dataset.read(rows).tolist())
        else:
            skipped.append(
                Notice("skipped a dataset that is no curve", "", "skipped", example=name)
            )
    if len(whole) == 1 and not columns and not pairs:
        whole = [replace(whole[0], prefix="")]
    aligned = curves.aligned_tables(_level_with_counters(columns, datasets))
    tables = [*map(_without_unwritten_rows, [*whole, *pairs, *aligned])]
    return [*tables, replace(Table.of(scores), notices=skipped)] if scores or skipped else tables


def _cells(array: Any) -> Any:
    return array if array.ndim == 1 else array.tolist()


def _pairs(name: str, dataset: Dataset, rows: int | None) -> Table | None:
    if not dataset.is_numeric:
        return None
    array = dataset.read(rows).astype(np.float64)
    written = np.flatnonzero(array.any(axis=1))
    return curves.pairs_table(name, array[: written[-1] + 1]) if len(written) else None


def _level_with_counters(
    columns: dict[str, Column], datasets: dict[str, Dataset]
) -> dict[str, Column]:
    """A writer grows its datasets one by one, so the last row may have reached only some."""
    lengths = {name: len(column.numbers) for name, column in columns.items()}
    if len(set(lengths.values())) < 2:
        return columns
    levelled = dict(columns)
    for counter in filter(counter_of, columns):
        group = counter.rpartition("/")[0]
        near = [
            name
            for name, length in lengths.items()
            if name == join(group, name.rpartition("/")[2])
            and abs(length - lengths[counter]) <= 1
            and datasets[name].can_grow
        ]
        if counter in near:
            shortest = min(lengths[name] for name in near)
            levelled.update({name: columns[name].take(slice(shortest)) for name in near})
    return levelled


def _without_unwritten_rows(table: Table) -> Table:
    """A dataset made at its final size reads as zeros from where its writer has got to."""
    numeric = [column.numbers for column in table.columns.values() if column.codes is None]
    if len(numeric) < 2 or table.rows < 2 or any(numbers[-1] for numbers in numeric):
        return table
    written = np.flatnonzero(np.logical_or.reduce([numbers != 0 for numbers in numeric]))
    kept = table.take(slice(written[-1] + 1 if len(written) else 0))
    cause = "took the rows of zeros at the end for space that is not written yet"
    return replace(kept, notices=[*table.notices, Notice(cause, level="guessed")])
