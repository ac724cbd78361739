"""A drop-in for `tensorboard.backend.event_processing.plugin_event_accumulator`."""

from typing import Any

from tensorboard.backend.event_processing import plugin_event_accumulator as _stock

from tb_multiformat.bridge.dropin.accumulators import PluginEventAccumulator as EventAccumulator

__all__ = ["EventAccumulator"]


def __getattr__(name: str) -> Any:
    """Every other name, such as a constant, is TensorBoard's own."""
    return getattr(_stock, name)
