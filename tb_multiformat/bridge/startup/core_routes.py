"""Masks the logdir's own path in the two routes that give it without asking the provider."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from tensorboard.backend import http_util
from werkzeug import Request, Response

from tb_multiformat.model.masking import Masker, known_in_path
from tb_multiformat.model.secrets import BUILT_IN


def mask_core_routes(context: Any, location: str) -> None:
    """Does nothing unless the path or URL holds a secret."""
    core = (context.plugin_name_to_instance or {}).get("core")
    if core is not None and (known := [*known_in_path(location, BUILT_IN)]):
        routes = core.get_plugin_apps()
        for path in ("/data/logdir", "/data/environment"):
            routes[path] = _masked(routes[path], Masker(known=known))
        core.get_plugin_apps = routes.copy


def _masked(stock: Any, masker: Masker) -> Callable[..., Any]:
    def route(request: Request) -> Response:
        plain = Response.from_app(stock, {**request.environ, "HTTP_ACCEPT_ENCODING": ""})
        body = masker.known(json.loads(plain.get_data()))
        response: Response = http_util.Respond(request, body, "application/json")
        return response

    return Request.application(route)
