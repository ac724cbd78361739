"""What a run layout implements."""

from __future__ import annotations

import abc
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from tb_multiformat.formats.base import Format
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run

PARENT = ".."

Rename = Callable[[str], str | None]


@dataclass(frozen=True, slots=True)
class Log:
    """A file to read and follow."""

    file: str
    run: str = ""
    """Its run, below the folder's own. `PARENT` puts the runs that it names beside the folder."""
    format: Format | None = None
    """None leaves the choice to the file's suffix and content."""
    options: ReadOptions = field(default=ReadOptions(conventional=True))


@dataclass(frozen=True, slots=True)
class MediaFolder:
    """A folder that is taken, but whose images, audio and notes are shown."""

    path: str
    run_id: str = ""
    """The run that they belong to, if it is recorded elsewhere in the logdir."""
    rename: Rename | None = None
    """From a file's path in it to the path that gives its tag and step. None leaves it out."""


@dataclass(frozen=True, slots=True)
class Claim:
    """What a layout makes of a folder. Paths are relative to that folder.

    Whatever it leaves goes on to the layouts of lower rank, and subfolders get claims of their own.
    """

    logs: Sequence[Log] = ()
    runs: Sequence[Run] = ()
    """Hparams, status and times. The name `""` is the folder's own run."""
    takes: Collection[str] = ()
    """Files and folders that no other layout may read. The files of `logs` need no mention."""
    takes_all: bool = False
    hides: Collection[str] = ()
    """Taken, and event files there are not shown either. `""` is the whole folder."""
    adopts: Collection[str] = ()
    """Taken, and the event files directly in these folders belong to this folder's run."""
    name: str | None = None
    """Stands for the folder's name in its run's name, and in those below it."""
    at_top: bool = False
    """`name` is the run's whole name, without the folders above."""
    stands_for: Folder | None = None
    """Another folder to read in this one's place."""
    media: Sequence[MediaFolder] = ()
    console: str = ""
    """The file in which the tool keeps what the job printed, to show why it failed."""


class Layout(abc.ABC):
    """Recognizes the folders of one tool. It may be asked about each, so it must be quick."""

    name: ClassVar[str]
    rank: ClassVar[int] = 0
    """The highest is asked first, and its hparams and status win. Built-in ones are below 0."""

    @abc.abstractmethod
    def claim(self, folder: Folder) -> Claim | None:
        """Asked again whenever something that it read through `folder` has changed."""
