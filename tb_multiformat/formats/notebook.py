"""Jupyter notebooks, whose cells' printed output is a console log."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, BinaryIO

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.console.format import LOOK_BYTES, Console
from tb_multiformat.formats.resumable import WRONG_SHAPE
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.printed.evidence import PrintedEvidence
from tb_multiformat.infer.printed.planner import plan_printout
from tb_multiformat.infer.verdict import Verdict
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError, UnreadableError, UnrecognizedError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import Printout
from tb_multiformat.model.table import Table

_BEFORE_FRACTION = re.compile(r"([^\W_]{2,30})\W{1,30}(?=\d+\.\d)")
_LINES_OF_A_REMARK = 20
_SIGNS_OF_A_LOOP = frozenset(
    {"its lines are counted by a step or an epoch", "it prints measurements that change"}
)
"""A cell without them needs more evidence than a file does: it may compare models or show data."""


class Notebook(Format):
    """What the cells printed, from top to bottom. Their code and their results are not read."""

    name = "notebook"
    suffixes = (".ipynb",)
    rank = -10
    is_seldom_a_log = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        return Console().read(as_log(self.outputs(file, context.size)), context)

    @staticmethod
    def outputs(file: BinaryIO, size: int) -> list[str]:
        """What each cell printed."""
        limits.DOCUMENT_BYTES.enforce(size)
        data, cells = file.read(), []
        try:
            if b'"stream"' in data:  # Spares parsing one that holds only code and pictures.
                cells = [*map(_output, _cells(documents.parse(data, ".json")))]
        except WRONG_SHAPE:
            raise UnreadableError("is not a notebook as Jupyter saves it") from None
        return cells


def as_log(outputs: Iterable[str]) -> io.BytesIO:
    return io.BytesIO("".join(outputs).encode("utf-8", "replace"))


def of_training(outputs: list[str], options: ReadOptions) -> list[str]:
    """The outputs that are logs on their own, and the short ones that may tell of those.

    A training loop runs in one cell, so scores that recur only from cell to cell are evaluations.
    Settings come before it and final scores after. An earlier score is another model's.
    """
    training = {each for each in set(outputs) if _is_training(each, options)}
    if not training:
        raise UnrecognizedError("no cell printed the log of a training")
    start = min(map(outputs.index, training))
    return [
        each
        for place, each in enumerate(outputs)
        if each in training
        or (each.count("\n") <= _LINES_OF_A_REMARK and (place > start or not _has_score(each)))
    ]


def _cells(notebook: Any) -> list[Any]:
    """Format 3 keeps them in worksheets."""
    return [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]


def _output(cell: Any) -> str:
    """What it printed, as whole lines. Jupyter cuts a stream anywhere, even in mid-line."""
    streams = [each for each in cell.get("outputs", ()) if each["output_type"] == "stream"]
    stretches = groupby(streams, lambda each: each.get("name", each.get("stream")))
    texts = ("".join("".join(each["text"]) for each in pieces) for _, pieces in stretches)
    return "".join(text.removesuffix("\n") + "\n" for text in texts if text)


def _is_training(output: str, options: ReadOptions) -> bool:
    """Whether a cell's output is a training's log, judged by its start as a file is."""
    if output.count("\n") < 2:
        return False
    console, head = Console(), as_log([output[:LOOK_BYTES]])
    try:
        console.look(head, options)
    except NotALogError:
        return False
    printout = console.decode(head.getvalue(), console.sniff(b"", options)[0], 1)[0]
    assert isinstance(printout, Printout)  # noqa: S101 - for the type checker
    signs = plan_printout(PrintedEvidence().with_block(printout, 0).tables, options).verdict.signs
    if not _SIGNS_OF_A_LOOP.issubset(signs):
        signs += ("it is a notebook's cell in which nothing changes by steps",)
    return Verdict(signs).is_log


def _has_score(output: str) -> bool:
    return any(classify(word).is_sure_score for word in _BEFORE_FRACTION.findall(output))
