"""Ceilings far above real logs, so that a broken or hostile file is refused quickly."""

from __future__ import annotations

from typing import NamedTuple

from tb_multiformat.model.notice import UnreadableError


class Limit(NamedTuple):
    """The most of something that one file may hold."""

    what: str
    most: int

    def enforce(self, amount: int) -> None:
        if amount > self.most:
            raise self.error()

    def error(self) -> UnreadableError:
        return UnreadableError(f"is past the limit of {self.most:,} {self.what}")


LINE_BYTES = Limit("bytes in a line", 16 << 20)
NESTING = Limit("levels of nesting", 100)
EXPANDED_VALUES = Limit("values after expanding aliases and references", 1_000_000)
COLUMNS = Limit("columns", 20_000)
CELLS = Limit("cells in one table", 250_000_000)
RUNS_PER_FILE = Limit("runs from one file", 20_000)
DECOMPRESSED_BYTES = Limit("decompressed bytes", 2 << 30)
DATASET_VALUES = Limit("declared values in a dataset", 100_000_000)
DOCUMENT_BYTES = Limit("bytes in a JSON document", 256 << 20)
PICKLE_BYTES = Limit("bytes in a pickle", 64 << 20)
PICKLE_OPCODES = Limit("opcodes in a pickle", 4_000_000)
PICKLE_VALUES = Limit("values in a pickle, after expanding references", 4_000_000)
WORKBOOK_BYTES = Limit("decompressed bytes in a workbook", 128 << 20)
WORKBOOK_CELLS = Limit("cells in a workbook", 10_000_000)
MATLAB_BYTES = Limit("decompressed bytes in a MAT-file", 256 << 20)
ARCHIVED_LOG_BYTES = Limit("decompressed bytes in an archived log", 256 << 20)
MEDIA_BYTES = Limit("bytes in an image or a recording", 32 << 20)
TEXT_BYTES = Limit("bytes in a text", 256 << 10)
MEDIA_TAGS = Limit("tags of one kind of media in a run", 500)
SETTINGS_BYTES = Limit("bytes in a settings file", 16 << 20)
