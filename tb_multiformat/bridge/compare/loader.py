"""The Compare tab's entry point. A loader can give TensorBoard only one tab."""

from __future__ import annotations

from typing import Any

from tensorboard.plugins import base_plugin


class CompareLoader(base_plugin.TBLoader):
    """Adds the tab if `MultiformatLoader`, which comes before it, has started a store."""

    def load(self, context: Any) -> base_plugin.TBPlugin | None:
        loaded = context.plugin_name_to_instance or {}
        if (sources := loaded.get("multiformat")) is None or "multiformat_compare" in loaded:
            return None
        from tb_multiformat.bridge.compare.tab import CompareTab

        return CompareTab(sources.store, sources.events)
