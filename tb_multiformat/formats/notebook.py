"""Jupyter notebooks, whose cells' printed output is a console log."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, BinaryIO

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.console.format import Console
from tb_multiformat.formats.resumable import WRONG_SHAPE
from tb_multiformat.infer.names import classify
from tb_multiformat.model import limits
from tb_multiformat.model.notice import UnreadableError, UnrecognizedError
from tb_multiformat.model.table import Table

_WORD = re.compile(r"[^\W\d_]{2,30}")
_ENDS_CHARACTERS = 8 << 10
_LINES_OF_A_REMARK = 20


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
        data, cells = file.read(), []
        try:
            if b'"stream"' in data:  # Spares parsing one that holds only code and pictures.
                cells = [*map(_output, _cells(documents.parse(data, ".json")))]
        except WRONG_SHAPE:
            raise UnreadableError("is not a notebook as Jupyter saves it") from None
        training = set(filter(_may_train, cells))
        if not training:
            raise UnrecognizedError("no cell printed a step or a training metric")
        # Short outputs hold settings and final scores. Other long ones are data or installations.
        printed = "".join(c for c in cells if c in training or c.count("\n") <= _LINES_OF_A_REMARK)
        return io.BytesIO(printed.encode("utf-8", "replace"))


def _cells(notebook: Any) -> list[Any]:
    """Format 3 keeps them in worksheets."""
    return [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]


def _output(cell: Any) -> str:
    """What it printed, as whole lines. Jupyter cuts a stream anywhere, even in mid-line."""
    streams = [each for each in cell.get("outputs", ()) if each["output_type"] == "stream"]
    stretches = groupby(streams, lambda each: each.get("name", each.get("stream")))
    texts = ("".join("".join(each["text"]) for each in pieces) for _, pieces in stretches)
    return "".join(text.removesuffix("\n") + "\n" for text in texts if text)


def _may_train(output: str) -> bool:
    """Whether its first or last lines name a counter or a training metric."""
    ends = f"{output[:_ENDS_CHARACTERS]} {output[-_ENDS_CHARACTERS:]}"
    meanings = map(classify, set(_WORD.findall(ends)))
    return any(each.is_familiar_counter or each.is_sure_score for each in meanings)
