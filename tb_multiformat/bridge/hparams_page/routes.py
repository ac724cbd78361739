"""Puts our pages before the HParams plugin's own route, which takes whatever they do not."""

from __future__ import annotations

import io
import json
import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from google import protobuf
from google.protobuf import json_format
from tensorboard import plugin_util, version
from tensorboard.backend import http_util
from tensorboard.plugins.hparams import api_pb2, error, hparams_plugin, metrics
from werkzeug import wrappers

from tb_multiformat.bridge.hparams_page.pages import Pages
from tb_multiformat.bridge.hparams_page.selection import LeftToTensorBoardError
from tb_multiformat.bridge.hparams_page.shape import changed_part
from tb_multiformat.bridge.provider import cells
from tb_multiformat.bridge.provider.seeds import for_run_table
from tb_multiformat.reports.spreadsheets import as_csv

Application = Callable[[dict[str, Any], Any], Any]

logger = logging.getLogger("tb_multiformat")

_REQUESTS = {
    "/experiment": api_pb2.GetExperimentRequest,
    "/session_groups": api_pb2.ListSessionGroupsRequest,
}


def wrap_routes(tb_context: Any) -> None:
    """Does nothing unless TensorBoard's own HParams plugin has been loaded before us."""
    plugin = (tb_context.plugin_name_to_instance or {}).get("hparams")
    if plugin is not None and type(plugin) is hparams_plugin.HParamsPlugin:
        routes = plugin.get_plugin_apps()
        if part := changed_part():
            logger.warning(
                "large HParams tables will be slow: TensorBoard %s has changed its %s, "
                "so it builds every row by itself",
                version.VERSION,
                part,
            )
        else:
            routes["/session_groups"] = _paged(routes["/session_groups"], Pages(tb_context))
        routes["/session_groups"] = _with_every_curve(routes["/session_groups"])
        for path, kind in _REQUESTS.items():
            routes[path] = _telling_who_asks(routes[path], kind)
        routes["/download_data"] = _without_formulas(routes["/download_data"])
        plugin.get_plugin_apps = routes.copy


def parsed_request(environ: dict[str, Any], kind: Any) -> Any:
    """The request as a message of that class, or None. Its body can be read again afterwards."""
    request = wrappers.Request(environ)
    text: str | bytes | None = request.args.get("request")
    if request.method == "POST":
        text = request.get_data()
        environ["wsgi.input"] = io.BytesIO(text)
        if request.form:  # The plugin takes no request from a form.
            return None
    try:
        return json_format.Parse(text or "", kind())
    except (json_format.ParseError, UnicodeDecodeError):
        return None


def _telling_who_asks(inner: Application, kind: Any) -> Application:
    """Only the Time Series dashboard asks without metrics, and it needs seeds ungrouped."""

    def route(environ: dict[str, Any], start_response: Any) -> Any:
        asked = parsed_request(environ, kind)
        has_flag = asked is not None and asked.HasField("include_metrics")
        with for_run_table(has_flag and not asked.include_metrics):
            return inner(environ, start_response)

    return route


def _with_every_curve(inner: Application) -> Application:
    """Gives sessions the values that their rows' cells leave out, such as a NaN.

    "Show Metrics" draws only the metrics that a session has a value for. Cells and plots are
    made from the rows' own values, which stay as they are.
    """

    def route(environ: dict[str, Any], start_response: Any) -> Any:
        asked = parsed_request(environ, api_pb2.ListSessionGroupsRequest)
        names = [c.metric for c in (asked.col_params if asked else ()) if c.HasField("metric")]
        if not names:
            return inner(environ, start_response)
        with cells.noting_omitted() as omitted:
            plain = {**environ, "HTTP_ACCEPT_ENCODING": ""}
            response = wrappers.Response.from_app(inner, plain, buffered=True)
        if response.status_code == HTTPStatus.OK:
            body = response.get_data()
            body = _with_values(body, names, omitted) if omitted else body
            response = http_util.Respond(wrappers.Request(environ), body, "application/json")
        return response(environ, start_response)

    return route


def _with_values(body: bytes, names: list[Any], lasts: dict[tuple[str, str], Any]) -> bytes:
    page, tags = json.loads(body), {tag for _, tag in lasts}
    names = [name for name in names if name.tag in tags]
    for session in (s for row in page.get("sessionGroups", ()) for s in row["sessions"]):
        for name in names:
            if last := lasts.get(metrics.run_tag_from_session_and_metric(session["name"], name)):
                value = api_pb2.MetricValue(
                    name=name,
                    value=last.value,
                    training_step=last.step,
                    wall_time_secs=last.wall_time,
                )
                session["metricValues"].append(_as_dict(value))
    return json.dumps(page).encode()


def _without_formulas(stock: Application) -> Application:
    """Writes the CSV download from the JSON one, in which text and numbers can be told apart."""

    def route(environ: dict[str, Any], start_response: Any) -> Any:
        request = wrappers.Request(environ)
        if request.args.get("format") != "csv":
            return stock(environ, start_response)
        query = urlencode({**request.args.to_dict(), "format": "json"})
        as_json = {**environ, "QUERY_STRING": query, "HTTP_ACCEPT_ENCODING": ""}
        response = wrappers.Response.from_app(stock, as_json, buffered=True)
        if response.status_code == HTTPStatus.OK and (body := response.get_data()):
            table = json.loads(body)
            text = as_csv([table["header"], *table["rows"]])
            response = http_util.Respond(request, text, "text/csv")
        return response(environ, start_response)

    return route


def _paged(stock: Application, pages: Pages) -> Application:
    def route(environ: dict[str, Any], start_response: Any) -> Any:
        if (asked := parsed_request(environ, api_pb2.ListSessionGroupsRequest)) is None:
            return stock(environ, start_response)
        ctx, experiment_id = plugin_util.context(environ), plugin_util.experiment_id(environ)
        try:
            answer = pages.answer(ctx, experiment_id, asked)
        except (LeftToTensorBoardError, error.HParamsError):
            return stock(environ, start_response)
        response = http_util.Respond(wrappers.Request(environ), _json(answer), "application/json")
        return response(environ, start_response)

    return route


def _json(message: Any) -> str:
    """The plugin's JSON without its indentation, which only a slow encoder can write."""
    return json.dumps(_as_dict(message))


def _as_dict(message: Any) -> Any:
    is_old = protobuf.__version__.startswith(("3.", "4."))
    option = "including_default_value_fields" if is_old else "always_print_fields_with_no_presence"
    options: dict[str, Any] = {option: True}
    return json_format.MessageToDict(message, **options)
