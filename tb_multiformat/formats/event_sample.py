"""The scalars in a stretch of an event file, to tell which of a console log's it repeats.

TensorBoard loads event files. This only looks for the bytes of two messages, so the stretch may
begin and end anywhere, and nothing that it finds is shown.
"""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from tb_multiformat.model.series import Series

_EVENT = rb"\t.{7}A(?:\x10(?P<step>[\x80-\xff]{0,8}[\x00-\x7f]))?\*"
"""An `Event` up to its summary: a wall time of this era, and a step unless that is 0."""
_VALUE = (
    rb"\n(?P<size>[\x01-\x7f])(?P<tag>[^\x00-\x1f]{1,127}?)"
    rb'(?:\x15|B\n\x08\x01\x12\x00["*]\x04)(?P<value>.{4})'
)
"""A `Summary.Value`: its tag, then a `simple_value` or a tensor of one float."""
_EITHER = re.compile(_EVENT + b"|" + _VALUE, re.DOTALL)


def sample_scalars(data: bytes) -> dict[str, Series]:
    values: dict[bytes, dict[bytes, bytes]] = {}
    step = b""
    for varint, size, tag, value in _EITHER.findall(data):
        if not tag:
            step = varint
        elif size[0] == len(tag):
            values.setdefault(tag, {})[step] = value
    return {
        tag.decode("utf-8", "replace"): Series.of(
            [*map(varint_value, by_step)], np.frombuffer(b"".join(by_step.values()), "<f4"), 0.0
        )
        for tag, by_step in values.items()
    }


@lru_cache(maxsize=1 << 13)
def varint_value(varint: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(varint))
