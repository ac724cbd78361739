"""Curves that were downloaded from a dashboard, and are named by their file or their own keys."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from tb_multiformat.files.streams import marked_encoding
from tb_multiformat.formats import documents
from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.csv.headerless import TIMED_ROW, names_columns
from tb_multiformat.formats.resumable import WRONG_SHAPE, LinesSoFar
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model import limits
from tb_multiformat.model.notice import Notice, UnreadableError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run, as_path, printable
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table

_NEPTUNE = re.compile(r"(?P<run>[A-Z][A-Z0-9]*-\d+)__(?P<tag>.+)\.(?i:csv)")
_CHART = re.compile(r"(?i)(?P<tag>.+?)[ _]vs[ _](?P<axis>step|epoch)(?![a-z]).*\.json")
_SCALARS = "scalars.json"
_EXPORTED = frozenset({_SCALARS, "metadata.json", "tensors.json", "blob_sequences.json"})
_TRACES = re.compile(r'\s*\[\s*\{\s*"(?:x|y|name|type)"')
_POINTS = re.compile(r'"points":\s*\{\s*"(?:steps|wall_times)"')
_PEEK_BYTES = 512


class Downloads(Layout):
    """Neptune's series, Comet's charts, and the folders of `tensorboard dev export`."""

    name = "downloads"
    rank = -53

    def claim(self, folder: Folder) -> Claim | None:
        logs = []
        for name in sorted(n for n in folder.files if "__" in n or "vs" in n.lower()):
            if (named := _NEPTUNE.fullmatch(name)) and _is_series(_head(folder, name)):
                logs.append(Log(name, named["run"], options=ReadOptions(tag=named["tag"])))
            elif (named := _CHART.fullmatch(name)) and _TRACES.match(_head(folder, name)):
                options = ReadOptions(tag=named["tag"], step=named["axis"].lower())
                logs.append(Log(name, format=Chart(), options=options))
        if _SCALARS in folder.files and _POINTS.search(_head(folder, _SCALARS)):
            return Claim([*logs, Log(_SCALARS, format=Export())], takes=_EXPORTED | {"blobs"})
        return Claim(logs) if logs else None


def _head(folder: Folder, name: str) -> str:
    head = folder.read(name, _PEEK_BYTES)
    return head.decode(marked_encoding(head) or "utf-8", "replace").removeprefix("\ufeff")


def _is_series(head: str) -> bool:
    """Whether it has rows of a step and a time. Any other log has a header above them."""
    lines = head.splitlines()
    has_header = any(names_columns(re.split(r"[,;|\t]", line)) for line in lines)
    return not has_header and any(map(TIMED_ROW.match, lines))


class Chart(Format):
    """A chart's JSON: a list of Plotly traces, of which each is a run."""

    name = "chart"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Table]:
        limits.DOCUMENT_BYTES.enforce(context.size)
        options, traces = context.options, documents.parse(file.read(), ".json")
        try:
            names = [printable(str(each["name"])) for each in traces]
            for place, (name, trace) in enumerate(zip(names, traces, strict=True)):
                run = f"{name} ({place + 1})" if names.count(name) > 1 else name
                columns = {options.step or "step": trace["x"], options.tag or "value": trace["y"]}
                yield Table.of(columns, run=run.replace("/", "_"))
        except WRONG_SHAPE:
            raise UnreadableError("is not a list of traces with a name, x and y") from None


class Export(Format):
    """The `scalars.json` of `tensorboard dev export`: a line for each run and tag."""

    name = "tensorboard-export"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Run | Notice]:
        runs: dict[str, dict[str, Series]] = {}

        def take(line: bytes) -> None:
            curve = json.loads(line)
            steps, values, times = (curve["points"][k] for k in ("steps", "values", "wall_times"))
            if not len(steps) == len(values) == len(times):
                raise ValueError
            if steps:
                series = Series.of(steps, np.array(values, float), times)
                runs.setdefault(printable(as_path(curve["run"])), {})[printable(curve["tag"])] = (
                    series
                )

        limits.DOCUMENT_BYTES.enforce(context.size)
        lines, ended = LinesSoFar(), io.BytesIO(file.read() + b"\n")
        for _ in lines.read_on(ended, take, "a run's tag with its points"):
            limits.RUNS_PER_FILE.enforce(len(runs))
        yield from (Run(name, series) for name, series in runs.items())
        yield from lines.bad_lines
