"""Lists and arrays in nested groups, to tables: which are curves, and on which steps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.plans import has_role
from tb_multiformat.infer.trees import records
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import ancestors, join
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import INDEX, Table
from tb_multiformat.model.tree import Array, Frame
from tb_multiformat.model.unwritten import without_unwritten_rows

_MOST_REPEATS = 1000


def tables_of(sequences: Mapping[str, list[Any] | Array | Frame], rows: int | None) -> list[Table]:
    """`sequences` are keyed by path. Of arrays and frames, only the first `rows` are read."""
    tables: list[Table] = []
    columns: dict[str, Column] = {}
    skipped: list[Notice] = []
    arrays = {name: each for name, each in sequences.items() if isinstance(each, Array)}
    if means := _means_of_rows(arrays, rows) if len(arrays) == len(sequences) else None:
        return [means]
    for name, sequence in sequences.items():
        if isinstance(sequence, Frame):
            found: Table | Column | None = _from_frame(name, sequence, rows)
        elif isinstance(sequence, Array):
            found = _from_array(name, sequence, rows)
        else:
            found = _from_list(name, sequence)
        if isinstance(found, Table):
            tables.append(found)
        elif found is not None:
            columns[name] = found
        else:
            cause = "skipped an array that is no curve"
            skipped.append(Notice(cause, level="skipped", example=name, kind="no-curve"))
    if len(tables) == 1 and not columns and any(map(is_stored_table, sequences.values())):
        tables = [replace(tables[0], prefix="")]  # Such formats make the writer name it.
    tables += _aligned_tables(_level_with_counters(columns, arrays))
    if arrays:
        tables = [without_unwritten_rows(table, arrays, _is_planned) for table in tables]
    return [*tables, Table({}, 0, notices=skipped)] if skipped else tables


def _is_step(name: str) -> bool:
    return classify(name).is_familiar_counter


def is_stored_table(sequence: object) -> bool:
    return isinstance(sequence, Frame) or (
        isinstance(sequence, Array) and len(sequence.shape) == 1 and bool(sequence.fields)
    )


def _means_of_rows(arrays: Mapping[str, Array], rows: int | None) -> Table | None:
    """Steps, beside nothing but matrices with a row of repeats, such as episodes, for each."""
    lines = [
        name
        for name, array in arrays.items()
        if len(array.shape) < 2 or max(array.shape[2:], default=1) > 1
    ]
    if len(lines) != 1 or not classify(counter := lines[0]).unit:
        return None
    matrices = {name: array for name, array in arrays.items() if name != counter}
    if not matrices or not all(
        array.is_numeric
        and array.shape[:1] == arrays[counter].shape
        and array.shape[1] <= _MOST_REPEATS
        and not (classify(name).is_score and array.shape[1] <= LONGEST_VECTOR)  # Those are vectors.
        for name, array in matrices.items()
    ):
        return None
    with np.errstate(all="ignore"):
        means = {
            name: array.read(rows).mean(1, np.float64).ravel() for name, array in matrices.items()
        }
    steps = {counter if _is_step(counter) else "step": arrays[counter].read(rows)}
    cause = f"charted the mean of each row of {', '.join(map(repr, list(means)[:3]))}"
    notice = Notice(cause, level="guessed", kind="row-means")
    return replace(Table.of({**means, **steps}), notices=[notice])


def _from_frame(name: str, frame: Frame, rows: int | None) -> Table:
    """An index that counts upwards stands in for a step, whatever its name."""
    table, index = replace(frame.read(rows), prefix=name), frame.index
    if index is None or index not in table.columns or any(map(_is_step, table.columns)):
        return table
    if has_role(index) or classify(index).has("id_column"):
        return table
    numbers = table.columns[index].numbers
    if not ((np.diff(numbers) > 0).all() and (numbers == np.rint(numbers)).all()):
        return table
    return replace(table, columns={INDEX: table.columns[index], **table.without([index]).columns})


def _from_list(name: str, items: list[Any]) -> Table | Column:
    if records.is_records(items):
        return replace(records.table_of_records(items), prefix=name)
    if records.is_triples(items):
        times, steps, values = zip(*items, strict=True)
        return Table.of({"wall_time": times, "step": steps, name: values})
    if records.is_rows(items, 2) and all(type(step) is int for step, _ in items):
        counts, cells = map(Column.of, zip(*items, strict=True))
        pairs = np.column_stack([counts.numbers, cells.numbers])[cells.number_mask]
        if table := _pairs_table(name, pairs):
            return table
    return Column.of(items)


def _from_array(name: str, array: Array, rows: int | None) -> Table | Column | None:
    shape = array.shape
    if is_stored_table(array):
        stored = array.read(rows)
        fields = {field: stored[field] for field in array.fields}
        cells = {field: each if each.ndim == 1 else each.tolist() for field, each in fields.items()}
        return Table.of(cells, prefix=name)
    if shape and shape[1:] in ((), (1,)):
        return Column.of(array.read(rows).ravel())
    if shape[1:] == (2,) and array.is_numeric:
        pairs = array.read(rows).astype(np.float64)
        written = np.flatnonzero(pairs.any(axis=1))
        if len(written) and (table := _pairs_table(name, pairs[: written[-1] + 1])):
            return table
    if len(shape) == 2 and shape[1] <= LONGEST_VECTOR and classify(name).is_score:
        return Column.of(array.read(rows).tolist())
    return None


def _pairs_table(name: str, pairs: Floats) -> Table | None:
    """An `(N, 2)` array as steps and values, if its first column counts upwards."""
    steps = pairs[:, 0]
    counts = len(steps) and np.all((steps == np.round(steps)) & (steps >= 0))
    rises = steps[1:] > steps[:-1]
    if not counts or 2 * np.count_nonzero(rises) < len(rises):
        return None
    group, _, leaf = name.rpartition("/")
    return Table.of({"step": steps, leaf: pairs[:, 1]}, prefix=group)


def _aligned_tables(curves: Mapping[str, Column]) -> Iterator[Table]:
    """A table for each group and length, on the nearest counter of that length."""
    groups: dict[tuple[str, int], dict[str, Column]] = {}
    for name, column in curves.items():
        group, _, leaf = name.rpartition("/")
        groups.setdefault((group, len(column.numbers)), {})[leaf] = column
    counted = {group for (group, _), columns in groups.items() if any(map(_is_step, columns))}
    for (group, length), columns in groups.items():
        axes = _nearest_axes(groups, group, length)
        if axes or counted.isdisjoint([group, *ancestors(group)]):
            yield Table.of({**axes, **columns}, prefix=group)
        elif own := next((name for name in columns if classify(name).unit), None):  # `val_step`
            yield Table.of({"step": columns[own], **columns}, prefix=group).without([own])
        else:
            names = ", ".join(repr(join(group, leaf)) for leaf in list(columns)[:3])
            cause = f"no step array is as long as {names}, whose points are numbered from 0"
            notice = Notice(cause, level="guessed", kind="no-step-array", fields={"tags": names})
            yield replace(Table.of(columns, prefix=group), notices=[notice])


def _nearest_axes(
    groups: Mapping[tuple[str, int], Mapping[str, Column]], group: str, length: int
) -> dict[str, Column]:
    for above in (group, *ancestors(group)):
        columns = groups.get((above, length), {})
        if any(map(_is_step, columns)):
            return {n: c for n, c in columns.items() if _is_step(n) or classify(n).has("timestamp")}
    return {}


def _level_with_counters(
    columns: dict[str, Column], arrays: Mapping[str, Array]
) -> dict[str, Column]:
    """A writer grows its arrays one by one, so the last row may have reached only some."""
    lengths = {name: len(column.numbers) for name, column in columns.items() if name in arrays}
    if len(set(lengths.values())) < 2:
        return columns
    levelled = dict(columns)
    for counter in filter(_is_step, lengths):
        group = counter.rpartition("/")[0]
        near = [
            name
            for name, length in lengths.items()
            if name == join(group, name.rpartition("/")[2])
            and abs(length - lengths[counter]) <= 1
            and arrays[name].can_grow
        ]
        if counter in near:
            shortest = min(lengths[name] for name in near)
            levelled.update({name: columns[name].take(slice(shortest)) for name in near})
    return levelled


def _is_planned(name: str) -> bool:
    return _is_step(name) or classify(name).has("scheduled")
