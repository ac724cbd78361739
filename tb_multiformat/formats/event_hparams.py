"""The hparams in a stretch of an event file, which is searched to learn the secrets among them.

As in `event_sample`, the stretch may begin and end anywhere, and nothing that is found is shown.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tb_multiformat.formats.event_sample import varint_value
from tb_multiformat.model.run import Hparam

_SESSION = re.compile(
    rb"\n\x07hparams\x12[\x80-\xff]{0,4}[\x00-\x7f]\x1a([\x80-\xff]{0,4}[\x00-\x7f])"
)
"""A summary's `PluginData`, up to the length of the `SessionStartInfo` in its content."""


def session_places(data: bytes) -> Iterator[tuple[int, int]]:
    """The offset and the length of each `SessionStartInfo`. It may end beyond the data."""
    return ((found.end(), varint_value(found[1])) for found in _SESSION.finditer(data))


def session_hparams(message: bytes) -> dict[str, Hparam]:
    """Those of a `SessionStartInfo`, which begins as a `Struct` does. Other kinds give 0."""
    from google.protobuf.message import DecodeError
    from google.protobuf.struct_pb2 import Struct

    try:
        fields = Struct.FromString(message).fields
    except DecodeError:
        return {}
    return {name: (value := fields[name]).string_value or value.number_value for name in fields}
