"""Changes to the answers of TensorBoard's core routes that a data provider cannot make."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from tensorboard.backend import http_util
from werkzeug import Request, Response

from tb_multiformat.model.masking import known_in_path
from tb_multiformat.model.secrets import BUILT_IN
from tb_multiformat.store.store import Store


def wrap_core_routes(context: Any, location: str, store: Store) -> None:
    """Keeps the runs in order, and masks the logdir's path or URL if it holds a secret."""
    if (core := (context.plugin_name_to_instance or {}).get("core")) is None:
        return
    routes = core.get_plugin_apps()
    routes["/data/runs"] = _changed(routes["/data/runs"], _RunOrder(store).keep)
    known = [*known_in_path(location, BUILT_IN)]
    for path in ("/data/logdir", "/data/environment"):
        routes[path] = _changed(
            routes[path], lambda body: store.snapshot.masker.knowing(known).known(body)
        )
    core.get_plugin_apps = routes.copy


class _RunOrder:
    """The order in which runs were first served. The page gives out colours by that order.

    TensorBoard sorts by start time, and that of a log without a clock moves with its file's.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._places: dict[str, int] = {}
        self._lock = threading.Lock()

    def keep(self, names: list[str]) -> list[str]:
        with self._lock:
            if self._store.snapshot.is_idle:  # Event files alone are served as without us.
                self._places.clear()
            for name in names:
                self._places.setdefault(name, len(self._places))
            return sorted(names, key=self._places.__getitem__)


def _changed(stock: Any, change: Callable[[Any], Any]) -> Callable[..., Any]:
    def route(request: Request) -> Response:
        plain = Response.from_app(stock, {**request.environ, "HTTP_ACCEPT_ENCODING": ""})
        if plain.status_code != HTTPStatus.OK:
            return plain
        body = change(json.loads(plain.get_data()))
        response: Response = http_util.Respond(request, body, "application/json")
        return response

    return Request.application(route)
