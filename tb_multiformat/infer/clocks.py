"""Finds the wall time of each row."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

import numpy as np

from tb_multiformat.infer.names import classify, first_named, listed
from tb_multiformat.infer.profiles import fill_forward
from tb_multiformat.model.backports import parse_iso_date
from tb_multiformat.model.column import Column
from tb_multiformat.model.notice import (
    USE_FILE_TIME,
    Fix,
    Notice,
    correct_in_settings,
    set_in_settings,
    time_fix,
)
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.series import Floats
from tb_multiformat.model.table import Table

ISO = "iso"
DURATION = "duration"
"""In place of a date format: `1m 5s` or `0:01:05`."""

_EARLIEST, _LATEST = 6e8, 1e10  # 1989 to 2286; a duration is far less.
_EARLIEST_DAY, _LATEST_DAY = 36_526, 54_789  # 2000 to 2050, as a spreadsheet counts days.
_UNITS_PER_SECOND = (1.0, 1e3, 1e6, 1e9)
_DAYS = (
    *(f"%{a}{mark}%{b}{mark}%{year}" for mark in "/-" for a, b in ("dm", "md") for year in "Yy"),
    *("%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d-%b-%Y", "%d-%b-%y"),
    *(f.replace("b", month) for f in ("%d %b %Y", "%b %d, %Y", "%b %d %Y") for month in "bB"),
)
_HOURS = (" %H:%M:%S", " %H:%M:%S.%f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ", %H:%M:%S", "")
_FORMATS = (
    ISO,
    "%Y-%m-%d_%H-%M-%S",
    "%Y%m%d_%H%M%S",
    "%a %b %d %H:%M:%S %Y",
    "%a, %d %b %Y %H:%M:%S",
    *map("".join, itertools.product(_DAYS, _HOURS)),
)
_LIKE_A_DATE = re.compile(r"\d{4}|\d+[/.-]\w+[/.-]\d+")
_UTC_BY_NAME = re.compile(r" (?:UTC|GMT)$")
_OFFSET = re.compile(r" [+-]\d\d:?\d\d$")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/-](\d\d?)[/-]")
_DURATION = re.compile(
    r"(?:(\d+) ?d(?:ays?)?,? ?)?(?:(\d+)(?:h ?|:(?=\d+:)))?(?:(\d+)(?:m ?|:))?(?:(\d+\.?\d*)s?)?"
)
_SECONDS_IN_EACH_PART = (86_400, 3600, 60, 1)
_EARLIEST_WITHOUT_A_NAME = 1.2e9
_MONTHS = 12
_WORDS_OF_EVIDENCE = 3


@dataclass(frozen=True)
class Clock:
    """Wall time is `origin + column / per_second`, or the column read in `date_format`."""

    column: str
    per_second: float = 1.0
    origin: float = 0.0
    date_format: str | None = None
    first_time: float = 0.0
    """For the rows before any that has a time."""
    ends_when_modified: bool = False
    """The job's start is unknown, so its last row is taken to be as old as the file."""
    reason: str = field(default="", compare=False)


def could_be_clock(name: str, options: ReadOptions) -> bool:
    return classify(name).has("timestamp") if options.time is None else name == options.time


def looks_like_time(name: str, first: float) -> bool:
    """Whether a column of rising numbers is a clock, by its name or by their size."""
    if _EARLIEST_WITHOUT_A_NAME < first < _LATEST:
        return not classify(name).unit
    return classify(name).has("time")


def kind_of_date(word: str) -> str:
    """What a date shows about the order of day and month."""
    if not (found := _DAY_AND_MONTH.match(word)):
        return ""
    first, second = int(found[1]), int(found[2])
    if max(first, second) > _MONTHS:
        return "day first" if first > second else "month first"
    return "" if first == second else "either first"


def choose_clock(
    table: Table, options: ReadOptions, start_time: float | None
) -> tuple[Clock | None, list[Notice]]:
    """A timestamp column, else a known start plus elapsed time."""
    clock, notices = _find_clock(table, options, start_time)
    if clock:
        known = _times(table.columns[clock.column], clock)
        clock = replace(clock, first_time=float(next(iter(known[np.isfinite(known)]), 0.0)))
    return clock, notices


def _find_clock(
    table: Table, options: ReadOptions, start_time: float | None
) -> tuple[Clock | None, list[Notice]]:
    if options.time is not None:
        candidates = [options.time] if options.time in table.columns else []
    else:
        named = [name for name in table.columns if classify(name).has("timestamp")]
        candidates = sorted(named, key=lambda name: listed("timestamp").index(classify(name).plain))
    notices: list[Notice] = []
    for name in candidates:
        if clock := _timestamps(name, table.columns[name], options, notices):
            return clock, []
    elapsed = candidates[0] if options.time and candidates else None
    if options.time == "elapsed" or (options.time is None and start_time is not None):
        elapsed = elapsed or first_named(table.columns, "elapsed")
    if elapsed and (clock := _elapsed(elapsed, table.columns[elapsed], start_time)):
        return clock, [] if options.time else notices
    if options.time and not any(notice.level == "dropped" for notice in notices):
        cause = f"the time column {options.time!r} is missing or holds no dates"
        remedy = correct_in_settings("time", options.time, table.columns)
        dated = (
            n
            for n, column in table.columns.items()
            if column.filled.any() and _timestamps(n, column, options, [])
        )
        fixes = (*map(time_fix, dated), USE_FILE_TIME)
        notices.append(Notice(cause, remedy, kind="wrong-time", fixes=fixes))
    return None, notices


def _elapsed(name: str, column: Column, start_time: float | None) -> Clock | None:
    is_text = column.balance < 0
    if is_text and np.isnan(parse_date(column.words[0], DURATION)):
        return None
    end = "from the job's start" if start_time else "up to when the file was last written"
    return Clock(
        name,
        origin=start_time or 0.0,
        date_format=DURATION if is_text else None,
        ends_when_modified=start_time is None,
        reason=f"holds elapsed time, counted {end}",
    )


def _timestamps(
    name: str, column: Column, options: ReadOptions, notices: list[Notice]
) -> Clock | None:
    fields = {"column": name}
    if column.balance >= 0:
        first = column.only_numbers().values[0]
        if classify(name).plain != "time" and _EARLIEST_DAY < first < _LATEST_DAY:
            cause = f"charted {name!r} as numbers, which may be a spreadsheet's dates"
            remedy = "if so, format them as dates and save again"
            notices.append(Notice(cause, remedy, "guessed", kind="day-numbers", fields=fields))
        fitting = (unit for unit in _UNITS_PER_SECOND if _EARLIEST < first / unit < _LATEST)
        return next((Clock(name, unit, reason="holds time since 1970") for unit in fitting), None)
    words = [word for word in column.words if options.date_format or _LIKE_A_DATE.search(word)]
    if not words:
        return None
    formats = _fitting_formats(words, [options.date_format] if options.date_format else _FORMATS)
    if len(formats) == 1:
        return Clock(name, date_format=formats[0], reason=f"holds dates such as {words[0]!r}")
    fault = "may have the day or the month first" if formats else "are in no known format"
    cause = f"the dates of {name!r} {fault}, so the file's time is used"
    remedy = set_in_settings("date_format")
    fixes = (*(_format_fix(words[0], each) for each in formats), USE_FILE_TIME)
    notices.append(
        Notice(cause, remedy, example=words[0], kind="unclear-dates", fields=fields, fixes=fixes)
    )
    return None


def _format_fix(word: str, date_format: str) -> Fix:
    first = "day" if date_format.startswith("%d") else "month"
    return Fix("date_format", date_format, f"Read {word!r} with the {first} first")


def _fitting_formats(words: Sequence[str], formats: Sequence[str]) -> list[str]:
    """One format, none, or the two that the words leave equally likely."""
    for word in words[:_WORDS_OF_EVIDENCE]:
        if formats[0] == ISO and not np.isnan(parse_date(word, ISO)):
            return [ISO]
        fitting = [each for each in formats if not np.isnan(parse_date(word, each))]
        if len(fitting) == 1:
            return fitting
        if fitting:
            readings = {each: np.array([parse_date(w, each) for w in words]) for each in fitting}
            fewest = min(np.isnan(times).sum() for times in readings.values())
            best = {
                t.tobytes(): each for each, t in readings.items() if np.isnan(t).sum() == fewest
            }
            return list(best.values())
    return []


def parse_date(word: str, date_format: str) -> float:
    """A date without a zone is local time. NaN if the word is no such date."""
    if date_format == DURATION:
        parts = found.groups("0") if (found := _DURATION.fullmatch(word)) else ["nan"] * 4
        return float(np.dot([*map(float, parts)], _SECONDS_IN_EACH_PART))
    word = _UTC_BY_NAME.sub(" +0000", word)
    with contextlib.suppress(ValueError, OverflowError, OSError, re.error):
        if date_format == ISO:
            return parse_iso_date(word.replace(" +", "+")).timestamp()
        zone = " %z" if _OFFSET.search(word) and "%z" not in date_format.lower() else ""
        return datetime.strptime(word, date_format.replace("%Z", "%z") + zone).timestamp()  # noqa: DTZ007
    return np.nan


def wall_times(table: Table, clock: Clock, latest: float | None) -> tuple[Floats, list[Notice]]:
    """A row without a time takes the latest one."""
    column = table.column(clock.column)
    times = _times(column, clock)
    known = np.isfinite(times)
    if known.all():
        return times, []
    notices = []
    if len(bad := np.flatnonzero(column.filled & ~known)):
        cause = f"gave the latest time to a row whose {clock.column!r} is not a time"
        line, example = table.line_of(bad.item(0)), str(column.cell(bad.item(0)))
        remedy = "correct the cell, or " + set_in_settings('time = ""')
        notices.append(
            Notice(
                cause,
                remedy,
                line=line,
                count=len(bad),
                example=example,
                kind="bad-time",
                fixes=(USE_FILE_TIME,),
            )
        )
    return fill_forward(times, known, clock.first_time if latest is None else latest), notices


def _times(column: Column, clock: Clock) -> Floats:
    """NaN for a row without one."""
    if not clock.date_format:
        return clock.origin + column.numbers / clock.per_second
    dates = np.array([*(parse_date(word, clock.date_format) for word in column.words), np.nan])
    codes = np.full(len(column.values), -1) if column.codes is None else column.codes
    return clock.origin + Column(column.length, dates[codes], column.rows).numbers


def utc_seconds(text: object) -> float | None:
    """An ISO date from a tool that writes UTC, whether it says so or not."""
    try:
        moment = parse_iso_date(str(text))
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
