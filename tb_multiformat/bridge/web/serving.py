"""What the plugins of both tabs need to answer a browser."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from tensorboard.backend import http_util
from werkzeug import Request, Response

Route = Callable[[Request], Response]

_KINDS = {".js": "text/javascript", ".css": "text/css"}


def files_of(tab: str) -> dict[str, Path]:
    """The files that a tab loads, by paths such as `common/dom.js`."""
    return {
        f"{folder}/{file.name}": file
        for folder in ("common", tab)
        for file in sorted(Path(__file__).with_name(folder).iterdir())
        if file.suffix in _KINDS
    }


def applications(tab: str, routes: Mapping[str, Route]) -> dict[str, Any]:
    """A plugin's WSGI applications: one for each route, and one for each of the tab's files."""
    served: dict[str, Route] = dict(routes)
    served |= {f"/{name}": partial(_serve_file, file) for name, file in files_of(tab).items()}
    return {path: Request.application(serve) for path, serve in served.items()}


def respond(
    request: Request, body: object, kind: str = "application/json", code: int = 200
) -> Response:
    response: Response = http_util.Respond(request, body, kind, code)
    return response


def _serve_file(file: Path, request: Request) -> Response:
    return respond(request, file.read_bytes(), _KINDS[file.suffix])
