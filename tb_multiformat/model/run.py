"""A run, and the arithmetic of run names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from tb_multiformat.model.media import Media
from tb_multiformat.model.series import Series

Hparam = bool | int | float | str
Status = Literal["success", "failure", "running", "unknown"]
Role = Literal["step", "time", "label", "setting", "score", "id"]

_STATUSES: dict[str, Status] = {
    "complete": "success",
    "completed": "success",
    "finished": "success",
    "crashed": "failure",
    "error": "failure",
    "fail": "failure",
    "failed": "failure",
    "running": "running",
}


class ColumnRole(NamedTuple):
    """What one column of a log was taken for, and why."""

    name: str
    role: Role
    reason: str


class LineShape(NamedTuple):
    """One kind of line of a console log."""

    sample: str
    tags: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SourceInfo:
    """How one file of a run was read."""

    path: str
    reader: str
    step: str
    modified: float
    columns: tuple[ColumnRole, ...] = field(default=(), compare=False)
    shapes: tuple[LineShape, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Run:
    """What is known of one run. A reader names it relative to its file's own run, `""`."""

    name: str = ""
    series: Mapping[str, Series] = field(default_factory=dict)
    hparams: Mapping[str, Hparam] = field(default_factory=dict)
    status: Status | None = None
    start_time: float | None = None
    end_time: float | None = None
    id: str = ""
    """A tracker's identifier. It tells runs of one name apart; such a run inherits nothing."""
    folder: str = ""
    sources: tuple[SourceInfo, ...] = ()
    media: Mapping[str, Media] = field(default_factory=dict)
    """Images, audio, histograms and text, by tag."""

    @property
    def is_row(self) -> bool:
        """Whether this run has a row of its own in the HParams table."""
        return bool(self.hparams) or self.status is not None

    def first_time(self) -> float | None:
        if self.start_time is not None:
            return self.start_time
        times = [series.wall_times for series in self.series.values()]
        return min([t.item(0) if isinstance(t, np.ndarray) else t for t in times], default=None)


def status_named(word: object) -> Status:
    return _STATUSES.get(str(word).lower(), "unknown")


def status_of_exit(code: int) -> Status:
    """A negative code is a signal: the run was stopped, which is neither outcome."""
    return "success" if code == 0 else "failure" if code > 0 else "unknown"


def join(*names: str) -> str:
    return "/".join(filter(None, names))


def as_path(name: str) -> str:
    """TensorBoard calls a logdir's root `.` or `entry/.`; as a prefix it is `""` or `entry`."""
    return "" if name == "." else name.removesuffix("/.")


def ancestors(path: str) -> Iterator[str]:
    """`a/b/c` gives `a/b`, `a` and `""`."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def printable(text: str) -> str:
    """Protocol buffers refuse the lone surrogates that stand for undecodable bytes."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def escape_controls(text: str) -> str:
    """For a terminal, where a control character in a user's text would be a command."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
