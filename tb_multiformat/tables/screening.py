"""Tells a log from a data set, predictions or a confusion matrix, by its first rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import join
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import INDEX, Table
from tb_multiformat.tables import counters
from tb_multiformat.tables.cleaning import LONGEST_VECTOR
from tb_multiformat.tables.counters import Counter
from tb_multiformat.tables.labels import long_columns, split_column
from tb_multiformat.tables.scores import (
    has_trend,
    improves,
    levels_off,
    names_a_score,
    surely_names_a_score,
)
from tb_multiformat.tables.steps import is_whole
from tb_multiformat.tables.sweeps import plan_trials
from tb_multiformat.tables.trial_signs import names_each_row
from tb_multiformat.tables.vocabulary import (
    ID_COLUMNS,
    ITEM_COLUMNS,
    LOG_WORDS,
    PREDICTION_COLUMNS,
    REPORT_WORDS,
    SPLITS,
    counter_of,
    direction_of,
    hints_at_counter,
    is_metric,
    plain,
    words_of,
)

_FEW_WORDS, _FEW_CURVES, _FEW_ROWS = 10, 2, 8
HEAD_ROWS = 1000
_WIDEST_RECORD, _LEAST_SHARE_OF_SCORES = 300, 0.1
_ROWS_A_STEP_OF_PREDICTIONS = 3


def screen(table: Table, options: ReadOptions) -> None:
    """Raises `NotALogError` with the reason."""
    table = table.without_empty_columns()
    if not table.rows or not table.columns:
        raise NotALogError("it has no rows yet", "")
    if options.log or options.columns or options.step is not None or table.known_log:
        return
    if table.rows == 1 and len(table.columns) > _WIDEST_RECORD:
        scores = sum(map(names_a_score, table.columns)) if options.conventional else 0
        if scores < _LEAST_SHARE_OF_SCORES * len(table.columns):
            raise NotALogError("it is one record of very many keys, as a vocabulary is")
    named = [name for name in table.columns if counter_of(name)]
    has_ids = not ID_COLUMNS.isdisjoint(map(plain, table.columns))
    if named and table.has_header and not has_ids:
        return
    head = table.take(slice(HEAD_ROWS)).without_empty_columns()
    if not table.has_header:
        screen_unnamed(list(head.without(named).columns.values()), options)
    elif named:
        if _holds_predictions(head):
            raise NotALogError("it has many rows a step, each with an id, as predictions do")
    elif plan_trials(head, options) is None:
        head = counters.with_counts_read(head, counters.counts_in_text(head))
        _screen_by_content(head, options, has_ids=has_ids)


def screen_unnamed(columns: Sequence[Column], options: ReadOptions) -> None:
    """For numbers that have no names, so that their file's name and their course must do."""
    curves = [column.values for column in columns if column.balance > 0]
    if options.log:
        return
    if max(map(len, curves), default=0) < 2:
        raise NotALogError("it holds only one row")
    if len(curves) > LONGEST_VECTOR + 1:
        raise NotALogError(f"it has {len(curves)} columns and names none, as a matrix does")
    name, values = options.tag or options.stem, [each for each in curves if not _counts(each)]
    if surely_names_a_score(name) or (len(values) == 1 and "history" in words_of(name)):
        return
    check_name_suits_unnamed(options)
    if not any(map(has_trend, values)):
        raise NotALogError("it names no columns, and its values follow no trend")
    is_named = options.trusted or names_a_score(name) or _names_a_log(name)
    learning = [*map(levels_off, values)]
    if not (all(learning) or (is_named and (len(values) <= _FEW_CURVES or any(learning)))):
        raise NotALogError("it names no columns, and its values do not run as a score's do")


def check_name_suits_unnamed(options: ReadOptions) -> None:
    """Spares reading values that could not make the file a log, whatever they are."""
    name = options.tag or options.stem
    if not (options.trusted or names_a_score(name) or _names_a_log(name) or name.lower() in SPLITS):
        raise NotALogError("it names no columns, and its own name is no metric's")


def _names_a_log(stem: str) -> bool:
    """`train.csv` is as often a data set, so a split's name alone says nothing."""
    words = words_of(stem) & LOG_WORDS
    return bool(words - SPLITS) and words != {"stat"}  # Such as a data set's `norm_stats`.


def _counts(numbers: Floats) -> bool:
    return bool((np.diff(numbers) > 0).all() and (numbers == np.rint(numbers)).all())


def _holds_predictions(head: Table) -> bool:
    distinct = {name: len(column.labels()[1]) for name, column in head.columns.items()}
    steps = max((count for name, count in distinct.items() if counter_of(name)), default=1)
    ids = max((count for name, count in distinct.items() if plain(name) in ID_COLUMNS), default=0)
    return ids > 1 and head.rows >= _ROWS_A_STEP_OF_PREDICTIONS * steps


def _screen_by_content(head: Table, options: ReadOptions, *, has_ids: bool) -> None:
    """For a table that has no step under a familiar name."""
    has_metric = any(is_metric(join(head.prefix, name)) for name in head.columns)
    predicts = not PREDICTION_COLUMNS.isdisjoint(map(plain, head.columns))
    if _is_confusion_matrix(head):
        raise NotALogError("its rows are named like its columns, as in a confusion matrix")
    if has_ids and head.rows > 1 and (predicts or not (options.conventional and has_metric)):
        raise NotALogError("it has an id column and no step, as a data set does")
    counter = next((c for c in counters.unfamiliar_counters(head) if c.is_strong), None)
    if counter and not hints_at_counter(counter.name) and not _starts_early(head, counter.name):
        counter = None
    if options.conventional:
        if not counter and _is_diary(head, options.stem):
            raise NotALogError("it has days or descriptions, but no step and no score")
        return
    if head.rows < 2:
        lacks = "only one row" if has_metric else "no column named like a metric"
        raise NotALogError(f"it has no step column and {lacks}")
    is_counted = bool(counter and hints_at_counter(counter.name))
    if not is_counted:
        _screen_reports(head, options.stem)
    if has_metric and (counter or _has_sure_metric(head)):
        return
    values = head.without([*(counter.columns if counter else ()), INDEX])
    if (
        predicts
        or (not is_counted and _has_days(head))
        or not _shows_training(values, options.stem, counter, is_counted=is_counted)
    ):
        if counter:
            raise NotALogError(f"{counter.name!r} rises, but no column looks like a score")
        raise NotALogError("it has no step column and no column named like a metric")


def _screen_reports(head: Table, stem: str) -> None:
    """They hold metrics too, but their rows are no steps."""
    if names_each_row(head, first := next(iter(head.columns))):
        raise NotALogError(f"it has no step and a row for each {first!r}, as a report does")
    has_curve = any(improves(name, column.values) for name, column in head.columns.items())
    if not has_curve and (item := _item_column(head)):
        raise NotALogError(f"it has no step and a row for each {item!r}, as a report does")
    if not has_curve and len(PREDICTION_COLUMNS.intersection(map(plain, head.columns))) > 1:
        raise NotALogError("it has no step, and labels beside predictions")
    is_all_curves = has_curve and all(map(names_a_score, head.columns))
    if words_of(stem) & REPORT_WORDS and not _names_a_log(stem) and not is_all_curves:
        raise NotALogError("it has no step, and is named as a report")
    if _is_trade_off(head):
        raise NotALogError("its precision falls as its recall rises, as over thresholds")


def _item_column(head: Table) -> str | None:
    """Classes and images are often numbered, and then rise as a step does."""
    items = (name for name in head.columns if plain(name) in ITEM_COLUMNS)
    distinct = (name for name in items if len(head.columns[name].labels()[1]) == head.rows)
    return next((name for name in distinct if is_whole(head.columns[name])), None)


def _has_sure_metric(head: Table) -> bool:
    """Shares have returns and measurements have errors too, but those follow no trend.

    Whole numbers beside descriptions are counts, such as an army's losses.
    """
    columns = {join(head.prefix, name): column for name, column in head.columns.items()}
    return any(
        surely_names_a_score(name)
        or not SPLITS.isdisjoint(words_of(name))
        or head.rows < _FEW_ROWS
        or has_trend(column.values)
        for name, column in columns.items()
        if is_metric(name)
        and not (is_whole(column) and _labels(head) and direction_of(name) != "max")
    )


def _starts_early(head: Table, name: str) -> bool:
    """A job counts from about zero. Years and serial numbers do not."""
    numbers = head.columns[name].only_numbers().values
    return bool(numbers[0] <= np.abs(np.diff(numbers)).max())


def _is_diary(head: Table, stem: str) -> bool:
    """A history of the weather or of sales bears a log's name too."""
    if head.rows < 2 or any(_may_name_a_score(head.prefix, name) for name in head.columns):
        return False
    others = head.without([split_column(head) or "", *long_columns(head)])
    has_text = any(column.balance < 0 for column in others.columns.values())
    if _has_days(head) or (has_text and stem.lower() == "history"):
        return True
    return any(len(column.words) > 1 for column in _labels(others))


def _has_days(head: Table) -> bool:
    return any(plain(name) == "date" and c.balance < 0 for name, c in head.columns.items())


def _is_trade_off(head: Table) -> bool:
    """Precision against recall, over thresholds. Over epochs, both tend to rise."""
    columns = {plain(name): column.numbers for name, column in head.columns.items()}
    if not {"precision", "recall"} <= columns.keys() or head.rows < _FEW_ROWS:
        return False
    changes, precision = np.diff(columns["recall"]), columns["precision"]
    return bool((changes * (precision[-1] - precision[0]) <= 0).all())


def _shows_training(values: Table, stem: str, counter: Counter | None, *, is_counted: bool) -> bool:
    """Names and values each give signs. The weaker the counter, the more of them it takes."""
    numeric = {name: c.numbers for name, c in values.columns.items() if c.balance > 0}
    if any(len(column.words) > max(_FEW_WORDS, values.rows // 2) for column in _labels(values)):
        return False
    scored = [each for name, each in numeric.items() if _may_name_a_score(values.prefix, name)]
    if names_a_score(stem) and len(numeric) <= LONGEST_VECTOR:
        scored = scored or list(numeric.values())
    is_named = not LOG_WORDS.isdisjoint(words_of(stem))
    learns = any(map(levels_off, numeric.values()))
    if is_counted:  # Matches have rounds and scores too, and name both sides.
        is_match = sum(len(column.words) > 2 for column in _labels(values)) > 1
        return bool(numeric) and ((bool(scored) and not is_match) or is_named or learns)
    is_plain = len(numeric) == len(values.columns) and len(numeric) <= LONGEST_VECTOR
    if counter:
        is_whole_file = not values.prefix  # One of many tables may level off by chance.
        return is_plain and ((learns and is_whole_file) or any(map(has_trend, scored)))
    if names_a_score(stem) and numeric and SPLITS.issuperset(map(plain, numeric)):
        return is_plain
    all_scores = len(scored) == len(numeric) or _names_a_log(stem)
    return is_plain and all_scores and (learns or any(map(has_trend, scored)))


def _labels(table: Table) -> list[Column]:
    """The text columns, less those that hold dates, lists or numbers with units."""
    return [c for c in table.columns.values() if c.balance < 0 and c.words[0][0].isalpha()]


def _may_name_a_score(prefix: str, name: str) -> bool:
    return names_a_score(join(prefix, name)) or plain(name) in SPLITS


def _is_confusion_matrix(head: Table) -> bool:
    first, *others = head.columns
    codes, names = head.columns[first].labels()
    return len(others) > 1 and bool(np.all(codes >= 0)) and set(names) == set(others)
