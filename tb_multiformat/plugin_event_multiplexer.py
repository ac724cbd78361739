"""A drop-in for `tensorboard.backend.event_processing.plugin_event_multiplexer`."""

from typing import Any

from tensorboard.backend.event_processing import plugin_event_multiplexer as _stock

from tb_multiformat.bridge.dropin.multiplexers import PluginEventMultiplexer as EventMultiplexer

__all__ = ["EventMultiplexer"]


def __getattr__(name: str) -> Any:
    """Every other name, such as a constant, is TensorBoard's own."""
    return getattr(_stock, name)
