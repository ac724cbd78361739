"""Further processes that share the first load of a large sweep.

Small logs cost their time in Python, so threads cannot share them. A helper parses from the far
end of the queue into the cache, where the store finds the results when it gets there. Nothing
waits for a helper, so one that fails or lags costs no more than its help.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence

from tb_multiformat.files.disks import LocalDisk, is_url
from tb_multiformat.reading import registry
from tb_multiformat.reading.cache import Cache
from tb_multiformat.reading.source import ReaderContext, Source

WORTH_HELP = 500
"""This many small logs take as long to parse as a helper takes to start."""

_MOST_HELPERS = 3


class Helpers:
    def __init__(self, cache: Cache, capacity: int | None) -> None:
        self._cache, self._capacity = cache, capacity
        self._found = 0
        self._processes: list[subprocess.Popen[bytes]] = []

    def prefetch(self, source: Source) -> None:
        """Called during the scan, so that the helpers have started by its end."""
        self._found += 1
        if self._found % WORTH_HELP or self._processes or is_url(source.path) or source.is_cached:
            return
        # -P keeps the current folder, which may be a logdir, off the import path.
        command = [sys.executable, "-P", "-m", __name__]
        with contextlib.suppress(OSError):
            for _ in range(min(_MOST_HELPERS, usable_cores() - 1)):
                self._processes.append(
                    subprocess.Popen(  # noqa: S603 - this module, in this interpreter
                        command,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                    )
                )

    def share(self, queue: Sequence[Source]) -> None:
        for place, process in enumerate(self._processes):
            theirs = queue[::-1][place :: len(self._processes)]
            logs = [(s.path, s.format, s.options) for s in theirs if not is_url(s.path)]
            with contextlib.suppress(Exception):  # A plugin's format need not pickle.
                order = pickle.dumps((self._cache.folder, self._capacity, logs))
                threading.Thread(target=process.communicate, args=[order], daemon=True).start()

    def __enter__(self) -> None:
        """They last for one pass."""

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
        self._found, self._processes = 0, []


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _help() -> None:
    parent, plugins = os.getppid(), registry.installed()
    with contextlib.suppress(ImportError):  # While the scan still runs.
        import pyarrow.compute  # noqa: F401
    folder, capacity, logs = pickle.load(sys.stdin.buffer)  # noqa: S301 - from our own process
    cache = Cache(folder)
    shop = ReaderContext(LocalDisk(), plugins, capacity, cache)
    for path, form, options in logs:
        if os.getppid() != parent:
            return
        source = Source(path, form, options, shop)
        if not source.is_cached and (stamps := source.pending_stamps()):
            source.read(stamps)
            cache.flush(prunes=False)


if __name__ == "__main__":
    _help()
