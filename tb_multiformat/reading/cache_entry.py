"""A parsed file as JSON values and one block of 8-byte numbers, and back."""

from __future__ import annotations

import base64
from dataclasses import astuple, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.infer.cohorts import Example
from tb_multiformat.model.media import ArrayRow, Item, Media
from tb_multiformat.model.notice import Fix, Notice
from tb_multiformat.model.run import ColumnRole, LineShape, Run
from tb_multiformat.model.series import Series
from tb_multiformat.reading.parsed import ParsedFile


def pack(parsed: ParsedFile) -> tuple[dict[str, Any], bytes]:
    chunks: list[bytes] = []
    offsets: dict[int, int] = {}  # Tags often share their steps and times.
    size = 0

    def offset_of(array: NDArray[Any], dtype: str) -> int:
        nonlocal size
        if id(array) not in offsets:
            offsets[id(array)], size = size, size + len(array)
            chunks.append(array.astype(dtype, copy=False).tobytes())
        return offsets[id(array)]

    def series(each: Series) -> list[Any]:
        times, positions = each.wall_times, each.positions
        return [
            len(each.steps),
            offset_of(each.steps, "<i8"),
            offset_of(each.values, "<f8"),
            offset_of(times, "<f8") if isinstance(times, np.ndarray) else float(times),
            each.fills_only,
            each.omitted,
            None if positions is None else offset_of(positions, "<i8"),
            each.stride,
            each.unit,
        ]

    def runs(all_runs: list[Run]) -> list[Any]:
        return [
            [
                run.name,
                {tag: series(each) for tag, each in run.series.items()},
                {tag: _packed_media(each) for tag, each in run.media.items()},
                *(dict(run.hparams), run.status, run.start_time, run.end_time, run.id),
            ]
            for run in all_runs
        ]

    described: dict[str, Any] = {
        "runs": runs(parsed.runs),
        "notices": [*map(astuple, parsed.notices)],
        "facts": [parsed.reader, parsed.step, parsed.has_open_line, parsed.by_lines],
        "columns": parsed.columns,
        "shapes": parsed.shapes,
        "example": parsed.example,
    }
    return described, b"".join(chunks)


def _packed_media(media: Media) -> list[Any]:
    def packed(item: Item) -> Any:
        return {"bytes": base64.b64encode(item).decode()} if isinstance(item, bytes) else item

    items = [[*map(packed, each)] for each in media.items]
    return [media.kind, [*media.steps], items, media.wall_times]


def _unpacked_media(
    kind: Any, steps: list[int], items: list[Any], times: list[float] | None
) -> Media:
    def unpacked(item: Any) -> Item:
        if isinstance(item, dict):
            return base64.b64decode(item["bytes"])
        return item if isinstance(item, str) else ArrayRow(*item)

    return Media(kind, steps, [tuple(map(unpacked, each)) for each in items], times)


def _example(shape: str, choices: list[list[str]], rows: int) -> Example:
    return Example(shape, tuple((name, choice) for name, choice in choices), rows)


@lru_cache(maxsize=64)
def _roles(*columns: tuple[Any, ...]) -> tuple[ColumnRole, ...]:
    """Cached, so that the logs of a sweep share their roles."""
    return tuple(map(ColumnRole._make, columns))


def unpack(described: dict[str, Any], arrays: memoryview) -> ParsedFile:
    whole, real = np.frombuffer(arrays, "<i8"), np.frombuffer(arrays, "<f8")

    def series(fields: list[Any]) -> Series:
        size, steps, values, times, fills_only, omitted, positions, stride, unit = fields
        return Series(
            whole[steps : steps + size],
            real[values : values + size],
            times if isinstance(times, float) else real[times : times + size],
            fills_only,
            omitted,
            None if positions is None else whole[positions : positions + size],
            stride,
            unit,
        )

    def runs(stored: list[Any]) -> list[Run]:
        return [
            Run(
                name,
                {tag: series(each) for tag, each in tags.items()},
                hparams,
                status,
                start,
                end,
                run_id,
                media={tag: _unpacked_media(*each) for tag, each in media.items()},
            )
            for name, tags, media, hparams, status, start, end, run_id in stored
        ]

    reader, step, has_open_line, by_lines = described["facts"]
    notices = [
        replace(Notice(*fields), fixes=tuple(Fix.of(fix) for fix in fixes))
        for *fields, fixes in described["notices"]
    ]
    return ParsedFile(
        runs(described["runs"]),
        notices,
        reader,
        step,
        has_open_line=has_open_line,
        by_lines=by_lines,
        columns=_roles(*map(tuple, described["columns"])),
        shapes=tuple(LineShape(sample, tuple(tags)) for sample, tags in described["shapes"]),
        example=_example(*described["example"]) if described["example"] else None,
    )
