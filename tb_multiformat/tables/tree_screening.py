"""Tells a history from weights or a data set, before more than its first rows are read."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import join
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import Table, flatten_record
from tb_multiformat.model.tree import Array, Frame, Tree
from tb_multiformat.tables.cleaning import LONGEST_VECTOR
from tb_multiformat.tables.episodes import holds_episodes
from tb_multiformat.tables.scores import (
    has_trend,
    looks_measured,
    names_a_score,
    only_resembles_a_score,
)
from tb_multiformat.tables.screening import screen
from tb_multiformat.tables.trees import tables_of
from tb_multiformat.tables.vocabulary import (
    ID_COLUMNS,
    SPLITS,
    WEIGHT_NAMES,
    counter_of,
    plain,
    suggests_log,
)

_HEAD_ROWS = 1000
_LONGEST_NAME = 40
_STATE = "state_dict"
_LAYER = re.compile(rf"\.weight$|{_STATE}/")


def screened_tables(tree: Tree, options: ReadOptions) -> list[Table]:
    """Raises `NotALogError` as soon as a tree's names or first rows show that it is no log."""
    is_vouched_for = options.trusted
    if tree.is_usually_data:
        is_vouched_for = replace(options, conventional=False).trusted
    if tree.is_head:
        if not is_vouched_for and any(name.endswith(_STATE) for name in _names(tree.root)):
            raise NotALogError("it holds model weights")
        _screen_head(tree, options)
        return []
    leaves = flatten_record(tree.root) if isinstance(tree.root, dict) else {"": tree.root}
    stored = {name: leaf for name, leaf in leaves.items() if isinstance(leaf, Array | Frame)}
    if not is_vouched_for and any(map(is_weight, stored, stored.values())):
        raise NotALogError("it holds model weights")
    if not is_vouched_for and holds_episodes(stored):
        raise NotALogError("it is a data set of recorded episodes")
    if any(_length(leaf) > _HEAD_ROWS for leaf in stored.values()):
        screen_any(tables_of(tree, options, _HEAD_ROWS), options)
    tables = tables_of(tree, options)
    if isinstance(tree.root, dict) and not (stored or options.trusted):
        screen_any(tables, options)
        _screen_settings(tables, options)
    if options.trusted and not is_vouched_for and not any(map(_may_be_curves, tables)):
        screen_any(tables, replace(options, conventional=False))
    return tables


def screen_any(tables: list[Table], options: ReadOptions) -> None:
    """A file is a log if any of its tables is."""
    refusals = []
    for table in sorted(tables, key=lambda table: -table.rows):
        try:
            return screen(table, options)
        except NotALogError as refusal:
            refusals.append(refusal)
    raise refusals[0] if refusals else NotALogError("it has no rows yet", "")


def is_weight(path: str, leaf: Array | Frame) -> bool:
    is_matrix = isinstance(leaf, Array) and len(leaf.shape) > 1
    return not WEIGHT_NAMES.isdisjoint(path.split("/")) or (is_matrix and bool(_LAYER.search(path)))


def _may_be_curves(table: Table) -> bool:
    return any(
        names_a_score(join(table.prefix, name)) or has_trend(column.numbers)
        for name, column in table.columns.items()
    )


def _screen_settings(tables: list[Table], options: ReadOptions) -> None:
    """A config has lists and steps too, but nothing in it was measured."""
    has_settings = any(table.hparams for table in tables) or all(t.rows == 1 for t in tables)
    for table in tables:
        kept = table.without(filter(only_resembles_a_score, table.columns))
        if not has_settings or _holds_measurements(kept):
            with contextlib.suppress(NotALogError):
                return screen(kept, options)
    raise NotALogError("its values look like settings, and none like a measurement")


def _holds_measurements(table: Table) -> bool:
    for name, column in table.columns.items():
        numbers = column.numbers
        if column.balance <= 0 and not any(word.startswith("[") for word in column.words):
            continue
        if counter_of(name) and len(table.columns) > 1 and _counts_evenly(numbers):
            return True
        *_, group, leaf = ["", *join(table.prefix, name).split("/")]
        is_score = names_a_score(group if leaf.lower() in SPLITS else leaf)
        if is_score or table.rows > LONGEST_VECTOR or looks_measured(numbers):
            return True
    return False


def _counts_evenly(steps: Floats) -> bool:
    """As a loop does from its start. A schedule's milestones do not."""
    if len(steps) < 3 or steps[0] not in (0, 1) or not np.isfinite(steps).all():
        return False
    return len(np.unique(np.diff(steps))) == 1


def _length(leaf: Array | Frame) -> int:
    return leaf.rows if isinstance(leaf, Frame) else max(leaf.shape[:1], default=0)


def _screen_head(head: Tree, options: ReadOptions) -> None:
    """By names, since the lists that a head cuts short do not line up."""
    if options.log:
        return
    names = set(_names(head.root))
    if any(plain(name) in ID_COLUMNS for name in names) and not any(map(counter_of, names)):
        raise NotALogError("it has ids and no step")
    if options.trusted or names_a_score(options.stem) or any(map(suggests_log, names)):
        return
    whole_items = head.root[:-1] if isinstance(head.root, list) else head.root
    try:
        screen_any(tables_of(Tree(whole_items), options), options)
    except NotALogError:
        raise NotALogError("it starts with no step and no metric") from None


def _names(node: Any) -> Iterator[str]:
    """Keys, and the text in lists, which may name columns."""
    if isinstance(node, dict):
        yield from node
        node = [value for value in node.values() if not isinstance(value, str)]
    for item in node if isinstance(node, list) else ():
        if isinstance(item, str) and len(item) <= _LONGEST_NAME:
            yield item
        elif isinstance(item, dict | list):
            yield from _names(item)
