"""Answers the Compare tab's requests."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tensorboard import plugin_util
from tensorboard.data import provider
from werkzeug import Request, Response

from tb_multiformat.bridge.compare.live_study import LiveStudy
from tb_multiformat.bridge.provider.scalars import Query
from tb_multiformat.bridge.web.serving import respond
from tb_multiformat.files.disks import is_url
from tb_multiformat.model.run import printable
from tb_multiformat.reports.page import answers
from tb_multiformat.reports.page.view import View
from tb_multiformat.reports.queries import command_line
from tb_multiformat.reports.study import Study
from tb_multiformat.reports.summary import UnclearNameError
from tb_multiformat.store.store import Store

_SAMPLED = "some logs are too long to hold whole, so their means and smoothing come from samples"


class Answering:
    """Each public method is a route. A view comes as the JSON body of a POST."""

    def __init__(self, store: Store, events: provider.DataProvider) -> None:
        self._store, self._live = store, LiveStudy(store, events)
        self._lock = threading.Lock()
        self._outline: tuple[int, dict[str, Any]] = -1, {}
        self._last_table: tuple[object, dict[str, Any]] = None, {}

    def outline(self, request: Request) -> Response:
        """The one route that looks for new data. With `prepare`, it makes the first table too."""
        with self._lock:
            reading = self._live.refresh(_query(request))
            if self._outline[0] != reading.version:
                entries = [each.entry for each in self._store.snapshot.logdirs if each.entry]
                self._outline = reading.version, answers.outline(reading.study, entries)
            if "prepare" in request.args and (tags := reading.study.main_metrics):
                self._table(reading.study, View(tags=tags))
            body = self._outline[1] | {
                "version": f"{id(self)}.{reading.version}",
                "is_loading": reading.is_loading,
                "notes": [_SAMPLED] if reading.is_sampled and not reading.is_loading else [],
            }
        return respond(request, json.dumps(body))

    def chart(self, request: Request) -> Response:
        return self._answer(request, answers.chart)

    def table(self, request: Request) -> Response:
        return self._answer(request, self._table)

    def csv(self, request: Request) -> Response:
        return self._answer(request, answers.table_as_csv)

    def commands(self, request: Request) -> Response:
        return self._answer(request, self._commands)

    def _answer(self, request: Request, answer: Callable[[Study, View], object]) -> Response:
        try:
            view = View(**json.loads(request.get_data() or "{}"))
        except (TypeError, ValueError):
            return respond(request, {"error": "the request holds no view"}, code=400)
        with self._lock:
            try:
                body = answer(self._live.latest(_query(request)).study, view)
            except UnclearNameError as error:
                return respond(request, {"error": str(error)}, code=400)
        # As text, which spares TensorBoard's walk over every value in search of a NaN.
        return respond(request, json.dumps(body))

    def _table(self, study: Study, view: View) -> dict[str, Any]:
        """The page sorts it, so one answer serves any order."""
        asked = study, replace(view.table_query(study), sort=None, descending=False)
        if self._last_table[0] != asked:
            self._last_table = asked, answers.table(study, view)
        return self._last_table[1]

    def _commands(self, study: Study, view: View) -> dict[str, str]:
        """They work from any folder."""
        logdir = ",".join(
            f"{name}:{_absolute(path)}" if name else _absolute(path)
            for name, path in self._store.entries
        )
        settings = self._store.options.settings_file
        more = ("--config", _absolute(settings)) if settings else ()
        commands = {
            "plot": command_line(view.chart_query(study), logdir, *more, "-o", "figure.pdf"),
            "compare": command_line(view.table_query(study), logdir, *more),
        }
        return {
            name: printable(self._store.snapshot.masker.known(c)) for name, c in commands.items()
        }


def _query(request: Request) -> Query:
    return Query(plugin_util.context(request.environ), plugin_util.experiment_id(request.environ))


def _absolute(location: str) -> str:
    return location if is_url(location) else os.path.abspath(os.path.expanduser(location))
