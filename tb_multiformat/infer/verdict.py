"""Decides whether a file is a training log: one score, from the signs in `weights.VERDICT`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tb_multiformat.infer import cells
from tb_multiformat.infer.axes import Axis
from tb_multiformat.infer.cohorts import example_of_table
from tb_multiformat.infer.evidence import HEAD_ROWS
from tb_multiformat.infer.names import Name, classify, listed
from tb_multiformat.infer.plans import Plan, make_plan
from tb_multiformat.infer.profiles import (
    Profile,
    has_trend,
    improves,
    is_constant,
    is_distinct,
    is_whole,
    levels_off,
    rises,
)
from tb_multiformat.infer.trials import holds_labels, names_each_row
from tb_multiformat.infer.weights import LOG, VERDICT
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import join
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import Table, is_unnamed

NO_STEP = "it has no step column and no column named like a metric"
UNNAMED = "it names no columns, and neither its name nor its values are a metric's"

_FEW_CURVES, _FEW_ROWS = 2, 8
_WIDEST_RECORD = 300
_ROWS_A_STEP_OF_PREDICTIONS = 3
_SIGNS_OF_ITEMS = ("id_column", "prediction_column")


class Verdict(NamedTuple):
    """The signs that a file shows."""

    signs: tuple[str, ...]

    @classmethod
    def of(cls, signs: Iterable[str], options: ReadOptions) -> Verdict:
        is_vouched_for = options.log or options.columns or options.step is not None
        outside = {
            "the settings or its format say so": is_vouched_for,
            "its siblings are logs": options.precedent,
        }
        return cls((*holding(outside), *signs))

    @property
    def score(self) -> float:
        return sum(VERDICT[sign] for sign in self.signs)

    @property
    def is_log(self) -> bool:
        return self.score >= LOG

    def refusal(self, lacking: str = NO_STEP) -> NotALogError:
        """Its cause is the heaviest sign against the file, or else what it is `lacking`."""
        worst = min(self.signs, key=VERDICT.__getitem__, default="")
        return NotALogError(worst if VERDICT.get(worst, 0) < -1 else lacking)


def holding(signs: Mapping[str, object]) -> list[str]:
    return [sign for sign, holds in signs.items() if holds]


def screen(table: Table, options: ReadOptions) -> None:
    """Raises `NotALogError` if a table's first rows show that its file is no log."""
    screen_any([table], options)


def screen_any(tables: Sequence[Table], options: ReadOptions, signs: Sequence[str] = ()) -> None:
    """A file is a log if any of its tables is. `signs` are those of the file as a whole."""
    filled = [table.without_empty_columns() for table in sorted(tables, key=lambda t: -t.rows)]
    verdicts = []
    for table in (each for each in filled if each.rows and each.columns):
        verdicts.append(Verdict.of([*signs, *_signs_of_table(table, options)], options))
        if verdicts[-1].is_log:
            return
    if not verdicts:
        raise NotALogError("it has no rows yet", "")
    refusal = verdicts[0].refusal(NO_STEP if filled[0].has_header else UNNAMED)
    refusal.example = example_of_table(filled[0], None)
    raise refusal


def signs_of_name(stem: str) -> list[str]:
    meaning = classify(stem)
    is_statistics = meaning.has("log_file") and "norm" in meaning.words
    signs = {
        "its name is a metric's": meaning.is_score,
        "its name has a log's word": meaning.has("log_file") and not is_statistics,
        "its name has a split's word": meaning.split,
    }
    return holding(signs)[:1]


def signs_of_unnamed(columns: Sequence[Column], options: ReadOptions) -> list[str]:
    """For numbers that have no names, so that their file's name and their course must do."""
    stem = options.tag or options.stem
    numeric = [column for column in columns if column.balance > 0]
    curves = [each.values for each in numeric if not (rises(each.values) and is_whole(each))]
    name = signs_of_name(stem) or holding({"its name has a log's word": options.conventional})
    if name == ["its name has a split's word"] and not classify(stem).is_split:
        name = []
    is_lone_history = len(curves) == 1 and "history" in classify(stem).words
    signs = {
        "it names no columns": True,
        "its name stands for its columns": name,
        "its name can only be a training metric's": classify(stem).is_sure_score or is_lone_history,
        "it has no step and only one row": all(len(each.values) < 2 for each in numeric),
        "it has many columns and names none, as a matrix does": len(numeric)
        > cells.LONGEST_VECTOR + 1,
    }
    if len(curves) <= cells.LONGEST_VECTOR + 1 and any(map(has_trend, curves)):
        signs["its values follow a trend"] = True
        signs["it holds a few curves and nothing else"] = len(curves) <= _FEW_CURVES
        signs["its values level off as learning does"] = any(map(levels_off, curves))
    return [*name, *holding(signs)]


def has_telling_step(names: Iterable[str]) -> bool:
    """Whether these columns have a step so plainly that their values do not sway the verdict."""
    meanings = [*map(classify, names)]
    has_step = any(each.is_familiar_counter for each in meanings)
    return has_step and not any(each.has(*_SIGNS_OF_ITEMS) for each in meanings)


def _signs_of_table(table: Table, options: ReadOptions) -> Iterator[str]:
    if table.known_log or options.log:
        yield "the settings or its format say so"
        return
    meanings = {name: classify(name) for name in table.columns}
    if table.rows == 1 and len(meanings) > _WIDEST_RECORD:
        scores = sum(each.is_score for each in meanings.values()) * options.conventional
        if 10 * scores < len(meanings):
            yield "it is one record of very many keys, as a vocabulary is"
    is_config = classify(options.stem).has("settings_file") and not signs_of_name(options.stem)
    if is_config and not any(each.is_score for each in meanings.values()):
        yield "it is named as settings are"
    if table.has_header and has_telling_step(meanings):
        yield "it has a step"  # Nothing could outweigh it, so a sweep's logs are spared the rest.
        return
    steps = [name for name, each in meanings.items() if each.is_familiar_counter]
    head = table.take(slice(HEAD_ROWS)).without_empty_columns()
    if not table.has_header:
        yield from signs_of_unnamed([*head.without(steps).columns.values()], options)
        return
    plan = make_plan(head, options)
    yield from ["it is named as logs are"] if options.conventional else signs_of_name(options.stem)
    if classify(options.stem).is_sure_score:
        yield "its name can only be a training metric's"
    if plan.trials:
        yield from _signs_of_trials(meanings, plan.trials.keys)
        return
    head = cells.with_counts_read(cells.read_text_cells(head)[0], plan.text_counts)
    counter = "it has a step" if steps else _sign_of_counter(plan.axis, head)
    yield from filter(None, [counter])
    values = _Values(head, plan)
    yield from values.signs(options)
    yield from _signs_of_predictions(head, steps, plan.axis)
    if VERDICT.get(counter, 0) < LOG:
        yield from _signs_of_data(head, values, options, is_counted=VERDICT.get(counter, 0) > 1)


def _signs_of_trials(meanings: Mapping[str, Name], keys: Sequence[str]) -> list[str]:
    """Rows with scores and no settings may as well be a model's inputs, such as `call_id`s."""
    has_settings = any(each.has("usual_setting") for each in meanings.values())
    has_results = any(each.is_score or each.has("value_column") for each in meanings.values())
    has_items = any(
        key.has("item_column") or ("id" in key.words and key.words.isdisjoint(listed("run_word")))
        for key in map(classify, keys)
        if key.plain != "id"
    )
    return holding(
        {
            "it has a row for each trial": True,
            "its rows have neither a metric nor a usual setting": not (has_settings or has_results),
            "it has no step and a row for each item, as a report does": has_items
            and not has_settings,
        }
    )


def _sign_of_counter(axis: Axis, head: Table) -> str:
    name = axis.name or axis.epoch or ""
    profile = Profile.of(head.column(name).values)
    if classify(name).unit and profile.varies:
        return "it has a counter's word over rising numbers"
    is_loop = profile.is_even and profile.starts_early and not is_unnamed(name)
    return "it has numbers that count from the start" if is_loop else ""


class _Values:
    """The columns of a table that would be charted, and what their names say."""

    def __init__(self, head: Table, plan: Plan) -> None:
        names = [name for name in plan.charted(head.columns) if name not in plan.axis.counters]
        self._head = head
        self.numeric = {n: head.columns[n] for n in names if head.columns[n].balance > 0}
        self.text = [n for n in names if holds_labels(head, n) and len(head.columns[n].words) > 1]
        self.meanings: dict[str, Name] = {n: classify(join(head.prefix, n)) for n in self.numeric}
        if plan.long:
            words = head.columns[plan.long[0]].words
            self.meanings[plan.long[1]] = max(map(classify, words), key=lambda m: m.is_score)
        self.scores = [n for n, m in self.meanings.items() if m.is_score or classify(n).is_split]
        self.has_metric = head.rows > 1 and any(map(self._is_metric, self.scores))

    def _is_metric(self, name: str) -> bool:
        """Whole numbers beside descriptions are counts, such as an army's losses."""
        meaning = self.meanings[name]
        is_count = self.text and is_whole(self.numeric[name]) and meaning.direction != "max"
        return (
            meaning.is_sure_score or (meaning.is_score and bool(meaning.split))
        ) and not is_count

    def improves(self) -> bool:
        return any(
            improves(self.numeric[n].values, self.meanings[n].direction) for n in self.scores
        )

    def signs(self, options: ReadOptions) -> list[str]:
        is_plain = not self.text and 0 < len(self.numeric) <= cells.LONGEST_VECTOR
        is_named = self.scores or classify(options.stem).is_score
        tried = [self.numeric[name].values for name in self.scores or self.numeric][:_FEW_ROWS]
        return holding(
            {
                "it has a column of a training metric": self.has_metric,
                "it has what may be a score": self.scores and not self.has_metric,
                "its columns are all scores or splits": len(self.scores) == len(self.numeric) > 1,
                "it holds a few curves and nothing else": is_plain and self._head.rows > 1,
                "its values level off as learning does": any(map(levels_off, tried)),
                "its values follow a trend": is_named and any(map(has_trend, tried)),
            }
        )


def _signs_of_predictions(head: Table, steps: Sequence[str], axis: Axis) -> list[str]:
    def most_distinct(names: Iterable[str]) -> int:
        return max((len(head.columns[name].labels()[1]) for name in names), default=0)

    ids = most_distinct(name for name in head.columns if classify(name).has("id_column"))
    labels = sum(classify(name).has("prediction_column") for name in head.columns)
    counter = classify(axis.name or "")
    is_by_id = "id" in counter.words and not counter.unit
    has_many = ids > 1 and head.rows >= _ROWS_A_STEP_OF_PREDICTIONS * most_distinct(steps)
    return holding(
        {
            "it has many rows a step, each with an id, as predictions do": steps and has_many,
            "it has an id column and no step, as a data set does": not steps
            and (ids > 1 or is_by_id),
            "it has labels beside predictions": labels > 1,
            "it has a column of labels or predictions, and no step": labels == 1 and not steps,
        }
    )


def _signs_of_data(
    head: Table, values: _Values, options: ReadOptions, *, is_counted: bool
) -> list[str]:
    """The signs of data sets and reports, in a table that has no step under a familiar name."""
    first, *others = head.columns
    items = [name for name in head.columns if classify(name).has("item_column")]
    has_items = any(is_distinct(head.columns[name]) for name in items) and not values.improves()
    has_days = any(classify(n).plain == "date" and c.balance < 0 for n, c in head.columns.items())
    stem, row_names = classify(options.stem), head.columns[first].labels()[1]
    signs: dict[str, object] = {
        "it has descriptions, but no step and no metric": values.text and not values.has_metric,
        "its rows are named like its columns, as in a confusion matrix": (
            len(others) > 1 and set(row_names) == set(others)
        ),
    }
    if not is_counted and not options.conventional:
        unsplit = (values.numeric[n] for n in values.scores if not values.meanings[n].split)
        scores = [column.values for column in unsplit if not is_constant(column)]
        is_long = head.rows >= _FEW_ROWS
        signs |= {
            "it has no step, and its scores follow no trend": (
                scores and is_long and stem.split != "train" and not any(map(has_trend, scores))
            ),
            "it has no step and only one row": head.rows < 2,
            "it has no step and a row for each item, as a report does": (
                head.rows > 1
                and (has_items or (names_each_row(head, first) and not classify(first).is_key))
            ),
            "it has no step, and is named as a report": (
                stem.has("report_file") and not stem.has("log_file")
            ),
            "its precision falls as its recall rises, as over thresholds": _is_trade_off(head),
        }
    signs["it has days, but no step and no metric"] = has_days and not (
        is_counted or values.has_metric
    )
    is_timed = any(classify(name).has("timestamp") for name in head.columns) and not has_days
    is_monitor = is_timed and head.rows > 1 and not (is_counted or values.has_metric)
    signs["it has times of day, but no step and no metric"] = is_monitor
    return holding(signs)


def _is_trade_off(head: Table) -> bool:
    """Whether precision falls as recall rises. Over epochs, both tend to rise."""
    columns: dict[str, Floats] = {classify(n).plain: c.numbers for n, c in head.columns.items()}
    if not {"precision", "recall"} <= columns.keys() or head.rows < _FEW_ROWS:
        return False
    changes, precision = np.diff(columns["recall"]), columns["precision"]
    return bool((changes * (precision[-1] - precision[0]) <= 0).all())
