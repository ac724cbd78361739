"""Tables that are spelled out in lists and dictionaries: records, rows and pandas' orients."""

from __future__ import annotations

import re
from dataclasses import replace
from operator import itemgetter
from typing import Any

from tb_multiformat.infer.names import classify
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.table import INDEX, Table

_ROW_KEY = re.compile(r"-?[0-9]{1,15}")
_COUNTING_KEY = re.compile(r"([^\W\d_]+)[ _-]?([0-9]{1,15})")
_DEEPEST_NUMBERED = 2


def is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def table_of_records(items: list[Any]) -> Table:
    objects = [item for item in items if isinstance(item, dict)]
    table = Table.of_records(objects)
    others = sum(item is not None for item in items) - table.rows
    notices = []
    if others:
        cause = "skipped an item that is not an object"
        notices.append(Notice(cause, count=others, kind="not-an-object"))
    if objects[0] and all(isinstance(value, list) for value in objects[0].values()):
        cause = "took each object for a step, although its lists may be whole curves"
        remedy = "if so, save each object in a file of its own"
        notices.append(Notice(cause, remedy, "guessed", kind="lists-in-records"))
    return replace(table, notices=notices)


def is_rows(value: Any, width: int) -> bool:
    return bool(value) and all(isinstance(row, list) and len(row) == width for row in value)


def is_triples(value: Any) -> bool:
    """Rows of wall time, step and value, as TensorBoard's download has them."""
    return (
        isinstance(value, list)
        and is_rows(value, 3)
        and all(isinstance(time, int | float) and time > 1e8 for time, _, _ in value)
    )


def with_numbered_rows(node: Any, depth: int = 0) -> Any:
    """Objects whose keys count, as in `{"epoch_1": ..., "epoch_2": ...}`, become lists of rows."""
    if not isinstance(node, dict) or not node or depth > _DEEPEST_NUMBERED:
        return node
    first = _COUNTING_KEY.fullmatch(next(iter(node)))
    if not (first and classify(first[1]).unit and all(map(_is_plain, node.values()))):
        inner = (
            (k, v, with_numbered_rows(v, depth + 1)) for k, v in node.items() if isinstance(v, dict)
        )
        changed = {key: new for key, old, new in inner if new is not old}
        return node | changed if changed else node
    counts = [_COUNTING_KEY.fullmatch(key) for key in node]
    if not all(count and count[1] == first[1] for count in counts):
        return node
    rows = sorted(
        zip((int(c[2]) for c in counts if c), node.values(), strict=True), key=itemgetter(0)
    )
    if all(isinstance(value, dict) for _, value in rows):
        return [{**value, first[1]: count} for count, value in rows]
    return [[*row] for row in rows]


def numbered_values(node: Any) -> list[list[Any]] | None:
    """`{"0": 0.9, "1": 0.7}` as pairs of a step and a value."""
    if not isinstance(node, dict) or len(node) < 2 or not all(map(_ROW_KEY.fullmatch, node)):
        return None
    if not all(isinstance(value, int | float) for value in node.values()):
        return None
    return sorted([int(key), value] for key, value in node.items())


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.values()))
    return value is None or isinstance(value, int | float | str)


def pandas_frame(document: dict[str, Any]) -> Table | None:
    """A frame as `to_json` or `to_dict` writes it, in any orient but `records` and `list`."""
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list) and is_rows(data, len(names)):
        index = {INDEX: document["index"]} if "index" in document else {}
        columns = zip(map(str, names), zip(*data, strict=True), strict=True)
        return Table.of({**index, **dict(columns)})
    if isinstance(document.get("schema"), dict) and is_records(data):
        table = table_of_records(document["data"])
        renamed = {INDEX if name == "index" else name: c for name, c in table.columns.items()}
        return replace(table, columns=renamed)
    if not document or not all(isinstance(value, dict) and value for value in document.values()):
        return None
    if all(map(_ROW_KEY.fullmatch, document)):
        rows = document
    elif all(_ROW_KEY.fullmatch(key) for cells in document.values() for key in cells):
        rows = {}
        for name, cells in document.items():
            for key, cell in cells.items():
                rows.setdefault(key, {})[name] = cell
    else:
        return None
    return Table.of_records([{INDEX: int(key), **rows[key]} for key in sorted(rows, key=int)])
