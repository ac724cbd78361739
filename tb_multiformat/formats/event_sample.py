"""The scalars in a stretch of an event file, to tell which of a console log's it repeats.

TensorBoard loads event files. This only looks for the bytes of two messages, so the stretch may
begin and end anywhere, and nothing that it finds is shown.
"""

from __future__ import annotations

import re
import struct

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
    points: dict[bytes, dict[int, float]] = {}
    step = 0
    for varint, size, tag, value in _EITHER.findall(data):
        if not tag:
            step = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(varint))
        elif size[0] == len(tag):
            points.setdefault(tag, {})[step] = struct.unpack("<f", value)[0]
    return {
        tag.decode("utf-8", "replace"): Series.of([*each], [*each.values()], 0.0)
        for tag, each in points.items()
    }
