"""Dates without a zone, which are local time in every format."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_multiformat.model.series import Floats

_HOUR = 3600
_FIRST_HOUR, _LAST_HOUR = 48, 24 * 366 * 300
"""Every platform's `mktime` takes the hours between these."""


def from_local(seconds: Floats) -> Floats:
    """Seconds since 1970, from those that a local clock shows when it is read as UTC."""
    hours = np.clip(np.nan_to_num(seconds) // _HOUR, _FIRST_HOUR, _LAST_HOUR)
    distinct, places = np.unique(hours, return_inverse=True)
    starts = (distinct * _HOUR).tolist()
    offsets = np.array([time.mktime((*time.gmtime(each)[:8], -1)) - each for each in starts])
    return np.asarray(seconds + offsets[places].reshape(np.shape(seconds)))


def as_seconds(times: NDArray[Any]) -> Floats:
    """NumPy's durations, or its dates as seconds since 1970."""
    seconds = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
    return from_local(seconds) if times.dtype.kind == "M" else np.asarray(seconds)
