"""Whether the installed HParams plugin still has the parts that `pages` and `selection` use."""

from __future__ import annotations

import inspect
from functools import reduce

from tensorboard.plugins import hparams

_CALLS = {
    "list_session_groups.Handler": "request_context backend_context experiment_id request",
    "list_session_groups.Handler.run": "self",
    "backend_context.Context": "tb_context",
    "backend_context.Context.tb_context.fget": "self",
    "backend_context.Context.hparams_metadata": "self ctx experiment_id",
    "backend_context.Context.read_last_scalars": "self ctx experiment_id run_tag_filter",
    "metadata.parse_experiment_plugin_data": "content",
    "metadata.parse_session_start_info_plugin_data": "content",
    "metadata.parse_session_end_info_plugin_data": "content",
    "metrics.run_tag_from_session_and_metric": "session_name metric_name",
}
"""What is called, and the parameters that it is given by position."""


def changed_part() -> str | None:
    """The name of one that is gone or takes other arguments, or None if all is as expected."""
    for name, parameters in _CALLS.items():
        if not _takes(name, parameters.split()):
            return name
    methods = inspect.getmembers(_part("list_session_groups.Handler"), inspect.isfunction)
    # A page's sessions reach the handler through this call.
    asks_context = any("hparams_metadata" in method.__code__.co_names for _, method in methods)
    return None if asks_context else "list_session_groups.Handler"


def _part(name: str) -> type:
    return reduce(getattr, name.split("."), hparams)  # type: ignore[no-any-return]


def _takes(name: str, parameters: list[str]) -> bool:
    try:
        bound = inspect.signature(_part(name)).bind(*parameters)
    except (AttributeError, TypeError, ValueError):
        return False
    return [*bound.arguments] == parameters
