"""Weighs reading a table as a sweep's results, with a run for each row."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, takewhile
from math import prod

import numpy as np

from tb_multiformat.infer import labels
from tb_multiformat.infer.axes import Axis
from tb_multiformat.infer.clocks import looks_like_time
from tb_multiformat.infer.names import classify, first_named
from tb_multiformat.infer.profiles import (
    Profile,
    improves,
    is_constant,
    is_distinct,
    is_whole,
    looks_measured,
)
from tb_multiformat.infer.weights import TRIALS
from tb_multiformat.model.grouping import combine
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table, is_unnamed

PARAM = re.compile(r"(?:params?_|(?:hyper)?param(?:eter)?s?/)(?!norm$)", re.IGNORECASE)
"""How tuners mark a setting's column."""
_VALUE = re.compile(r"values?([_/]\w+)?")
_TIME_TEXT = re.compile(
    r"\d+[:/-]\d+[\d:/.+\sTZ_-]*"
    r"|(?:[A-Z][a-z]{2},? )+[\w ,]*\d:\d\d:\d\d[\w +]*"
    r"|(?:\d+ ?[hm] ?)*[\d.,]+ ?(?:m?s|secs?|seconds|mins?)"
)
"""Such as `2024-01-02 10:00`, `Tue Jan  2 10:00:00 2024` and `1m 5.2s`."""
_LONGEST_GRID_AXIS = 8
"""A finer grid is a mesh, such as that of a loss landscape."""
_LONGEST_SWEEP_OF_ONE_SETTING = 30
_MOST_KEYS_IN_A_NAME, _MOST_KEYS_TRIED, _LONGEST_KEY = 3, 8, 40


@dataclass(frozen=True)
class Trials:
    """The columns of a table with a row for each trial."""

    keys: tuple[str, ...]
    """Those that name each trial. Without any, the trials are numbered."""
    scores: tuple[str, ...]
    settings: tuple[str, ...]
    state: str | None
    sign: str = field(compare=False)

    @property
    def score(self) -> float:
        return TRIALS[self.sign]


def weigh_trials(table: Table, options: ReadOptions, axis: Axis) -> Trials | None:
    """The reading as trials, if anything speaks for it. `axis` is its best rival."""
    is_overruled = options.step is not None or options.labels is not None or table.known_log
    if is_overruled or labels.long_columns(table):
        return None
    found = max(_signs(table, options, axis), key=lambda each: TRIALS[each[0]], default=None)
    return _with_roles(table, *found) if found else None


def holds_labels(table: Table, name: str) -> bool:
    """Whether a column is text that is no split, time, list or percentage."""
    column = table.columns[name]
    if column.balance >= 0 or classify(name).has("timestamp", "elapsed"):
        return False
    if name == labels.split_column(table) or all(classify(w).is_split for w in column.words[:4]):
        return False
    return not any(w[0] == "[" or w[-1] == "%" or _TIME_TEXT.fullmatch(w) for w in column.words)


def names_each_row(table: Table, name: str) -> bool:
    return holds_labels(table, name) and is_distinct(table.columns[name])


def _signs(table: Table, options: ReadOptions, axis: Axis) -> Iterator[tuple[str, Sequence[str]]]:
    """Each sign that holds, with the columns that tell the trials apart."""
    meanings = {name: classify(name) for name in table.columns}
    named = first_named(table.columns, "trial_column")
    if named and is_distinct(table.columns[named]) and not classify(named).unit:
        has_scores = any(map(_is_result, table.columns))
        lists_runs = has_scores and any(each.has("run_list_column") for each in meanings.values())
        if lists_runs or any(map(PARAM.match, table.columns)):
            yield "a tuner's export", [named]
        elif (
            has_scores and table.rows > 1 and (named != axis.name or not table.columns[named].words)
        ):
            yield "a name for each row", [named]
    if table.rows < 2:
        return
    naming = [name for name in table.columns if names_each_row(table, name)]
    has_step = any(each.is_familiar_counter for each in meanings.values())
    if options.conventional and naming and not has_step and not _holds_messages(table):
        is_model = naming[0] == labels.model_column(table)
        yield "a model for each row" if is_model else "a name for each row", naming[:1]
    has_ids = any(meanings[name].is_key and not meanings[name].has("id_column") for name in naming)
    if has_step and labels.model_column(table) and not has_ids:
        return  # Its rows are runs already, each at its own step.
    if varied := _varied_settings(table, options, axis):
        if _is_search(table):
            yield "settings that are drawn anew for each row", varied
        elif has_ids and not Profile.of(table.column(axis.name).values).always_rises:
            yield "an id for each row", varied
        else:
            yield "settings that tell the rows apart", varied


def _is_result(name: str) -> bool:
    meaning = classify(name)
    return not PARAM.match(name) and (meaning.is_score or bool(_VALUE.fullmatch(meaning.plain)))


def _may_be_setting(name: str) -> bool:
    return classify(name).has("setting", "scheduled") and not classify(name).is_score


def _holds_messages(table: Table) -> bool:
    """Whether it is an application's log: a message on each row, and only whole numbers."""
    has_scores = any(classify(n).is_score or not is_whole(c) for n, c in table.columns.items())
    return not has_scores and first_named(table.columns, "message_column") is not None


def _varied_settings(table: Table, options: ReadOptions, axis: Axis) -> list[str]:
    """The columns that make each row another experiment, or none if the rows are not that."""
    fixed = [name for name in table.columns if _is_fixed(table, name)]
    fixed += _grid(table) or _rates_beside_ids(table)
    varied = [
        name
        for name, column in (table.columns.items() if fixed else ())
        if (name in fixed or _may_be_setting(name) or holds_labels(table, name))
        and not (classify(name).is_score or is_constant(column))
    ]
    telling = [name for name in varied if name in fixed and not classify(name).has("id_column")]
    if not telling or not _has_results(table, telling, is_named_as_log=options.conventional):
        return []
    if (seeds := labels.run_columns(table)) and _distinct_rows(table, seeds) == table.rows:
        return []  # They are runs already.
    # Sizes that follow a learning curve were measured too. A ranking has its best row first.
    for name in takewhile(lambda name: name not in varied, table.columns):
        if improves(table.columns[name].values, classify(name).direction):
            return []
    steady = [name for name in varied if not _may_be_logged(table, name, fixed, axis)]
    return varied if 4 * _distinct_rows(table, steady) >= 3 * table.rows else []


def _is_fixed(table: Table, name: str) -> bool:
    """Whether it is set before a job starts. `hidden_size` is, and `hidden_mean` is measured."""
    meaning = classify(name)
    if not (meaning.has("setting") or meaning.is_key) or meaning.is_score:
        return False
    is_rate = meaning.has("rate", "scheduled") and "norm" not in meaning.words
    return is_rate or not looks_measured(table.columns[name].values)


def _grid(table: Table) -> list[str]:
    """The columns before the scores, under any names, if the rows are their combinations."""
    leading = islice(takewhile(lambda n: not classify(n).is_score, table.columns), _MOST_KEYS_TRIED)
    sizes = {name: len(table.columns[name].labels()[1]) for name in leading}
    axes = [name for name, size in sizes.items() if 1 < size < table.rows]
    if len(axes) < 2 or prod(sizes[name] for name in axes) != table.rows:
        return []
    for name in axes:
        column = table.columns[name]
        if not column.is_all_numbers or sizes[name] > _LONGEST_GRID_AXIS:
            return []
        if classify(name).unit or looks_like_time(name, column.values[0]):
            return []
    return axes if _distinct_rows(table, axes) == table.rows else []


def _rates_beside_ids(table: Table) -> list[str]:
    """Rates such as `lr`, where rows have ids. A job that changes its rates logs no ids."""
    rates = [*filter(_may_be_setting, table.columns)]
    has_ids = any(classify(n).plain == "id" and names_each_row(table, n) for n in table.columns)
    return rates if has_ids and len(rates) > 1 and "lr" in map(str.lower, rates) else []


def _is_search(table: Table) -> bool:
    """Whether marked settings go up and down from row to row, which a schedule seldom does."""
    changes = [np.diff(each.values) for name, each in table.columns.items() if PARAM.match(name)]
    turns = [np.count_nonzero(each[1:] * each[:-1] < 0) for each in changes]
    return sum(1 for count in turns if count >= max(2, table.rows / 3)) > 1


def _has_results(table: Table, settings: Sequence[str], *, is_named_as_log: bool) -> bool:
    """Whether the settings have outcomes. A data set may have a `model` and a `score` too."""
    if len(settings) < 2 and any(classify(name).has("prediction_column") for name in table.columns):
        return False
    numeric = {name: column for name, column in table.columns.items() if column.balance > 0}
    if any(classify(name).direction and not is_whole(each) for name, each in numeric.items()):
        return True
    numbers_varied = len(numeric.keys() & settings)
    is_tuned = (numbers_varied and len(settings) > 1) or any(map(PARAM.match, settings))
    return (is_named_as_log and numbers_varied > 1) or (is_tuned and any(map(_is_result, numeric)))


def _may_be_logged(table: Table, name: str, fixed: Sequence[str], axis: Axis) -> bool:
    """Whether it only falls or grows, as a rate or a buffer does. Sweeps put settings first."""
    profile = Profile.of(table.columns[name].values)
    moves = max(profile.rises, profile.falls)
    if classify(name).is_key or (profile.rises and profile.falls) or moves <= profile.repeats:
        return False
    leads = next(n for n in table.columns if n == name or classify(n).is_score) == name
    is_swept = name in fixed and leads and table.rows <= _LONGEST_SWEEP_OF_ONE_SETTING
    return not is_swept or "in even strides" in axis.signs


def _distinct_rows(table: Table, names: Sequence[str]) -> int:
    return int(combine((table.columns[name].labels()[0] for name in names), table.rows).max()) + 1


def _with_roles(table: Table, sign: str, telling: Sequence[str]) -> Trials:
    is_named = sign in ("a tuner's export", "a name for each row", "a model for each row")
    keys = tuple(telling) if is_named else _fewest_keys(table, telling)
    others = [name for name in table.columns if name not in keys and not is_unnamed(name)]
    params = [*filter(PARAM.match, table.columns)]
    numeric = [name for name in others if table.columns[name].balance >= 0 and name not in params]
    scores = [*filter(_is_result, numeric)]
    if not (scores or params):
        scores = [name for name in numeric if is_named or not _may_be_setting(name)]
    scores = [name for name in numeric if name == "default" and name not in scores] + scores  # NNI
    settings = params or [name for name in (*keys, *others) if name not in scores]
    return Trials(keys, tuple(scores), tuple(settings), first_named(others, "state_column"), sign)


def _fewest_keys(table: Table, varied: Sequence[str]) -> tuple[str, ...]:
    """The first few columns that tell all rows apart, and are short enough for a run's name."""
    short = [
        name
        for name in varied
        if table.columns[name].rows is None
        and max(map(len, table.columns[name].labels()[1])) <= _LONGEST_KEY
        and not any(word.startswith("{") for word in table.columns[name].words)
        and not is_unnamed(name)
    ]
    short.sort(key=lambda name: not (classify(name).is_key and is_distinct(table.columns[name])))
    for count in range(1, _MOST_KEYS_IN_A_NAME + 1):
        for keys in combinations(short[:_MOST_KEYS_TRIED], count):
            if _distinct_rows(table, keys) == table.rows:
                return keys
    return ()
