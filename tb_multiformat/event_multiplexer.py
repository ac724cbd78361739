"""A drop-in for `tensorboard.backend.event_processing.event_multiplexer`."""

from typing import Any

from tensorboard.backend.event_processing import event_multiplexer as _stock

from tb_multiformat.bridge.dropin.multiplexers import EventMultiplexer

__all__ = ["EventMultiplexer"]


def __getattr__(name: str) -> Any:
    """Every other name, such as a constant, is TensorBoard's own."""
    return getattr(_stock, name)
