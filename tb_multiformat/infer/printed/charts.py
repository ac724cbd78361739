"""Decides which columns of a console log are charted, and under which tags."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.infer.printed.candidates import Candidate
from tb_multiformat.infer.printed.streams import UNNAMED, Stream, distinct
from tb_multiformat.infer.profiles import Profile, differ, is_whole, levels_off, varies
from tb_multiformat.infer.verdict import holding
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import TOTAL
from tb_multiformat.model.series import Floats, Ints

_MANY_ROWS = 5
_FEWEST_UNSCORED = 3
_MOST_FINAL_SCORES = 30
_MOST_COMPARED = 40


@dataclass(eq=False)
class Curve:
    """A stream whose rows have been placed."""

    candidate: Candidate
    columns: list[str]
    launches: Ints
    """For each row, a code for its job and launch, or -1 if it is left out."""
    steps: Ints

    @property
    def points(self) -> int:
        """The most that it has in one launch."""
        kept = self.launches >= 0
        places = np.column_stack([self.launches, self.steps])[kept]
        places = places[np.lexsort(places.T)]  # np.unique over rows takes ten times as long.
        is_new = np.diff(places, axis=0, prepend=-1).any(axis=1)
        return int(np.bincount(places[is_new, 0]).max(initial=0))


def is_time(name: str) -> bool:
    """Whether it is a duration or a speed, which any program prints."""
    unit = name.rpartition("(")[2].removesuffix(")").lower() if name.endswith(")") else ""
    is_timed = unit in listed("time_unit") or "/" in unit or classify(name).has("time", "amount")
    return is_timed and not classify(name).is_sure_score and "correct" not in name.lower()


def is_score(name: str) -> bool:
    return classify(name).is_score and not is_time(name)


def is_result(name: str) -> bool:
    """Whether it is named after a split, and is no setting: `test_lpips`, but not `test_size`."""
    return bool(classify(name).split) and not classify(name).has("setting", "scheduled", "time")


def line_key(stream: Stream) -> str:
    return f"lines of {stream._replace(heading='', part='')!r}"


def siblings_chart(stream: Stream, options: ReadOptions) -> bool:
    """Whether such lines are curves in sibling logs, however few or flat they are in this one."""
    return bool(options.precedent) and (line_key(stream), "") in options.precedent


def wanted_columns(candidate: Candidate, assigned: set[str], options: ReadOptions) -> list[str]:
    """The columns that could be curves. `assigned` are those that follow a `:` or a `=`."""
    counters = (candidate.axis.name, candidate.epoch_column)
    columns = {n: c for n, c in candidate.table.columns.items() if not (c.words or n in counters)}
    favoured = dict(options.precedent)
    named = [
        n
        for n in columns
        if tag_key(candidate, n) in favoured or _is_wanted(candidate, n, assigned)
    ]
    unnamed = [
        name
        for name, column in columns.items()
        if name.startswith(UNNAMED) and not name.endswith(TOTAL)
        if varies(column.values) and not is_whole(column)
    ]
    if not named:
        is_terse = len(candidate.stream.context) < 2
        return unnamed if is_terse and (candidate.is_named_counter or options.log) else []
    # Beside names, only a number that opens the line, as in `7: 0.5, 0.6 avg`, is worth a guess.
    order = list(columns)
    opening = [name for name in unnamed[:1] if order.index(name) < order.index(named[0])]
    return opening + named if candidate.is_counted and not candidate.is_named_counter else named


def _is_wanted(candidate: Candidate, name: str, assigned: set[str]) -> bool:
    column, meaning = candidate.table.columns[name], classify(name)
    profile = Profile.of(column.values)
    if name not in candidate.values:  # The `steps` of an episode are its length.
        is_length = meaning.unit and profile.falls and not profile.keeps_rising and is_whole(column)
        has_total = name + TOTAL in candidate.table.columns
        return bool(is_length and name in assigned and candidate.values and not has_total)
    if is_score(name) and meaning.is_sure_score:
        return True
    is_stated = name.rpartition("/")[2] in assigned or name in assigned or not is_whole(column)
    is_telling = meaning.has("setting", "part") or (len(column.values) > 1 and not is_score(name))
    is_setting = is_telling and not profile.varies and is_whole(column)
    is_clock = meaning.has("timestamp") and column.values.min() > 1e9
    return is_stated and not (is_setting or is_clock or "eta" in meaning.words)


def could_be_curve(
    candidate: Candidate, columns: Sequence[str], *, is_prose: bool, is_pairs: bool
) -> bool:
    """Whether the stream has a score, or else measurements that change and are no sentence."""
    if any(map(is_score, columns)):
        return not is_prose or len(candidate.lines) > 1
    changing = [name for name in columns if varies(candidate.table.columns[name].values)]
    is_remark = not (is_pairs or candidate.is_named_counter)
    changing = [n for n in changing if not (is_remark and is_whole(candidate.table.columns[n]))]
    is_lone_result = len(candidate.lines) == 1 and any(
        is_result(name) and not is_whole(candidate.table.columns[name]) for name in columns
    )
    is_young = len(candidate.lines) == 1 and candidate.is_named_counter and bool(columns)
    return bool(changing or is_lone_result or is_young) and not is_prose


def signs_of(curve: Curve) -> list[str]:
    """The signs of training that one stream shows."""
    candidate, points = curve.candidate, curve.points
    if points < 2:
        return []
    columns = {name: candidate.table.columns[name] for name in curve.columns if not is_time(name)}
    measured = [c.values for c in columns.values() if varies(c.values) and not is_whole(c)]
    counter = candidate if candidate.is_counted or candidate.axis.epoch else candidate.donor
    is_named = counter and (counter.is_named_counter or counter.stream.bar is not None)
    meanings = [classify(name) for name in columns]
    is_sure = any(each.is_sure_score for each in meanings)
    may_be_score = any(each.is_score or each.is_split for each in meanings)
    return holding(
        {
            "its lines are counted by a step or an epoch": is_named and columns,
            "it has numbers that count from the start": not is_named and candidate.is_counted,
            "it prints a training metric": is_sure,
            "it prints what may be a score": may_be_score and not is_sure,
            "it prints measurements that change": measured and (may_be_score or points > 2),
            "it prints them many times": points >= _MANY_ROWS and (may_be_score or not is_named),
            "it prints values that level off": any(map(levels_off, measured)),
        }
    )


def worth_showing(curves: Sequence[Curve], start: int, options: ReadOptions) -> list[Curve]:
    """The curves, and after them the scores that were printed once, from the line `start` on."""
    shown, finals = [], []
    has_counter = any(each.candidate.is_counted for each in curves)
    for curve in curves:
        candidate, points = curve.candidate, curve.points
        has_score = any(map(is_score, curve.columns))
        is_placed = candidate.lane.source != "rows" or bool(candidate.axis.epoch)
        is_loose = not has_score and not candidate.is_named_counter
        if points and siblings_chart(candidate.stream, options):
            shown.append(curve)
        elif points > 1 and has_score:
            is_still = not any(varies(candidate.table.columns[n].values) for n in curve.columns)
            if is_placed or not is_still:
                shown.append(curve)
        elif points >= (_FEWEST_UNSCORED if is_loose else 2):
            if is_placed or not has_counter or len(curve.columns) > 2:
                shown.append(curve)
        elif points and (has_score or is_result(curve.columns[0]) or candidate.is_counted):
            is_late = candidate.lines[-1] >= start or (has_score and candidate.is_counted)
            finals += [curve] if is_late else []
    kept = [*shown, *finals[-_MOST_FINAL_SCORES:]]
    return [
        curve
        for curve in kept
        if siblings_chart(curve.candidate.stream, options)
        or not _repeats_another(curve, kept[:_MOST_COMPARED])
    ]


def _repeats_another(curve: Curve, others: Sequence[Curve]) -> bool:
    """Whether each value is just one of a longer curve again, as in `saved (val_loss=0.31)`."""
    own = curve.candidate
    columns = [name for name in curve.columns if not is_time(name)]

    def holds(other: Candidate, name: str, values: Floats) -> bool:
        theirs, sides = (
            other.table.columns[name].numbers,
            (own.rows_above(other), own.rows_below(other)),
        )
        return any(not differ(theirs[rows], values).any() for rows in sides)

    for other in others:
        theirs = other.candidate
        is_weightier = (len(theirs.lines), len(other.columns), own.lines[0]) > (
            len(own.lines),
            len(curve.columns),
            theirs.lines[0],
        )
        is_summary = curve.points > 1 and own.lane.unit != theirs.lane.unit and own.is_counted
        if not is_weightier or is_summary or not 0 < len(columns) <= 2:
            continue
        tried = [(n, own.table.columns[n].numbers) for n in columns]
        if all(
            any(
                holds(theirs, name, values)
                for name in other.columns
                if _may_repeat(n, name, values)
            )
            for n, values in tried
        ):
            return True
    return False


def _may_repeat(name: str, other: str, values: Floats) -> bool:
    """Equal values prove a repeat if they are several or precise, or if the names agree too."""
    is_precise = bool(differ(values.round(2), values).any())
    return varies(values) or is_precise or classify(other).words <= classify(name).words


def tags_of(curves: Sequence[Curve], options: ReadOptions) -> list[dict[str, str]]:
    """For each curve, the tag of each column. The first to use a name keeps it."""
    favoured = dict(options.precedent)
    holders: dict[str, list[Curve]] = {}
    found = []
    for curve in curves:
        tags: dict[str, str] = {}
        for column, name in _names(curve, options).items():
            wished = favoured.get(tag_key(curve.candidate, column))
            tried = filter(None, [wished, *_alternatives(name, curve, holders.get(name, []))])
            free = (
                tag
                for tag in tried
                if tag not in tags.values()
                and all(_can_share(curve, other) for other in holders.get(tag, []))
            )
            tag = next(free, None) or distinct(name, holders)
            holders.setdefault(tag, []).append(curve)
            if not any(fnmatchcase(each, drop) for drop in options.drop for each in (tag, column)):
                tags[column] = tag
        found.append(tags)
    return found


def tag_key(candidate: Candidate, column: str) -> str:
    return f"{column} of {candidate.stream!r}"


def _names(curve: Curve, options: ReadOptions) -> Mapping[str, str]:
    """Numbers without a name take the file's if it is a metric's, or else that of their line."""
    stream = curve.candidate.stream
    unnamed = [name for name in curve.columns if name.startswith(UNNAMED)]
    base = options.stem if classify(options.stem).is_score else " ".join(stream.context) or "value"
    names = {name: f"{base}/{n}" if len(unnamed) > 1 else base for n, name in enumerate(unnamed)}
    part = f" ({stream.part})" if stream.part else ""
    return {name: names.get(name, name) + part for name in curve.columns}


def _alternatives(name: str, curve: Curve, holders: Sequence[Curve]) -> Iterator[str]:
    """The name, and then the name with what sets the stream apart from its first holder."""
    yield name
    if not holders:
        return
    own, theirs = curve.candidate, holders[0].candidate
    if own.lane.unit != theirs.lane.unit and curve.points > 1:
        yield f"{name} (per {own.lane.unit.replace('row', 'step')})"
    if words := [word for word in own.stream.context if word not in theirs.stream.context]:
        yield f"{name} ({' '.join(words)})"


def _can_share(curve: Curve, other: Curve) -> bool:
    """Whether two streams may give one tag: in other launches, or as stretches of one curve."""
    own, theirs = curve.candidate, other.candidate
    if not np.intersect1d(curve.launches[curve.launches >= 0], other.launches).size:
        return own.lane.unit == theirs.lane.unit
    words, other_words = set(own.stream.context), set(theirs.stream.context)
    is_alike = (words <= other_words or other_words <= words) and own.lane.unit == theirs.lane.unit
    has_restarts = own.lane.restarts or theirs.lane.restarts
    if not is_alike or own.lane.source != theirs.lane.source or has_restarts:
        return False
    order = np.concatenate([own.lines, theirs.lines]).argsort()
    launches, steps = np.append(curve.launches, other.launches), np.append(curve.steps, other.steps)
    apart = _stalls(curve.launches, curve.steps) + _stalls(other.launches, other.steps)
    return _stalls(launches[order], steps[order]) <= apart


def _stalls(launches: Ints, steps: Ints) -> int:
    """How often a step fails to rise within a launch."""
    order = np.argsort(launches, kind="stable")
    order = order[launches[order] >= 0]
    return int(np.count_nonzero((np.diff(steps[order]) <= 0) & (np.diff(launches[order]) == 0)))
