"""CSV, JSON, HDF5 and Parquet logs, and trackers' run folders, as native TensorBoard runs."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tb_multiformat.bridge.provider.data_provider import MultiformatDataProvider
    from tb_multiformat.frames import read_scalars, summarize

__version__ = "0.1.0"
__all__ = ["MultiformatDataProvider", "read_scalars", "summarize"]

_HOMES = {
    "MultiformatDataProvider": "bridge.provider.data_provider",
    "read_scalars": "frames",
    "summarize": "frames",
}


def __getattr__(name: str) -> Any:
    """Every `tensorboard` start imports this package, so its parts load on first use."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
