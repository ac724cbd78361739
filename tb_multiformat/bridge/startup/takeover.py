"""Gets a provider into a stock TensorBoard, which has no entry point for one.

All plugins share one provider object, and may have kept it already. So that object's methods
are rebound to ours. Only it and a few of the plugins' routes are ever altered.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TypeVar

from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.data import provider
from tensorboard.data.grpc_provider import GrpcDataProvider

Ours = TypeVar("Ours", bound=provider.DataProvider)

_METHODS = [name for name in vars(provider.DataProvider) if not name.startswith("_")]


def can_take_over(shared: object) -> bool:
    """Only TensorBoard's own classes, and only once. A deployment wraps its provider itself."""
    is_stock = type(shared) in (MultiplexerDataProvider, GrpcDataProvider)
    return is_stock and vars(shared).keys().isdisjoint(_METHODS)


def take_over(shared: provider.DataProvider, wrap: Callable[[provider.DataProvider], Ours]) -> Ours:
    """If `wrap` raises, nothing has changed."""
    ours = wrap(copy.copy(shared))
    vars(shared).update({name: getattr(ours, name) for name in _METHODS})
    return ours
