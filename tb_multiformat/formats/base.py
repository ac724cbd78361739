"""What a file format implements."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import BinaryIO, ClassVar

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run
from tb_multiformat.model.table import Table
from tb_multiformat.model.tree import Tree

HEAD_BYTES = 64 << 10
"""How much of a file decides its format, its dialect and whether it is a log."""


def _accept(_head: Table) -> None:
    pass


def _no_companion(suffix: str) -> BinaryIO:
    raise FileNotFoundError(suffix)


@dataclass(frozen=True, slots=True)
class ReadContext:
    """What a format may know of a file besides its bytes."""

    options: ReadOptions = field(default_factory=ReadOptions)
    size: int = 0
    modified: float = 0.0
    screen: Callable[[Table], None] = _accept
    """Raises `NotALogError` for the first rows of a data set, which spares reading the rest."""
    open_companion: Callable[[str], BinaryIO] = _no_companion
    """Opens one of `Format.companions`."""
    local_path: str | None = None


class Format(abc.ABC):
    """Reads one kind of file. One instance serves every file, from several threads."""

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()
    """Lower-case endings of the files to try, such as `.csv`."""
    rank: ClassVar[int] = 0
    """Of the formats that recognize a file, the highest reads it. Built-in ones are below 0."""
    version: ClassVar[int] = 1
    """Raise it when the same bytes give other tables, so that cached answers are discarded."""
    is_text: ClassVar[bool] = False
    """The file may be gzipped or in another encoding; `read` gets plain UTF-8 either way."""
    has_any_ending: ClassVar[bool] = False
    """Like the text formats, it is also asked about files whose ending no format lists."""
    is_seldom_a_log: ClassVar[bool] = False
    """Most of its files are something else, such as weights, so skipping one takes no notice."""
    companions: tuple[str, ...] = ()
    """Files that hold part of the data: a suffix such as SQLite's `-wal`, or a path from `../`."""
    grows_in_place: ClassVar[bool] = False
    """`read` copes with a writer at work. Otherwise a file that changed meanwhile is read anew."""
    needs_worker: ClassVar[bool] = False
    """Its files are opened only in a worker process, where a crash or a hang costs one file.

    For a format that hands bytes to a native library. Its instances must pickle.
    """

    def recognizes(self, head: bytes, suffix: str, options: ReadOptions) -> bool:
        """Whether a file that starts with `head` is this format's to read."""
        return suffix in self.suffixes

    @abc.abstractmethod
    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table | Tree | Run | Notice]:
        """Tables or trees for the reading rules, or finished runs where nothing is left to guess.

        Raise `NotALogError` for a sound file that is no log. Any other exception marks the
        file as unreadable until it changes.
        """
