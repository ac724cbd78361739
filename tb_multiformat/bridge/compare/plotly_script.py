"""The charting library's script, which the `plotly` package ships."""

from __future__ import annotations

import gzip
from functools import cache
from importlib import metadata

from werkzeug import Request, Response

_CACHE_SECONDS = 86_400


def plotly_script() -> bytes:
    """Read without importing the package."""
    path = metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    with open(str(path), "rb") as file:
        return file.read()


def serve_plotly(request: Request) -> Response:
    """It is 5 MB, so it is compressed only once, and the browser keeps it."""
    is_packed = request.accept_encodings.quality("gzip") > 0
    headers = {
        "Cache-Control": f"private, max-age={_CACHE_SECONDS}",
        "X-Content-Type-Options": "nosniff",  # TensorBoard warns of a response without it.
    }
    headers |= {"Content-Encoding": "gzip"} if is_packed else {}
    return Response(_packed() if is_packed else plotly_script(), 200, headers, "text/javascript")


@cache
def _packed() -> bytes:
    return gzip.compress(plotly_script(), 1)
