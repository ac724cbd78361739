"""The zip archives in which trackers keep an offline run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from tb_multiformat.model import limits
from tb_multiformat.model.notice import UnreadableError, UnrecognizedError


@contextmanager
def members(file: BinaryIO, needed: str) -> Iterator[Callable[[str], BinaryIO | None]]:
    """A function that opens a member, if there is one. Only the tool's archives have `needed`."""
    import zipfile

    def open_member(name: str) -> Any:
        if name not in archive.NameToInfo:
            return None
        limits.ARCHIVED_LOG_BYTES.enforce(archive.getinfo(name).file_size)
        return archive.open(name)

    try:
        with zipfile.ZipFile(file) as archive:
            if needed not in archive.NameToInfo:
                raise UnrecognizedError(f"it has no {needed}")
            yield open_member
    except zipfile.BadZipFile as error:
        raise UnreadableError(f"is not a valid archive, or is half written: {error}") from None
