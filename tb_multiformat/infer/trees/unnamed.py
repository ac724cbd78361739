"""A bare list or array. Only its file's name says what it is, and that name is its tag."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.cohorts import example_of_table
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import Profile
from tb_multiformat.infer.verdict import UNNAMED, Verdict, signs_of_name, signs_of_unnamed
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table
from tb_multiformat.model.tree import Array
from tb_multiformat.model.unwritten import without_unwritten_rows

_LONGEST_UNNAMED = 100_000
_DATA = ("prediction_column", "weights", "action", "observation", "time", "step", "epoch")


def tables_of(root: Any, options: ReadOptions, rows: int | None) -> list[Table]:
    """Of an array, only the first `rows` are read."""
    tag = options.tag or options.stem or "value"
    shape = _shape(root)
    is_named = options.trusted or signs_of_name(tag)
    is_placed = not is_named and _may_be_a_job_s_curve(shape, options)
    if not (is_named or is_placed):  # No values could then make it a log.
        raise NotALogError(UNNAMED)
    columns = _columns(root, shape, rows)
    notices: Sequence[Notice] = ()
    if isinstance(root, Array):
        stored = Table.of({str(place): column for place, column in enumerate(columns)})
        written = without_unwritten_rows(stored, {}, lambda _: False)
        columns, notices = [*written.columns.values()], written.notices
    if not columns or any(column.balance <= 0 for column in columns):
        raise NotALogError("it holds no list of numbers", remedy="")
    if len(options.columns) == len(columns) and len({column.length for column in columns}) == 1:
        return [replace(Table.of(dict(zip(options.columns, columns, strict=True))), known_log=True)]
    signs = [*signs_of_unnamed(columns, options), *["its name stands for its columns"] * is_placed]
    if not (verdict := Verdict.of(signs, options)).is_log:
        refusal = verdict.refusal(UNNAMED)
        if len(columns) == 1:  # A seed that learned nothing is read if its siblings are.
            bare = replace(Table.of({tag: columns[0]}), known_log=True)
            refusal.example = example_of_table(bare, None)
        raise refusal
    steps = {}
    if len({len(column.numbers) for column in columns}) == 1 and _has_steps(columns):
        steps["step"], *columns = columns
    tags = [f"{tag}/{place}" for place in range(len(columns))] if len(columns) > 1 else [tag]
    tables = [Table.of({**steps, name: column}) for name, column in zip(tags, columns, strict=True)]
    return [replace(table, known_log=True, notices=notices) for table in tables]


def _may_be_a_job_s_curve(shape: tuple[int, ...], options: ReadOptions) -> bool:
    """Whether it is one list in a folder of results, where files are named after their jobs."""
    is_data = any(classify(word).has(*_DATA) for word in re.split(r"[\W_\d]+", options.stem))
    is_curve = len(shape) == 1 and shape[0] <= _LONGEST_UNNAMED
    return options.is_among_results and is_curve and not is_data


def _shape(root: Any) -> tuple[int, ...]:
    """Raises `NotALogError` unless it is a few curves at most. Ragged rows count as the longest."""
    shape: tuple[int, ...] = ()
    if isinstance(root, Array) and root.is_numeric:
        shape = (*root.shape[:1], *(size for size in root.shape[1:] if size != 1))
    elif isinstance(root, list) and root and all(isinstance(row, list | Array) for row in root):
        if any(isinstance(row, Array) and len(row.shape) != 1 for row in root):
            raise NotALogError("it holds unnamed matrices", remedy="")
        shape = len(root), max(len(r) if isinstance(r, list) else r.shape[0] for r in root)
    elif isinstance(root, list) and not any(isinstance(row, Array) for row in root):
        shape = (len(root),)
    if 0 in shape:
        raise NotALogError("it has no rows yet", remedy="")
    if not shape:
        raise NotALogError("it holds no list of numbers", remedy="")
    if len(shape) > 2 or (len(shape) == 2 and min(shape) > LONGEST_VECTOR):
        raise NotALogError(f"an array of shape {shape} is no curve", remedy="")
    return shape


def _columns(root: list[Any] | Array, shape: tuple[int, ...], rows: int | None) -> list[Column]:
    """Curves lie along the longer side."""
    lies_in_rows = len(shape) == 2 and shape[0] < shape[1]
    if isinstance(root, Array):
        cells = root.read(None if lies_in_rows else rows).reshape(-1, (*shape, 1)[1])
        return [*map(Column.of, cells if lies_in_rows else cells.T)]
    if len(shape) == 1:
        return [Column.of(root)]
    if lies_in_rows or any(isinstance(row, Array) or len(row) != shape[1] for row in root):
        if shape[0] > LONGEST_VECTOR:
            raise NotALogError("it holds many lists of unlike lengths", remedy="")
        return [Column.of(row.read(rows) if isinstance(row, Array) else row) for row in root]
    return [*map(Column.of, zip(*root, strict=True))]


def _has_steps(columns: list[Column]) -> bool:
    first = columns[0].numbers
    is_whole = np.isfinite(first).all() and (first == np.rint(first)).all() and first[0] >= 0
    if len(columns) < 2 or not is_whole:
        return False
    profile = Profile.of(first)
    return profile.keeps_rising and profile.rises > profile.repeats + profile.falls
