"""Event files under several logdirs, through one of TensorBoard's Rust servers.

The server takes a single folder, so it gets a private one that holds a link to each entry.
"""

from __future__ import annotations

import contextlib
import logging
import os
import posixpath
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorboard.data import provider, server_ingester

from tb_multiformat.bridge.provider.renaming import RenamingProvider
from tb_multiformat.files.disks import is_url
from tb_multiformat.model.masking import Masker
from tb_multiformat.model.secrets import SecretNames
from tb_multiformat.store.store import Entry

logger = logging.getLogger("tb_multiformat")

_NO_MASK = Masker(SecretNames(unmask=("*",)))


class _LinkNames:
    """`0/train` is `name/train`, as TensorBoard's Python loader would call it."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._paths = [path for _, path in entries]
        self._prefixes = [posixpath.join(name, "") if name else "" for name, _ in entries]

    def rename(self, native: str) -> str | None:
        link, _, within = native.partition("/")
        name = self._prefixes[int(link)] + (within or ".")
        later = (origin for origin in self._links_of(name) if origin[0] > int(link))
        return None if any(self._has_events(*origin) for origin in later) else name

    def origins(self, name: str) -> list[str]:
        return [f"{link}/{within}".removesuffix("/.") for link, within in self._links_of(name)]

    def precedence(self, native: str) -> int:
        return 0

    def outranked(self, native: str) -> Collection[str]:
        return ()

    def tags(self, native: str) -> Mapping[str, str]:
        return {}

    def related_tags(self, tags: Collection[str]) -> Collection[str]:
        return tags

    def masker(self, native: str) -> Masker:
        """The provider around this one masks, by the logdir's settings."""
        return _NO_MASK

    def _links_of(self, name: str) -> list[tuple[int, str]]:
        prefixes = enumerate(self._prefixes)
        return [(link, name.removeprefix(p)) for link, p in prefixes if name.startswith(p)]

    def _has_events(self, link: int, within: str) -> bool:
        with contextlib.suppress(OSError):
            return any("tfevents" in file for file in os.listdir(f"{self._paths[link]}/{within}"))
        return False


class RustEvents(RenamingProvider):
    """A Rust server over several logdirs, with the run names of the Python loader."""

    def __init__(self, entries: Sequence[Entry], location: str, **server_options: Any) -> None:
        self._location = location
        self._links = tempfile.TemporaryDirectory(prefix="tb-multiformat-")
        for link, (_, path) in enumerate(entries):
            os.symlink(
                os.path.abspath(path), f"{self._links.name}/{link}", target_is_directory=True
            )
        # The server exits when this object, which holds its standard input, is dropped.
        self._server = server_ingester.SubprocessServerDataIngester(
            server_ingester.get_server_binary(), self._links.name, **server_options
        )
        self._server.start()
        names = _LinkNames(entries)
        super().__init__(self._server.data_provider, lambda: names)

    def experiment_metadata(self, ctx: Any = None, **query: Any) -> Any:
        return provider.ExperimentMetadata(data_location=self._location)


def start_rust_events(
    entries: Sequence[Entry], location: str, **server_options: Any
) -> RustEvents | None:
    """None where the server cannot serve these entries."""
    if any(is_url(path) or _holds_temporary_folder(path) for _, path in entries):
        return None
    try:
        return RustEvents(entries, location, **server_options)
    except (
        OSError,
        server_ingester.NoDataServerError,
        server_ingester.DataServerStartupError,
    ) as e:
        logger.info("event files load in Python, because the Rust server did not start: %s", e)
        return None


def _holds_temporary_folder(logdir: str) -> bool:
    """The folder of links would land in that logdir, and lead round in a circle."""
    return Path(tempfile.gettempdir()).resolve().is_relative_to(Path(logdir).resolve())
