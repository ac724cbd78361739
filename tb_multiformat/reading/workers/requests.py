"""Runs in a worker what a request needs, such as a converted picture or an array's counts."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from tb_multiformat.reading.workers.pool import DEFAULT_TIMEOUT_SECONDS, shared_pool, usable_cores

T = TypeVar("T")

MOST_AT_ONCE = min(4, usable_cores())
_turns = threading.BoundedSemaphore(MOST_AT_ONCE)


def for_request(work: Callable[[], T], seconds: float = DEFAULT_TIMEOUT_SECONDS) -> T:
    """Requests take turns, since a page sends dozens at once and each would start a process."""
    with _turns:
        return shared_pool().submit_within(seconds, work).result()
