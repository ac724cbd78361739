"""The HParams table's columns. It opens with five hparams and five metrics, so order matters."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from tb_multiformat.bridge.provider import best
from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import values_by_hparam
from tb_multiformat.model.run import Hparam, Run, as_path
from tb_multiformat.runs.final_scores import is_one_record
from tb_multiformat.runs.rows import nearest_row

_SHOWN_AT_FIRST = 5
_MOST_GROUPED_COLUMNS = 1000
"""The plugin's work is rows times columns, and one row may have thousands of runs below it."""
_OBJECTIVE = re.compile(r"(?i)(value|objective)s?([_/]\w+)?|(.*[\W_])?(score|fitness)")
_BOOKKEEPING = re.compile(
    r"(?i)^(label|sourcecode|id)$|(?<![a-z])(dir|folder|logdir|outdir|uuid|pid|host|hostname|port"
    r"|timestamp|date|(run|job|trial|exp|experiment|wandb|session)[_.]?(id|name)"
    r"|(start|end)_?time)$"
)
_PATH_NAME = re.compile(r"(?i)(?<![a-z])(?<!or_)(path|file|filename|output|out|save|root)$")
_PATH_OR_ID = re.compile(r"(/|\.\.?/|~/|[A-Za-z]:\\|\w+://).*|(?=.*\d)(?=.*[a-f])[\da-f-]{8,}")

Column = tuple[str, str]
"""A metric's group, which is a run's path below its row, and its tag."""
Directions = Callable[[str], Mapping[str, str]]
"""Gives the `[best]` settings that apply to a run."""
Tags = Mapping[str, Collection[str]]
"""By the names of the runs."""


def only_logs(runs: Mapping[str, Run], tags: Tags, rows: Collection[str]) -> dict[str, str]:
    """For a row without a log of its own, the one run below it, whose metrics are the row's.

    A job's `train` stays a group while it waits for the `val` that other jobs already have.
    """
    below: dict[str, list[str]] = {}
    for name in sorted(name for name, own in tags.items() if own):
        row = nearest_row(name, rows)
        is_log = name in runs and bool(runs[name].series) and not is_one_record(runs[name])
        if row is not None and (is_log or as_path(name) != row):
            tops = below.setdefault(row, [])
            if not (tops and tops[-1] != row and name.startswith(f"{tops[-1]}/")):
                tops.append(as_path(name))
    grouped = {_group(name, row) for row, tops in below.items() if tops[1:] for name in tops}
    with_scalars = {as_path(name) for name, own in tags.items() if own}
    return {
        row: only
        for row, (only, *others) in below.items()
        if not others and only != row and _group(only, row) not in grouped
        if row not in with_scalars or (only in runs and runs[only].series)
    }


def _group(name: str, row: str) -> str:
    return as_path(name)[len(row) :].lstrip("/")


def metric_columns(
    tags: Tags, rows: Collection[str], stand_ins: Mapping[str, str], directions: Directions | None
) -> list[Column]:
    """Validation scores come first, and each row gets a score before any gets a best column."""
    holders: dict[Column, set[str]] = {}
    settings: dict[int, Mapping[str, str]] = {}
    by_path = {as_path(name): own for name, own in tags.items()}
    for name, own in tags.items():
        if (row := nearest_row(name, rows)) is not None:
            group, is_only = _group(name, row), stand_ins.get(row) == name
            for tag in own:
                is_plain = is_only and tag not in by_path.get(row, ())
                holders.setdefault(("" if is_plain else group, tag), set()).add(row)
            if directions:
                each = directions(name)
                settings[id(each)] = each
    declared = {tag for each in settings.values() for tag in each}
    scores = {column for column in holders if _is_score(column[1]) or column[1] in declared}

    def order(column: Column) -> tuple[bool, bool, int, Column]:
        is_checked = column in scores and best.is_checked(*column)
        return not is_checked, column not in scores, -len(holders[column]), column

    ordered = sorted(holders, key=order)
    surplus = {*[column for column in ordered if column[0]][_MOST_GROUPED_COLUMNS:]}
    ordered = [column for column in ordered if column not in surplus]
    columns = _one_for_each_row(ordered, scores, holders)
    steps: list[Column] = []
    for group, tag in ordered:
        columns.append((group, tag))
        if any(best.has_column(group, tag, each) for each in settings.values()):
            columns.append((group, best.VALUE + tag))
            steps.append((group, best.STEP + tag))
    return list(dict.fromkeys(columns + steps))


def _is_score(tag: str) -> bool:
    is_named_so = classify(tag).is_score or bool(_OBJECTIVE.fullmatch(tag))
    return is_named_so or classify(tag).direction is not None


def _one_for_each_row(
    ordered: Sequence[Column], scores: Collection[Column], holders: Mapping[Column, set[str]]
) -> list[Column]:
    """Each row's first column. If those outgrow the screen, rows share scores instead."""
    firsts = chosen = _serving_more(ordered, holders)
    for candidates in (firsts, ordered):
        if len(chosen) > _SHOWN_AT_FIRST:
            shared = _serving_most({each: holders[each] for each in candidates if each in scores})
            chosen = _serving_more([*shared, *firsts], holders)
    return chosen


def _serving_most(holders: Mapping[Column, set[str]]) -> list[Column]:
    """A screenful of columns, each the one that most rows have which lack the earlier ones."""
    chosen: list[Column] = []
    while holders and len(chosen) < _SHOWN_AT_FIRST:
        column, served = max(holders.items(), key=lambda each: len(each[1]))
        chosen.append(column)
        holders = {each: left for each, rows in holders.items() if (left := rows - served)}
    return chosen


def _serving_more(columns: Sequence[Column], holders: Mapping[Column, set[str]]) -> list[Column]:
    """Those that some row has which has none of the earlier ones."""
    chosen: list[Column] = []
    served: set[str] = set()
    for column in columns:
        if not holders[column] <= served:
            chosen.append(column)
            served |= holders[column]
    return chosen


def leading_hparams(
    rows: Mapping[str, Mapping[str, Hparam]], values: Mapping[str, Sequence[Hparam]]
) -> set[str]:
    """Those to mark as differing. TensorBoard puts them first, and otherwise goes by name.

    The studies take turns at the first screen, each with a setting that varies among its own rows.
    Other hparams that differ are marked only where their names leave those on the screen.
    """
    varying = [name for name in _varying(values) if not _is_bookkeeping(name, values[name])]
    varying.sort(key=lambda name: (-len(values[name]), name))
    studies = [
        _varying(values if len(study) == len(rows) else values_by_hparam(study))
        for study in _studies(rows)
    ]
    shown: set[str] = set()
    for _ in varying[:_SHOWN_AT_FIRST]:
        need: dict[str, float] = dict.fromkeys((n for n in varying if n not in shown), 0)
        for study in studies:
            share = 4.0 ** -len(study & shown)
            need.update({name: need[name] + share for name in study if name in need})
        shown.add(max(need, key=need.__getitem__))
    return shown | {name for name in varying if name > max(shown)}


def _varying(values: Mapping[str, Sequence[Hparam]]) -> set[str]:
    return {name for name, each in values.items() if len(set(each)) > 1}


def _studies(rows: Mapping[str, Mapping[str, Hparam]]) -> list[list[Mapping[str, Hparam]]]:
    """The rows of each top folder or entry of a spec. Those that are alone there make one study."""
    by_top: dict[str, list[Mapping[str, Hparam]]] = {}
    for name, hparams in rows.items():
        by_top.setdefault(name.partition("/")[0], []).append(hparams)
    alone = [study[0] for study in by_top.values() if len(study) == 1]
    return [alone, *(study for study in by_top.values() if len(study) > 1)]


def _is_bookkeeping(name: str, values: Sequence[Hparam]) -> bool:
    """A path, an id or a label, which tells which run this is and not how it was set up."""
    if _BOOKKEEPING.search(name):
        return True
    texts = [value for value in values[:20] if isinstance(value, str)]
    return bool(texts) and (bool(_PATH_NAME.search(name)) or all(map(_PATH_OR_ID.fullmatch, texts)))
