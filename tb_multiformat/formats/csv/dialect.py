"""All that one block of a delimited file must know of the lines before it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tb_multiformat.formats.csv.rows import column_names, fits
from tb_multiformat.infer.names import classify
from tb_multiformat.model.column import Column


@dataclass(frozen=True)
class CsvDialect:
    """How the lines of one file are split and named."""

    delimiter: str
    decimal: str
    header: list[str]
    """As written, trimmed; `""` for an unnamed column."""
    text_columns: list[int]
    """Those that have held something other than plain numbers. It affects only speed."""
    metadata: dict[str, Any] | None = None
    """The object of a `#{json}` first line."""
    has_header: bool = True
    """If not, `header` numbers the columns."""
    has_sparse_end: bool = False
    """Rows often end in an empty field, so one more is no harmless trailing delimiter."""
    written_width: int | None = None
    """How many fields the file's own header has, where the settings name more columns."""
    curves: int | None = None
    """Where each line is a whole curve, how many have been read."""
    may_be_decimals: bool = False
    """Its lines, such as `1,5`, could as well be single numbers with a decimal comma."""
    ends: tuple[str | list[str], ...] = field(default=(), compare=False)
    """The first row and the latest, as lines or cells, to compare a wider row with."""
    wide_row: tuple[int, list[str]] | None = None
    """The latest row and its line, if it outgrew the header."""
    widenings: Mapping[int, list[str]] = field(default_factory=dict)
    """The header from each line on at which the job added columns."""
    narrower: Mapping[int, list[str]] = field(default_factory=dict)
    """The headers before those, by their width."""

    def after(self, first: str | list[str], last: str | list[str]) -> CsvDialect:
        """The dialect after rows that fit, from `first` to `last`."""
        return replace(self, ends=(self.ends[0] if self.ends else first, last))

    @cached_property
    def column_names(self) -> list[str]:
        return column_names(self.header)

    @cached_property
    def spelled_columns(self) -> list[int]:
        """Those whose cells name things, so that versions `1.1` and `1.10` stay apart."""
        return [at for at, name in enumerate(self.header) if classify(name).has("spelled_column")]

    def column(self, place: int, cells: Sequence[Any]) -> Column:
        return Column.of(cells, self.decimal, keeps_spelling=place in self.spelled_columns)

    def fits(self, cells: Sequence[str]) -> bool:
        if self.has_sparse_end and len(cells) > len(self.header):
            return False
        return len(cells) == self.written_width or fits(cells, self.header)
