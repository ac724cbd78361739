"""Keeps two versions of a file from being read as one.

A job may rewrite its log in place in the middle of a reading. The start of one version and the
end of the next can parse well, and hold numbers that nobody logged.
"""

from __future__ import annotations

import errno
import io
from collections.abc import Callable
from typing import BinaryIO

from tb_multiformat.model import limits


class RewrittenError(OSError):
    """The file changed under its reader, so the reading must start over."""

    def __init__(self) -> None:
        super().__init__(errno.EAGAIN, "it was rewritten while it was read")


def steady_copy(open_file: Callable[[], BinaryIO]) -> io.BytesIO:
    """The bytes of one version: a second look finds them again, whatever was appended."""
    with open_file() as first, open_file() as second:
        data = first.read(limits.DOCUMENT_BYTES.most + 1)
        if len(data) > limits.DOCUMENT_BYTES.most or second.read(len(data)) != data:
            raise RewrittenError
    return io.BytesIO(data)
