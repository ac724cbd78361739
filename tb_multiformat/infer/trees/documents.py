"""From a document of nested data to tables: its runs, curves, final scores and settings."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from tb_multiformat.infer.cells import LONGEST_VECTOR
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.trees import curves, records, studies, unnamed
from tb_multiformat.infer.trees.breakdowns import MOST_LIKE_ENTRIES, without_breakdowns
from tb_multiformat.model.cells import read_cell
from tb_multiformat.model.column import Column
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice, labels_fix, set_in_settings
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, ancestors
from tb_multiformat.model.table import Table, flatten_record
from tb_multiformat.model.tree import Array, Frame, Tree

_CONFIGS = ("config/", "hparams/", "hyperparameters/", "args/")
_STORED = (Array, Frame)
_TOOK_SEEDS = Notice(
    "took the items of a list for seeds, and made a run of each",
    set_in_settings("labels = []"),
    "guessed",
    kind="rows-as-seeds",
    fixes=(labels_fix(),),
)


def tables_of(tree: Tree, options: ReadOptions, rows: int | None = None) -> list[Table]:
    """Of arrays and frames, only the first `rows` are read."""
    root = tree.root
    if not any(tree.attributes.values()) and (held := studies.runs_of(root, options)):
        return [table for run in held for table in _held_tables(run, rows)]
    if isinstance(root, list) and len(root) == 1 and _holds_only_lists(root[0]):
        root = root[0]
    root = records.numbered_values(root) or records.with_numbered_rows(root)
    if curves.is_stored_table(root):
        return curves.tables_of({"": root}, rows)
    if records.is_records(root):
        return [records.table_of_records(root)]
    if records.is_triples(root):
        columns = zip(("Wall time", "Step", "Value"), zip(*root, strict=True), strict=True)
        return [replace(Table.of(dict(columns)), known_log=True)]
    if not isinstance(root, dict):
        return unnamed.tables_of(root, options, rows)
    if (frame := records.pandas_frame(root)) is not None:
        return [frame]
    left_out: list[Notice] = []
    leaves = tree.leaves if root is tree.root else flatten_record(root)
    if options.conventional and not options.log and len(leaves) > MOST_LIKE_ENTRIES:
        leaves = flatten_record(without_breakdowns(root, left_out))
    tables = []
    members = _members_of_runs(_without_media(leaves, options), tree.attributes)
    hparams = _attribute_hparams(tree.attributes, members)
    for run, own in members.items():
        found = [*_run_tables(own, rows)]
        if hparams[run]:
            found.append(Table({}, 0, hparams=hparams[run]))
        tables += [replace(table, run=run) for table in found] if run else found
    if left_out and tables:
        tables[0] = replace(tables[0], notices=[*tables[0].notices, *left_out])
    return tables


def _held_tables(run: studies.HeldRun, rows: int | None) -> Iterator[Table]:
    leaves = flatten_record(run.content)
    [first, *others] = leaves.values()
    is_lone_score = not others and isinstance(first, list) and len(first) == 1
    tables = [Table.of(leaves)] if is_lone_score else _run_tables(leaves, rows)
    for table in tables:
        hparams = {**table.hparams, **run.hparams}
        notices = [*table.notices, *[_TOOK_SEEDS] * run.is_guess]
        yield replace(table, run=run.name, hparams=hparams, known_log=True, notices=notices)


def _holds_only_lists(node: Any) -> bool:
    return isinstance(node, dict) and all(isinstance(value, list) for value in node.values())


def _without_media(leaves: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
    if not (key := options.media_key):
        return leaves
    media = tuple(name.removesuffix(key) for name in leaves if name.endswith(f"/{key}"))
    return {name: value for name, value in leaves.items() if not name.startswith(media)}


def _members_of_runs(
    leaves: dict[str, Any], attributes: Mapping[str, Mapping[str, Any]]
) -> dict[str, dict[str, Any]]:
    """Sibling groups that hold the same arrays and have attributes of their own are runs."""
    if not any(attributes.get(group) for group in attributes if group):
        return {"": leaves}
    held: dict[str, set[str]] = {}
    for name, leaf in leaves.items():
        for group in filter(None, ancestors(name) if isinstance(leaf, Array) else ()):
            held.setdefault(group, set()).add(name[len(group) :])
    siblings: dict[tuple[str, frozenset[str]], list[str]] = {}
    for group, names in held.items():
        parent, _, own_name = group.rpartition("/")
        if attributes.get(group) and not classify(own_name).is_split:
            siblings.setdefault((parent, frozenset(names)), []).append(group)
    runs = [group for groups in siblings.values() if len(groups) > 1 for group in groups]
    members: dict[str, dict[str, Any]] = {run: {} for run in ("", *runs)}
    for name, leaf in leaves.items():
        run = next((group for group in ancestors(name) if group in members), "")
        members[run][name[len(run) :].lstrip("/")] = leaf
    return members


def _attribute_hparams(
    attributes: Mapping[str, Mapping[str, Any]], runs: Iterable[str]
) -> dict[str, dict[str, Hparam]]:
    found: dict[str, dict[str, Any]] = {run: {} for run in runs}
    for group, noted in attributes.items():
        run = next(above for above in (group, *ancestors(group)) if above in found)
        inner = group[len(run) :].strip("/").replace("/", ".")
        prefix = "" if inner in ("", "config", "hparams", "params") else f"{inner}."
        found[run].update({f"{prefix}{name}": value for name, value in noted.items()})
    return {run: flatten_hparams(noted) for run, noted in found.items()}


def _run_tables(leaves: dict[str, Any], rows: int | None) -> Iterator[Table]:
    sequences: dict[str, Any] = {}
    values: dict[str, Any] = {}
    config: dict[str, Any] = {}
    for name, leaf in leaves.items():
        if type(leaf) in (float, int):  # Nearly all of a file of results.
            (config if name.lower().startswith(_CONFIGS) else values)[name] = leaf
            continue
        if isinstance(leaf, Array) and not leaf.shape and not leaf.fields:
            leaf = leaf.read()[()]
        if isinstance(leaf, str) and classify(name).is_score:
            leaf = number if isinstance(number := read_cell(leaf, "."), float) else leaf
        if name.lower().startswith(_CONFIGS) and not isinstance(leaf, Array | Frame):
            config[name] = leaf
        elif not isinstance(leaf, list | Array | Frame):
            values[name] = leaf
        elif leaf and not (isinstance(leaf, Array) and 0 in leaf.shape):  # Else not logged yet.
            sequences[name] = leaf
    is_stored = any(issubclass(kind, _STORED) for kind in {*map(type, leaves.values())})
    if not is_stored and (not sequences or _is_one_record(sequences, values)):
        chosen = config | {
            n: v for n, v in values.items() if isinstance(v, str) and _names_a_choice(n)
        }
        record = Table.of_records([{n: v for n, v in leaves.items() if n not in chosen}])
        hparams = flatten_hparams({n.replace("/", "."): v for n, v in chosen.items()})
        yield replace(record, hparams=hparams)
        return
    yield from curves.tables_of(sequences, rows)
    scores = {n: v for n, v in values.items() if classify(n).is_score and not isinstance(v, str)}
    settings = {n.replace("/", "."): v for n, v in (values | config).items() if n not in scores}
    if scores or settings:
        yield replace(Table.of_records([scores]), hparams=flatten_hparams(settings))


def _names_a_choice(name: str) -> bool:
    """Whether it is such as `"algorithm": "mlp"`. Other text may be a duration or a host."""
    return "/" not in name and classify(name).has("setting")


def _is_one_record(lists: dict[str, list[Any]], values: dict[str, Any]) -> bool:
    """Final scores with a few per-class lists, as against curves with a few settings."""
    scores = sum(
        classify(name).is_score and isinstance(v, int | float) for name, v in values.items()
    )
    vectors = all(
        len(items) <= LONGEST_VECTOR
        and not records.is_records(items)
        and not _is_history(name, items, values)
        for name, items in lists.items()
    )
    return vectors and scores >= len(lists)


def _is_history(name: str, items: list[Any], values: dict[str, Any]) -> bool:
    """Whether a short list runs over time, and not over classes."""
    meaning = classify(name)
    if meaning.is_familiar_counter or meaning.has("over_time"):
        return True
    if meaning.has("over_classes") or not meaning.is_score:
        return False
    numbers = [number for number in Column.of(items).numbers.tolist() if math.isfinite(number)]
    summaries = (numbers[-1], min(numbers), max(numbers)) if len(set(numbers)) > 1 else ()
    # A value such as `best_acc` is the last, least or greatest of a history.
    alike = (value for other, value in values.items() if classify(other).words & meaning.words)
    return meaning.has("train") or any(value in summaries for value in alike)
