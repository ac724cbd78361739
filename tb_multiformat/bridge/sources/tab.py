"""The Sources tab: what was read from where, and what was not."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import resources
from typing import Any, TypeVar

from tensorboard import plugin_util
from tensorboard.backend import http_util
from tensorboard.data import provider
from tensorboard.plugins import base_plugin
from werkzeug import Request, Response

from tb_multiformat.bridge.provider.overruled import RivalEvents, as_served
from tb_multiformat.model.run import Run
from tb_multiformat.reports.describe import describe_notice, describe_run
from tb_multiformat.store.store import Store

T = TypeVar("T")

_PAGE = 100
_GRAVITY = {"dropped": 0, "guessed": 1, "skipped": 2}


class SourcesTab(base_plugin.TBPlugin):
    """The TensorBoard plugin that serves the tab's script and its pages of runs and notices."""

    plugin_name = "multiformat"

    def __init__(self, store: Store, events: provider.DataProvider) -> None:
        self._store, self._rivals = store, RivalEvents(events)

    def is_active(self) -> bool:
        snapshot = self._store.snapshot
        absent = [logdir.trouble for logdir in snapshot.logdirs if not logdir.lacks_driver]
        return bool(snapshot.runs) or any(notice not in absent for notice in snapshot.notices)

    def data_plugin_names(self) -> tuple[str, ...]:
        return ()

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(tab_name="Sources", es_module_path="/sources_tab.js")

    def get_plugin_apps(self) -> dict[str, Any]:
        return {
            "/sources_tab.js": Request.application(self._serve_script),
            "/sources": Request.application(self._serve_sources),
        }

    def _serve_script(self, request: Request) -> Response:
        script = resources.files(__package__).joinpath("sources_tab.js").read_bytes()
        response: Response = http_util.Respond(request, script, "text/javascript")
        return response

    def _serve_sources(self, request: Request) -> Response:
        """Filtered and paged here, so that the page stays small however many runs there are."""
        snapshot, words = self._store.snapshot, request.args.get("filter", "").lower().split()
        asker = plugin_util.context(request.environ), plugin_util.experiment_id(request.environ)
        snapshot = as_served(snapshot, self._rivals.of(snapshot, *asker))
        runs = [run for _, run in sorted(snapshot.runs.items()) if _has(words, _text_of(run))]
        notices = [notice for notice in snapshot.notices if _has(words, f"{notice.level} {notice}")]
        notices.sort(key=lambda notice: _GRAVITY[notice.level])
        read, to_read = self._store.progress
        body = {
            "progress": {"read": read, "total": to_read, "loaded": self._store.has_loaded},
            "runs": _page(runs, request.args.get("runs", 0, int), _row),
            "notices": _page(notices, request.args.get("notices", 0, int), describe_notice),
        }
        response: Response = http_util.Respond(request, body, "application/json")
        return response


def _row(run: Run) -> dict[str, Any]:
    points = sum(series.count for series in run.series.values())
    counts = {"hparams": len(run.hparams), "tags": len(run.series), "points": points}
    return describe_run(run) | counts


def _text_of(run: Run) -> str:
    files = (f"{source.path} {source.reader}" for source in run.sources)
    return " ".join((run.name, *files, *run.series))


def _has(words: list[str], text: str) -> bool:
    return not words or all(map(text.lower().__contains__, words))


def _page(items: Sequence[T], start: int, describe: Any) -> dict[str, Any]:
    start = max(0, min(start, len(items) - 1)) // _PAGE * _PAGE
    shown = [describe(item) for item in items[start : start + _PAGE]]
    return {"total": len(items), "start": start, "size": _PAGE, "items": shown}
