"""Nested, named data as a format hands it over, before anything is known about curves."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from tb_multiformat.model.notice import Notice
from tb_multiformat.model.table import Table, flatten_record

PIECE_VALUES = 1 << 20


class Array(abc.ABC):
    """An array whose shape and type are known, and whose cells are read only on request."""

    shape: tuple[int, ...]
    is_numeric: bool

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of a record array's columns."""
        return ()

    @property
    def can_grow(self) -> bool:
        """Whether a writer may be extending it in place."""
        return False

    @property
    def unwritten_value(self) -> float | None:
        """What its unwritten rows read as, where the file itself marks them."""
        return None

    @abc.abstractmethod
    def read(self, rows: int | None = None) -> NDArray[Any]:
        """The first `rows` along the first axis, or all."""

    def pieces(self, rows: Sequence[int | None]) -> Iterator[tuple[int | None, NDArray[Any]]]:
        """The numbers of each of these rising rows, or of the whole array for None.

        A format whose arrays can be large gives about `PIECE_VALUES` at a time.
        """
        cells = self.read()
        return ((row, cells if row is None else cells[row]) for row in rows)


class LoadedArray(Array):
    """An array that is already in memory."""

    def __init__(self, cells: NDArray[Any]) -> None:
        self._cells, self.shape, self.is_numeric = cells, cells.shape, cells.dtype.kind in "biuf"

    def read(self, rows: int | None = None) -> NDArray[Any]:
        return self._cells[:rows]


@dataclass(frozen=True)
class Frame:
    """Columns that their file already stores as one table, read only on request."""

    read: Callable[[int | None], Table]
    """Gives that many of the first rows, or all for None."""
    rows: int
    index: str | None = None
    """The column that labels the rows, if there is just one."""


@dataclass(frozen=True, eq=False)
class Tree:
    """One document. Its arrays and frames can be read until its format is asked for more."""

    root: Any
    """Dictionaries with text keys, lists, plain values, `Array`s and `Frame`s."""
    attributes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What the file notes about its groups, by path. The root's path is `""`."""
    notices: Sequence[Notice] = ()
    is_usually_data: bool = False
    """Its format holds data and models more often than logs, even under a name like `results`."""
    is_head: bool = False
    """Only the start of a large file, offered so that a refusal spares parsing the rest."""

    @cached_property
    def leaves(self) -> dict[str, Any]:
        """What its dictionaries hold, by path. A root that is none is the only leaf, `""`."""
        return flatten_record(self.root) if isinstance(self.root, dict) else {"": self.root}

    @cached_property
    def stored(self) -> dict[str, Array | Frame]:
        """The leaves that are arrays or frames. An abstract class is slow to check for."""
        others = ((n, leaf) for n, leaf in self.leaves.items() if type(leaf) not in (float, int))
        return {name: leaf for name, leaf in others if isinstance(leaf, Array | Frame)}
