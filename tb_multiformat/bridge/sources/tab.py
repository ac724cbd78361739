"""The Sources tab: what was read from where, and what was not."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from tensorboard import plugin_util
from tensorboard.data import provider
from tensorboard.plugins import base_plugin
from werkzeug import Request, Response

from tb_multiformat.bridge.provider.overruled import RivalEvents, as_served
from tb_multiformat.bridge.web.serving import applications, respond
from tb_multiformat.model.masking import Masker
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, printable
from tb_multiformat.reports.describe import describe_notice, describe_run
from tb_multiformat.reports.sources.look_up import LookUp
from tb_multiformat.reports.sources.overview import Places, alike, describe_group, summary
from tb_multiformat.store.store import Snapshot, Store

T = TypeVar("T")

_PAGE = 100
_GRAVITY = {"dropped": 0, "guessed": 1, "skipped": 2}


class SourcesTab(base_plugin.TBPlugin):
    """The TensorBoard plugin that serves the tab's scripts, overview and look-up of files."""

    plugin_name = "multiformat"

    def __init__(self, store: Store, events: provider.DataProvider) -> None:
        self.store, self.events, self._rivals = store, events, RivalEvents(events)

    def is_active(self) -> bool:
        """Also where there are files and nothing to show, which is when it is needed most."""
        snapshot = self.store.snapshot
        folders = [f for logdir in snapshot.logdirs for f in logdir.inventory.folders.values()]
        if not any(f.has_event_files for f in folders) and any(f.census.files for f in folders):
            return True
        absent = [logdir.trouble for logdir in snapshot.logdirs if not logdir.lacks_driver]
        return bool(snapshot.runs) or any(notice not in absent for notice in snapshot.notices)

    def data_plugin_names(self) -> tuple[str, ...]:
        return ()

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(tab_name="Sources", es_module_path="/sources/main.js")

    def get_plugin_apps(self) -> dict[str, Any]:
        return applications("sources", {"/sources": self._serve_sources, "/file": self._serve_file})

    def _as_served(self, request: Request) -> Snapshot:
        snapshot = self.store.snapshot
        asker = plugin_util.context(request.environ), plugin_util.experiment_id(request.environ)
        return as_served(snapshot, self._rivals.of(snapshot, *asker))

    def _serve_file(self, request: Request) -> Response:
        snapshot, logdir = self._as_served(request), request.args.get("logdir", 0, int)
        if not 0 <= logdir < len(snapshot.logdirs):
            return respond(request, {"error": "no such logdir has been scanned"}, code=404)
        # Unquoted here, since Werkzeug would replace the bytes of a name that is not UTF-8.
        asked = dict(parse_qsl(request.query_string.decode("latin-1"), errors="surrogateescape"))
        return respond(request, LookUp(snapshot, logdir).describe(asked.get("path", "")))

    def _serve_sources(self, request: Request) -> Response:
        """Filtered and paged here, so that the page stays small however many runs there are."""
        snapshot, words = self._as_served(request), request.args.get("filter", "").lower().split()
        places, has = Places(snapshot), partial(_has, words, snapshot.masker)
        runs, notices = [run for _, run in sorted(snapshot.runs.items())], [*snapshot.notices]
        if words:
            runs = [run for run in runs if has(_text_of(run, places))]
            notices = [notice for notice in notices if has(_text_of_notice(notice, places))]
        notices.sort(key=lambda notice: _GRAVITY[notice.level])
        read, to_read = self.store.progress
        body = {
            "progress": {"read": read, "total": to_read, "loaded": self.store.has_loaded},
            "runs": _page(runs, request.args.get("runs", 0, int), partial(_row, places=places)),
            "notices": _page(notices, request.args.get("notices", 0, int), describe_notice),
            "groups": _page(
                alike(notices, places),
                request.args.get("groups", 0, int),
                partial(describe_group, places=places),
            ),
            "summary": summary(snapshot),
            "logdirs": [
                places.link(number, "") | {"path": printable(inventory.top)}
                for number, inventory in enumerate(places.inventories)
            ],
        }
        return respond(request, snapshot.masker.known(body))


def _row(run: Run, places: Places) -> dict[str, Any]:
    points = sum(series.count for series in run.series.values())
    counts = {"hparams": len(run.hparams), "tags": len(run.series), "points": points}
    row: dict[str, Any] = describe_run(run) | counts
    for file, source in zip(row["files"], run.sources, strict=True):
        file["place"] = places.describe(source.path)
    return row


def _text_of_notice(notice: Notice, places: Places) -> str:
    return f"{notice.level} {notice.at(places.label(notice.path))}"


def _text_of(run: Run, places: Places) -> str:
    files = (f"{places.label(source.path)} {source.reader}" for source in run.sources)
    return " ".join((run.name, *files, *run.series))


def _has(words: list[str], masker: Masker, text: str) -> bool:
    """Whether the text as shown has the words. A filter on the real one would spell out secrets."""
    return all(map(masker.known(text).lower().__contains__, words))


def _page(items: Sequence[T], start: int, describe: Any) -> dict[str, Any]:
    start = max(0, min(start, len(items) - 1)) // _PAGE * _PAGE
    shown = [describe(item) for item in items[start : start + _PAGE]]
    return {"total": len(items), "start": start, "size": _PAGE, "items": shown}
