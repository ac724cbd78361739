"""Jupyter notebooks, whose cells' printed output is a console log."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, BinaryIO

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.console.format import Console
from tb_multiformat.formats.resumable import WRONG_SHAPE
from tb_multiformat.model import limits
from tb_multiformat.model.notice import UnreadableError, UnrecognizedError
from tb_multiformat.model.table import Table


class Notebook(Format):
    """What the cells printed, from top to bottom. Their code and their results are not read."""

    name = "notebook"
    suffixes = (".ipynb",)
    rank = -10
    is_seldom_a_log = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        return Console().read(self.printed(file, context.size), context)

    @staticmethod
    def printed(file: BinaryIO, size: int) -> BinaryIO:
        """The output as a log file of whole lines."""
        limits.DOCUMENT_BYTES.enforce(size)
        data, printed = file.read(), ""
        try:
            if b'"stream"' in data:  # Spares parsing one that holds only code and pictures.
                printed = "".join(_outputs(documents.parse(data, ".json")))
        except WRONG_SHAPE:
            raise UnreadableError("is not a notebook as Jupyter saves it") from None
        if not printed:
            raise UnrecognizedError("its cells printed nothing")
        return io.BytesIO(printed.encode("utf-8", "replace"))


def _outputs(notebook: Any) -> Iterator[str]:
    """Jupyter cuts a stream anywhere, even in mid-line. Format 3 keeps cells in worksheets."""
    for sheet in notebook.get("worksheets", [notebook]):
        for cell in sheet["cells"]:
            streams = [each for each in cell.get("outputs", ()) if each["output_type"] == "stream"]
            for _, pieces in groupby(streams, lambda each: each.get("name", each.get("stream"))):
                if text := "".join("".join(each["text"]) for each in pieces):
                    yield text if text.endswith("\n") else f"{text}\n"
