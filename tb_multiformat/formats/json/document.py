"""A JSON file that is one document: records, lists, pandas' orients or TensorBoard's triples."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from tb_multiformat.formats import curves, documents
from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import INDEX, Column, Table, flatten_record
from tb_multiformat.tables.vocabulary import (
    ID_COLUMNS,
    counter_of,
    is_metric,
    plain,
    suggests_log,
    words_of,
)

_KEY = re.compile(r'"([^"\\]{1,80})"\s*[:,\]]')
_TRIPLES = re.compile(r"\s*\[\s*\[\s*1\d{9}\b")
_DOCUMENT = re.compile(rb"(\xef\xbb\xbf)?\s*(\{\s*\"|\[\s*[\[{])")
_ROW_KEY = re.compile(r"-?[0-9]{1,15}")
_LARGE_BYTES = 1 << 20
_LONGEST_VECTOR = 16
_CONFIGS = ("config/", "hparams/", "hyperparameters/", "args/")
_CURVES = frozenset({"loss", "reward", "return", "lr"})


class JsonDocument(Format):
    name = "json"
    suffixes = (".json", ".jsonl", ".ndjson")
    rank = -20
    is_text = True

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        return suffix in self.suffixes or bool(_DOCUMENT.match(head))

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        head = file.read(HEAD_BYTES)
        if context.size > _LARGE_BYTES and not context.options.log:
            _screen_head(head.decode("utf-8", "replace"), trusted=context.options.trusted)
        limits.DOCUMENT_BYTES.enforce(context.size)
        data = head + file.read(limits.DOCUMENT_BYTES.most)
        limits.DOCUMENT_BYTES.enforce(len(data))
        values = documents.parse_json_values(data)
        return list(tables_of(values[0] if len(values) == 1 else values))


def _screen_head(head: str, *, trusted: bool) -> None:
    """Spares parsing a large data set or a file of predictions."""
    keys = set(_KEY.findall(head))
    if any(plain(key) in ID_COLUMNS for key in keys) and not any(map(counter_of, keys)):
        raise NotALogError("it has ids and no step")
    if not (trusted or _TRIPLES.match(head) or any(map(suggests_log, keys))):
        raise NotALogError("it starts with no step and no metric")


def tables_of(document: Any) -> Iterator[Table]:
    if _is_records(document):
        yield _records(document)
    elif _is_triples(document):
        columns = dict(
            zip(("Wall time", "Step", "Value"), zip(*document, strict=True), strict=True)
        )
        yield replace(Table.of(columns), known_log=True)
    elif not isinstance(document, dict):
        raise NotALogError("it names no columns")
    elif (frame := _pandas_frame(document)) is not None:
        yield frame
    else:
        yield from _object(flatten_record(document))


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _records(items: list[Any]) -> Table:
    objects = [item for item in items if isinstance(item, dict)]
    table = Table.of_records(objects)
    others = sum(item is not None for item in items) - table.rows
    notices = [Notice("skipped an item that is not an object", count=others)] if others else []
    if objects[0] and all(isinstance(value, list) for value in objects[0].values()):
        cause = "took each object for a step, although its lists may be whole curves"
        notices.append(Notice(cause, "if so, save each object in a file of its own", "guessed"))
    return replace(table, notices=notices)


def _is_rows(value: Any, width: int) -> bool:
    return bool(value) and all(isinstance(row, list) and len(row) == width for row in value)


def _is_triples(value: Any) -> bool:
    return (
        isinstance(value, list)
        and _is_rows(value, 3)
        and all(isinstance(time, int | float) and time > 1e8 for time, _, _ in value)
    )


def _pandas_frame(document: dict[str, Any]) -> Table | None:
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list) and _is_rows(data, len(names)):
        index = {INDEX: document["index"]} if "index" in document else {}
        columns = zip(map(str, names), zip(*data, strict=True), strict=True)
        return Table.of({**index, **dict(columns)})
    if isinstance(document.get("schema"), dict) and _is_records(data):
        table = _records(document["data"])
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


def _object(flat: dict[str, Any]) -> Iterator[Table]:
    media = tuple(name.removesuffix("_type") for name in flat if name.endswith("/_type"))
    flat = {name: value for name, value in flat.items() if not name.startswith(media)}
    config = {name: value for name, value in flat.items() if name.lower().startswith(_CONFIGS)}
    logged = {name: value for name, value in flat.items() if name not in config}
    lists = {name: value for name, value in logged.items() if isinstance(value, list) and value}
    scalars = {name: value for name, value in logged.items() if not isinstance(value, list)}
    if _is_one_record(lists, scalars):
        yield Table.of_records([flat])
        return
    columns = {}
    for name, items in lists.items():
        if _is_records(items):
            yield replace(_records(items), prefix=name)
        elif _is_triples(items):
            times, steps, values = zip(*items, strict=True)
            yield Table.of({"wall_time": times, "step": steps, name: values})
        elif (pairs := _pairs(name, items)) is not None:
            yield pairs
        else:
            columns[name] = Column.of(items)
    yield from curves.aligned_tables(columns)
    scores = {n: v for n, v in scalars.items() if is_metric(n) and not isinstance(v, str)}
    settings = {n.replace("/", "."): v for n, v in (scalars | config).items() if n not in scores}
    yield replace(Table.of_records([scores]), hparams=flatten_hparams(settings))


def _is_one_record(lists: dict[str, list[Any]], scalars: dict[str, Any]) -> bool:
    """Final scores with a few per-class lists, as against curves with a few settings."""
    scores = sum(is_metric(name) and isinstance(v, int | float) for name, v in scalars.items())
    vectors = all(
        len(items) <= _LONGEST_VECTOR
        and not _is_records(items)
        and not (counter_of(name) or _CURVES & words_of(name))
        for name, items in lists.items()
    )
    return vectors and scores >= len(lists)


def _pairs(name: str, items: list[Any]) -> Table | None:
    if not _is_rows(items, 2) or not all(type(step) is int for step, _ in items):
        return None
    values = Column.of([value for _, value in items])
    steps = Column.of([step for step, _ in items]).numbers
    pairs = np.column_stack([steps, values.numbers])[values.number_mask]
    return curves.pairs_table(name, pairs) if len(pairs) else None
