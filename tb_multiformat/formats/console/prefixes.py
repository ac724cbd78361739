"""What a logger puts before a message: its time, its level and where it was called."""

from __future__ import annotations

import re
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tb_multiformat.formats.console.templates import Places
from tb_multiformat.model.series import Floats, Series

_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_N = "[0-9]{1,9}"
_TIME = (
    rf"(?P<hour>{_N}):(?P<minute>{_N}):(?P<second>{_N})(?:[.,\x01](?P<fraction>{_N}))?"
    r"(?: ?(?P<half>[AP]M)\b)?"
    rf"(?:(?P<utc>Z| UTC)\b|(?P<sign>[+-])(?P<zone>{_N})(?::(?P<zone_minute>{_N}))?)?"
)
_MONTH = f"(?P<month_name>{'|'.join(_MONTHS)})"
_STAMPS = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![0-9])(?P<a>{_N})(?P<mark>[-/.])(?P<b>{_N})[-/.](?P<c>{_N})[ T_,|-]{{1,3}}{_TIME}",
        rf"(?:[A-Z][a-z]{{2}},? )?{_MONTH} {{1,2}}(?P<day>{_N}) {_TIME}(?: (?P<year>{_N})\b)?",
        rf"(?:[A-Z][a-z]{{2}},? )?(?P<day>{_N})[ /-]{_MONTH}[ /-](?P<year>{_N})[ :]{_TIME}",
        rf"^\W{{0,3}}(?P<month>{_N})[-/](?P<day>{_N}) {_TIME}",
        rf"^\W{{0,3}}[IWE](?P<month_day>{_N}) {_TIME}(?: {{1,8}}[0-9]{{1,20}}\b)?",
        rf"^\W{{0,3}}(?:[A-Z]{{1,8}}\W{{1,3}})?{_TIME}",
    )
]
_LEVEL = re.compile(
    r"\b(?:INFO|DEBUG|WARNING|WARN|NOTICE)\b(?::[\w.]{1,60}:(?! \S)|:(?:root|__main__):)?"
)
_LAUNCHER = r"^\[(?i:default|gpu ?|process ?|[0-9]+,)([0-9]+)\](?:<std...>:)?"
"""How torchrun, mpirun and hand-written launchers mark each rank's lines."""
_CALLER = re.compile(
    r"(?<![\w./\\-])[\w./\\-]{1,200}\.(?:py|cpp|cc)\b(?:[:(, ]{1,2}(?:line:? ?)?[0-9]+)?"
    r"|\[line: ?[0-9]+\]|\[?\b(?i:rank) ?:?[0-9]+\]|\(\w{1,60} pid=[^()]{1,60}\)"
    r"|^[\w.-]{1,40}[-_][0-9]+ {1,20}\| |[\w.<>]{1,60}:[\w<>]{1,60}:[0-9]+ -|" + _LAUNCHER
)
_PROCESS = re.compile(
    rf"(?i:\b(?P<name>rank|pid))[ :=]{{0,2}}([0-9]+)|{_LAUNCHER}|^ {{0,3}}([0-9]+): "
)
_SRUN = re.compile(r" {0,3}[0-9]+: (?i:epoch|step|iter)")
_AFTER_PREFIX = re.compile(
    r"(?:[ \w.]{0,40}\])?[\]):]{0,3}(?: {0,9}[-|:>]{1,3}(?= )(?: [\w.]{1,40} -)?)? ?"
)
_LONGEST_PREFIX = 160
_DAY = 86_400
_NO_YEAR = 1996
"""Stands for the year of a date that has none. It is a leap year, and older than any log."""


class Clock(NamedTuple):
    """How to read the time of a line."""

    runs: tuple[tuple[str, int], ...]
    """Each part that is a number, with its run of digits, in the order of the line."""
    words: tuple[tuple[str, str], ...]
    """The other parts."""


def find_stamp(line: str) -> re.Match[str] | None:
    head = line[:_LONGEST_PREFIX]
    if head.count(":") < 2:
        return None
    return next(filter(None, (stamp.search(head) for stamp in _STAMPS)), None)


def clock_of(template: str, places: Places) -> Clock | None:
    if not (stamp := find_stamp(template)):
        return None
    parts = {name: text for name, text in stamp.groupdict().items() if text}
    runs = [(n, places.runs(*stamp.span(n))[0]) for n, text in parts.items() if text.isdigit()]
    return Clock(tuple(runs), tuple(part for part in parts.items() if not part[1].isdigit()))


def process_in(line: str, bare: str) -> tuple[str, tuple[int, int]] | None:
    """The name and place of a rank or a process id in the prefix. `bare` is the line `blanked`."""
    found = _PROCESS.search(line, 0, _LONGEST_PREFIX)
    if not found or bare[found.start()] != "|":
        return None
    return (found["name"] or "rank").lower(), found.span(found.lastindex or 0)


def blanked(line: str) -> str:
    """The line with bars in place of its prefix, so that all else stays where it is."""
    head, rest = line[:_LONGEST_PREFIX], line[_LONGEST_PREFIX:]
    spans = [found.span() for found in _CALLER.finditer(head)]
    if stamp := find_stamp(head):
        spans.append(stamp.span())
    if level := _LEVEL.search(head):
        spans.append((0, level.end()))
    if rank := _SRUN.match(head) or (spans and re.match(r" {0,3}[0-9]+: ", head)):
        spans.append((0, head.index(":", rank.start()) + 1))
    for start, end in spans:
        head = head[:start] + "|" * (end - start) + head[end:]
    return head + rest


def message_of(line: str) -> str:
    """What was logged, with its indentation."""
    if line[:2].isspace() or (bare := blanked(line)) == line:
        return line
    end = 1 + max(at for at in range(min(len(line), _LONGEST_PREFIX)) if bare[at] != line[at])
    if "{" in line[:end]:  # The time is a part of the message.
        return line
    return line[after.end() if (after := _AFTER_PREFIX.match(line, end)) else end :]


def wall_times(parts: dict[str, Floats], clock: Clock, *, day_first: bool | None) -> Floats:
    """`fraction` is in seconds already. A time without a zone is local."""
    words = dict(clock.words)
    year, month, day = _date(parts, words, day_first=day_first)
    months = np.clip((year - 1970) * 12 + month - 1, 0, 12 * 300).astype(np.int64)
    days = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) + day - 1
    hour = parts["hour"]
    if "half" in words:
        hour = hour % 12 + 12 * (words["half"] == "PM")
    hours = np.clip(days * 24 + hour, 48, 24 * 366 * 300)
    seconds = parts["minute"] * 60 + parts["second"] + parts.get("fraction", 0.0)
    if "zone" in parts:
        zone = (
            parts["zone"] * 100 + parts["zone_minute"] if "zone_minute" in parts else parts["zone"]
        )
        seconds -= (zone // 100 * 3600 + zone % 100 * 60) * (-1 if words["sign"] == "-" else 1)
    if "zone" in parts or "utc" in words:
        return np.asarray(hours * 3600 + seconds)
    distinct, places = np.unique(hours, return_inverse=True)
    local = [time.mktime((*time.gmtime(each * 3600)[:8], -1)) for each in distinct.tolist()]
    return np.asarray(np.array(local)[places] + seconds)


def dates_with_year_last(parts: dict[str, Floats]) -> set[tuple[float, ...]]:
    if "a" not in parts or not (year_last := parts["c"] > 31).any():
        return set()
    dates = np.column_stack([parts[name][year_last] for name in "abc"])
    return set(map(tuple, dates[np.diff(dates, axis=0, prepend=-1).any(axis=1)].tolist()))


def has_day_first(dates: frozenset[tuple[float, ...]]) -> bool | None:
    """The order in which they are all dates, or else lie closer together. None if both do."""

    def misfit(day: int, month: int) -> tuple[int, float]:
        days = [(date[2] * 12 + date[month]) * 31 + date[day] for date in dates]
        return sum(date[month] > 12 for date in dates), max(days) - min(days)

    if not any(max(date[:2]) <= 12 for date in dates) or misfit(0, 1) == misfit(1, 0):
        return None
    return misfit(0, 1) < misfit(1, 0)


def _date(
    parts: dict[str, Floats], words: dict[str, str], *, day_first: bool | None
) -> tuple[Floats, Floats, Floats]:
    ones = np.ones_like(parts["hour"])
    if "a" in parts:
        a, b, c = parts["a"], parts["b"], parts["c"]
        year_last = c > 31
        month_first = words["mark"] == "/" if day_first is None else not day_first
        swapped = year_last & (a <= 12) & ((b > 12) | month_first)
        year = np.where(year_last, c, np.where(a < 100, a + 2000, a))
        return year, np.where(swapped, a, b), np.where(swapped, b, np.where(year_last, a, c))
    if "month_day" in parts:
        return _NO_YEAR * ones, parts["month_day"] // 100, parts["month_day"] % 100
    if "day" not in parts:
        return (_NO_YEAR - 1) * ones, ones, ones
    month = parts["month"] if "month" in parts else (_MONTHS.index(words["month_name"]) + 1) * ones
    return parts.get("year", _NO_YEAR * ones), month, parts["day"]


def dated(series: Series, modified: float) -> Series:
    """Times that lack the year, or the whole date, get the latest that the file's time allows."""
    times = series.wall_times
    if not isinstance(times, np.ndarray) or times.max() > (_NO_YEAR + 2 - 1970) * 366 * _DAY:
        return series
    now, last = time.localtime(modified), time.localtime(times[-1])
    has_date = last.tm_year >= _NO_YEAR
    period = 366 * _DAY if has_date else _DAY
    times = times + period * np.cumsum(np.diff(times, prepend=times[0]) < -period / 2)
    month, day = (last.tm_mon, last.tm_mday) if has_date else (now.tm_mon, now.tm_mday)
    end = time.mktime((now.tm_year, month, day, *last[3:6], 0, 0, -1))
    if end > modified + 1:
        earlier = (now.tm_year - 1, month, day) if has_date else (now.tm_year, month, day - 1)
        end = time.mktime((*earlier, *last[3:6], 0, 0, -1))
    return replace(series, wall_times=times + (end - np.floor(times[-1])))
