"""Tells a history from weights or a data set, before more than its first rows are read."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.evidence import HEAD_ROWS
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import has_trend, looks_measured
from tb_multiformat.infer.trees.documents import tables_of
from tb_multiformat.infer.trees.studies import is_run_record
from tb_multiformat.infer.verdict import Verdict, holding, screen_any
from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import ancestors, join
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import Table
from tb_multiformat.model.tree import Array, Frame, Tree

_LONGEST_NAME = 40
_STATE = "state_dict"
_LAYER = re.compile(rf"\.weight$|{_STATE}/")


def screened_tables(tree: Tree, options: ReadOptions) -> list[Table]:
    """Raises `NotALogError` as soon as a tree's names or first rows show that it is no log."""
    is_vouched_for = replace(
        options, conventional=options.conventional and not tree.is_usually_data
    ).trusted
    if tree.is_head:
        has_weights = any(name.endswith(_STATE) for name in _names(tree.root))
        _refuse({"it holds model weights": has_weights and not is_vouched_for})
        _screen_head(tree, options)
        return []
    stored = tree.stored
    if not is_vouched_for:
        _refuse(
            {
                "it holds model weights": any(map(is_weight, stored, stored.values())),
                "it is a data set of recorded episodes": _holds_episodes(stored),
            }
        )
    if any(_length(leaf) > HEAD_ROWS for leaf in stored.values()):
        head = tables_of(tree, options, HEAD_ROWS)
        if not is_vouched_for or any(table.rows for table in head):  # Later rows may be written.
            screen_any(head, options)
    tables = tables_of(tree, options)
    if isinstance(tree.root, dict) and not (stored or options.trusted):
        has_settings = any(table.hparams for table in tables) or all(t.rows == 1 for t in tables)
        curves = [t.without(n for n in t.columns if classify(n).has("not_score")) for t in tables]
        measured = [*filter(_holds_measurements, curves)] if has_settings else curves
        signs = {
            "its values look like settings, and none like a measurement": not any(
                t.columns for t in measured
            )
        }
        screen_any(tables if holding(signs) else measured, options, holding(signs))
    if options.trusted and not is_vouched_for and not any(map(_may_be_curves, tables)):
        screen_any(tables, replace(options, conventional=False))
    return tables


def _refuse(signs: dict[str, bool]) -> None:
    """For signs that no column could outweigh, so that no array need be read."""
    if found := holding(signs):
        raise Verdict(tuple(found)).refusal()


def _holds_episodes(arrays: Collection[str]) -> bool:
    """Whether some groups hold what an agent saw and did, and nothing tells of its training."""
    if not any("action" in path.lower() for path in arrays):
        return False
    held: dict[str, set[str]] = {}
    for path in arrays:
        parts = path.split("/")
        for depth, part in enumerate(parts):
            held.setdefault("/".join(parts[:depth]), set()).update(classify(part).groups)
    episodes = {group for group, groups in held.items() if {"action", "observation"} <= groups}
    return bool(episodes) and not any(
        "loss" in classify(path).words
        or (episodes.isdisjoint(ancestors(path)) and classify(path).is_score)
        for path in arrays
    )


def is_weight(path: str, leaf: Array | Frame) -> bool:
    is_matrix = isinstance(leaf, Array) and len(leaf.shape) > 1
    return any(classify(part).has("weights") for part in path.split("/")) or (
        is_matrix and bool(_LAYER.search(path))
    )


def _may_be_curves(table: Table) -> bool:
    return any(
        classify(join(table.prefix, name)).is_score or has_trend(column.numbers)
        for name, column in table.columns.items()
    )


def _holds_measurements(table: Table) -> bool:
    """Whether something in it was measured. A config has lists and steps too."""
    for name, column in table.columns.items():
        numbers = column.numbers
        if column.balance <= 0 and not any(word.startswith("[") for word in column.words):
            continue
        if (
            classify(name).is_familiar_counter
            and len(table.columns) > 1
            and _counts_evenly(numbers)
        ):
            return True
        *_, group, leaf = ["", *join(table.prefix, name).split("/")]
        is_score = classify(group if classify(leaf).is_split else leaf).is_score
        if is_score or table.rows > LONGEST_VECTOR or looks_measured(numbers):
            return True
    return False


def _counts_evenly(steps: Floats) -> bool:
    """Whether they count as a loop does from its start, and a schedule's milestones do not."""
    if len(steps) < 3 or steps[0] not in (0, 1) or not np.isfinite(steps).all():
        return False
    return len(np.unique(np.diff(steps))) == 1


def _length(leaf: Array | Frame) -> int:
    return leaf.rows if isinstance(leaf, Frame) else max(leaf.shape[:1], default=0)


def _screen_head(head: Tree, options: ReadOptions) -> None:
    """By names, since the lists that a head cuts short do not line up."""
    first = head.root[0] if isinstance(head.root, list) and head.root else None
    if options.log or is_run_record(first):
        return
    names = [*map(classify, set(_names(head.root)))]
    has_step = any(name.is_familiar_counter for name in names)
    has_ids = any(name.has("id_column") for name in names)
    _refuse({"it has an id column and no step, as a data set does": has_ids and not has_step})
    if options.trusted or has_step or any(n.is_score for n in (classify(options.stem), *names)):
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
