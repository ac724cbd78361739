"""The Compare tab, as a TensorBoard plugin. It imports and reads nothing until it is opened."""

from __future__ import annotations

import threading
from functools import partial
from typing import TYPE_CHECKING, Any

from tensorboard.data import provider
from tensorboard.plugins import base_plugin
from werkzeug import Request, Response

from tb_multiformat.bridge.compare.plotly_script import serve_plotly
from tb_multiformat.bridge.web.serving import applications
from tb_multiformat.store.store import Store

if TYPE_CHECKING:
    from tb_multiformat.bridge.compare.answering import Answering

_ROUTES = ("outline", "chart", "table", "csv", "commands")


class CompareTab(base_plugin.TBPlugin):
    """Serves the page's files, and hands its requests to `Answering`."""

    plugin_name = "multiformat_compare"

    def __init__(self, store: Store, events: provider.DataProvider) -> None:
        self._store, self._events = store, events
        self._answering: Answering | None = None
        self._lock = threading.Lock()

    def is_active(self) -> bool:
        """TensorBoard also shows the tab whenever there is data of `data_plugin_names`."""
        return False

    def data_plugin_names(self) -> tuple[str, ...]:
        return ("scalars",)

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(tab_name="Compare", es_module_path="/compare/tab.js")

    def get_plugin_apps(self) -> dict[str, Any]:
        routes = {f"/{name}": partial(self._serve, name) for name in _ROUTES}
        return applications("compare", {**routes, "/plotly.js": serve_plotly})

    def _serve(self, route: str, request: Request) -> Response:
        from tb_multiformat.bridge.compare.answering import Answering

        with self._lock:
            self._answering = self._answering or Answering(self._store, self._events)
        response: Response = getattr(self._answering, route)(request)
        return response
