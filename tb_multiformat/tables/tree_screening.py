"""Tells a history from weights or a data set, before more than its first rows are read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table, flatten_record
from tb_multiformat.model.tree import Array, Frame, Tree
from tb_multiformat.tables.screening import screen
from tb_multiformat.tables.trees import tables_of
from tb_multiformat.tables.vocabulary import (
    ID_COLUMNS,
    WEIGHT_NAMES,
    counter_of,
    plain,
    suggests_log,
)

_HEAD_ROWS = 1000


def screened_tables(tree: Tree, options: ReadOptions) -> list[Table]:
    """Raises `NotALogError` as soon as a tree's names or first rows show that it is no log."""
    if tree.is_head:
        _screen_head(tree, options)
        return []
    leaves = flatten_record(tree.root) if isinstance(tree.root, dict) else {"": tree.root}
    stored = {name: leaf for name, leaf in leaves.items() if isinstance(leaf, Array | Frame)}
    if not options.trusted and any(WEIGHT_NAMES.intersection(name.split("/")) for name in stored):
        raise NotALogError("it holds model weights")
    if any(_length(leaf) > _HEAD_ROWS for leaf in stored.values()):
        screen_any(tables_of(tree, options, _HEAD_ROWS), options)
    return tables_of(tree, options)


def screen_any(tables: list[Table], options: ReadOptions) -> None:
    """A file is a log if any of its tables is."""
    refusals = []
    for table in sorted(tables, key=lambda table: -table.rows):
        try:
            return screen(table, options)
        except NotALogError as refusal:
            refusals.append(refusal)
    raise refusals[0] if refusals else NotALogError("it has no rows yet")


def _length(leaf: Array | Frame) -> int:
    return leaf.rows if isinstance(leaf, Frame) else max(leaf.shape[:1], default=0)


def _screen_head(head: Tree, options: ReadOptions) -> None:
    """By names, since the lists that a head cuts short do not line up."""
    if options.log:
        return
    names = set(_names(head.root))
    if any(plain(name) in ID_COLUMNS for name in names) and not any(map(counter_of, names)):
        raise NotALogError("it has ids and no step")
    if not (options.trusted or any(map(suggests_log, names))):
        whole_items = head.root[:-1] if isinstance(head.root, list) else head.root
        screen_any(tables_of(Tree(whole_items), options), options)


def _names(node: Any) -> Iterator[str]:
    """Keys, and the text in lists, which may name columns."""
    if isinstance(node, dict):
        yield from node
        node = [value for value in node.values() if not isinstance(value, str)]
    for item in node if isinstance(node, list) else ():
        if isinstance(item, str):
            yield item[:80]
        elif isinstance(item, dict | list):
            yield from _names(item)
