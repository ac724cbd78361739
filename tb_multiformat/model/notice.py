"""What was skipped, guessed or dropped, and the errors that become such notices."""

from __future__ import annotations

import difflib
import glob
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Level = Literal["skipped", "guessed", "dropped"]

_EXAMPLE_LENGTH = 60


class Fix(NamedTuple):
    """One setting that carries out a remedy, for the notice's file or for its whole logdir."""

    key: str
    value: bool | str | tuple[str, ...]
    purpose: str
    """What it does, as an instruction: "Number the rows"."""
    ending: str | None = None
    """For a notice about a folder: the setting is for the files below it that end so."""

    @classmethod
    def of(cls, parts: Sequence[Any]) -> Fix:
        """From JSON or a plugin, where a tuple may be any sequence."""
        key, value, *rest = parts
        return cls(key, value if isinstance(value, bool | str) else tuple(map(str, value)), *rest)


READ_AS_LOG = Fix("log", True, "Read it as a log")
NUMBER_THE_ROWS = Fix("step", "", "Use the row number as the step")
USE_FILE_TIME = Fix("time", "", "Use the file's time for every row")
DECIMAL_COMMA = Fix("decimal", ",", "Read 1,5 as one and a half")


@dataclass(frozen=True, slots=True)
class Notice:
    """One thing that a user may want to know about one path.

    `skipped` is a file that is not a log, `guessed` a reading that may be wrong, and
    `dropped` data that is not shown. `cause` and `remedy` are for people. Code goes by `kind`
    and `fields`.
    """

    cause: str
    remedy: str = ""
    level: Level = "dropped"
    path: str = ""
    line: int | None = None
    count: int = 1
    example: str = ""
    kind: str = ""
    """A fixed name, such as `bad-cell`. A plugin's notice may have none."""
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What tells it from others of its kind in one file, such as the column. Never a count."""
    fixes: tuple[Fix, ...] = ()
    """The remedy as settings, of which a user takes one. The likeliest is first."""

    @property
    def key(self) -> tuple[str, ...]:
        """The same for each occurrence of one trouble, so that it is counted and logged once."""
        return self.path, self.kind or self.cause, *self.fields.values()

    def at(self, path: str) -> Notice:
        return replace(self, path=path)

    @property
    def detail(self) -> str:
        """The cause, with how often it occurred and its first example."""
        facts = [f"{self.count:,} times"] if self.count > 1 else []
        if self.example:
            facts.append(f"as in {self.example[:_EXAMPLE_LENGTH]!r}")
        return f"{self.cause} ({', '.join(facts)})" if facts else self.cause

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.detail}" + (f"; {self.remedy}" if self.remedy else "")


class UnreadableError(Exception):
    """A file cannot be read. What was last read from it stays on show."""

    def __init__(self, cause: str, remedy: str = "", fixes: tuple[Fix, ...] = ()) -> None:
        super().__init__(cause)
        self.remedy, self.fixes = remedy, fixes


class NotALogError(Exception):
    """A file is sound, but it is not a training log."""

    remedy: str | None = None
    """None when `log = true` would have the file read."""
    kind = "not-a-log"
    example: Any = None
    """What tells the file's siblings, whose being logs may yet make it one."""

    def __init__(self, cause: object = "", remedy: str | None = None) -> None:
        super().__init__(cause)
        self.remedy = remedy


class UnrecognizedError(NotALogError):
    """No format sees anything of its own in a file, as in a README."""

    kind = "unrecognized"

    def __init__(self, cause: object = "", remedy: str = "") -> None:
        super().__init__(cause, remedy)


def set_in_settings(key: str) -> str:
    return f"set {key} for this file in tb-multiformat.toml"


def step_fix(column: str) -> Fix:
    return Fix("step", column, f"Use {column!r} as the step") if column else NUMBER_THE_ROWS


def time_fix(column: str) -> Fix:
    return Fix("time", column, f"Use {column!r} as the time")


def labels_fix(*columns: str) -> Fix:
    purpose = f"Make a run for each value of {' and '.join(map(repr, columns))}"
    return Fix("labels", columns, purpose if columns else "Chart all rows as one run")


def drop_fix(column: str) -> Fix:
    return Fix("drop", (glob.escape(column),), f"Leave out {column!r}")


def columns_fix(names: Sequence[str], count: int) -> Fix:
    added = (f"column_{place + 1}" for place in range(len(names), count))
    return Fix("columns", (*names, *added), f"Name all {count} columns, in order")


def nearest(word: object, valid: Iterable[str]) -> str:
    spelled = {name.lower(): name for name in valid}
    return spelled[difflib.get_close_matches(str(word).lower()[:80], spelled, 1, 0)[0]]


def correct_in_settings(key: str, wrong: str, columns: Collection[str]) -> str:
    hint = "" if wrong in columns else f"; the nearest column is {nearest(wrong, columns)!r}"
    return set_in_settings(key) + hint


def notice_of(error: Exception, path: str = "", reader: str = "") -> Notice:
    """The one-line account of a failure, without a traceback."""
    if isinstance(error, NotALogError):
        remedy = set_in_settings("log = true") if error.remedy is None else error.remedy
        fixes = (READ_AS_LOG,) if error.remedy is None else ()
        return Notice(f"not a log: {error}", remedy, "skipped", path, kind=error.kind, fixes=fixes)
    if isinstance(error, UnreadableError):
        return Notice(str(error), error.remedy, path=path, kind="unreadable", fixes=error.fixes)
    if isinstance(error, OSError) and error.strerror:
        return Notice(f"cannot be read: {error.strerror}", path=path, kind="inaccessible")
    reason = " ".join(str(error).split())[:300] or type(error).__name__
    cause = f"cannot be read{f' as {reader}' if reader else ''}: {reason}"
    return Notice(cause, path=path, kind="unreadable")


def tally(notices: Iterable[Notice]) -> list[Notice]:
    """One notice for each trouble: the first, with the count of them all."""
    firsts: dict[tuple[str, ...], Notice] = {}
    counts: Counter[tuple[str, ...]] = Counter()
    for notice in notices:
        firsts.setdefault(notice.key, notice)
        counts[notice.key] += notice.count
    return [replace(firsts[key], count=counts[key]) for key in sorted(firsts)]
