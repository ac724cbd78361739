"""Finds the arrays of a log that hold many numbers a step, by their names and shapes alone."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.trees.screening import is_weight, screened_tables
from tb_multiformat.infer.verdict import screen_any
from tb_multiformat.model.media import ArrayRow, Media
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run, ancestors, join
from tb_multiformat.model.table import Table
from tb_multiformat.model.tree import Array, Tree

_COUNTER = r"(?:global_?)?(?:step|iter|iteration|epoch|round)s?"
_NUMBERED = re.compile(rf"(?i)(?:^|(?<=[/_]))({_COUNTER})[-_ =/]?([0-9]{{1,15}})(?=/|$)")
_BARELY_NUMBERED = re.compile(r"^()([0-9]{1,15})(?=/)")
_MOST_AVERAGED = 10_000_000
"""The reading rules may chart the mean of each row, for which they read the whole array."""


def tables_and_histograms(tree: Tree, options: ReadOptions, modified: float) -> list[Table | Run]:
    """As `screened_tables`. A table's `arrays` get their steps when the table is read."""
    stored = tree.stored if isinstance(tree.root, dict) and not tree.is_head else {}
    arrays = {n: a for n, a in stored.items() if isinstance(a, Array) and a.is_numeric and a.shape}
    numbered = _in_numbered_groups(arrays, is_log=options.trusted)
    taken = {name for by_step in numbered.values() for name in by_step.values()}
    axes = dict(_stacked({name: array for name, array in arrays.items() if name not in taken}))
    if not (numbered or axes):
        return [*screened_tables(tree, options)]
    taken |= {
        name
        for name in axes
        if is_weight(name, arrays[name]) or math.prod(arrays[name].shape) > _MOST_AVERAGED
    }
    rest = replace(tree, root={n: leaf for n, leaf in tree.leaves.items() if n not in taken})
    tables = _tables_beside_groups(rest, options) if numbered else screened_tables(rest, options)
    for name, axis in axes.items():
        if not _is_dropped(name, options):
            tables = _with_array(tables, name, axis, arrays[name].shape[0])
    media = {
        tag: Media.of(
            "histograms", [*steps], [(ArrayRow(n, None),) for n in steps.values()], modified
        )
        for tag, steps in numbered.items()
        if not _is_dropped(tag, options)
    }
    return [*tables, Run(media=media)] if media else [*tables]


def _is_dropped(tag: str, options: ReadOptions) -> bool:
    return any(fnmatchcase(tag, pattern) for pattern in options.drop)


def _tables_beside_groups(rest: Tree, options: ReadOptions) -> list[Table]:
    """The groups have shown the file to be a log. Their single values and attributes are rows."""
    leaves, attributes = dict(rest.root), dict(rest.attributes)
    rows: dict[int, dict[str, Any]] = {}
    for name, leaf in rest.root.items():
        if (
            isinstance(leaf, Array)
            and not leaf.shape
            and (at := _place(name, is_log=options.trusted))
        ):
            rows.setdefault(at.step, {at.counter: at.step})[at.tag] = leaves.pop(name).read()[()]
    for group, noted in rest.attributes.items():
        for key, value in noted.items():
            if at := _place(f"{group}/{key}", is_log=options.trusted):
                rows.setdefault(at.step, {at.counter: at.step})[at.tag] = value
                attributes.pop(group, None)
    own = [replace(Table.of_records([rows[step] for step in sorted(rows)]), known_log=True)]
    if all(isinstance(leaf, Array) and not leaf.shape for leaf in leaves.values()):
        options = replace(options, log=True)  # Only settings and final scores are left.
    try:
        tables = screened_tables(replace(rest, root=leaves, attributes=attributes), options)
        if not options.log:
            screen_any(tables, options)
    except NotALogError as error:
        cause = f"skipped what lies outside its numbered groups: {error}"
        tables = [Table({}, 0, notices=[Notice(cause, level="skipped", kind="no-curve")])]
    return own + tables if rows else tables


class _Place(NamedTuple):
    """What the path of something in a numbered group says."""

    counter: str
    step: int
    tag: str
    is_bare: bool


def _place(path: str, *, is_log: bool) -> _Place | None:
    number = _NUMBERED.search(path) or (_BARELY_NUMBERED.search(path) if is_log else None)
    if number is None:
        return None
    tag = join(path[: number.start()].rstrip("/_"), path[number.end() + 1 :]) or number[1]
    return _Place(number[1].lower().rstrip("s") or "step", int(number[2]), tag, not number[1])


def _in_numbered_groups(arrays: Mapping[str, Array], *, is_log: bool) -> dict[str, dict[int, str]]:
    """`epoch_1/fc1` and `epoch_2/fc1` are `fc1`. A bare number could also be a layer's."""
    found: dict[str, dict[int, str]] = {}
    bare: set[str] = set()
    for name, array in arrays.items():
        at = _place(name, is_log=is_log) if math.prod(array.shape) > 1 else None
        if at and (len(array.shape) > 1 or not _is_axis(at.tag)):  # Else it is one epoch's curve.
            found.setdefault(at.tag, {})[at.step] = name
            bare.update([at.tag] if at.is_bare else [])
    if any(len({arrays[name].shape for name in found[tag].values()}) > 1 for tag in bare):
        found = {tag: by_step for tag, by_step in found.items() if tag not in bare}
    return {tag: by_step for tag, by_step in found.items() if len(by_step) > 1}


def _is_axis(name: str) -> bool:
    meaning = classify(name.rpartition("/")[2])
    return bool(meaning.unit or meaning.is_score)


def _stacked(arrays: Mapping[str, Array]) -> Iterator[tuple[str, str]]:
    """Each array whose rows go with the steps, and the nearest counter or curve that shows it."""
    if all(len(array.shape) < 2 for array in arrays.values()):
        return
    axes: dict[str, list[str]] = {}
    for name in sorted(arrays, key=lambda name: not classify(name).is_familiar_counter):
        if arrays[name].shape[1:] in ((), (1,)) and _is_axis(name):
            axes.setdefault(name.rpartition("/")[0], []).append(name)
    for name, array in arrays.items() if axes else ():
        width = math.prod(array.shape[1:])
        is_tags = len(array.shape) == 2 and width <= LONGEST_VECTOR and classify(name).is_score
        if width > 2 and not is_tags:
            near = (axis for group in ancestors(name) for axis in axes.get(group, ()))
            if axis := next((each for each in near if _go_together(array, arrays[each])), None):
                yield name, axis


def _go_together(array: Array, axis: Array) -> bool:
    """A writer grows its arrays one by one, so the last row may have reached only some."""
    rows, steps = array.shape[0], axis.shape[0]
    return rows == steps > 1 or (abs(rows - steps) <= 1 and array.can_grow and axis.can_grow)


def _with_array(tables: list[Table], name: str, axis: str, rows: int) -> list[Table]:
    group, _, leaf = axis.rpartition("/")
    fitting = [t for t in tables if join(t.run, t.prefix) == group and t.columns]
    own = next((t for t in fitting if leaf in t.columns), None)
    if (own := own or next((t for t in fitting if t.rows == rows), None)) is None:
        return tables
    if len(own.columns) == 1:  # Rows that are not written yet have the step 0.
        rows = min(rows, max(len(np.trim_zeros(own.column(leaf).numbers, "b")), 1))
    arrays = {**own.arrays, name[len(group) :].lstrip("/"): (name, rows)}
    grown = replace(own.take(slice(rows)) if len(own.columns) == 1 else own, arrays=arrays)
    return [grown if table is own else _without_notice(table, name) for table in tables]


def _without_notice(table: Table, name: str) -> Table:
    def is_about_it(notice: Notice) -> bool:
        return notice.kind == "no-curve" and join(table.run, notice.example) == name

    return replace(table, notices=[each for each in table.notices if not is_about_it(each)])
